package api

import (
	"context"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"
)

// Scope is something that a key may do.
type Scope string

// An admin key may also read and ingest.
const (
	Read   Scope = "read"
	Ingest Scope = "ingest"
	Admin  Scope = "admin"
)

// Scopes lists every scope.
var Scopes = []Scope{Read, Ingest, Admin}

// ParseScopes reads a list such as "read,ingest".
func ParseScopes(list string) ([]Scope, error) {
	var scopes []Scope
	for _, name := range strings.Fields(strings.ToLower(strings.ReplaceAll(list, ",", " "))) {
		if !slices.Contains(Scopes, Scope(name)) {
			return nil, Errorf(http.StatusBadRequest, "%q is not a scope; choose from read, ingest and admin", name)
		}
		if !slices.Contains(scopes, Scope(name)) {
			scopes = append(scopes, Scope(name))
		}
	}
	if scopes == nil {
		return nil, Errorf(http.StatusBadRequest, "a key needs a scope; choose from read, ingest and admin")
	}
	return scopes, nil
}

// Key describes an access key. One person's keys share a name.
type Key struct {
	ID      string    `json:"id"`
	Name    string    `json:"name"`
	Scopes  []Scope   `json:"scopes"`
	Created time.Time `json:"created"`
	Secret  string    `json:"key,omitempty"` // only when it has just been made
}

// May reports whether the key has scope.
func (k Key) May(scope Scope) bool {
	return slices.Contains(k.Scopes, scope) || slices.Contains(k.Scopes, Admin)
}

// Need returns a refusal unless the key has scope.
func (k Key) Need(scope Scope) error {
	if k.May(scope) {
		return nil
	}
	return Errorf(http.StatusForbidden, "this needs a key with the %s scope; an admin makes one with `tares key create --scope %[1]s`", scope)
}

// ScopeList returns the scopes as ParseScopes reads them.
func (k Key) ScopeList() string {
	names := make([]string, len(k.Scopes))
	for i, scope := range k.Scopes {
		names[i] = string(scope)
	}
	return strings.Join(names, ",")
}

// Whoami checks the client's key and describes it. A bad key has status 401.
func (c *Client) Whoami(ctx context.Context) (Key, error) {
	return call[Key](ctx, c, http.MethodGet, "/api/whoami", nil)
}

// Keys lists the server's keys.
func (c *Client) Keys(ctx context.Context) ([]Key, error) {
	return call[[]Key](ctx, c, http.MethodGet, "/api/keys", nil)
}

// CreateKey makes a key. Without a name it gets that of the client's own.
func (c *Client) CreateKey(ctx context.Context, name string, scopes []Scope) (Key, error) {
	return call[Key](ctx, c, http.MethodPost, "/api/keys", Key{Name: name, Scopes: scopes})
}

// RevokeKey ends a key, and signs out the browsers that used it.
func (c *Client) RevokeKey(ctx context.Context, id string) error {
	_, err := call[struct{}](ctx, c, http.MethodDelete, "/api/keys/"+url.PathEscape(id), nil)
	return err
}

// SignInLink returns an address that signs one browser in, once and soon.
func (c *Client) SignInLink(ctx context.Context) (string, error) {
	code, err := call[string](ctx, c, http.MethodPost, "/api/signin", nil)
	return c.URL() + "/signin?code=" + url.QueryEscape(code), err
}
