package server

import (
	"bytes"
	"context"
	"database/sql"
	"net/http"
	"net/http/httptest"
	"net/url"
	"path/filepath"
	"strings"
	"testing"

	"tares/internal/api"
	"tares/internal/server/access"
	"tares/internal/server/store"
	"tares/internal/server/summary"
)

// markup is in the seeds' texts, and must reach no page as it is.
const markup = "<xmp"

// The beginnings of events.
const (
	ofSession = `{"id":"e","time":"2026-01-02T03:04:05Z","source":"s","session_id":"s",`
	ofCrew    = `{"id":"e","time":"2026-01-02T03:04:05Z","source":"crew","labels":{"crew":"c"},`
)

var seedEvents = []string{
	ofSession + `"labels":{"round":"-1","verdict":"PASS"},"type":"challenge_commit","data":{"findings":[{"title":"<xmp","line":-1,"excerpt":"a\n"}],"duration_ms":9e18}}`,
	ofSession + `"labels":{"crew":"c","ticket":"T1"},"type":"challenge_waived","data":{"findings":[null,{"id":"f"}]}}`,
	ofSession + `"labels":{"a":"b=c","a=b":"c","branch":"<xmp"},"type":"tool_result","data":null,"unknown":true}`,
	ofSession + `"type":"model_usage","data":{"tokens":{"input":9223372036854775807}}}`,
	ofSession + `"type":"assistant_message","data":{"text":"# <xmp\n|a|\n|-|"}}`,
	ofSession + `"type":"user_message","data":{"text":"<xmp\u0000\ud800"}}` + "\n\n{",
	ofCrew + `"type":"crew_board","data":{"tickets":[{"id":"T1","title":"<xmp","after":["T1"],"spans":[{}]}],"desk":[{"options":["a"]}],"cost":{"usd":{"a":1e308,"b":1e308}}}}`,
	ofCrew + `"type":"crew_board","data":{"desk":[{"since":"2026-01-02T03:04:05+24:00"}]}}`,
	ofCrew + `"type":"crew_ticket","data":{"id":"T1","diff":"diff --git \n@@\n+<xmp"}}`,
	ofCrew + `"type":"crew_drained","data":[]}`,
}

// FuzzIngest checks that each line that a shipper sends is counted, and stored once or refused.
func FuzzIngest(f *testing.F) {
	for _, seed := range seedEvents {
		f.Add(seed)
	}
	record := newFuzzedRecord(f)
	f.Fuzz(func(t *testing.T, lines string) {
		record.try(t, func(ctx context.Context) (api.Receipt, error) {
			receipt, err := newIntake(record.Store).events(ctx, strings.NewReader(lines))
			sent := 0
			for line := range strings.Lines(lines) {
				sent += min(len(strings.TrimSpace(strings.TrimPrefix(line, "\ufeff"))), 1)
			}
			if err == nil && receipt.Stored+receipt.Duplicates+receipt.Refused != sent {
				t.Fatalf("%d lines got %+v", sent, receipt)
			}
			return receipt, err
		})
	})
}

// FuzzImport checks that each line of an export is stored once or refused.
func FuzzImport(f *testing.F) {
	for _, seed := range []string{
		`{"event":` + seedEvents[4] + `}`, `{"summary":{"id":"a","crew":"c","text":"<xmp"}}`, `{"memory":{"id":"m","state":"proposed","text":"<xmp\u0000"}}`,
		`{"memory":{"created":"2026-01-02T03:04:05+24:00"}}`, `{"job":{"due":"9999-12-31T23:59:59-01:00"}}`,
		`{"command":{"crew":"c"}}`, `{"settings":{"model":7}}`, `{"event":null,"unknown":1}`, `{"tares_export":2}`, `{"memory":{"id":"`,
	} {
		f.Add(seed)
	}
	record := newFuzzedRecord(f)
	f.Fuzz(func(t *testing.T, lines string) {
		record.try(t, func(ctx context.Context) (api.Receipt, error) {
			return record.Import(ctx, strings.NewReader(`{"tares_export":1}`+"\n"+lines+"\n"+`{"end":true}`))
		})
	})
}

