package openai

import (
	"cmp"
	"net/http"

	"github.com/tidwall/gjson"

	"github.com/retake-dev/retake/internal/wire/rawjson"
)

// ErrorBody returns an error in OpenAI's shape.
func ErrorBody(status int, message string) string {
	kind := "invalid_request_error"
	switch {
	case status == http.StatusTooManyRequests:
		kind = "rate_limit_exceeded"
	case status >= http.StatusInternalServerError:
		kind = "server_error"
	}
	return `{"error":{"message":` + rawjson.Quote(message) + `,"type":"` + kind + `","param":null,"code":"` + kind + `"}}`
}

// ErrorIn returns the message of the error that a body or an event reports, if any.
func ErrorIn(data gjson.Result) string {
	if data.IsArray() { // Gemini's compatible endpoint wraps its errors in a list.
		data = data.Get("0")
	}
	switch failure := data.Get("error"); {
	case failure.Str != "":
		return failure.Str
	case failure.IsObject() && len(failure.Map()) > 0:
		return cmp.Or(failure.Get("message").Str, failure.Raw)
	case data.Get("type").Str == "error" || data.Get("object").Str == "error":
		return cmp.Or(data.Get("message").Str, data.Raw)
	}
	return ""
}
