package config

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/tailscale/hujson"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/retake-dev/retake/internal/run"
)

// MaxFileBytes bounds a config file.
const MaxFileBytes = 1 << 20

// readFile parses a file of JSON that may have comments and trailing commas.
func readFile(path string) (hujson.Value, error) {
	file, err := os.Open(path)
	if err != nil {
		return hujson.Value{}, err
	}
	defer file.Close()
	return parse(file)
}

// parse adds a line break to the text, or an empty object if it holds no value.
func parse(file io.Reader) (hujson.Value, error) {
	decoded := transform.NewReader(file, unicode.BOMOverride(unicode.UTF8.NewDecoder()))
	text, err := io.ReadAll(io.LimitReader(decoded, MaxFileBytes+1))
	switch {
	case err != nil:
		return hujson.Value{}, err
	case len(text) > MaxFileBytes:
		return hujson.Value{}, fmt.Errorf("a config file may hold at most %d MiB; check that this is the right file", MaxFileBytes>>20)
	case run.TooDeep(text):
		return hujson.Value{}, fmt.Errorf("a config file may nest at most %d levels deep; check that this is the right file", run.MaxNesting)
	}
	// The line break ends a comment on the last line.
	tree, err := hujson.Parse(append(text, '\n'))
	if err == nil {
		return tree, nil
	}
	// Only a file of nothing but comments and space parses with a value added.
	if empty, emptyErr := hujson.Parse(append(text, "\n{}"...)); emptyErr == nil {
		return empty, nil
	}
	return hujson.Value{}, syntaxError(err)
}

func syntaxError(err error) error {
	message := strings.TrimPrefix(err.Error(), "hujson: ")
	// The literal is left out, since it may be a key that lacks its quotes.
	if position, _, found := strings.Cut(message, "invalid literal"); found {
		return errors.New(position + `not a JSON value; put text in double quotes, and write \ as \\`)
	}
	return errors.New(message + "; correct the JSON there")
}