// FuzzFilters checks that whatever is typed into a page's address or its filters gets a page or a refusal.
func FuzzFilters(f *testing.F) {
	paths := []string{"/sessions", "/sessions/s", "/events", "/insights", "/memory"}
	for i, seed := range []string{"q=a+日本<xmp&outcome=pass&repo=r", "before=1.2", "label=branch=a,repo=<xmp&type=t&before=9.9", "days=7&repo=%00", "state=<xmp"} {
		f.Add(uint8(i), seed)
	}
	record := newFuzzedRecord(f)
	if _, err := newIntake(record.Store).events(f.Context(), strings.NewReader(seedEvents[0])); err != nil {
		f.Fatal(err)
	}
	f.Fuzz(func(t *testing.T, page uint8, query string) {
		values, _ := url.ParseQuery(query) // it keeps the pairs that are sound
		record.show(t, paths[int(page)%len(paths)]+"?"+values.Encode())
	})
}

// A fuzzedRecord is empty for each input, so that a failure repeats with that input alone.
type fuzzedRecord struct {
	*store.Store
	key     api.Key
	handler http.Handler
	db      *sql.DB
}

func newFuzzedRecord(f *testing.F) (r fuzzedRecord) {
	path := filepath.Join(f.TempDir(), "record.db")
	var err error
	if r.Store, err = store.Open(f.Context(), path); err != nil {
		f.Fatal(err)
	}
	f.Cleanup(func() { r.Close() })
	if r.db, err = sql.Open("sqlite", "file:"+path+"?_pragma=synchronous(off)"); err != nil {
		f.Fatal(err)
	}
	f.Cleanup(func() { r.db.Close() })
	if r.key, err = r.CreateKey(f.Context(), "alpha", []api.Scope{api.Admin}); err != nil {
		f.Fatal(err)
	}
	r.handler = routes(f.Context(), access.Guard{Store: r.Store}, &summary.Writer{Store: r.Store})
	return r
}

// try sends an input. If that changes the record, sending it again and importing
// the record's own export must add nothing, and its pages must still show.
func (r fuzzedRecord) try(t *testing.T, send func(context.Context) (api.Receipt, error)) {
	ctx, changed := access.WithKey(context.Background(), r.key), r.Changed(store.Pages)
	first, err := send(ctx)
	if err != nil && !api.HasStatus(err, http.StatusBadRequest) && !api.HasStatus(err, http.StatusConflict) {
		t.Fatal(err)
	}
	select {
	case <-changed:
		defer r.empty(t)
	default:
		return
	}
	if again, _ := send(ctx); again.Stored > 0 {
		t.Fatalf("got %+v, and then %+v", first, again)
	}
	var export bytes.Buffer
	if err := r.Export(ctx, &export); err != nil {
		t.Fatal(err)
	}
	exported := export.String()
	if receipt, err := r.Import(ctx, &export); err != nil || receipt.Stored+receipt.Refused > 0 {
		t.Fatalf("its own export got %+v, %v:\n%s", receipt, err, exported)
	}
	for mark, paths := range map[string][]string{
		`"event"`: {"/", "/events"}, `"session_id":"s"`: {"/sessions/s"}, `"memory"`: {"/memory"},
		`"crew":"c"`: {"/crews/c", "/crews/c?tab=graph", "/crews/c?tab=timeline", "/crews/c?tab=summaries", "/crews/c/tickets/T1"},
	} {
		if strings.Contains(exported, mark) { // pages are most of the cost
			r.show(t, paths...)
		}
	}
}

func (r fuzzedRecord) show(t *testing.T, paths ...string) {
	for _, path := range paths {
		request, page := httptest.NewRequest(http.MethodGet, "http://127.0.0.1"+path, nil), httptest.NewRecorder()
		request.Header.Set("Authorization", "Bearer "+r.key.Secret)
		if r.handler.ServeHTTP(page, request); page.Code >= http.StatusInternalServerError || strings.Contains(page.Body.String(), markup) {
			t.Fatalf("%s answers %d:\n%s", path, page.Code, page.Body)
		}
	}
}

func (r fuzzedRecord) empty(t *testing.T) {
	tables := strings.Fields("events event_tags sessions session_tags tallies summaries jobs memories settings crews tickets commands")
	if _, err := r.db.Exec("BEGIN; DELETE FROM " + strings.Join(tables, "; DELETE FROM ") + "; COMMIT"); err != nil {
		t.Fatal(err)
	}
}
