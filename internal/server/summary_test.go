package server_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode"
	"unicode/utf8"

	"tares/internal/api"
	"tares/internal/event"
	"tares/internal/rehearsal"
	"tares/internal/server/summary"
)

var summarize = rehearsal.Cue{Text: "Summarize this"}

func TestASummaryOutlivesFailuresAndARestart(t *testing.T) {
	t.Parallel()
	s := serve(t)
	s.Claude.Handle(summarize, func(rehearsal.Request) rehearsal.Reply {
		switch len(s.Claude.Requests()) {
		case 1:
			return rehearsal.Reply{Fault: &rehearsal.Fault{Status: 529, Type: "overloaded_error", Message: "Overloaded"}}
		case 2:
			return rehearsal.Reply{Delay: time.Hour}
		}
		return rehearsal.Reply{Text: sampleSummary}
	})
	long := newScript("long", "shop", "main", 100*time.Hour).ask("The first wish")
	for turn := range 2000 {
		if long.say(strings.Repeat("words ", 200)).call("Bash", "npm test", "ok"); turn == 1000 {
			long.review("In the middle", 1, negativeTotal)
		}
	}
	s.ship(s.plugin, long.say("The last word").end(0)...)
	rehearsal.Eventually(t, "the model is asked again", func() bool { return len(s.Claude.Requests()) == 2 })
	waiting := s.summary("long", api.SummaryPending)
	contains(t, "the summary so far", fmt.Sprint(waiting), "Overloaded", "1 with findings", "{Claude 83.8M tokens}")
	s.kill()
	s.up()
	s.summary("long", api.SummaryWritten)
	asked := s.Claude.Requests()[2]
	contains(t, "the request", asked.First(), "The first wish", negativeTotal.Title, "The last word", "parts are left out")
	equal(t, "the request fits", len(asked.Body) < 250<<10, true)

	// A resumed session is summarized again only if something happened in it.
	s.ship(s.plugin, slices.Concat(newScript("long", "shop", "main", time.Hour).end(0), sampleSession("next"))...)
	s.summary("next", api.SummaryWritten)
	s.ship(s.plugin, newScript("long", "shop", "main", time.Minute).ask("One more wish").end(0)...)
	rehearsal.Eventually(t, "it is summarized again", func() bool { return strings.Contains(s.Claude.Heard(summarize), "One more wish") })
	equal(t, "requests", len(s.Claude.Requests()), 5)
}

func TestSummariesWithoutAnAPIKey(t *testing.T) {
	t.Parallel()
	s := &served{Stage: rehearsal.Start(t), t: t}
	s.Claude.Script(summarize, rehearsal.Say(sampleSummary))
	s.Setenv("ANTHROPIC_API_KEY", "")
	s.up()
	s.ship(s.plugin, sampleSession("first")...)
	contains(t, "the factual part", fmt.Sprint(s.summary("first", api.SummaryNoModel)), "$1.84", "2 raised, 1 waived", "Settings > Model providers")
	status, _ := s.form(s.admin, "/settings/provider", "key=+saved-key%0D%0A&model=chosen-model")
	equal(t, "saving a key", status, http.StatusSeeOther)
	s.summary("first", api.SummaryWritten)
	equal(t, "the model", s.Claude.Requests()[0].Model, "chosen-model")

	// Claude Code takes this variable for a login. It gets no tool, and a path in the record attaches nothing.
	s.form(s.admin, "/settings/provider", "forget=")
	s.Must(s.Dir, "tares", "down")
	s.Setenv("ANTHROPIC_AUTH_TOKEN", "rehearsal-login")
	s.up()
	s.Write(s.Dir, rehearsal.Files{"diary": "Dear diary"})
	s.ship(s.plugin, newScript("second", "shop", "main", time.Hour).ask("Read @"+s.Dir+"/diary").challenge(event.ChallengePlan, event.Pass, 0, event.Challenge{}).end(1)...)
	contains(t, "the summary", s.summary("second", api.SummaryWritten).Text, "Fixed in round 2")
	asked := s.Claude.Requests()[1]
	equal(t, "tools and attachments", []any{len(asked.Tools), strings.Contains(asked.Heard(), "Dear diary"), asked.SessionID != ""}, []any{0, false, true})
}

func FuzzProposals(f *testing.F) {
	f.Add("Built it.", "- A\n  and more\r\n1) None.\n• \x1b[31mB")
	f.Fuzz(func(t *testing.T, told, listed string) {
		answer := told + "\n## Memory proposals\n" + listed
		prose, proposals := summary.Split(answer)
		if !strings.HasPrefix(prose, strings.TrimSpace(told)) || len(proposals) > 5 {
			t.Fatalf("got %q and %q", prose, proposals)
		}
		for _, wording := range proposals { // each must be one that the person can accept as it stands
			if wording == "" || utf8.RuneCountInString(wording) > api.MaxMemory || strings.ContainsFunc(wording, unicode.IsControl) {
				t.Fatalf("it proposes %q", wording)
			}
		}
	})
}

func TestProposalsAsModelsWriteThem(t *testing.T) {
	for ending, want := range map[string][]string{
		"":                                      nil,
		"## Memory proposals\nNone":             nil,
		"### memory proposals\n- None.":         nil,
		"**Memory proposals:**\r\n\r\n1. A\r\n": {"A"},
		"## Memory proposals\n* A\n  and more\n- B\n- C\n- D\n- E\n- F": {"A and more", "B", "C", "D", "E"},
	} {
		prose, got := summary.Split("- Built it.\n" + ending)
		equal(t, ending, []any{prose, got}, []any{"- Built it.", want})
	}
}
