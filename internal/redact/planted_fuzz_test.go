package redact

import (
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/retake-dev/retake/internal/run"
)

// FuzzPlantedSecretIsGone hides a key of a known shape, and one that only the
// user's settings give away, in any text: plain, in JSON, and cut up in a stream.
func FuzzPlantedSecretIsGone(f *testing.F) {
	const shaped, known = "ghp_" + "Zq7Lm2Vb9Nc4Td6Yh3Kp5Rs0Ja8Uf1Wx", "Hv4-quiet-Lantern-92x"
	f.Add("export TOKEN=", "\n", uint8(0), uint8(7))
	f.Add(`{"a":"\\`, `"}`, uint8(1), uint8(200))
	f.Add("data: {\"delta\":\"", "\"}\n\n", uint8(2), uint8(20))
	f.Add("data: {}\n\n: ", "\n\n", uint8(0), uint8(3))
	f.Fuzz(func(t *testing.T, before, after string, depth, cut uint8) {
		for _, secret := range []string{shaped, known} {
			if strings.Contains(before+after, secret[5:15]) {
				t.Skip("a piece of a secret is not a secret")
			}
			text := before + " " + secret + " " + after
			at := len(before) + 1 + int(cut)%len(secret)
			var stream string
			for _, delta := range []string{text[:at], text[at:]} {
				stream += `data: {"choices":[{"index":0,"delta":{"content":` + run.JSON(delta) + "}}]}\n\n"
			}
			for range depth % 4 {
				text = run.JSON(map[string]string{"content": text})
			}
			redactor := New(known)
			redactor.Learn(text)
			if clean := redactor.Apply(text); strings.Contains(clean, secret[5:15]) {
				t.Errorf("%q became %q", text, clean)
			}
			redactor = New(known)
			redactor.Learn(stream)
			var joined string
			for event := range strings.SplitSeq(redactor.Apply(stream), "\n\n") {
				joined += gjson.Get(strings.TrimPrefix(event, "data: "), "choices.0.delta.content").Str
			}
			if strings.Contains(joined, secret[5:15]) || !Marker.MatchString(joined) {
				t.Errorf("%q joins to %q", stream, joined)
			}
		}
	})
}
