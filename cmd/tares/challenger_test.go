package main

import (
	"regexp"
	"strings"
	"testing"
	"time"

	"tares/internal/rehearsal"
)

func TestChallengerStories(t *testing.T) {
	t.Parallel()
	rehearsal.Stories(t, "testdata/challenger", nil)
}

// startPlanning starts Claude Code in a terminal, marks the session and has a plan put to the person.
func startPlanning(t *testing.T, afterwards ...rehearsal.Step) (*rehearsal.Stage, *rehearsal.Terminal, string) {
	t.Parallel()
	stage := rehearsal.Start(t)
	repo := stage.Repo("app", rehearsal.Files{"README.md": "An app.\n"})
	stage.Write(stage.Home, rehearsal.Files{".claude/settings.json": `{"showClearContextOnPlanAccept": true, "disableAutoMode": "disable", "permissions": {"allow": ["Bash"]}}`})
	if err := stage.Trust(repo); err != nil {
		t.Fatal(err)
	}
	stage.Must(repo, "tares", "plugin", "install")
	stage.Codex.Flag(
		rehearsal.Flag{Text: "HASTY", Priority: 1, Title: "No test is planned"},
		rehearsal.Flag{Text: "BUG", Priority: 1, Title: "The total is wrong"},
	)
	writePlan := func(r rehearsal.Request) rehearsal.Reply {
		file := regexp.MustCompile(`/\S+/plans/\S+\.md`).FindString(r.Heard())
		return rehearsal.Call("Write", map[string]string{"file_path": file, "content": "# A HASTY plan\n"})(r)
	}
	stage.Claude.Script(rehearsal.Cue{Tool: "Bash"}, append([]rehearsal.Step{rehearsal.Say("It is on."), writePlan, rehearsal.Call("ExitPlanMode", "{}")}, afterwards...)...)

	terminal := stage.Terminal(repo, "claude", "--permission-mode", "plan")
	terminal.Await("plan mode on")
	enter(terminal, "/tares:challenger ")
	terminal.Await("It is on")
	enter(terminal, "Add a total")
	terminal.Await("Would you like to proceed")
	rehearsal.Eventually(t, "the critique to start before the plan is approved", func() bool { return len(stage.Codex.Runs()) == 1 })
	return stage, terminal, repo
}

// approve answers the plan's dialog, which ignores keys in its first moments.
func approve(t *testing.T, terminal *rehearsal.Terminal, choice string) {
	var pressed time.Time
	rehearsal.Eventually(t, "the plan's dialog to close", func() bool {
		open := strings.Contains(terminal.Screen(), "Would you like to proceed")
		if open && time.Since(pressed) > time.Second {
			terminal.Press(choice)
			pressed = time.Now()
		}
		return !open
	})
	terminal.Press("C-u") // a key too many has gone into the prompt
}

func enter(terminal *rehearsal.Terminal, line string) {
	terminal.Type(line)
	terminal.Await(`❯.` + regexp.QuoteMeta(strings.TrimSpace(line)))
	terminal.Press("Enter")
}

const buggyCommit = "echo BUG > total.txt && git add -A && git commit -qm 'Add a total'"

func wantAll(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is not in:\n%s", part, text[max(len(text)-3000, 0):])
		}
	}
}

func TestChallengerInATerminal(t *testing.T) {
	stage, terminal, repo := startPlanning(t, rehearsal.Bash(buggyCommit), rehearsal.Say("Disputed: the total is right."), rehearsal.Say("Moving on."))
	approve(t, terminal, "2")
	terminal.Await(`(?s)Disputed: the total is right.*1\. \[P1\] The total is wrong.*/tares:challenger-waive`)
	enter(terminal, "/tares:challenger-waive ")
	terminal.Await("Answer with a number")
	enter(terminal, "1")
	terminal.Await("Moving on")

	wantAll(t, stage.Claude.Heard(rehearsal.Cue{Tool: "Bash"}), "this is a challenger session", "[P1] No test is planned", "blocks it (round 1 of 8)", "the user has waived")
	wantAll(t, stage.Must(repo, "tares", "challenger", "log"), "FAIL A HASTY plan (plan)", "Add a total (round 1)", "WAIVED")
	wantAll(t, stage.Must(repo, "tares", "challenger", "status"), "Nothing blocks")
	if runs := len(stage.Codex.Runs()); runs != 2 {
		t.Errorf("Codex ran %d times, want 2", runs)
	}
}

func TestMarkSurvivesClearContext(t *testing.T) {
	stage, terminal, _ := startPlanning(t)
	cleared := rehearsal.Cue{Tool: "Bash", Text: "Implement the following plan"}
	stage.Claude.Script(cleared, rehearsal.Bash(buggyCommit), rehearsal.Say("Disputed: it is right."))
	approve(t, terminal, "1")
	terminal.Await("Disputed: it is right")
	wantAll(t, stage.Claude.Heard(cleared), "[P1] No test is planned", "blocks it (round 1 of 8)")
	if runs := stage.Codex.Runs(); len(runs) != 2 || !strings.Contains(runs[1].Prompt, "A HASTY plan") {
		t.Errorf("Codex ran %d times, want a critique and a review that knows the plan", len(runs))
	}
}
