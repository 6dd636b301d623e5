package transcript

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"tares/internal/event"
	"tares/internal/jsonl"
	"tares/internal/rehearsal"
)

func read(lines string) (events []event.Event, problems []error) {
	p := Parser{Session: "s"}
	for line, readErr := range jsonl.Lines(strings.NewReader(lines), MaxLine) {
		found, err := p.Parse(line)
		if events, err = append(events, found...), errors.Join(readErr, err); err != nil {
			problems = append(problems, err)
		}
	}
	return events, problems
}

var token = "ghp_" + strings.Repeat("a1", 18)

var cases = map[string]struct{ lines, want string }{
	"a turn": {rehearsal.Transcript("s", 0, 1, "ok"),
		"user_message Prompt 0|assistant_message I will run the tests.|tool_call command: npm test|model_usage |tool_result ok"},
	"usage repeated on each block": {strings.Repeat(`{"type":"assistant","message":{"id":"m","content":[{"type":"thinking","thinking":"hm"}],"usage":{"input_tokens":1}}}`+"\n", 2), "model_usage "},
	"a BOM, CRLF and blank lines":  {"\ufeff" + `{"type":"user","message":{"content":"hi"}}` + "\r\n\r\n", "user_message hi"},
	"an image":                     {`{"type":"user","message":{"content":[{"type":"image","source":{"data":"AAAA"}}]}}`, "user_message [image]"},
	"Claude Code's own notes":      {`{"type":"user","isMeta":true,"message":{"content":"Caveat"}}`, ""},
	"a blocking hook":              {`{"type":"attachment","attachment":{"type":"hook_blocking_error","blockingError":{"blockingError":"Fix it"}}}`, "hook_message Fix it"},
	"a newer Claude Code": {`{"type":"hologram","message":7}` + "\n" + `{"type":"user","mood":{},"message":{"content":[{"type":"scent"},{"type":"text","text":"hi"}]}}`,
		"user_message hi"},
	"a secret in nested arguments": {`{"type":"assistant","message":{"content":[{"type":"tool_use","input":{"edits":["a\n` + token + `"]}}]}}`, `tool_call edits: ["a\n[masked]"]`},
	"a secret in a command":        {`{"type":"assistant","message":{"content":[{"type":"tool_use","input":{"command":"echo ` + token + `"}}]}}`, "tool_call command: echo [masked]"},
	"a cost beyond counting":       {`{"type":"cost-state","totalCostUSD":1e999}`, ""},
}

func TestLines(t *testing.T) {
	for name, c := range cases {
		events, problems := read(c.lines)
		var got []string
		for _, e := range events {
			got = append(got, e.Type+" "+event.DataAs[event.Entry](e).Text)
		}
		if strings.Join(got, "|") != c.want || problems != nil {
			t.Errorf("%s: got %q and %v, want %q", name, got, problems, c.want)
		}
	}
}

func TestHEADIsNoBranch(t *testing.T) {
	events, _ := read(`{"type":"user","gitBranch":"HEAD","message":{"content":"hi"}}`)
	if branch, named := events[0].Labels[event.LabelBranch]; named {
		t.Errorf("the branch is %q", branch)
	}
}

func TestBadLinesHoldUpNoOthers(t *testing.T) {
	turn := rehearsal.Transcript("s", 0, 1, strings.Repeat("output ", 100_000))
	events, problems := read("{\"type\":\"us\n[]\n" + strings.Repeat(`{"a":`, 1_000_000) + "\n" + strings.Repeat("x", MaxLine+1) + "\n" + turn)
	if len(problems) != 4 || len(events) != rehearsal.EventsPerTurn {
		t.Fatalf("got %d events and %v", len(events), problems)
	}
	if kept := string(events[4].Data); len(kept) > 2*maxToolText || !strings.Contains(kept, "bytes left out") {
		t.Errorf("a long result was kept as %d bytes", len(kept))
	}
}

func TestAClockThatJumpsKeepsTheOrder(t *testing.T) {
	var lines string
	now := time.Now().Truncate(time.Second)
	for _, at := range []time.Time{now.Add(-time.Minute), now.AddDate(0, 0, -3), now.AddDate(7000, 0, 0), {}, now} {
		lines += fmt.Sprintf(`{"type":"user","timestamp":%q,"message":{"content":"hi"}}`+"\n", at.Format(time.RFC3339))
	}
	events, _ := read(lines)
	if len(events) != 5 || !slices.IsSortedFunc(events, func(a, b event.Event) int { return a.Time.Compare(b.Time) }) || !events[4].Time.Equal(now) {
		t.Errorf("got %+v", events)
	}
}

func FuzzTranscript(f *testing.F) {
	for _, c := range cases {
		f.Add(c.lines)
	}
	f.Fuzz(func(t *testing.T, lines string) {
		events, _ := read(lines)
		again, _ := read("\r\n" + strings.ReplaceAll(lines, "\n", "\r\n\n"))
		if len(again) != len(events) {
			t.Fatalf("got %d events, and %d with CRLF and blank lines", len(events), len(again))
		}
		for i, e := range events {
			if entry := event.DataAs[event.Entry](e); strings.Contains(entry.Text+" "+entry.Brief, " "+token) {
				t.Fatalf("%+v is not masked", entry)
			}
			if _, err := json.Marshal(e); err != nil || e.ID == "" || e.ID != again[i].ID || e.Time.Unix() < 0 {
				t.Fatalf("%+v cannot be recorded once: %v", e, err)
			}
		}
	})
}
