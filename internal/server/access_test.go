package server_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"testing"

	"tares/internal/api"
	"tares/internal/event"
)

func TestEveryRequestNeedsTheRightKey(t *testing.T) {
	t.Parallel()
	s := serve(t)
	s.ship(s.plugin, sampleCrew()...)
	keys := map[api.Scope]string{api.Read: s.newKey("", api.Read), api.Ingest: s.newKey("", api.Ingest)}
	for scope, routes := range map[api.Scope][]string{
		api.Read: {"GET /", "GET /sessions", "GET /sessions/builder-session", "GET /events", "GET /insights", "GET /memory", "GET /settings", "GET /crews/shop-1",
			"GET /crews/shop-1/tickets/T1", "GET /assets/console.css", "POST /api/sessions/query", "POST /api/events/query", "POST /api/memory/query", "POST /api/signin"},
		api.Ingest: {"POST /ingest/claude_code"},
		api.Admin: {"GET /api/keys", "POST /api/keys", "DELETE /api/keys/k", "PUT /api/memory/m", "GET /api/export", "POST /api/import", "POST /memory/m",
			"POST /crews/shop-1/commands", "POST /summaries/retry", "POST /settings/provider", "POST /settings/retention", "POST /settings/keys", "POST /settings/keys/k/revoke"},
	} {
		for _, route := range routes {
			method, path, _ := strings.Cut(route, " ")
			wanted := map[string]int{"": 401, "tares_wrong": 401, keys[api.Read]: 403, keys[api.Ingest]: 403}
			if scope == api.Admin {
				wanted[s.plugin] = 403
			} else {
				wanted[keys[scope]] = 200
			}
			for key, want := range wanted {
				status, _ := s.request(key, method, path, "")
				equal(t, route+" with key "+key, status, want)
			}
		}
	}
	for path, want := range map[string]int{"/health": 200, "/mcp": 401, "/live": 401, "/nowhere": 401, "/api/crews/shop-1/commands": 401} {
		status, _ := s.request("", http.MethodGet, path, "")
		equal(t, path+" without a key", status, want)
	}
	contains(t, "reading with an ingest key", s.callTool(keys[api.Ingest], "list_sessions", struct{}{}), "read scope")
	contains(t, "shipping with a read key", s.callTool(keys[api.Read], api.IngestTool, must(api.Pack(nil))), "ingest scope")

	// These requests go to the test's own server; only their headers are foreign.
	for _, header := range [][]string{{"Host", "rebound.example"}, {"Origin", "https://other.example"}, {"Origin", "null"}, {"Origin", "http://127.0.0.1:1"}} {
		for _, path := range []string{"/", "/health", "/mcp"} {
			status, _ := s.request(s.admin, http.MethodGet, path, "", header...)
			equal(t, fmt.Sprint(path, header), status, http.StatusForbidden)
		}
	}

	link := strings.TrimPrefix(must(s.client(s.admin).SignInLink(t.Context())), s.URL)
	for _, want := range []int{http.StatusSeeOther, http.StatusUnauthorized} {
		status, _ := s.request("", http.MethodGet, link, "")
		equal(t, "a sign-in link, which works once", status, want)
	}
}

func TestBehindATLSProxy(t *testing.T) {
	t.Parallel()
	const public = "https://tares.example.com"
	s := serve(t, "--public-url", public)
	s.ship(s.newKey("alpha", api.Read, api.Ingest), append(sampleSession("s"), crewEvent(event.CrewBoard, event.Board{}))...)
	proxy := httptest.NewTLSServer(&httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) {
		r.SetURL(must(url.Parse(s.URL)))
		r.SetXForwarded()
		r.Out.Host = "tares.example.com"
	}})
	defer proxy.Close()
	browser := proxy.Client()
	browser.Jar = must(cookiejar.New(nil))
	post := func(path, fields, from string) (*http.Request, string) {
		request := must(http.NewRequest(http.MethodPost, proxy.URL+path, strings.NewReader(fields)))
		request.Header = http.Header{"Origin": {public}, "Referer": {public + from}, "Content-Type": {"application/x-www-form-urlencoded"}}
		response, err := browser.Do(request)
		check(err)
		defer response.Body.Close()
		return response.Request, string(must(io.ReadAll(response.Body)))
	}
	redirected, page := post("/signin", "key="+s.newKey("beta", api.Admin), "/")
	contains(t, "the first page", page, "Challenger workflow")
	contains(t, "the cookie", redirected.Response.Header.Get("Set-Cookie"), "Secure", "HttpOnly")
	_, page = post("/crews/shop-1/commands", "action=halt", "/crews/shop-1")
	contains(t, "another admin's command", page, "Only alpha")
	post("/signin", "key="+s.newKey("alpha", api.Admin), "/")
	_, page = post("/crews/shop-1/commands", "action=halt", "/sessions/s")
	contains(t, "the page that the owner returns to", page, "alpha waived 1 finding")
}
