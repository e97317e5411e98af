// Package export holds the formats of `retake export` and of the API's route.
package export

import (
	"context"
	"io"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/retake-dev/retake/internal/archive/bundle"
	"github.com/retake-dev/retake/internal/config"
	"github.com/retake-dev/retake/internal/policy"
	"github.com/retake-dev/retake/internal/redact"
	"github.com/retake-dev/retake/internal/run"
	"github.com/retake-dev/retake/internal/store"
)

// Format is a way to write a run to one file.
type Format struct {
	Extension, MediaType string
	Write                func(context.Context, io.Writer, *store.Store, string, Options) (*bundle.Summary, error)
}

// Options says how to export.
type Options struct {
	bundle.Options
	// Rules gives tools the levels that a page or a trace shows.
	Rules *policy.Rules
	// Content puts messages, arguments and results into a trace, and Service names its service.
	Content bool
	Service string
}

var formats = map[string]Format{
	"retake":   {bundle.Extension, "application/octet-stream", writeBundle},
	"html":     {PageExtension, "text/html; charset=utf-8", writeHTML},
	"messages": {".json", "application/json", writeMessages},
	"otlp":     {TraceExtension, "application/json", writeOTLP},
}

func writeBundle(ctx context.Context, out io.Writer, st *store.Store, ref string, options Options) (*bundle.Summary, error) {
	return bundle.Write(ctx, out, st, ref, options.Options)
}

// Names lists the formats.
func Names() []string { return slices.Sorted(maps.Keys(formats)) }

// Find returns a format, or a usage error.
func Find(name string) (Format, error) {
	name, err := run.Parse("format", name, Names())
	return formats[name], err
}

// KnownSecrets lists the user's own keys, which need not look like keys. The config may be nil.
func KnownSecrets(loaded *config.Config) (known []string) {
	for _, setting := range os.Environ() {
		if name, value, _ := strings.Cut(setting, "="); redact.IsSecretName(name) {
			known = append(known, value)
		}
	}
	if loaded == nil {
		return known
	}
	known = append(known, loaded.Tools.Web.ExaAPIKey, loaded.Server.Token)
	for _, provider := range loaded.Providers {
		known = append(known, provider.APIKey)
	}
	for _, server := range loaded.MCPServers {
		for _, settings := range []map[string]string{server.EnvironmentVariables, server.Headers} {
			for name, value := range settings {
				if redact.IsSecretName(name) {
					known = append(known, value)
				}
			}
		}
	}
	return known
}
