package challenger

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"tares/internal/codex"
	"tares/internal/event"
	"tares/internal/text"
)

// FuzzChoice checks that only what the person named is waived, and that their reason is kept whole.
func FuzzChoice(f *testing.F) {
	for _, seed := range []string{"", "ALL", "1, 3 they are meant", "2 3 callers check it", "#2: fine", "fb", "1,,all", "4"} {
		f.Add(seed)
	}
	findings := []event.Finding{{ID: "fa"}, {ID: "fb"}, {ID: "fc"}}
	f.Fuzz(func(t *testing.T, typed string) {
		choice, reason := SplitChoice(typed)
		before, kept := strings.CutSuffix(text.Line(typed), reason)
		ids, err := Choose(findings, choice)
		if !kept || (err == nil) != (len(ids) > 0) {
			t.Fatalf("the choice is %q and the reason %q, which gives %q, %v", choice, reason, ids, err)
		}
		for i, finding := range findings {
			names := func(word string) bool { return strings.Contains(strings.ToLower(before), word) }
			if slices.Contains(ids, finding.ID) && !slices.ContainsFunc([]string{"all", finding.ID, string(rune('1' + i))}, names) {
				t.Errorf("finding %d is waived, though %q does not name it", i+1, before)
			}
		}
	})
}

// FuzzMarkWaived checks that a waiver excuses its own finding, and then no other.
func FuzzMarkWaived(f *testing.F) {
	f.Add("Index is out of range", "It reads past the end.", "}\nreturn items[n]\n", "Out-of-bounds index", "return items[n]", 9, 8)
	f.Add("", "", "", "", "", -1, 0)
	f.Fuzz(func(t *testing.T, title, body, excerpt, otherTitle, otherExcerpt string, line, excerptLine int) {
		waived := event.Finding{ID: "fa", Priority: 1, File: "a", Title: title, Body: body, Line: line, Excerpt: excerpt, ExcerptLine: excerptLine}
		other, elsewhere := waived, waived
		other.ID, other.Title, other.Excerpt, elsewhere.File = "fb", otherTitle, otherExcerpt, "b"
		if got := markWaived([]event.Finding{elsewhere, other, waived}, []waiver{{Finding: waived}}); got[0].Waived || got[1].Waived || !got[2].Waived {
			t.Errorf("got %+v", got)
		}
		if markWaived([]event.Finding{other}, []waiver{{Finding: waived, Spared: []event.Finding{other}}})[0].Waived {
			t.Error("a finding that the person left standing is waived")
		}
	})
}

// FuzzOptions checks that no value loosens a review unless it says so, and that a wrong one is named.
func FuzzOptions(f *testing.F) {
	f.Add("ADVISE", "workspace-write", "90.5")
	f.Add("advize", "danger", "NaN")
	f.Add("", "", "1e-10")
	f.Fuzz(func(t *testing.T, mode, sandbox, timeout string) {
		given := map[string]string{"challenger_mode": mode, "codex_sandbox": sandbox, "review_timeout": timeout}
		o, err := ParseOptions(func(name string) string { return given[name] })
		if (o.Mode == Advise) != (strings.ToLower(mode) == Advise) || o.timeout() <= 0 || o.timeout() > maxTimeout ||
			!slices.Contains([]string{"", codex.ReadOnly, codex.WorkspaceWrite, codex.FullAccess}, o.Sandbox) {
			t.Errorf("got %+v", o)
		}
		for name, ignored := range map[string]bool{"challenger_mode": o.Mode == "", "codex_sandbox": o.Sandbox == "", "review_timeout": o.Timeout == 0} {
			if ignored && given[name] != "" && (err == nil || !strings.Contains(err.Error(), name)) {
				t.Errorf("%s is ignored, and the error is %v", name, err)
			}
		}
	})
}

// FuzzOutcomes checks that nothing earlier in a transcript hides how a call ended.
func FuzzOutcomes(f *testing.F) {
	const ended = `{"timestamp":"2030-01-02T03:04:05Z","message":{"content":[{"tool_use_id":"call","is_error":true}]}}` + "\n"
	for _, seed := range []string{"", `{"message":{"content":"words"}}`, `{"timestamp":7}`, ended[:40], strings.Replace(ended, "true", "false", 1)} {
		f.Add(seed)
	}
	transcript := filepath.Join(f.TempDir(), "transcript.jsonl")
	f.Fuzz(func(t *testing.T, before string) {
		if err := os.WriteFile(transcript, []byte(before+"\n"+ended), 0o600); err != nil {
			t.Fatal(err)
		}
		if o := readOutcomes(transcript, 0)["call"]; !o.failed || o.at.Year() != 2030 {
			t.Errorf("got %+v", o)
		}
	})
}
