package server_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"syscall"
	"testing"

	"tares/internal/api"
	"tares/internal/config"
	"tares/internal/event"
	"tares/internal/proc"
	"tares/internal/rehearsal"
)

// served is a real `tares up` in a world of its own.
type served struct {
	*rehearsal.Stage
	t    testing.TB
	args []string
	config.LocalServer
	admin, plugin string // the local keys
}

func serve(t testing.TB, args ...string) *served {
	s := &served{Stage: rehearsal.Start(t), t: t, args: args}
	s.up()
	return s
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

// file returns a file in the server's home, or "" until it is there.
func (s *served) file(elem ...string) string {
	content, _ := os.ReadFile(filepath.Join(s.Getenv("TARES_HOME"), filepath.Join(elem...)))
	return string(content)
}

func (s *served) up() {
	s.t.Helper()
	s.Must(s.Dir, "tares", append([]string{"up", "--detach"}, s.args...)...)
	s.find()
}

// find learns the addresses and keys of the server that runs.
func (s *served) find() {
	s.t.Helper()
	rehearsal.Eventually(s.t, "the server runs", func() bool { return json.Unmarshal([]byte(s.file("server", "running.json")), &s.LocalServer) == nil })
	s.admin, s.plugin = s.file("keys", "admin.key"), s.file("keys", "plugin.key")
}

// kill is kill -9.
func (s *served) kill() {
	process := proc.Identify(s.PID)
	process.Signal(syscall.SIGKILL)
	rehearsal.Eventually(s.t, "the server is gone", func() bool {
		return !process.Alive() && !config.Locked(filepath.Join(s.Getenv("TARES_HOME"), "server", "running.json"))
	})
}

func (s *served) client(key string) *api.Client {
	return api.NewClient(config.Server{URL: s.URL, MCPURL: s.MCPURL, Token: key}, api.Person)
}

func (s *served) newKey(name string, scopes ...api.Scope) string {
	return must(s.client(s.admin).CreateKey(s.t.Context(), name, scopes)).Secret
}

var direct = &http.Client{
	Transport:     &http.Transport{MaxIdleConnsPerHost: 64},
	CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
}

// request sends headers given as name, value, name, value.
func (s *served) request(key, method, path, body string, headers ...string) (status int, answer string) {
	s.t.Helper()
	r := must(http.NewRequest(method, s.URL+path, strings.NewReader(body)))
	if key != "" {
		r.Header.Set("Authorization", "Bearer "+key)
	}
	for i := 0; i < len(headers); i += 2 {
		if r.Header.Set(headers[i], headers[i+1]); headers[i] == "Host" {
			r.Host = headers[i+1]
		}
	}
	response, err := direct.Do(r)
	if err != nil {
		s.t.Fatal(err)
	}
	defer response.Body.Close()
	return response.StatusCode, string(must(io.ReadAll(response.Body)))
}

func (s *served) form(key, path, fields string) (int, string) {
	return s.request(key, http.MethodPost, path, fields, "Content-Type", "application/x-www-form-urlencoded")
}

func (s *served) callTool(key, name string, arguments any) string {
	_, answer := s.request(key, http.MethodPost, "/mcp",
		fmt.Sprintf(`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":%q,"arguments":%s}}`, name, must(json.Marshal(arguments))),
		"Content-Type", "application/json", "Accept", "application/json, text/event-stream")
	return answer
}

func (s *served) ship(key string, events ...event.Event) {
	s.t.Helper()
	s.send(key, must(api.Pack(events)))
}

func (s *served) send(key string, batch api.Batch) {
	s.t.Helper()
	if answer := s.callTool(key, api.IngestTool, batch); !strings.Contains(answer, `"refused":0`) {
		s.t.Fatalf("the server did not take the events: %s", answer)
	}
}

func (s *served) summary(session string, state api.SummaryState) (summary *api.Summary) {
	s.t.Helper()
	rehearsal.Eventually(s.t, "the summary is "+string(state), func() bool {
		timeline, _ := s.client(s.admin).Timeline(s.t.Context(), api.TimelineQuery{Session: session})
		summary = timeline.Summary
		return summary != nil && summary.State == state
	})
	return summary
}

func contains(t testing.TB, what, text string, wanted ...string) {
	t.Helper()
	for _, want := range wanted {
		if !strings.Contains(text, want) {
			t.Errorf("%s lacks %q:\n%s", what, want, text)
		}
	}
}

func equal[T any](t testing.TB, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s: got %+v, want %+v", what, got, want)
	}
}

func refused(t testing.TB, err error, status int) {
	t.Helper()
	if !api.HasStatus(err, status) {
		t.Errorf("got %v, want a refusal with status %d", err, status)
	}
}

// allEvents reads every page of a query.
func allEvents(t testing.TB, record api.Record, q api.EventQuery) (all []api.Event) {
	for {
		page := must(record.Events(t.Context(), q))
		if all, q.Before = append(all, page.Items...), page.Next; page.Next == "" {
			return all
		}
	}
}
