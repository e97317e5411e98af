package profile

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/pelletier/go-toml/v2"
	"github.com/tailscale/hujson"
	"github.com/titanous/json5"
)

// tree is a decoded config.
type tree = map[string]any

func decode(format string, text []byte) (any, error) {
	// The last line may be a comment, which two of the parsers want ended.
	text = append(bytes.TrimPrefix(text, []byte("\uFEFF")), '\n')
	if len(bytes.TrimSpace(text)) == 0 {
		return tree{}, nil
	}
	var value any
	var err error
	switch format {
	case "toml":
		err = toml.Unmarshal(text, &value)
	case "json5":
		err = json5.Unmarshal(text, &value)
	case "jsonc":
		if text, err = hujson.Standardize(text); err == nil {
			err = json.Unmarshal(text, &value)
		}
	default:
		err = fmt.Errorf("its profile names the unknown format %q", format)
	}
	return value, err
}

// merge lays over on base. Only objects are merged; anything else is replaced.
func merge(base, over any) any {
	below, belowIsTree := base.(tree)
	above, aboveIsTree := over.(tree)
	if !belowIsTree || !aboveIsTree {
		return over
	}
	merged := maps.Clone(below)
	for key, value := range above {
		merged[key] = merge(below[key], value)
	}
	return merged
}

// nest returns a tree that has only this value, at this path.
func nest(path []string, value any) any {
	for _, key := range slices.Backward(path) {
		value = tree{key: value}
	}
	return value
}

// leaf is a text in a config.
type leaf struct {
	path []string
	text string
}

// leaves returns the texts at a path in which "*" is any key or index.
func leaves(value any, path []string) []leaf {
	children := tree{}
	switch value := value.(type) {
	case string:
		if len(path) == 0 && value != "" {
			return []leaf{{text: value}}
		}
	case tree:
		children = value
	case []any:
		for i, child := range value {
			children[strconv.Itoa(i)] = child
		}
	}
	var found []leaf
	for _, key := range slices.Sorted(maps.Keys(children)) {
		if len(path) > 0 && (path[0] == "*" || path[0] == key) {
			for _, below := range leaves(children[key], path[1:]) {
				found = append(found, leaf{append([]string{key}, below.path...), below.text})
			}
		}
	}
	return found
}
