package server

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"time"

	"tares/internal/api"
	"tares/internal/config"
	"tares/internal/server/access"
	"tares/internal/server/console"
	"tares/internal/server/store"
	"tares/internal/server/summary"
)

type none = struct{}

// routes returns all that the server serves. Requests that wait end with life.
func routes(life context.Context, guard access.Guard, writer *summary.Writer) http.Handler {
	record, mux := guard.Store, http.NewServeMux()
	route := func(pattern string, scope api.Scope, handler http.Handler) {
		mux.Handle(pattern, guard.Keyed(scope, handler))
	}
	mux.Handle("GET /health", endpoint(func(r *http.Request, _ none) (api.Health, error) {
		return api.Health{Status: "ok", Version: config.Version}, record.Ping(r.Context())
	}))
	in := newIntake(record)
	route("/mcp", "", in.mcpHandler())
	route("POST /ingest/claude_code", api.Ingest, stream(in.transcript))

	route("POST /api/sessions/query", api.Read, query(record.Sessions))
	route("POST /api/timeline/query", api.Read, query(record.Timeline))
	route("POST /api/events/query", api.Read, query(record.Events))
	route("POST /api/memory/query", api.Read, query(record.Memories))
	route("PUT /api/memory/{id}", api.Admin, endpoint(func(r *http.Request, d api.Decision) (api.Memory, error) {
		return record.Decide(r.Context(), r.PathValue("id"), d, asker(r).Name)
	}))

	route("GET /api/whoami", "", endpoint(func(r *http.Request, _ none) (api.Key, error) { return asker(r), nil }))
	route("POST /api/signin", api.Read, endpoint(func(r *http.Request, _ none) (string, error) {
		return record.IssuePass(r.Context(), store.Link, asker(r))
	}))
	route("GET /api/keys", api.Admin, endpoint(func(r *http.Request, _ none) ([]api.Key, error) { return record.Keys(r.Context()) }))
	route("POST /api/keys", api.Admin, endpoint(func(r *http.Request, key api.Key) (api.Key, error) {
		return record.CreateKey(r.Context(), cmp.Or(key.Name, asker(r).Name), key.Scopes)
	}))
	route("DELETE /api/keys/{id}", api.Admin, endpoint(func(r *http.Request, _ none) (none, error) {
		return none{}, record.RevokeKey(r.Context(), r.PathValue("id"))
	}))

	route("GET /api/crews/{crew}/commands", api.Ingest, endpoint(func(r *http.Request, _ none) ([]api.CrewCommand, error) {
		if err := record.Hear(r.Context(), r.PathValue("crew"), asker(r).Name); err != nil {
			return nil, err
		}
		return awaitCommands(life, r, record)
	}))
	route("PUT /api/crews/{crew}/commands/{id}", api.Ingest, endpoint(func(r *http.Request, outcome api.CommandOutcome) (none, error) {
		return none{}, record.AckCommand(r.Context(), r.PathValue("crew"), asker(r).Name, r.PathValue("id"), outcome)
	}))

	route("POST /api/import", api.Admin, stream(record.Import))
	route("GET /api/export", api.Admin, export(record))
	route("/api/", "", endpoint(func(r *http.Request, _ none) (none, error) {
		return none{}, api.Errorf(http.StatusNotFound, "Tares %s has no %s %s; run the same version here and on the server", config.Version, r.Method, r.URL.Path)
	}))
	mux.Handle("/", console.New(life, guard, writer))
	return guard.OwnOrigin(mux)
}

func asker(r *http.Request) api.Key { return access.Key(r.Context()) }

func reply[Out any](w http.ResponseWriter, out Out, err error) {
	if err != nil {
		access.Fail(w, err)
	} else {
		access.Answer(w, http.StatusOK, out)
	}
}

// endpoint serves a function from JSON to JSON.
func endpoint[In, Out any](serve func(*http.Request, In) (Out, error)) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var in In
		if err := json.NewDecoder(http.MaxBytesReader(w, r.Body, 64<<10)).Decode(&in); err != nil && !errors.Is(err, io.EOF) {
			access.Fail(w, api.Errorf(http.StatusBadRequest, "the request's body is not what this route takes: %v", err))
			return
		}
		out, err := serve(r, in)
		reply(w, out, err)
	})
}

func query[In, Out any](ask func(context.Context, In) (Out, error)) http.Handler {
	return endpoint(func(r *http.Request, in In) (Out, error) { return ask(r.Context(), in) })
}

// stream serves a function that reads a body of any length, a line at a time.
func stream(read func(context.Context, io.Reader) (api.Receipt, error)) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		receipt, err := read(r.Context(), r.Body)
		reply(w, receipt, err)
	})
}

// export serves the whole record. One that fails midway ends in a line that says why.
func export(record *store.Store) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/x-ndjson")
		body := &watchedWriter{Writer: w}
		switch err := record.Export(r.Context(), body); {
		case err == nil:
		case !body.written:
			access.Fail(w, err)
		default:
			// These fail only if the client has gone.
			_, _ = io.WriteString(w, "\n")
			_ = json.NewEncoder(w).Encode(access.Explain(err))
			_ = http.NewResponseController(w).Flush()
			panic(http.ErrAbortHandler) // so that no client takes the 200 at its word
		}
	})
}

type watchedWriter struct {
	io.Writer
	written bool
}

func (w *watchedWriter) Write(chunk []byte) (int, error) {
	w.written = true
	return w.Writer.Write(chunk)
}

// awaitCommands answers as soon as there are commands, and before a proxy would give up.
func awaitCommands(life context.Context, r *http.Request, record *store.Store) ([]api.CrewCommand, error) {
	for patience := time.After(25 * time.Second); ; {
		changed := record.Changed(store.Commands)
		commands, err := record.WaitingCommands(r.Context(), r.PathValue("crew"), asker(r).Name)
		if err != nil || len(commands) > 0 {
			return commands, err
		}
		select {
		case <-changed:
			continue
		case <-patience:
		case <-life.Done():
		case <-r.Context().Done():
		}
		return commands, nil
	}
}
