// Package server runs the record: the API, MCP, the console and the
// summarizer, in one process.
package server

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/url"
	"os"
	"os/user"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"
	"golang.org/x/sync/errgroup"

	"tares/internal/api"
	"tares/internal/config"
	"tares/internal/server/access"
	"tares/internal/server/store"
	"tares/internal/server/summary"
)

// Options say how to serve.
type Options struct {
	Listen, MCPListen string
	Database          string   // a file in Home if empty
	Public            *url.URL // nil unless it runs behind a proxy
	// Ready is called once requests are served, and Chores then runs until the server stops.
	Ready  func(config.LocalServer)
	Chores func(context.Context, *store.Store)
}

// ErrRunning says that this Home already has a server.
var ErrRunning = errors.New("a Tares server is already running")

// Run serves until ctx ends.
func Run(ctx context.Context, opts Options) error {
	lock, err := lockHome(ctx)
	if err != nil {
		return err
	}
	defer lock.Close()
	listeners, self, err := listen(opts)
	for _, listener := range listeners {
		defer listener.Close()
	}
	if err != nil {
		return err
	}
	database := cmp.Or(opts.Database, config.Path("server", "record.db"))
	record, err := store.Open(ctx, database)
	if err != nil && !strings.Contains(database, "://") { // a URL may hold a password
		return fmt.Errorf("%s: %w", database, err)
	}
	if err != nil {
		return err
	}
	defer record.Close()
	if err := ensureLocalKeys(ctx, record); err != nil {
		return err
	}
	// Clients send local keys to the addresses in this file, so it names them only while they are held.
	announcement, _ := json.Marshal(self) // strings and numbers
	if err := os.WriteFile(lock.Path(), announcement, 0o600); err != nil {
		return err
	}

	group, ctx := errgroup.WithContext(ctx)
	writer := &summary.Writer{Store: record, MayUseLogin: !record.Shared() && opts.Public == nil}
	web := &http.Server{
		Handler:           routes(ctx, access.Guard{Store: record, Public: opts.Public}, writer),
		ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 2 * time.Minute,
	}
	for _, listener := range listeners {
		group.Go(func() error { return web.Serve(listener) })
	}
	group.Go(func() error { writer.Run(ctx); return nil })
	group.Go(func() error { prune(ctx, record); return nil })
	group.Go(func() error { opts.Chores(ctx, record); return nil })
	opts.Ready(self)

	<-ctx.Done()
	_ = os.Truncate(lock.Path(), 0) // if this fails, the lock's release says the same a moment later
	grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*time.Second)
	defer cancel()
	if web.Shutdown(grace) != nil {
		_ = web.Close() // shippers send again what was cut off
	}
	if err := group.Wait(); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

func lockHome(ctx context.Context) (*flock.Flock, error) {
	path := config.LocalServerPath()
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	// A client that looks at the lock holds it for an instant.
	ctx, cancel := context.WithTimeout(ctx, 200*time.Millisecond)
	defer cancel()
	lock := flock.New(path)
	if locked, err := lock.TryLockContext(ctx, 5*time.Millisecond); !locked {
		if errors.Is(err, context.DeadlineExceeded) {
			err = ErrRunning
		}
		return nil, err
	}
	return lock, os.Truncate(path, 0) // a server that was killed left its addresses
}

// listen binds both addresses. Each serves everything, so they may be one.
func listen(opts Options) (listeners []net.Listener, self config.LocalServer, err error) {
	var urls []string
	for i, address := range []string{opts.Listen, opts.MCPListen} {
		if i > 0 && address == opts.Listen && !strings.HasSuffix(address, ":0") {
			break
		}
		listener, err := net.Listen("tcp", address)
		if err != nil {
			return listeners, self, fmt.Errorf("%w; choose another address with `tares up %s HOST:PORT`", err, []string{"--listen", "--mcp-listen"}[i])
		}
		bound := *listener.Addr().(*net.TCPAddr)
		if bound.IP.IsUnspecified() {
			bound.IP = net.IPv4(127, 0, 0, 1)
		}
		listeners, urls = append(listeners, listener), append(urls, "http://"+bound.String())
	}
	return listeners, config.LocalServer{Format: 1, PID: os.Getpid(), URL: urls[0], MCPURL: urls[len(urls)-1] + "/mcp"}, nil
}

// ensureLocalKeys makes the person's key and the plugin's, unless the record
// knows those on disk. They share a name, which makes the person the owner of their crews.
func ensureLocalKeys(ctx context.Context, record *store.Store) error {
	name := "owner"
	if person, err := user.Current(); err == nil {
		name = person.Username
	}
	for role, scopes := range map[api.Role][]api.Scope{api.Person: {api.Admin}, api.Plugin: {api.Read, api.Ingest}} {
		saved, _ := os.ReadFile(role.KeyPath()) // a missing key is an unknown one
		_, known, err := record.Key(ctx, strings.TrimSpace(string(saved)))
		if err == nil && !known {
			var key api.Key
			if key, err = record.CreateKey(ctx, name, scopes); err == nil {
				err = config.SaveKey(role.KeyPath(), key.Secret)
			}
		}
		if err != nil {
			return fmt.Errorf("make the local %s key: %w", role, store.Diagnose(err))
		}
	}
	return nil
}

func prune(ctx context.Context, record *store.Store) {
	for {
		if err := record.Prune(ctx, time.Now()); err != nil && ctx.Err() == nil {
			slog.Error("cannot apply the retention", "cause", err)
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(time.Hour):
		}
	}
}
