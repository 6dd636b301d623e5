package main

import (
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/shirou/gopsutil/v4/process"

	"tares/internal/rehearsal"
)

func TestChallengerStories(t *testing.T) {
	t.Parallel()
	rehearsal.Stories(t, "testdata/challenger", nil)
}

// openInPlanMode starts Claude Code in a terminal.
func openInPlanMode(t *testing.T, stage *rehearsal.Stage, repo string) *rehearsal.Terminal {
	if err := stage.Trust(repo); err != nil {
		t.Fatal(err)
	}
	const settings = `{"showClearContextOnPlanAccept": true, "disableAutoMode": "disable", "permissions": {"allow": ["Bash"]}}`
	terminal := stage.Terminal(repo, "claude", "--permission-mode", "plan", "--settings", settings)
	terminal.Await("plan mode on")
	return terminal
}

// proposePlan returns the steps that put a plan to the person, followed by more.
func proposePlan(plan string, more ...rehearsal.Step) []rehearsal.Step {
	write := func(r rehearsal.Request) rehearsal.Reply {
		file := regexp.MustCompile(`/\S+/plans/\S+\.md`).FindString(r.Heard())
		return rehearsal.Call("Write", map[string]string{"file_path": file, "content": plan})(r)
	}
	return append([]rehearsal.Step{write, rehearsal.Call("ExitPlanMode", "{}")}, more...)
}

// askForPlan has the model propose its plan, and waits until Codex has it too.
func askForPlan(t *testing.T, stage *rehearsal.Stage, terminal *rehearsal.Terminal, request string) {
	terminal.Await("It is on")
	enter(terminal, request)
	terminal.Await("Would you like to proceed")
	rehearsal.Eventually(t, "the critique to start before the plan is approved", func() bool { return len(stage.Codex.Runs()) == 1 })
}

// answerPlan answers the plan's dialog, which ignores keys in its first moments.
func answerPlan(t *testing.T, terminal *rehearsal.Terminal, choice string) {
	var pressed time.Time
	rehearsal.Eventually(t, "the plan's dialog to close", func() bool {
		open := strings.Contains(terminal.Screen(), "Would you like to proceed")
		if open && time.Since(pressed) > 2*time.Second {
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

func TestMarkSurvivesClearContext(t *testing.T) {
	t.Parallel()
	stage := rehearsal.Start(t)
	repo := stage.Repo("app", rehearsal.Files{"README.md": "An app.\n"})
	stage.Must(repo, "tares", "plugin", "install")
	stage.Codex.Flag(
		rehearsal.Flag{Text: "HASTY", Priority: 1, Title: "No test is planned"},
		rehearsal.Flag{Text: "BUG", Priority: 1, Title: "The total is wrong"},
	)
	stage.Claude.Script(rehearsal.Cue{Tool: "Bash"}, slices.Insert(proposePlan("# A HASTY plan\n"), 0, rehearsal.Say("It is on."))...)
	terminal := openInPlanMode(t, stage, repo)
	enter(terminal, "/tares:challenger ")
	askForPlan(t, stage, terminal, "Add a total")

	cleared := rehearsal.Cue{Tool: "Bash", Text: "Implement the following plan"}
	stage.Claude.Script(cleared, rehearsal.Bash(buggyCommit), rehearsal.Say("Disputed: it is right."))
	answerPlan(t, terminal, "1")
	terminal.Await("Disputed: it is right")
	wantAll(t, stage.Claude.Heard(cleared), "[P1] No test is planned", "blocks it (round 1 of 8)")
	if runs := stage.Codex.Runs(); len(runs) != 2 || !strings.Contains(runs[1].Prompt, "A HASTY plan") {
		t.Errorf("Codex ran %d times, want a critique and a review that knows the plan", len(runs))
	}
}

func TestEscapeFiresNoHook(t *testing.T) {
	t.Parallel()
	stage := rehearsal.Start(t)
	repo := stage.Repo("app", rehearsal.Files{"README.md": "An app.\n"})
	stage.Must(repo, "tares", "plugin", "install")
	stage.Codex.Flag(rehearsal.Flag{Text: "BUG", Priority: 1, Title: "The total is wrong"})
	stage.Codex.Handle(func(r rehearsal.CodexRequest) rehearsal.CodexReply {
		if strings.Contains(r.Prompt, "A poor plan") {
			return rehearsal.CodexReply{Delay: time.Hour}
		}
		return stage.Codex.Judge(r)
	})
	const work = "touch ~/started; tail -f /dev/null"
	stage.Claude.Script(rehearsal.Cue{Tool: "Bash"}, slices.Concat(
		[]rehearsal.Step{rehearsal.Say("It is on.")}, proposePlan("# A poor plan\n"),
		proposePlan("# A good plan\n", rehearsal.Bash(work), rehearsal.Bash(buggyCommit+"; "+work), rehearsal.Say("Disputed: no."), rehearsal.Say("Disputed: still no.")),
	)...)
	codexRuns := func() bool {
		return slices.ContainsFunc(stage.Processes(), func(p *process.Process) bool {
			line, _ := p.Cmdline()
			return strings.Contains(line, "codex")
		})
	}
	terminal := openInPlanMode(t, stage, repo)
	interruptWork := func() {
		rehearsal.Eventually(t, "the command runs", func() bool { return stage.Run(stage.Home, "rm", "started").Code == 0 })
		const failures = `grep -h '"is_error":true' .claude/projects/*/*.jsonl | wc -l`
		before := stage.Sh(stage.Home, failures)
		terminal.Press("Escape")
		rehearsal.Eventually(t, "the transcript says that the command ended", func() bool { return stage.Sh(stage.Home, failures) != before })
	}

	// A plan that is turned down stops costing money.
	enter(terminal, "/tares:challenger ")
	askForPlan(t, stage, terminal, "Add a total")
	answerPlan(t, terminal, "Escape")
	rehearsal.Eventually(t, "the critique ends", func() bool { return !codexRuns() })
	enter(terminal, "Think again")
	terminal.Await("Would you like to proceed")
	answerPlan(t, terminal, "2")

	// What the person commits after an interrupt is theirs. Its date stands for the seconds that they take.
	interruptWork()
	stage.Sh(repo, `echo BUG > mine; git add mine; git commit -qm Mine; touch -t 209901010000 .git/objects/$(git rev-parse HEAD | sed 's|..|&/|')`)
	enter(terminal, "Go on")

	// What the interrupted command had committed is Claude's.
	interruptWork()
	enter(terminal, "Enough")
	terminal.Await("Disputed: still no")
	if log := stage.Must(repo, "tares", "challenger", "log"); !strings.Contains(log, "total.txt:1") || strings.Contains(log, "Mine") || strings.Contains(log, "poor") {
		t.Errorf("the history is:\n%s", log)
	}
}
