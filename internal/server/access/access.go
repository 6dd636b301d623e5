// Package access decides who is asking, and refuses requests that a foreign
// web page made a browser send.
package access

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"net/url"
	"strings"

	"tares/internal/api"
	"tares/internal/config"
	"tares/internal/server/store"
)

// Guard stands before every route.
type Guard struct {
	Store  *store.Store
	Public *url.URL // the address behind a proxy, or nil
}

type keyOf struct{}

// WithKey returns a context that says who is asking.
func WithKey(ctx context.Context, key api.Key) context.Context {
	return context.WithValue(ctx, keyOf{}, key)
}

// Key returns who is asking. Outside a guarded request it may do nothing.
func Key(ctx context.Context) api.Key {
	key, _ := ctx.Value(keyOf{}).(api.Key)
	return key
}

// OwnOrigin refuses foreign Host values, which is how a rebound domain name
// arrives, and foreign Origin values.
func (g Guard) OwnOrigin(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Cache-Control", "no-store")
		switch origin := r.Header.Get("Origin"); {
		case !g.ownHost(r):
			Fail(w, api.Errorf(http.StatusForbidden, "this server does not go by %q; start it with `tares up --public-url URL`", r.Host))
		case origin != "" && origin != "http://"+r.Host && (g.Public == nil || !strings.EqualFold(origin, g.Public.String())):
			Fail(w, api.Errorf(http.StatusForbidden, "requests from %q are refused", origin))
		default:
			next.ServeHTTP(w, r)
		}
	})
}

func (g Guard) ownHost(r *http.Request) bool {
	host := (&url.URL{Host: r.Host}).Hostname()
	arrivedAt, _ := r.Context().Value(http.LocalAddrContextKey).(*net.TCPAddr)
	return config.IsLoopback(host) || g.Public != nil && strings.EqualFold(host, g.Public.Hostname()) ||
		arrivedAt != nil && arrivedAt.IP.Equal(net.ParseIP(host))
}

// Bearer returns the key in a request's Authorization header.
func (g Guard) Bearer(r *http.Request) (api.Key, error) {
	scheme, secret, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return api.Key{}, api.Errorf(http.StatusUnauthorized, "this server needs a key; set TARES_TOKEN or the plugin's access_token to one from `tares key create`")
	}
	return g.Secret(r.Context(), secret)
}

// Secret returns the key that has a secret.
func (g Guard) Secret(ctx context.Context, secret string) (api.Key, error) {
	key, found, err := g.Store.Key(ctx, strings.TrimSpace(secret))
	if err == nil && !found {
		err = api.Errorf(http.StatusUnauthorized, "this key is unknown or was revoked; get another from `tares key create`, or restart a local server to renew its own")
	}
	return key, err
}

// Keyed lets through the requests that carry a key with scope, or any key if scope is empty.
func (g Guard) Keyed(scope api.Scope, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		key, err := g.Bearer(r)
		if err == nil && scope != "" {
			err = key.Need(scope)
		}
		if err != nil {
			Fail(w, err)
			return
		}
		next.ServeHTTP(w, r.WithContext(WithKey(r.Context(), key)))
	})
}

// Explain returns what a client may be told of err. The details of the server's own failures go to its log.
func Explain(err error) *api.Error {
	if refusal, ok := errors.AsType[*api.Error](err); ok {
		return refusal
	}
	if _, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return &api.Error{Status: http.StatusRequestEntityTooLarge, Message: "the request is too large"}
	}
	if !errors.Is(err, context.Canceled) {
		slog.Error("a request failed", "cause", err)
	}
	if known, ok := errors.AsType[*api.Error](store.Diagnose(err)); ok {
		return known
	}
	return &api.Error{Status: http.StatusInternalServerError, Message: "the server failed; its log says why"}
}

// Fail answers a program with an error.
func Fail(w http.ResponseWriter, err error) {
	refusal := Explain(err)
	if refusal.Status == http.StatusUnauthorized {
		w.Header().Set("WWW-Authenticate", `Bearer realm="tares"`)
	}
	Answer(w, refusal.Status, refusal)
}

// Answer sends a value as JSON.
func Answer(w http.ResponseWriter, status int, value any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(value) // fails only if the client has gone
}
