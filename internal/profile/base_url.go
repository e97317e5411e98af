package profile

import (
	"fmt"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"
)

// BaseURL is a place in a config that holds a provider's address.
type BaseURL struct {
	// At is a path with dots, in which "*" is the provider's id.
	At string
	// ID is the provider's id where At has no "*".
	ID string
	// Bypass lists paths whose address would win over the override, or be lost to it.
	Bypass []string
	// Stock gives the providers that have an address without any config. For
	// each id, the first that applies counts.
	Stock []Stock
}

// Stock is a built-in provider.
type Stock struct {
	ID string
	// Route names a standard route, and Suffix is what the agent wants at its end.
	Route, Suffix string
	// URL is the address of a provider that has no standard route.
	URL string
	// IfFile, which lists paths as Source.File does, must match Matches.
	IfFile  []string
	Matches *regexp.Regexp
	// UnlessVariable must not be set.
	UnlessVariable string
}

func (b BaseURL) pathFor(template, id string) []string {
	path := strings.Split(template, ".")
	if at := slices.Index(path, "*"); at >= 0 && b.ID == "" {
		path[at] = id
	}
	return path
}

// point returns the settings that lead the providers at b to the proxy.
func (l *launch) point(b BaseURL) []leaf {
	var settings []leaf
	settled := map[string]bool{}
	add := func(id, address string, err error) {
		settled[id] = true
		path := b.pathFor(b.At, id)
		if err != nil {
			l.problem("the provider %q does not pass through Retake: %v", id, err)
		} else if address != "" {
			settings = append(settings, leaf{path, address})
		}
	}
	idOf := func(template string, found leaf) string {
		if b.ID != "" {
			return b.ID
		}
		return found.path[slices.Index(strings.Split(template, "."), "*")]
	}
	for _, bypass := range b.Bypass {
		for _, found := range leaves(l.config, strings.Split(bypass, ".")) {
			add(idOf(bypass, found), "", fmt.Errorf("%s cannot be overridden; give that address a provider of its own", strings.Join(found.path, ".")))
		}
	}
	for _, found := range leaves(l.config, strings.Split(b.At, ".")) {
		if id := idOf(b.At, found); !settled[id] {
			address, err := l.configuredAddress(id, found)
			add(id, address, err)
		}
	}
	for _, stock := range b.Stock {
		// An unread config may give it another address, and its key belongs there.
		if !settled[stock.ID] && !l.Failed && l.applies(stock) {
			address, err := l.stockAddress(stock)
			add(stock.ID, address, err)
		}
	}
	return settings
}

// configuredAddress returns "" for a URL that leads to the proxy as it is.
func (l *launch) configuredAddress(id string, found leaf) (string, error) {
	setting, upstream := strings.Join(found.path, "."), found.text
	if pattern := l.Config.Variable; pattern != nil {
		for _, match := range pattern.FindAllStringSubmatch(found.text, -1) {
			reference, name := match[0], match[1]
			if _, assigned := l.command.assigned[name]; !assigned && l.Router.Sets(name) && strings.HasPrefix(found.text, reference) {
				return "", nil
			}
			value := l.configVariable(name)
			if value == "" {
				return "", fmt.Errorf("%s needs the variable %s; export it", setting, name)
			}
			upstream = strings.Replace(upstream, reference, value, 1)
		}
	}
	return l.Router.Add(id, setting, upstream)
}

func (l *launch) configVariable(name string) string {
	value := l.getenv(name)
	for _, at := range l.Config.VariablesAt {
		if found := leaves(l.config, append(strings.Split(at, "."), name)); value == "" && len(found) > 0 {
			value = found[0].text
		}
	}
	return value
}

func (l *launch) applies(stock Stock) bool {
	if stock.UnlessVariable != "" && l.getenv(stock.UnlessVariable) != "" {
		return false
	}
	if stock.Matches == nil {
		return true
	}
	text, _ := os.ReadFile(l.path(stock.IfFile))
	return stock.Matches.Match(text)
}

func (l *launch) stockAddress(stock Stock) (string, error) {
	if stock.Route == "" {
		return l.Router.Add(stock.ID, "its address in the profile", stock.URL)
	}
	address, err := url.Parse(l.Router.BaseURL(stock.Route))
	if err != nil {
		return "", err
	}
	if !strings.HasSuffix(strings.TrimSuffix(address.Path, "/"), stock.Suffix) {
		address = address.JoinPath(stock.Suffix)
	}
	return address.String(), nil
}
