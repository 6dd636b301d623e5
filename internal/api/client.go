// Package api holds what the record's server and its clients say to each
// other, and the client.
package api

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"

	"tares/internal/config"
	"tares/internal/text"
)

// Role says which of the local server's two keys a client uses.
type Role string

// The person may do everything; the plugin may read and ingest.
const (
	Person Role = "admin"
	Plugin Role = "plugin"
)

// KeyPath returns the file that holds the role's local key.
func (r Role) KeyPath() string { return config.Path("keys", string(r)+".key") }

// ErrNotRunning says that the local server was meant, and does not run.
var ErrNotRunning = errors.New("the Tares server is not running; start it with `tares up --detach`")

// Error is a request that the server refused.
type Error struct {
	Status  int    `json:"-"`
	Message string `json:"error"`
}

func (e *Error) Error() string { return e.Message }

// Errorf returns a refusal with an HTTP status.
func Errorf(status int, format string, args ...any) error {
	return &Error{Status: status, Message: fmt.Sprintf(format, args...)}
}

// HasStatus reports whether err is a refusal with status.
func HasStatus(err error, status int) bool {
	refusal, ok := errors.AsType[*Error](err)
	return ok && refusal.Status == status
}

// Client talks to a server. It outlives restarts of the local one.
type Client struct {
	Server config.Server
	HTTP   *http.Client // adds the key
	role   Role
}

// Find returns a client of the server that the environment or the plugin's
// options name, or else of the local one. It makes no request.
func Find(role Role) *Client {
	server := config.CurrentServer()
	// The plugin's key for the local server must not keep the person from using their own.
	if local, running := config.RunningServer(); running && role == Person && os.Getenv("TARES_TOKEN") == "" &&
		(server.URL == "" || server.URL == local.URL) {
		server = config.Server{}
	}
	return NewClient(server, role)
}

// NewClient returns a client of server. The role matters only if that is the local one.
func NewClient(server config.Server, role Role) *Client {
	c := &Client{Server: server, role: role}
	transport := &http.Transport{Proxy: http.ProxyFromEnvironment, DialContext: c.dial, ForceAttemptHTTP2: true, IdleConnTimeout: time.Minute}
	if server.Local() {
		transport.Proxy = nil
	}
	c.HTTP = &http.Client{
		Transport: keyed{c, transport},
		// A redirect would take the key to another host.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	return c
}

// URL returns the address of the console and the API.
func (c *Client) URL() string {
	address, _ := c.addresses()
	return address
}

// MCPURL returns the address of the MCP endpoint.
func (c *Client) MCPURL() string {
	_, address := c.addresses()
	return address
}

func (c *Client) addresses() (console, mcp string) {
	if c.Server.Local() || c.Server.URL == "" {
		if local, running := config.RunningServer(); running {
			return local.URL, local.MCPURL
		}
	}
	return cmp.Or(c.Server.URL, config.DefaultURL), cmp.Or(c.Server.MCPURL, config.DefaultMCPURL)
}

// dial keeps local keys from whatever else may hold the port: the local
// server's file names an address only while that server is bound to it.
func (c *Client) dial(ctx context.Context, network, address string) (net.Conn, error) {
	if c.Server.Local() {
		local, running := config.RunningServer()
		if !running || local.URL != "http://"+address && local.MCPURL != "http://"+address+"/mcp" {
			return nil, ErrNotRunning
		}
	}
	return (&net.Dialer{Timeout: 5 * time.Second}).DialContext(ctx, network, address)
}

type keyed struct {
	client *Client
	next   http.RoundTripper
}

func (k keyed) RoundTrip(request *http.Request) (*http.Response, error) {
	key := k.client.Server.Token
	if k.client.Server.Local() {
		saved, _ := os.ReadFile(k.client.role.KeyPath()) // without it, the server says what to do
		key = strings.TrimSpace(string(saved))
	}
	if key != "" {
		request = request.Clone(request.Context())
		request.Header.Set("Authorization", "Bearer "+key)
	}
	return k.next.RoundTrip(request)
}

// send makes a request, and returns the body of a successful answer.
func (c *Client) send(ctx context.Context, method, path string, body io.Reader) (io.ReadCloser, error) {
	base := c.URL()
	request, err := http.NewRequestWithContext(ctx, method, base+path, body)
	if err != nil || request.URL.Host == "" {
		return nil, fmt.Errorf("%q is not a server's address; set TARES_URL or the plugin's tares_url to one like https://tares.example.com", base)
	}
	response, err := c.HTTP.Do(request)
	if errors.Is(err, ErrNotRunning) {
		return nil, ErrNotRunning
	}
	if failure, ok := errors.AsType[*url.Error](err); ok {
		return nil, fmt.Errorf("cannot reach the Tares server at %s (%w); check that it runs, and TARES_URL or the plugin's tares_url", base, failure.Err)
	}
	if response.StatusCode < http.StatusMultipleChoices {
		return response.Body, nil
	}
	defer response.Body.Close()
	refusal := &Error{Status: response.StatusCode}
	if json.NewDecoder(io.LimitReader(response.Body, 1<<16)).Decode(refusal) != nil || refusal.Message == "" {
		refusal.Message = fmt.Sprintf("%s answered %s; check that it is a Tares server", base, response.Status)
	}
	refusal.Message = text.Line(refusal.Message)
	return nil, refusal
}

// requestLimit bounds every request but an export or import. It exceeds the server's longest poll.
const requestLimit = time.Minute

// call sends input as JSON, unless it is nil, and decodes the answer.
func call[T any](ctx context.Context, c *Client, method, path string, input any) (answer T, err error) {
	ctx, cancel := context.WithTimeout(ctx, requestLimit)
	defer cancel()
	var body bytes.Buffer
	if input != nil {
		if err := json.NewEncoder(&body).Encode(input); err != nil {
			return answer, err
		}
	}
	reply, err := c.send(ctx, method, path, &body)
	if err != nil {
		return answer, err
	}
	defer reply.Close()
	if err := json.NewDecoder(reply).Decode(&answer); err != nil {
		return answer, fmt.Errorf("%s did not answer as a Tares server does: %w", c.URL(), err)
	}
	return answer, nil
}

// Health is what a server says of itself to anybody.
type Health struct {
	Status  string `json:"status"`
	Version string `json:"version"`
}

// Health asks whether the server and its database work. It needs no key.
func (c *Client) Health(ctx context.Context) (Health, error) {
	return call[Health](ctx, c, http.MethodGet, "/health", nil)
}
