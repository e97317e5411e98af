package testkit

import (
	"encoding/json"
	"os"
	"testing"
)

// Exchange is one real request and its reply.
type Exchange struct {
	Conversation, Path, Request, ContentType, Response string
	Status                                             int
}

// Exchanges reads the real provider traffic, from charmbracelet/fantasy.
func Exchanges(t testing.TB) []Exchange {
	t.Helper()
	file, err := os.Open(DataFile(t, "provider-exchanges.jsonl"))
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	var all []Exchange
	for decoder := json.NewDecoder(file); decoder.More(); {
		var exchange Exchange
		if err := decoder.Decode(&exchange); err != nil {
			t.Fatal(err)
		}
		all = append(all, exchange)
	}
	return all
}
