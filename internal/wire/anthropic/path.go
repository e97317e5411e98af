package anthropic

import (
	"net/url"
	"regexp"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/retake-dev/retake/internal/wire/rawjson"
)

// cloudPaths split the paths of Bedrock and Vertex around the model's name.
var cloudPaths = []*regexp.Regexp{
	regexp.MustCompile(`^([^?]*/model/)([^?]+)(/invoke/?(?:\?.*)?)$`),
	regexp.MustCompile(`^([^?]*/models/)([^?]+)(:(?:rawPredict|streamRawPredict)/?(?:\?.*)?)$`),
}

func splitPath(path string) (before, model, after string, found bool) {
	for _, pattern := range cloudPaths {
		if match := pattern.FindStringSubmatch(path); match != nil {
			return match[1], match[2], match[3], true
		}
	}
	return "", "", "", false
}

func modelInPath(path string) string {
	_, escaped, _, _ := splitPath(path)
	if model, err := url.PathUnescape(escaped); err == nil {
		return model
	}
	return escaped
}

// WithModel implements wire.Protocol.
func (Protocol) WithModel(path, body, model string) (newPath, newBody string) {
	before, _, after, inPath := splitPath(path)
	if inPath {
		path = before + strings.ReplaceAll(url.PathEscape(model), ":", "%3A") + after
	}
	if !inPath || gjson.Get(body, "model").Exists() {
		body = rawjson.Set(body, "model", model)
	}
	return path, body
}
