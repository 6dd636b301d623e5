package server_test

import (
	"net"
	"strings"
	"testing"

	"tares/internal/rehearsal"
)

func crewAtWork(s *served) (repo string) {
	repo = s.Repo("shop", rehearsal.Files{"README": "A shop.\n"})
	s.Codex.Flag(rehearsal.Flag{Text: "price + quantity", Priority: 1, Title: "The total adds", Body: "It should multiply."})
	check(s.Claude.ParseScenes(`
scene hand_in Add a total
bash echo 'price + quantity' > total.js && git add -A && git commit -m 'Add a total'
bash echo 'price * quantity' > total.js && git commit -a --amend --no-edit
call hand_in {"summary": "It multiplies."}

scene give_verdict
call give_verdict {"result": "pass", "notes": "It meets the ticket."}
`))
	s.Claude.Script(summarize, rehearsal.Say(sampleSummary))
	s.Must(repo, "tares", "factory", "ticket", "add", "Add a total", "--body", "Price times quantity.")
	return repo
}

func TestARealCrewIsSteeredFromTheConsole(t *testing.T) {
	t.Parallel()
	s := &served{Stage: rehearsal.Start(t), t: t}
	repo := crewAtWork(s)
	s.Must(repo, "tares", "factory", "crew", "up", "--yes", "--test", "true", "--merge", "approve")
	s.find() // the crew started it
	b := browse(t, s)
	b.click(".project")
	b.sees(".desk", "T1")
	b.photograph("real-desk")
	b.click(".desk .recommended")
	b.sees("#t-T1", "merged", "Pass")
	b.sees("#commands", "done")
	contains(t, "the base", s.Sh(repo, "git log -1 --format=%s"), "Add a total")

	b.click("#t-T1")
	b.sees("main", "Price times quantity.", "It multiplies.", "Findings (1)", "The total adds", "It meets the ticket.", "+price * quantity", "Builder", "$0.")
	b.photograph("real-ticket")
	b.click("aside a.round")
	b.sees("main", "builder-T1", "Round 2")
	b.photograph("real-station")
	b.click(".crumbs a")
	b.click(`[href="?tab=timeline"]`)
	b.holds(`document.querySelector("rect.work-builder") && document.querySelector("rect.work-queue")`)
	b.photograph("real-timeline")
	b.click(`[href="?tab=summaries"]`)
	b.sees(".summary", "1 of 1 merged", "1 raised", "Money is whole cents")
	b.photograph("real-summary")
	equal(t, "summaries", strings.Count(s.Claude.Heard(summarize), "Summarize this"), 1)

	// What is accepted reaches the next station.
	b.click(".memory .actions .primary")
	b.sees(".memory.accepted", "Money is whole cents")
	rehearsal.Eventually(t, "hooks have the memory", func() bool { return strings.Contains(s.file("outbox", "local", "memory.json"), "whole cents") })
	s.Must(repo, "tares", "factory", "ticket", "add", "Add tax")
	builder := rehearsal.Cue{Tool: "hand_in", Text: "Add tax"}
	rehearsal.Eventually(t, "the next builder starts", func() bool { return s.Claude.Heard(builder) != "" })
	contains(t, "the builder's first request", s.Claude.Heard(builder), "Money is whole cents")
	s.Must(repo, "tares", "factory", "crew", "down")
	b.sees("h1", "Down")
}

func TestABusyPortStopsNoCrew(t *testing.T) {
	t.Parallel()
	s := &served{Stage: rehearsal.Start(t), t: t}
	holder := must(net.Listen("tcp", strings.TrimPrefix(s.Getenv("TARES_URL"), "http://")))
	result := s.Run(crewAtWork(s), "tares", "factory", "crew", "up", "--yes", "--test", "true", "--until-done")
	contains(t, "the crew's run", result.String(), "exit status 0", "without the console", "1 merged")
	check(holder.Close())
	s.up()
	rehearsal.Eventually(t, "the crew's record has arrived", func() bool {
		return strings.Contains(s.Must(s.Dir, "tares", "memory", "list"), "Money is whole cents")
	})
}
