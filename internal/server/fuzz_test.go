package server

import (
	"bytes"
	"compress/gzip"
	"crypto/rand"
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"

	"tares/internal/api"
	"tares/internal/server/access"
	"tares/internal/server/store"
	"tares/internal/server/summary"
)

// FuzzIngest checks that whatever a shipper sends is stored once or refused, and breaks no page.
func FuzzIngest(f *testing.F) {
	const head = `{"format":1,"id":"ID","time":"2026-01-02T03:04:05Z","labels":{"crew":"c","ticket":"T1","round":"-1","verdict":"PASS"},`
	for _, seed := range []string{
		`"source":"claude_code","session_id":"s","type":"challenge_commit","data":{"findings":[{"id":"f","line":-1,"excerpt":"a\n"}],"duration_ms":9e18}}`,
		`"source":"claude_code","session_id":"s","type":"challenge_waived","data":{"findings":[null,{"id":"f"}]}}`,
		`"source":"claude_code","session_id":"s","type":"tool_result","data":null,"unknown":true}`,
		`"source":"claude_code","session_id":"s","type":"model_usage","data":{"tokens":{"input":9223372036854775807}}}`,
		`"source":"claude_code","session_id":"s","type":"user_message","data":{"text":"\u0000\ud800"}}` + "\n\n{",
		`"source":"crew","type":"crew_board","data":{"tickets":[{"id":"T1","after":["T1"],"spans":[{}]}],"desk":[{"options":["a"]}],"cost":{"usd":{"a":1e308,"b":1e308}}}}`,
		`"source":"crew","type":"crew_ticket","data":{"id":"T1","diff":"diff --git \n@@\n+"}}`,
		`"source":"crew","type":"crew_drained","data":[]}`,
	} {
		f.Add(head + seed)
	}
	record, key, requirePages := fuzzedRecord(f)
	f.Fuzz(func(t *testing.T, lines string) {
		var packed bytes.Buffer
		packer := gzip.NewWriter(&packed)
		_, _ = io.WriteString(packer, strings.ReplaceAll(lines, "ID", rand.Text()))
		packer.Close()
		for attempt := range 2 {
			receipt, err := newIntake(record).batch(access.WithKey(t.Context(), key), api.Batch{Events: packed.Bytes()})
			if err != nil && !api.HasStatus(err, http.StatusConflict) || attempt > 0 && receipt.Stored > 0 {
				t.Fatalf("attempt %d: %+v, %v", attempt, receipt, err)
			}
		}
		requirePages(t)
	})
}

// FuzzImport checks that any line of an export is stored once or refused, and breaks no page.
func FuzzImport(f *testing.F) {
	for _, seed := range []string{
		`{"event":{"format":1,"id":"ID","time":"2026-01-02T03:04:05Z","source":"claude_code","session_id":"s","type":"user_message","data":{}}}`,
		`{"summary":{}}`, `{"memory":{"id":"ID","state":"odd","text":"\u0000"}}`, `{"job":{}}`, `{"command":{}}`, `{"settings":{"model":7}}`,
		`{"event":null,"unknown":1}`, `{"tares_export":2}`, `{"memory":{"id":"I`,
	} {
		f.Add(seed)
	}
	record, _, requirePages := fuzzedRecord(f)
	f.Fuzz(func(t *testing.T, lines string) {
		export := `{"tares_export":1}` + "\n" + strings.ReplaceAll(lines, "ID", rand.Text()) + "\n" + `{"end":true}`
		for attempt := range 2 {
			receipt, err := record.Import(t.Context(), strings.NewReader(export))
			if err != nil && !api.HasStatus(err, http.StatusBadRequest) && !api.HasStatus(err, http.StatusConflict) || attempt > 0 && receipt.Stored > 0 {
				t.Fatalf("attempt %d: %+v, %v", attempt, receipt, err)
			}
		}
		requirePages(t)
	})
}

// fuzzedRecord returns an empty record, its admin's key, and a check that its pages can still be shown.
func fuzzedRecord(f *testing.F) (*store.Store, api.Key, func(*testing.T)) {
	record, err := store.Open(f.Context(), filepath.Join(f.TempDir(), "record.db"))
	if err != nil {
		f.Fatal(err)
	}
	f.Cleanup(func() { record.Close() })
	key, err := record.CreateKey(f.Context(), "alpha", []api.Scope{api.Admin})
	if err != nil {
		f.Fatal(err)
	}
	handler := routes(f.Context(), access.Guard{Store: record}, &summary.Writer{Store: record})
	return record, key, func(t *testing.T) {
		for _, path := range []string{"/", "/events", "/insights", "/memory", "/settings", "/sessions/s", "/crews/c", "/crews/c?tab=graph", "/crews/c?tab=timeline", "/crews/c/tickets/T1"} {
			request, page := httptest.NewRequest(http.MethodGet, "http://127.0.0.1"+path, nil), httptest.NewRecorder()
			request.Header.Set("Authorization", "Bearer "+key.Secret)
			if handler.ServeHTTP(page, request); page.Code >= http.StatusInternalServerError {
				t.Fatalf("%s answers %d", path, page.Code)
			}
		}
	}
}
