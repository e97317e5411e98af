package run

import (
	"encoding/json"
	"math/big"
	"strings"
)

// Canonical spells equal arguments alike: keys sorted, no spacing, one form
// for each number, and large integers exact. Text that is not JSON is kept.
func Canonical(args string) string {
	if strings.TrimSpace(args) == "" {
		return "{}"
	}
	if TooDeep(args) || !json.Valid([]byte(args)) {
		return args
	}
	decoder := json.NewDecoder(strings.NewReader(args))
	decoder.UseNumber()
	var value any
	if decoder.Decode(&value) != nil {
		return args
	}
	return JSON(canonicalNumbers(value))
}

func canonicalNumbers(value any) any {
	switch v := value.(type) {
	case map[string]any:
		for key, item := range v {
			v[key] = canonicalNumbers(item)
		}
	case []any:
		for i, item := range v {
			v[i] = canonicalNumbers(item)
		}
	case json.Number:
		return canonicalNumber(v)
	}
	return value
}

func canonicalNumber(number json.Number) json.Number {
	text := strings.ToLower(string(number))
	_, exponent, _ := strings.Cut(text, "e")
	// A long exponent would expand to more digits than anyone meant.
	if !strings.ContainsAny(text, ".e") || len(exponent) > 4 || len(text) > 1000 {
		return number
	}
	exact, ok := new(big.Rat).SetString(text)
	if !ok {
		return number
	}
	digits, _ := exact.FloatPrec()
	return json.Number(exact.FloatString(digits))
}

// JSON encodes a value that cannot fail to encode, leaving <, > and & as they are.
func JSON(value any) string {
	var out strings.Builder
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		panic(err)
	}
	return strings.TrimSuffix(out.String(), "\n")
}
