package export

import (
	"os"
	"strings"

	"github.com/retake-dev/retake/internal/config"
	"github.com/retake-dev/retake/internal/redact"
)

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
