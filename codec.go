package retake

import (
	"bytes"
	"encoding/json"
	"reflect"
)

// encode leaves <, > and & as they are, since people and models read the text.
func encode(value any) (json.RawMessage, error) {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(value)
	return bytes.TrimSpace(out.Bytes()), err
}

// decode puts numbers into an interface as json.Number, which keeps them exact.
func decode[T any](data json.RawMessage) (T, error) {
	var value T
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	err := decoder.Decode(&value)
	return value, err
}

// decodeResult is decode with two allowances for what people mock: a string
// takes any JSON as its text, and the default mock is any other type's zero.
func decodeResult[R any](data json.RawMessage) (R, error) {
	var result R
	_, decodesItself := any(&result).(json.Unmarshaler)
	if target := reflect.ValueOf(&result).Elem(); target.Kind() == reflect.String && !decodesItself && data[0] != '"' {
		target.SetString(string(data))
		return result, nil
	}
	var compact bytes.Buffer
	if json.Compact(&compact, data) == nil && compact.String() == `{"mocked":true}` {
		return result, nil
	}
	return decode[R](data)
}
