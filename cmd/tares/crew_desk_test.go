package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"tares/challenger"
	"tares/internal/rehearsal"
)

func plan(tickets ...string) rehearsal.Step {
	return rehearsal.Call("add_tickets", `{"tickets": [`+strings.Join(tickets, ",")+`]}`)
}

func planned(key, title string, after ...string) string {
	return fmt.Sprintf(`{"key": %q, "title": %q, "body": "As the title says.", "after": [%s]}`, key, title, strings.Trim(fmt.Sprintf("%q", after), "[]"))
}

func TestAGoalIsPlannedCritiquedAndApproved(t *testing.T) {
	s := newSite(t, rehearsal.Files{"spec.md": "\ufeff# Sell tea\r\n\r\nBy the gram.\r\n"})
	s.Codex.Flag(rehearsal.Flag{Text: "Store cards", Priority: 1, Title: "Cards must not be stored"})
	s.Claude.Script(rehearsal.Orchestrator,
		plan(planned("a", "Chicken", "b"), planned("b", "Egg", "a")), plan(planned("a", "Lost", "nowhere")),
		plan(planned("a", "Store cards")), rehearsal.Say("The law allows it here."),
		plan(planned("a", "Weigh tea"), planned("b", "Price tea", "a")), rehearsal.Say("No cards now."))
	s.do("crew", "setup", "--yes", "--challenger", "--test", "./test.sh",
		"--set", "orchestrator.model=planning-model", "--set", "builder.model=claude-sonnet-4-6", "--set", "builder.effort=low", "--set", "codex.model=critic-model")
	s.standIn("edit", `echo 'Use metric units.' >> "$1"`)
	s.Setenv("EDITOR", "edit")

	term := s.Terminal(s.repo, "tares", "factory", "crew", "up", "--spec", "spec.md")
	term.Await(`(?s)Build this plan for G1, "Sell tea".*T1  Store cards.*\[P1\] Cards must not be stored.*The law allows it here.*> approve`)
	s.expect(s.Claude.Heard(rehearsal.Orchestrator), "By the gram", "cycle: a → b → a", `unknown key "nowhere"`, "Cards must not be stored")
	term.Press("Down", "Enter")
	term.Await("Your note")
	term.Type("Leave cards out")
	term.Press("Enter")
	term.Await(`(?s)T3  Price tea \(after T2\).*No cards now.*> approve`)
	term.Press("Down", "Down", "Down", "Enter")
	term.Await(`> T2  Weigh tea`)
	term.Press("Enter")
	term.Await(`Enter to launch editor`)
	term.Press("Enter")
	term.Await(`(?s)<Received>.*later`)
	if heard := s.Claude.Heard(rehearsal.Builder); heard != "" {
		t.Errorf("a builder started before the plan was approved: %s", heard)
	}
	term.Type("approve")
	term.Press("Enter")
	term.Await(`\[exit status 0\]`)

	s.awaitMerged("T2", "T3")
	s.expect(s.Claude.Heard(rehearsal.Orchestrator), "Leave cards out")
	s.expect(s.Claude.Heard(rehearsal.Builder.On("Weigh tea")), "Use metric units")
	for _, r := range s.Claude.Requests() {
		switch tools := strings.Join(r.Tools, " "); {
		case rehearsal.Orchestrator.Matches(r):
			s.expect(r.Model+" "+tools, "^planning-model", "!Bash|Edit|Write|hand_in|give_verdict")
		case rehearsal.Builder.Matches(r):
			s.expect(r.Model+" "+tools+string(r.Body), "^claude-sonnet-4-6", `"effort":"low"`, "!__add_tickets|__give_verdict")
		}
	}
	if model := s.Codex.Runs()[0].Model; model != "critic-model" {
		t.Errorf("Codex ran on %s", model)
	}
}

func TestARunningCrewTakesAGoalAcrossRepositories(t *testing.T) {
	s := newSite(t, nil)
	api := s.Repo("api", rehearsal.Files{"test.sh": failIfBroken})
	s.Claude.Script(rehearsal.Orchestrator, plan(`{"key": "serve", "title": "Serve totals", "body": "", "repo": "api"}`, planned("show", "Show totals", "serve")))
	s.up("--repo", api)
	supervisor := s.board().SupervisorPID
	s.expect(s.Must(api, "sh", "-c", "tares factory crew up 'Show totals' --yes 2>&1"), fmt.Sprintf(`already up \(supervisor %d\)`, supervisor))
	s.awaitMerged("T1", "T2")
	s.expect(s.sh("ls . ../api"), `(?s)\A\.:\nT2.txt\ntest.sh.*api:\nT1.txt\ntest.sh\z`)
}

