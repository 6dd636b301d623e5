// Package console is the record's web pages. They are rendered on the server,
// and an open page fetches itself again whenever the record changes.
package console

import (
	"cmp"
	"context"
	"embed"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"tares/internal/api"
	"tares/internal/server/access"
	"tares/internal/server/store"
	"tares/internal/server/summary"
)

//go:embed assets pages
var files embed.FS

// policy lets a page load nothing from elsewhere, and run no script but ours.
const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"

type console struct {
	life   context.Context // live updates end with it
	guard  access.Guard
	record *store.Store
	writer *summary.Writer
}

// New returns the console.
func New(life context.Context, guard access.Guard, writer *summary.Writer) http.Handler {
	c := &console{life: life, guard: guard, record: guard.Store, writer: writer}
	inner := http.NewServeMux()
	for pattern, show := range map[string]func(*http.Request) (view, error){
		"GET /{$}":                          c.projects,
		"GET /projects/challenger":          c.challengerProject,
		"GET /crews/{crew}":                 c.crew,
		"GET /crews/{crew}/tickets/{id...}": c.ticket,
		"GET /sessions":                     c.sessions,
		"GET /sessions/{id...}":             c.session,
		"GET /events":                       c.events,
		"GET /insights":                     c.insights,
		"GET /memory":                       c.memory,
		"GET /settings":                     c.settings,
		"POST /settings/keys":               c.createKey,
		"/": func(*http.Request) (view, error) {
			return view{}, api.Errorf(http.StatusNotFound, "there is no such page")
		},
	} {
		inner.Handle(pattern, page(show))
	}
	for pattern, act := range map[string]func(*http.Request) error{
		"POST /memory/{id}":               c.decide,
		"POST /summaries/retry":           c.retrySummary,
		"POST /crews/{crew}/commands":     c.command,
		"POST /settings/provider":         c.saveProvider,
		"POST /settings/retention":        c.saveRetention,
		"POST /settings/keys/{id}/revoke": c.revokeKey,
	} {
		inner.Handle(pattern, action(act))
	}
	inner.HandleFunc("GET /live", c.live)
	inner.HandleFunc("POST /signout", c.signOut)
	inner.HandleFunc("GET /assets/", func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Cache-Control", "private, max-age=31536000, immutable") // their addresses carry a digest
		http.FileServerFS(files).ServeHTTP(w, r)
	})

	outer := http.NewServeMux()
	outer.HandleFunc("GET /signin", c.signIn)
	outer.HandleFunc("POST /signin", c.signIn)
	outer.Handle("/", c.signedIn(inner))
	return http.NewCrossOriginProtection().Handler(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Security-Policy", policy)
		w.Header().Set("Referrer-Policy", "same-origin")
		r.Body = http.MaxBytesReader(w, r.Body, 256<<10)
		outer.ServeHTTP(w, r)
	}))
}

func page(show func(*http.Request) (view, error)) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if v, err := show(r); err != nil {
			fail(w, r, err)
		} else {
			render(w, r, http.StatusOK, v)
		}
	})
}

// action serves a form, which only an admin may send, and goes back to its page.
func action(act func(*http.Request) error) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		err := cmp.Or(asker(r).Need(api.Admin), r.ParseForm())
		if err == nil {
			err = act(r)
		}
		if err != nil {
			fail(w, r, err)
			return
		}
		back := &url.URL{Path: "/settings"}
		if from, err := url.Parse(r.Referer()); err == nil && !strings.HasPrefix(r.URL.Path, back.Path) {
			back = &url.URL{Path: "/" + strings.TrimLeft(from.Path, `/\`), RawQuery: from.RawQuery}
		}
		http.Redirect(w, r, back.String(), http.StatusSeeOther)
	})
}

func fail(w http.ResponseWriter, r *http.Request, err error) {
	refusal := access.Explain(err)
	if r.Header.Get("HX-Request") != "" {
		http.Error(w, sentence(refusal.Message), refusal.Status) // the page shows it as a toast
		return
	}
	render(w, r, refusal.Status, view{Page: "error", Title: http.StatusText(refusal.Status), Still: true, Data: sentence(refusal.Message)})
}

func asker(r *http.Request) api.Key { return access.Key(r.Context()) }

// live tells a page that the record has changed, at a pace that a reader can follow.
func (c *console) live(w http.ResponseWriter, r *http.Request) {
	ctx, cancel := context.WithTimeout(r.Context(), 10*time.Minute) // reconnecting checks the key again
	defer cancel()
	defer context.AfterFunc(c.life, cancel)()
	w.Header().Set("Content-Type", "text/event-stream")
	w.Header().Set("X-Accel-Buffering", "no")
	// The first message covers what changed between the page and this request.
	for message := "retry: 1000\ndata: changed\n\n"; ctx.Err() == nil; {
		changed := c.record.Changed(store.Pages)
		fmt.Fprint(w, message)
		if http.NewResponseController(w).Flush() != nil {
			return
		}
		pace := time.After(500 * time.Millisecond)
		select {
		case <-changed:
			<-pace
			message = "data: changed\n\n"
		case <-time.After(25 * time.Second):
			message = ": still here\n\n"
		case <-ctx.Done():
		}
	}
}
