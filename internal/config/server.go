package config

import (
	"net/url"
	"strings"

	"github.com/retake-dev/retake/internal/run"
)

// Server holds what `retake serve` needs to be shared.
type Server struct {
	Token string   `secret:"true" doc:"The token of the page, the REST API and /metrics, of at least 32 characters. Listening beyond loopback needs it"`
	URL   string   `key:"Url" format:"url" doc:"Where callers reach the server, such as https://retake.example.com. When empty, the address that it listens on"`
	Hosts []string `doc:"Other host names by which callers reach the server"`
}

// Every agent holds a hash of the token, and can try guesses against it.
const shortestToken = 32

// SharedServer returns the section Server, checked. Its Token is empty only if no file sets one.
func (c *Config) SharedServer() (Server, error) {
	const makeOne = "make one with `openssl rand -hex 32`"
	s := c.Server
	isSet := c.origins[place{path: "Server.Token"}] != nil
	address, _ := url.Parse(s.URL) // Loading has checked it.
	switch {
	case s.Token == "" && isSet:
		return s, run.Usagef("Server.Token is empty; set the variable that it names, or %s", makeOne)
	case s.Token == "" && (s.URL != "" || len(s.Hosts) > 0):
		return s, run.Usagef("Server.Url and Server.Hosts need Server.Token; %s", makeOne)
	case s.Token == "":
	case len(s.Token) < shortestToken:
		return s, run.Usagef("Server.Token is shorter than %d characters; %s", shortestToken, makeOne)
	case strings.ContainsFunc(s.Token, func(r rune) bool { return r <= ' ' || r > '~' }):
		return s, run.Usagef("Server.Token must be ASCII with no spaces, as it is sent in a header; %s", makeOne)
	case strings.Trim(address.Path, "/") != "" || address.User != nil || address.RawQuery != "" || address.Fragment != "":
		return s, run.Usagef("Server.Url must end after its host and port, as in https://retake.example.com; Retake cannot be served below a path")
	}
	for _, host := range s.Hosts {
		if host == "" || strings.ContainsAny(host, ":/* ") {
			return s, run.Usagef("Server.Hosts holds %q; give whole names with no scheme or port, such as retake.internal", host)
		}
	}
	return s, nil
}