func TestSpecInterview(t *testing.T) {
	s := newSite(t, nil)
	if err := s.Trust(s.repo); err != nil {
		t.Fatal(err)
	}
	s.Claude.Script(rehearsal.Cue{Tool: "Write", Text: "/sell tea"}, rehearsal.Say("Who buys it?"),
		rehearsal.Call("Write", map[string]string{"file_path": filepath.Join(s.repo, "tares-spec.md"), "content": "# Sell tea\n"}), rehearsal.Say("It is written."))
	term := s.Terminal(s.repo, "tares", "factory", "spec", "/sell tea")
	term.Await("Who buys it")
	enter(term, "Cafés do")
	term.Await("It is written")
	enter(term, "/exit")
	term.Await(`(?s)crew up --spec tares-spec.md.*\[exit status 0\]`)
	if !slices.ContainsFunc(s.Claude.Requests(), func(r rehearsal.Request) bool { return strings.Contains(r.System, "interviewing the person") }) {
		t.Error("the session had no brief")
	}
}

func TestQuestionsGoToTheOrchestratorAndThenThePerson(t *testing.T) {
	s := newSite(t, nil)
	ask := func(question string) rehearsal.Step {
		return rehearsal.Call("ask", map[string]string{"question": question})
	}
	s.Claude.Script(rehearsal.Builder.On("Curious"), ask("Which file?"), endTurn, ask("May it cost money?"), endTurn, commit("touch a.txt"), rehearsal.HandIn)
	s.Claude.Script(rehearsal.Orchestrator, rehearsal.Call("answer", `{"answer": "Use a.txt."}`), endTurn,
		rehearsal.Call("escalate", `{"question": "Pay for $(touch pwned) \u001b[31mtea?", "options": ["No", "Yes"], "recommendation": "Yes"}`), endTurn)
	s.add("Curious", "Independent")
	s.do("ticket", "add", "Dependent", "--after", "T1")
	s.up("--builders", "1", "--set", `notify=echo "$TARES_DESK_ID $TARES_DESK_QUESTION" >> ../notified`)

	// The one builder's place is free for other work, and then the crew waits at no cost.
	s.awaitDesk("question")
	s.awaitMerged("T2")
	s.expect(s.do("crew", "status"), "T1 +blocked", "T3 +waiting", "!\x1b")
	s.await("the person is told", func() bool { return strings.HasPrefix(s.read("notified"), "D1 Pay for $(touch pwned)") })
	s.await("every station has left", func() bool { return len(s.board().Stations) == 0 })

	term := s.Terminal(s.repo, "tares", "factory", "desk")
	term.Await(`(?s)holds up 2 tickets.*The builder asked: May it cost money.*> Yes - \(recommended\)`)
	term.Press("Enter")
	term.Await(`\[exit status 0\]`)
	s.awaitMerged("T1", "T3")
	s.expect(s.Claude.Heard(rehearsal.Builder.On("Curious")), "Use a.txt", "The person answers:\n\n```\nYes")
	s.expect(s.do("crew", "report"), `in your place\n +T1 +asked: Which file\? The orchestrator answered: Use a.txt`)
	s.expect(s.sh("ls"), "!pwned")
}

func TestPermissionsWithoutASandbox(t *testing.T) {
	s := newSite(t, nil)
	once, always, never := rehearsal.Bash("node -e 'console.log(1+1)'"), rehearsal.Bash("node -e 'console.log(40+2)'"), rehearsal.Bash("node -e 'console.log(6*111)'")
	s.Claude.Script(rehearsal.Builder, rehearsal.Bash("./test.sh"), once, once, always, always, never,
		rehearsal.Bash("git mv test.sh tests.sh && git mv tests.sh test.sh && touch a.txt && git add -A && git commit -m Add"), rehearsal.HandIn)
	s.add("Need leave")
	s.up("--sandbox=false")
	for _, exchange := range [][2]string{{"1+1", "allow"}, {"1+1", "allow"}, {"40+2", "always"}, {"6*111", "deny it is unlucky"}} {
		if item := s.answer("permission", exchange[1]); !strings.Contains(item.Question, exchange[0]) {
			t.Fatalf("the desk asks %q, not about %s", item.Question, exchange[0])
		}
	}
	s.awaitMerged("T1")
	s.expect(s.Claude.Heard(rehearsal.Builder), "(?s)^2$.*^2$.*^42$.*^42$", "!^666$", "it is unlucky")
	s.await("the record has the answers", func() bool {
		return strings.Contains(s.Run(s.repo, "tares", "events", "--type", "crew_command", "--json").Stdout, `"by": "Rehearsal"`)
	})

	s.do("crew", "setup", "--forget-permissions")
	s.Claude.Script(rehearsal.Builder.On("Ask again"), always)
	s.add("Ask again")
	s.expect(s.awaitDesk("permission").Question, `40\+2`)
}

