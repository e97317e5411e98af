package agent

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/retake-dev/retake/internal/config"
	"github.com/retake-dev/retake/internal/proxy"
	"github.com/retake-dev/retake/internal/run"
)

// Provider is where the loop's model calls go. A recording never names it.
type Provider struct {
	proxy.Route
	// ID is the key under Providers, or empty if the environment gave the provider.
	ID  string
	Key string
	// Model is the config's choice, or empty.
	Model string
}

var keyVariables = map[string][]string{
	proxy.OpenAIRoute:    {"OPENAI_API_KEY"},
	proxy.AnthropicRoute: {"ANTHROPIC_API_KEY"},
	proxy.GeminiRoute:    {"GEMINI_API_KEY", "GOOGLE_API_KEY"},
}

// FindProvider returns a provider that speaks a protocol: the config's, else
// the environment's.
func FindProvider(cfg *config.Config, protocol run.Protocol, getenv func(string) string) (Provider, error) {
	name := proxy.RouteFor(protocol)
	route := func(getenv func(string) string) (proxy.Route, error) {
		routes, err := proxy.StandardRoutes(getenv)
		if err != nil {
			return proxy.Route{}, err
		}
		return routes[slices.IndexFunc(routes, func(r proxy.Route) bool { return r.Name == name })], nil
	}
	ids := slices.Sorted(maps.Keys(cfg.Providers))
	if _, _, ok := cfg.Provider(cfg.ProviderID); !ok && cfg.ProviderID != "" {
		return Provider{}, run.Usagef("ProviderId is %q, which is not under Providers; add it, or use one of: %s", cfg.ProviderID, strings.Join(ids, ", "))
	}
	for _, id := range slices.Insert(ids, 0, cfg.ProviderID) {
		configured, model, ok := cfg.Provider(id)
		if !ok || proxy.RouteFor(configured.Protocol) != name {
			continue
		}
		own, err := route(func(string) string { return "" })
		if configured.EndPoint != "" {
			own.Upstream, err = proxy.ParseUpstream("Providers."+id+".EndPoint", configured.EndPoint)
		}
		own.Variable, own.Timeout = "", time.Duration(configured.NetworkTimeoutSeconds)*time.Second
		return Provider{own, id, configured.APIKey, model}, err
	}
	fromEnvironment, err := route(getenv)
	if err != nil {
		return Provider{}, err
	}
	provider := Provider{Route: fromEnvironment}
	provider.Timeout = 10 * time.Minute
	for _, variable := range keyVariables[name] {
		provider.Key = cmp.Or(provider.Key, strings.TrimSpace(getenv(variable)))
	}
	if provider.Key == "" && getenv(provider.Variable) == "" {
		return Provider{}, run.Usagef("the loop driver needs a provider that speaks %s: set %s or %s, or add one under Providers in the config",
			protocol, keyVariables[name][0], provider.Variable)
	}
	return provider, nil
}

func (p Provider) authorise(header http.Header) {
	if p.Name == proxy.AnthropicRoute {
		header.Set("Anthropic-Version", "2023-06-01")
	}
	switch {
	case p.Key == "":
	case p.Name == proxy.AnthropicRoute:
		header.Set("X-Api-Key", p.Key)
	case p.Name == proxy.GeminiRoute:
		header.Set("X-Goog-Api-Key", p.Key)
	default:
		header.Set("Authorization", "Bearer "+p.Key)
	}
}

// UsualPath returns where this provider takes a request that was recorded at
// another base URL.
func (p Provider) UsualPath(protocol run.Protocol, recorded string) string {
	version := func(name string) string {
		if strings.HasSuffix(strings.TrimSuffix(p.Upstream.Path, "/"), name) {
			return ""
		}
		return name
	}
	switch model := strings.LastIndex(recorded, "/models/"); {
	case protocol == run.ChatCompletions:
		return "/chat/completions"
	case protocol == run.Responses:
		return "/responses"
	case protocol == run.Gemini && model >= 0:
		return version("/v1beta") + recorded[model:]
	case strings.Contains(recorded, "/messages"):
		return version("/v1") + "/messages"
	}
	return recorded
}

// NoModel returns the error for a conversation that names no model. It lists
// those that the provider offers.
func (p Provider) NoModel(ctx context.Context) error {
	const message, mostListed = "neither the recording nor the config names a model; give one with --model", 40
	models, err := p.models(ctx)
	if err != nil || len(models) == 0 {
		return run.Usagef("%s (%s did not list its models)", message, p.Upstream.Host)
	}
	if len(models) > mostListed {
		models = append(models[:mostListed], fmt.Sprintf("and %d more", len(models)-mostListed))
	}
	return run.Usagef("%s. %s offers: %s", message, p.Upstream.Host, strings.Join(models, ", "))
}

func (p Provider) models(ctx context.Context) ([]string, error) {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	path := "/models"
	if p.Name == proxy.AnthropicRoute {
		path = strings.TrimSuffix(p.UsualPath(run.Anthropic, "/messages"), "/messages") + path
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, join(p.Upstream.String(), path), nil)
	if err != nil {
		return nil, err
	}
	p.authorise(request.Header)
	response, err := http.DefaultTransport.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, run.MaxBodyBytes))
	var models []string
	for _, id := range gjson.GetBytes(body, "data.#.id").Array() {
		models = append(models, id.String())
	}
	slices.Sort(models)
	return models, err
}
