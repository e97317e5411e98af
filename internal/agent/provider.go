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
	// Protocol is what a new conversation speaks there.
	Protocol run.Protocol
	OAuth    bool
}

var keyVariables = map[string][]string{
	proxy.OpenAIRoute:    {"OPENAI_API_KEY"},
	proxy.AnthropicRoute: {"ANTHROPIC_API_KEY"},
	proxy.GeminiRoute:    {"GEMINI_API_KEY", "GOOGLE_API_KEY"},
}

// FindProvider returns a provider that speaks a protocol: the config's, with
// preferred first, else the environment's.
func FindProvider(cfg *config.Config, protocol run.Protocol, preferred string, getenv func(string) string) (Provider, error) {
	if _, _, ok := cfg.Provider(cfg.ProviderID); !ok && cfg.ProviderID != "" {
		return Configured(cfg, cfg.ProviderID)
	}
	for _, id := range slices.Insert(slices.Sorted(maps.Keys(cfg.Providers)), 0, preferred, cfg.ProviderID) {
		if entry, _, ok := cfg.Provider(id); ok && proxy.RouteFor(entry.Protocol) == proxy.RouteFor(protocol) {
			return Configured(cfg, id)
		}
	}
	provider, isSet, err := fromEnvironment(protocol, getenv)
	if err == nil && !isSet {
		err = run.Usagef("the loop driver needs a provider that speaks %s: set %s or %s, or add one under Providers in the config",
			protocol, keyVariables[provider.Name][0], provider.Variable)
	}
	return provider, err
}

// DefaultProvider returns the provider of a new conversation. id may be empty.
func DefaultProvider(cfg *config.Config, id string, getenv func(string) string) (Provider, error) {
	ids := slices.Sorted(maps.Keys(cfg.Providers))
	if id = cmp.Or(id, cfg.ProviderID); id == "" && len(ids) == 1 {
		id = ids[0]
	}
	if id != "" {
		provider, err := Configured(cfg, id)
		if err == nil && provider.Protocol == run.Gemini {
			err = run.Usagef("the built-in agent does not speak Gemini's own protocol; use its OpenAI-compatible endpoint")
		}
		return provider, err
	}
	if len(ids) > 0 {
		return Provider{}, run.Usagef("the config has several providers; choose with ProviderId or --provider: %s", strings.Join(ids, ", "))
	}
	openAI := run.Responses
	if getenv("OPENAI_BASE_URL") != "" {
		openAI = run.ChatCompletions
	}
	for _, protocol := range []run.Protocol{openAI, run.Anthropic} {
		if provider, isSet, err := fromEnvironment(protocol, getenv); isSet || err != nil {
			return provider, err
		}
	}
	return Provider{}, run.Usagef("there is no model provider: set OPENAI_API_KEY, ANTHROPIC_API_KEY or OPENAI_BASE_URL, or add one under Providers in the config")
}

func standardRoute(protocol run.Protocol, getenv func(string) string) (proxy.Route, error) {
	routes, err := proxy.StandardRoutes(getenv)
	if err != nil {
		return proxy.Route{}, err
	}
	return routes[slices.IndexFunc(routes, func(r proxy.Route) bool { return r.Name == proxy.RouteFor(protocol) })], nil
}

// Configured returns an entry of the config's Providers.
func Configured(cfg *config.Config, id string) (Provider, error) {
	entry, model, ok := cfg.Provider(id)
	if len(cfg.Providers) == 0 {
		return Provider{}, run.Usagef("the provider %q is not under Providers in the config, which has none; add it with its Protocol, EndPoint and ApiKey", id)
	} else if !ok {
		return Provider{}, run.Usagef("the provider %q is not under Providers in the config; add it, or use one of: %s",
			id, strings.Join(slices.Sorted(maps.Keys(cfg.Providers)), ", "))
	}
	route, err := standardRoute(entry.Protocol, func(string) string { return "" })
	if entry.EndPoint != "" {
		route.Upstream, err = proxy.ParseUpstream("Providers."+id+".EndPoint", entry.EndPoint)
	}
	route.Variable, route.Timeout = "", time.Duration(entry.NetworkTimeoutSeconds)*time.Second
	return Provider{route, id, entry.APIKey, model, entry.Protocol, entry.AuthMethod == "chatgptOAuth"}, err
}

func fromEnvironment(protocol run.Protocol, getenv func(string) string) (provider Provider, isSet bool, err error) {
	if provider.Route, err = standardRoute(protocol, getenv); err != nil {
		return provider, false, err
	}
	provider.Protocol, provider.Timeout = protocol, 10*time.Minute
	for _, variable := range keyVariables[provider.Name] {
		provider.Key = cmp.Or(provider.Key, strings.TrimSpace(getenv(variable)))
	}
	return provider, provider.Key != "" || getenv(provider.Variable) != "", nil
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

// OwnRoute returns the route on which the proxy calls the provider in a program's place.
func (p Provider) OwnRoute() proxy.Route {
	route := p.Route
	route.Name, route.Header = proxy.ProviderRoute(p.ID), http.Header{"Content-Type": {"application/json"}}
	p.authorise(route.Header)
	return route
}

// Version returns what a path begins with, unless the base URL ends in it.
func (p Provider) Version() string {
	version := map[string]string{proxy.AnthropicRoute: "/v1", proxy.GeminiRoute: "/v1beta"}[p.Name]
	if strings.HasSuffix(strings.TrimSuffix(p.Upstream.Path, "/"), version) {
		return ""
	}
	return version
}

// UsualPath returns where this provider takes a request that was recorded at
// another base URL.
func (p Provider) UsualPath(protocol run.Protocol, recorded string) string {
	switch model := strings.LastIndex(recorded, "/models/"); {
	case protocol == run.ChatCompletions:
		return "/chat/completions"
	case protocol == run.Responses:
		return "/responses"
	case protocol == run.Gemini && model >= 0:
		return p.Version() + recorded[model:]
	case strings.Contains(recorded, "/messages"):
		return p.Version() + "/messages"
	}
	return recorded
}

// NoModel returns the error for a conversation that names no model. It lists
// those that the provider offers.
func (p Provider) NoModel(ctx context.Context) error {
	const message, mostListed = "no model is named; give one with --model, or in the config as ProviderPreferences.ID.Model", 40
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
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, join(p.Upstream.String(), p.Version()+"/models"), nil)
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
	for _, name := range gjson.GetBytes(body, "models.#.name").Array() {
		models = append(models, strings.TrimPrefix(name.Str, "models/"))
	}
	slices.Sort(models)
	return models, err
}
