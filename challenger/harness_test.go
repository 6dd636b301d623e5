package challenger_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"tares/challenger"
	"tares/internal/event"
	"tares/internal/rehearsal"
)

// These tests play Claude Code's part: they run commands and fire the real
// tares-hook around them, with real git and the real Codex CLI. The stories in
// cmd/tares do the same through Claude Code itself.

type fields = map[string]any

type session struct {
	*rehearsal.Stage
	t       testing.TB
	id, dir string
	under   []string // a program that the hook runs under
}

// prelude gives scripts `commit FILE LINE`, which appends a line and commits it.
const prelude = `commit() { mkdir -p "$(dirname "$1")"; echo "$2" >> "$1"; git add "$1"; git commit -qm "Change $1"; }
amend() { echo "$2" > "$1"; git add "$1"; git commit -q --amend --no-edit; }
`

func unmarked(t *testing.T) *session {
	t.Parallel()
	return newSession(t)
}

// newSession returns a session in a new repository, whose Codex objects to the word BUG.
func newSession(t testing.TB) *session {
	stage := rehearsal.Start(t)
	stage.Codex.Flag(rehearsal.Flag{Text: "BUG", Priority: 1, Title: "The total is wrong", Body: "It skips the last item."})
	return &session{Stage: stage, t: t, id: "first", dir: stage.Repo("app", rehearsal.Files{"README.md": "An app.\n"})}
}

func marked(t *testing.T) *session { return unmarked(t).mark() }

func (s *session) mark() *session {
	s.prompt("/tares:challenger")
	s.slash("challenger", "").tells("challenger session")
	return s
}

// another returns a second session in the same world.
func (s *session) another(id, dir string) *session {
	return &session{Stage: s.Stage, t: s.t, id: id, dir: dir}
}

func (s *session) payload(name string, more fields) string {
	all := fields{"hook_event_name": name, "session_id": s.id, "cwd": s.dir, "transcript_path": filepath.Join(s.Dir, s.id+".jsonl")}
	maps.Copy(all, more)
	encoded, _ := json.Marshal(all)
	return string(encoded)
}

type answer struct {
	t                      testing.TB
	block, context, notice string
}

func (s *session) fire(stdin string) answer {
	s.t.Helper()
	argv := append(slices.Clone(s.under), "tares-hook")
	cmd := s.Command(s.dir, argv[0], argv[1:]...)
	cmd.Stdin = strings.NewReader(stdin)
	stdout, err := cmd.Output()
	var out struct {
		Reason, SystemMessage string
		HookSpecificOutput    struct{ AdditionalContext, PermissionDecisionReason string }
	}
	if err != nil || len(stdout) > 0 && json.Unmarshal(stdout, &out) != nil {
		s.t.Fatalf("the hook ended with %v and printed %s", err, stdout)
	}
	return answer{s.t, out.Reason + out.HookSpecificOutput.PermissionDecisionReason, out.HookSpecificOutput.AdditionalContext, out.SystemMessage}
}

func (s *session) hook(name string, more fields) answer {
	s.t.Helper()
	a := s.fire(s.payload(name, more))
	if strings.Contains(a.notice, "hook failed") {
		s.t.Fatalf("%s: %s", name, a.notice)
	}
	return a
}

func bashCall(script string) fields {
	return fields{"tool_name": "Bash", "tool_input": fields{"command": script}}
}

// bash runs a script as the session's model would.
func (s *session) bash(script string) answer {
	s.t.Helper()
	call := bashCall(script)
	defer s.hook("PostToolBatch", nil)
	if refusal := s.hook("PreToolUse", call); refusal.block != "" {
		return refusal
	}
	start := time.Now()
	s.sh(script)
	call["duration_ms"] = time.Since(start).Milliseconds() + 1
	return s.hook("PostToolUse", call)
}

// sh runs a script behind the session's back.
func (s *session) sh(script string) string { s.t.Helper(); return s.Sh(s.dir, prelude+script) }

func (s *session) prompt(text string) answer {
	s.t.Helper()
	return s.hook("UserPromptSubmit", fields{"prompt": text})
}

func (s *session) stop() answer { s.t.Helper(); return s.hook("Stop", nil) }

func (s *session) slash(command, args string) answer {
	s.t.Helper()
	return s.hook("UserPromptExpansion", fields{"command_name": "tares:" + command, "command_args": args})
}

