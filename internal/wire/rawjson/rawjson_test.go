package rawjson

import (
	"testing"

	"github.com/tidwall/gjson"
)

func TestEditsKeepOtherBytes(t *testing.T) {
	const doc = `{"a": 1.50, "b":[ {"x": 1}, "y" ]}`
	for _, test := range []struct{ got, want string }{
		{Set(doc, "b.1", "<é>\n"), `{"a": 1.50, "b":[ {"x": 1}, "<é>\n" ]}`},
		{SetRaw(doc, "c.d", "true"), `{"a": 1.50, "b":[ {"x": 1}, "y" ],"c":{"d":true}}`},
		{SetRaw(doc, "b.key", "1"), doc},
		{Delete(doc, "b", "missing"), `{"a": 1.50}`},
		{Array(Elements(gjson.Get(doc, "b"))), `[{"x": 1},"y"]`},
		{Array(Elements(gjson.Get(doc, "a"))), `[]`},
		{Without(doc, "b", "x"), `{"a":1.50}`},
		{Without(`[1]`), `{}`},
	} {
		if test.got != test.want {
			t.Errorf("got %s, want %s", test.got, test.want)
		}
	}
}

func TestIsObject(t *testing.T) {
	for text, want := range map[string]bool{` {"a":1} `: true, `{"a":`: false, `[]`: false, ``: false, `{}{}`: false} {
		if IsObject(text) != want {
			t.Errorf("IsObject(%q) is not %v", text, want)
		}
	}
}

func TestObjectKeepsOrderAndEarlierValues(t *testing.T) {
	var object Object
	object.Update(gjson.Parse(`{"a":1,"b":2,"c":null}`))
	object.Update(gjson.Parse(`{"d.e":[ 4 ],"b":null,"a":3}`))
	object.Update(gjson.Parse(`[5]`))
	if got, want := Compact(object.String()), `{"a":3,"b":2,"c":null,"d.e":[4]}`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
