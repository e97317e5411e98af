package retake

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"strings"
	"sync"
	"time"
)

const (
	announceTimeout = 2 * time.Second
	endTimeout      = 30 * time.Second
)

// ClientHeader is the header in which a model request carries [ClientID].
const ClientHeader = "X-Retake-Client"

var clientID = sync.OnceValue(rand.Text)

// ClientID returns the random id by which Retake knows this process. Send it in
// [ClientHeader] where Retake cannot see which process made a model request, as
// from inside a container.
func ClientID() string { return clientID() }

// transport uses no HTTP proxy and follows no redirect, since a gate's URL holds
// the run's token.
var transport = &http.Transport{IdleConnTimeout: 30 * time.Second, MaxIdleConnsPerHost: 16}

// gate is a gate's base URL. docs/sdk-protocol.md describes its three routes.
type gate string

type declaration struct {
	Name   string          `json:"name"`
	Level  SideEffectLevel `json:"level"`
	Policy ReplayPolicy    `json:"policy"`
}

type announcement struct {
	Client string        `json:"client"`
	PID    int           `json:"pid"`
	Tools  []declaration `json:"tools"`
}

type beginning struct {
	Client string          `json:"client"`
	Tool   declaration     `json:"tool"`
	Args   json.RawMessage `json:"args"`
	CallID string          `json:"callId,omitempty"`
	Parent string          `json:"parent,omitempty"`
}

type decision struct {
	Action string          `json:"action"`
	Ticket string          `json:"ticket"`
	Args   json.RawMessage `json:"args"`
	Output json.RawMessage `json:"output"`
	Error  string          `json:"error"`
}

type ending struct {
	Ticket  string          `json:"ticket"`
	Output  json.RawMessage `json:"output,omitempty"`
	Error   *string         `json:"error,omitempty"`
	Unknown bool            `json:"unknown,omitempty"`
	Unfit   string          `json:"unfit,omitempty"`
}

func (g gate) announce(tool declaration) {
	ctx, cancel := context.WithTimeout(context.Background(), announceTimeout)
	defer cancel()
	// A lost announcement is safe: the tool is then unknown to the gate, and each
	// call still asks first.
	_ = g.post(ctx, "announce", announcement{ClientID(), os.Getpid(), []declaration{tool}}, &struct{}{})
}

// begin has no timeout of its own, since the gate may be asking a person.
func (g gate) begin(ctx context.Context, tool declaration, args any, in scope) (decision, error) {
	var answer decision
	encoded, err := encode(args)
	if err != nil {
		return answer, fmt.Errorf("its arguments are not JSON: %w", err)
	}
	err = g.post(ctx, "begin", beginning{ClientID(), tool, encoded, in.callID, in.parent}, &answer)
	if err == nil && answer.Action == "return" && answer.Output == nil {
		err = errors.New(`the gate answered "return" without an output`)
	}
	return answer, err
}

// end outlives ctx: what the tool did must be recorded even if nobody waits for it.
func (g gate) end(ctx context.Context, report ending) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), endTimeout)
	defer cancel()
	return g.post(ctx, "end", report, &struct{}{})
}

// post's errors never hold the URL, because programs show them to models and logs.
func (g gate) post(ctx context.Context, route string, message, answer any) error {
	body, err := encode(message)
	if err != nil {
		return err
	}
	address := strings.TrimRight(string(g), "/") + "/gate/v1/" + route
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, address, bytes.NewReader(body))
	if invalid, ok := errors.AsType[*url.Error](err); ok {
		return fmt.Errorf("the gate's URL is not valid (%w); use the one that Retake gave", invalid.Err)
	} else if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := transport.RoundTrip(request)
	if err != nil {
		return fmt.Errorf("the gate did not answer (%w); check that Retake is still running", err)
	}
	defer response.Body.Close()
	reply, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode != http.StatusOK {
		return fmt.Errorf("the gate answered %s: %.200q", response.Status, bytes.TrimSpace(reply))
	}
	if err == nil {
		err = json.Unmarshal(reply, answer)
	}
	if err != nil {
		return fmt.Errorf("the gate's answer is unreadable (%w); check that the URL is the one that Retake gave", err)
	}
	return nil
}