func (s *session) option(name, value string) {
	s.Setenv("CLAUDE_PLUGIN_OPTION_"+strings.ToUpper(name), value)
}

func (s *session) wantRuns(want int) {
	s.t.Helper()
	if got := len(s.Codex.Runs()); got != want {
		s.t.Fatalf("Codex ran %d times, want %d; the history is %v", got, want, s.verdicts())
	}
}

func (s *session) lastRun() rehearsal.CodexRequest {
	runs := s.Codex.Runs()
	return runs[len(runs)-1]
}

// lastDiff returns what Codex last saw of a commit.
func (s *session) lastDiff() string {
	requests := s.Codex.Requests()
	return strings.Join(requests[len(requests)-1].Outputs, "\n")
}

// hold keeps Codex's model from answering until release is called.
func (s *session) hold() (release func()) {
	held := make(chan struct{})
	s.Codex.Handle(func(r rehearsal.CodexRequest) rehearsal.CodexReply {
		select {
		case <-held:
		case <-s.t.Context().Done():
		}
		return s.Codex.Judge(r)
	})
	return func() { close(held) }
}

func (s *session) awaitRuns(n int) {
	s.t.Helper()
	rehearsal.Eventually(s.t, fmt.Sprint(n, " Codex runs"), func() bool { return len(s.Codex.Runs()) == n })
}

// interrupt kills a hook while it waits for the first Codex run.
func (s *session) interrupt(stdin string) {
	s.t.Helper()
	waiting := s.Command(s.dir, "tares-hook")
	waiting.Stdin = strings.NewReader(stdin)
	if err := waiting.Start(); err != nil {
		s.t.Fatal(err)
	}
	s.awaitRuns(1)
	_ = waiting.Process.Kill()
	_ = waiting.Wait()
}

// awaitNoCodex waits until every job and Codex process has ended.
func (s *session) awaitNoCodex() {
	s.t.Helper()
	rehearsal.Eventually(s.t, "the reviews' processes to end", func() bool {
		for _, p := range s.Processes() {
			if line, _ := p.Cmdline(); regexp.MustCompile(`codex|tares-hook (review|critique)`).MatchString(line) {
				return false
			}
		}
		return true
	})
}

func (s *session) history() (events []event.Event) {
	s.t.Helper()
	if _, err := challenger.History(s.sh("git rev-parse --path-format=absolute --git-common-dir"), 0, func(e event.Event) { events = append(events, e) }); err != nil {
		s.t.Fatal(err)
	}
	return events
}

// verdicts returns the history as words such as "commit:FAIL:1".
func (s *session) verdicts() string {
	var words []string
	for _, e := range s.history() {
		words = append(words, strings.TrimSuffix(strings.TrimPrefix(e.Type, "challenge_")+":"+e.Labels["verdict"]+":"+e.Labels["round"], ":"))
	}
	return strings.Join(words, " ")
}

func (s *session) wantHistory(want string) {
	s.t.Helper()
	if got := s.verdicts(); got != want {
		s.t.Fatalf("the history is %q, want %q", got, want)
	}
}

func matches(t testing.TB, what, text string, patterns ...string) {
	t.Helper()
	for _, pattern := range patterns {
		pattern, negated := strings.CutPrefix(pattern, "!")
		if regexp.MustCompile(pattern).MatchString(text) == negated {
			t.Fatalf("%s: match of %q is %v in:\n%s", what, pattern, negated, text)
		}
	}
}

// The checks below take regular expressions; one that starts with ! must not match.

func (a answer) blocks(patterns ...string) answer {
	a.t.Helper()
	if a.block == "" {
		a.t.Fatalf("nothing blocked; context: %s\nnotice: %s", a.context, a.notice)
	}
	matches(a.t, "the block", a.block, patterns...)
	return a
}

func (a answer) tells(patterns ...string) answer {
	a.t.Helper()
	matches(a.t, "the block", a.block, "^$")
	matches(a.t, "the context", a.context, patterns...)
	return a
}

func (a answer) shows(patterns ...string) {
	a.t.Helper()
	matches(a.t, "the notice", a.notice, patterns...)
}

func (a answer) silent() { a.t.Helper(); a.tells("^$").shows("^$") }