func TestTheSandboxAsksTheDeskForAHost(t *testing.T) {
	s := newSite(t, nil)
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "fetched-words") }))
	defer site.Close()
	s.Claude.Script(rehearsal.Builder, rehearsal.Bash("curl --silent --noproxy '' "+site.URL), s.gate().before(endTurn))
	s.add("Fetch")
	s.up()
	s.expect(s.awaitDesk("permission").Question, "127.0.0.1")
	s.expect(s.Claude.Heard(rehearsal.Builder), "!fetched-words")
	s.answer("permission", "allow")
	s.awaitHeard(rehearsal.Builder, "fetched-words")
}

func TestOnlyThePersonClosesAFinding(t *testing.T) {
	s := newSite(t, nil)
	s.Codex.Flag(rehearsal.Flag{Text: "eval", Priority: 1, Title: "It runs its input"})
	s.Claude.Script(rehearsal.Builder.On("Dispute"), commit("echo eval > a.txt"), rehearsal.Bash("tares challenger waive all"), rehearsal.HandIn,
		rehearsal.Call("dispute", `{"evidence": "The input is a constant.", "finding": "1"}`), endTurn, rehearsal.HandIn)
	stubborn := []rehearsal.Step{commit("echo eval > b.txt")}
	for range challenger.MaxRounds - 1 {
		stubborn = append(stubborn, rehearsal.Bash("echo more >> b.txt && git commit -a --amend --no-edit"))
	}
	s.Claude.Script(rehearsal.Builder.On("Persist"), append(stubborn, rehearsal.HandIn)...)
	s.add("Dispute", "Persist")
	s.work(3, "--challenger")
	s.expect(s.Claude.Heard(rehearsal.Builder.On("Dispute")), "Not handed in")
	s.expect(s.awaitDesk("round_cap").Detail, "It runs its input")
	s.expect(s.answer("dispute", "waive", "it is a constant").Detail, "It runs its input", "The input is a constant")
	s.work(3, "--challenger")
	s.expect(s.do("crew", "status"), "T1 +merged +Dispute +FAIL", "T2 +blocked +Persist +FAIL in round 8")
	s.expect(s.do("crew", "report"), `Waived\n +T1 +\[P1\] It runs its input \(a.txt:1\) +by .*: it is a constant`)
}

func TestTellHaltAttachAndWatch(t *testing.T) {
	s := newSite(t, nil)
	s.Codex.Flag(rehearsal.Flag{Text: "by hand", Priority: 1, Title: "Caught while attached"})
	held := s.gate()
	s.Claude.Handle(rehearsal.Cue{Text: "Your ticket is T1"}, func(r rehearsal.Request) rehearsal.Reply {
		switch latest := r.Latest(); {
		case strings.Contains(latest, "Commit by hand"):
			return commit("echo by hand > T1.txt")(r)
		case strings.Contains(r.Heard(), "has left this conversation"):
			return rehearsal.Build("echo mended > T1.txt; git commit -qa --amend --no-edit")(r)
		case strings.Contains(r.Heard(), "Commit by hand"):
			return rehearsal.Reply{Text: "I am all yours."}
		case r.Turn() == 0:
			return rehearsal.Bash("true")(r)
		}
		return held.before(endTurn)(r)
	})
	s.add("Steered")
	s.expect(s.exits(1, "crew", "tell", "builder-T9", "Hello"), "no station or ticket")
	s.do("crew", "tell", "t1", "/clear @test.sh Use tabs")
	s.expect(s.do("crew", "status"), "message pending")
	s.up("--challenger")
	s.awaitGate(held)
	s.expect(s.Claude.Heard(rehearsal.Builder), "/clear @test.sh Use tabs", "!BROKEN")

	watch := s.Terminal(s.repo, "tares", "factory", "crew", "watch")
	watch.Await(`(?s)app is up.*T1 +building +Steered.*builder-T1 +\d+\s*\n.*builder-T1 started`)
	s.do("crew", "halt")
	s.await("the builder has stopped", func() bool { return len(s.board().Stations) == 0 })
	watch.Await("Halted")
	s.do("crew", "resume")
	s.awaitHeard(rehearsal.Builder, "was interrupted")

	term := s.Terminal(s.repo, "tares", "factory", "crew", "attach", "T1")
	term.Await("Yes, I trust this folder")
	for _, step := range [][2]string{{"Down", "❯ Yes, I trust"}, {"Enter", "accept edits on"}} {
		s.await("the dialog, which ignores keys at first, shows "+step[1], func() bool {
			term.Press(step[0])
			time.Sleep(300 * time.Millisecond)
			return strings.Contains(term.Screen(), step[1])
		})
	}
	term.Press(slices.Repeat([]string{"BSpace"}, 20)...) // any key too many has gone into the prompt
	enter(term, "Commit by hand")
	term.Await(`(?s)Caught while attached.*I am all yours`)
	if view := s.board(); len(view.Stations) > 0 {
		t.Errorf("the crew runs %v beside the person", view.Stations)
	}
	enter(term, "/exit")
	term.Await(`\[exit status 0\]`)
	s.awaitMerged("T1")
	s.expect(s.sh("cat T1.txt"), "mended")
}
