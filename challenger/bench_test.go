package challenger_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"tares/internal/event"
	"tares/internal/rehearsal"
)

// launcher returns a task that runs a program on stdin, with as little around it as can be.
func (s *session) launcher(stdin string, program string, args ...string) func() {
	input := filepath.Join(s.t.TempDir(), "stdin")
	if err := os.WriteFile(input, []byte(stdin), 0o600); err != nil {
		s.t.Fatal(err)
	}
	path := s.Command(s.dir, program).Path
	return func() {
		file, err := os.Open(input)
		if err != nil {
			s.t.Fatal(err)
		}
		defer file.Close()
		cmd := exec.Command(path, args...)
		cmd.Dir, cmd.Env, cmd.Stdin = s.dir, s.Env, file
		if err := cmd.Run(); err != nil {
			s.t.Fatal(program, err)
		}
	}
}

// grow gives the repository that many files and commits.
func (s *session) grow(files, commits int) {
	var stream strings.Builder
	stream.WriteString("blob\nmark :1\ndata 2\nx\n")
	for i := range commits {
		fmt.Fprintf(&stream, "commit refs/heads/large\ncommitter A <a@example.com> %d +0000\ndata 1\nc\n", 1e9+i)
	}
	for i := range files {
		fmt.Fprintf(&stream, "M 100644 :1 d%d/f%d\n", i/200, i)
	}
	s.launcher(stream.String(), "git", "fast-import", "--quiet")()
	s.sh("git checkout -q large")
}

func BenchmarkIdleHook(b *testing.B) {
	scratch := b.TempDir()
	build := exec.Command("go", "build", "-o", "empty", "main.go")
	build.Dir = scratch
	if err := rehearsal.WriteFiles(scratch, rehearsal.Files{"main.go": "package main\nfunc main() {}\n"}); err != nil {
		b.Fatal(err)
	}
	if out, err := build.CombinedOutput(); err != nil {
		b.Fatal(err, string(out))
	}
	for _, size := range []string{"small repository", "100,000 files and commits"} {
		s := newSession(b)
		if size != "small repository" {
			s.grow(100_000, 100_000)
		}
		s.mark().bash("commit a ok").tells("PASS")
		call := bashCall("npm test 2>&1 | tail -n 20 && git status --short")
		call["tool_response"] = fields{"stdout": strings.Repeat("a line of output\n", 20)}
		events := []string{"PreToolUse", "PostToolUse", "PostToolBatch"}
		tasks := []func(){s.launcher("", filepath.Join(scratch, "empty"))}
		for _, name := range events {
			tasks = append(tasks, s.launcher(s.payload(name, call), "tares-hook"))
		}
		times := rehearsal.Medians(300, tasks...)
		for i, name := range events {
			rehearsal.Ratio(fmt.Sprintf("Idle %s hook, %s / empty Go program", name, size), times[i+1], times[0], 2)
		}
		s.wantRuns(1)
	}
}

// reviewTimes returns how long bare Codex takes over one commit, and the hook over each count of commits.
func reviewTimes(b *testing.B, delay time.Duration, rounds int, counts ...int) (bare time.Duration, hooks []time.Duration) {
	s := newSession(b).mark()
	s.Codex.Handle(func(r rehearsal.CodexRequest) rehearsal.CodexReply {
		reply := s.Codex.Judge(r)
		if reply.Command == "" {
			reply.Delay = delay
		}
		return reply
	})
	// The bare command is the very one that the hook ran, which a wrapper notes once.
	s.Write(s.Dir, rehearsal.Files{"spy": "#!/bin/sh\n[ $1 = exec ] && printf '%s\\0' \"$@\" > \"$HOME/argv\"\nexec codex \"$@\"\n"})
	s.option("codex_bin", filepath.Join(s.Dir, "spy"))
	s.bash("commit a start").tells("PASS")
	s.option("codex_bin", "")
	argv := strings.Split(strings.TrimSuffix(s.sh("cat ~/argv"), "\x00"), "\x00")

	samples := make([][]time.Duration, 1+len(counts))
	for round := range rounds {
		samples[0] = append(samples[0], timed(s.launcher("", "codex", argv...)))
		for i, count := range counts {
			for n := range count {
				s.sh(fmt.Sprintf("commit a %d-%d-%d", round, i, n))
			}
			samples[i+1] = append(samples[i+1], timed(func() { s.hook("PostToolUse", bashCall("git commit")).tells("PASS") }))
		}
	}
	for _, sample := range samples {
		hooks = append(hooks, median(sample))
	}
	return hooks[0], hooks[1:]
}

func timed(task func()) time.Duration {
	start := time.Now()
	task()
	return time.Since(start)
}

func median(times []time.Duration) time.Duration {
	slices.Sort(times)
	return times[len(times)/2]
}

func milliseconds(d time.Duration) float64 { return float64(d) / float64(time.Millisecond) }

func BenchmarkCommitHook(b *testing.B) {
	bare, hooks := reviewTimes(b, 0, 21, 1)
	rehearsal.Figure("A commit's hook over bare Codex", milliseconds(hooks[0]-bare), 75, "ms", fmt.Sprintf("%.0f ms against %.0f ms", milliseconds(hooks[0]), milliseconds(bare)))
}

func BenchmarkSlowReviews(b *testing.B) {
	bare, hooks := reviewTimes(b, 3*time.Second, 3, 1, 4)
	rehearsal.Ratio("One commit, 3 s endpoint / bare Codex", hooks[0], bare, 1.1)
	rehearsal.Ratio("Four commits, 3 s endpoint / one", hooks[1], hooks[0], 1.3)
}

func BenchmarkPlanWait(b *testing.B) {
	s := newSession(b).mark()
	var waits []time.Duration
	for round := range 5 {
		plan := fmt.Sprint("Plan ", round)
		s.propose(plan)
		s.awaitRuns(round + 1)
		s.awaitNoCodex()
		start := time.Now()
		s.approve(plan).tells("PASS")
		waits = append(waits, time.Since(start))
	}
	rehearsal.Figure("Wait for the critique of a plan that was read", milliseconds(median(waits)), 100, "ms", "")
}

// seasoned returns a blocked session with that many commits, in a repository that as many sessions have worked in.
// They repeat the same few patches, so that Codex runs only for the first.
func seasoned(b *testing.B, size int) *session {
	s := newSession(b)
	for i := range size {
		past := s.another(fmt.Sprint("past-", i), s.dir).mark()
		past.bash("commit fixed BUG").blocks()
		past.bash("amend fixed ok; git rm -q fixed; git commit -qm Remove").tells("PASS")
	}
	s.mark()
	for range size / 2 {
		s.bash("commit a ok; git rm -q a; git commit -qm Remove").tells("PASS")
	}
	s.bash(withRemote + "; commit blocked BUG").blocks()
	return s
}

// setFlow calls set_session_flow as Claude Code does: first the hook, then the plugin's MCP server, which it also starts.
func (s *session) setFlow() {
	s.hook("PreToolUse", fields{"tool_name": "mcp__plugin_tares_tares__set_session_flow", "tool_input": fields{"flow": "challenger"}})
	server := s.Command(s.dir, "tares", "mcp")
	server.Stdin = strings.NewReader(`{"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "set_session_flow", "arguments": {"flow": "challenger", "session_id": "` + s.id + "\"}}}\n")
	out, err := server.Output()
	matches(s.t, "the tool", fmt.Sprint(string(out), err), "now a challenger session")
}

func BenchmarkChallengerAtTenTimes(b *testing.B) {
	usual, large := seasoned(b, 10), seasoned(b, 100)
	compare := func(what string, task func(*session)) {
		times := rehearsal.Medians(11, func() { task(usual) }, func() { task(large) })
		rehearsal.Ratio(what+", 100 commits and sessions / 10", times[1], times[0], 10)
	}
	compare("SessionStart hook", func(s *session) { s.hook("SessionStart", fields{"source": "resume"}).tells("blocked:1") })
	compare("Prompt hook", func(s *session) { s.prompt("go on") })
	for _, name := range []string{"PreToolUse", "PostToolUse", "PostToolUseFailure", "PostToolBatch"} {
		compare("Idle "+name+" hook", func(s *session) { s.hook(name, bashCall("npm test")).silent() })
	}
	newcomer := func(s *session) *session { return s.another(event.NewID(), s.dir) }
	compare("/tares:challenger hook", func(s *session) { newcomer(s).slash("challenger", "").tells("challenger session") })
	compare("set_session_flow, with its hook", func(s *session) { newcomer(s).setFlow() })
	compare("Plan hook, a new plan", func(s *session) { s.propose("Plan " + event.NewID()) })
	usual.awaitNoCodex()
	large.awaitNoCodex()
	compare("Waive list hook", func(s *session) { s.slash("challenger-waive", "").blocks("blocked:1") })
	compare("Push hook", func(s *session) { s.hook("PreToolUse", bashCall("git push")).blocks("blocked:1") })
	compare("Stop hook", func(s *session) { s.hook("Stop", fields{"last_assistant_message": "Disputed: no."}).shows("blocked:1") })
	compare("SubagentStop hook", func(s *session) { s.hook("SubagentStop", nil) })
	compare("SessionEnd hook", func(s *session) { s.hook("SessionEnd", nil) })
	compare("Reword and its hook", func(s *session) {
		s.sh(fmt.Sprint("git commit -q --amend -m ", time.Now().UnixNano()))
		s.hook("PostToolUse", bashCall("git commit")).blocks("blocked:1")
	})
	for _, command := range []string{"status", "log", "report"} {
		compare("challenger "+command, func(s *session) { s.Must(s.dir, "tares", "challenger", command) })
	}
	compare("challenger review, a kept verdict", func(s *session) { s.Must(s.dir, "tares", "challenger", "review", "HEAD~") })

	// These need a new patch each time, which is made before the clock starts.
	compareAfter := func(what string, prepare, task func(*session)) {
		times := map[*session][]time.Duration{}
		for range 5 {
			for _, s := range []*session{usual, large} {
				prepare(s)
				times[s] = append(times[s], timed(func() { task(s) }))
			}
		}
		rehearsal.Ratio(what+", 100 commits and sessions / 10", median(times[large]), median(times[usual]), 10)
	}
	waive := func(s *session) {
		matches(b, "the waiver", s.Must(s.dir, "tares", "challenger", "waive", "all"), "Waived")
	}
	waive(usual)
	waive(large)
	commit := func(s *session) { s.sh("commit " + event.NewID() + " ok") }
	compareAfter("A commit's hook with its review", commit, func(s *session) { s.hook("PostToolUse", bashCall("git commit")).tells("PASS") })
	compareAfter("challenger waive", func(s *session) { s.bash("commit " + event.NewID() + " BUG").blocks() }, waive)
	compareAfter("challenger review, a new patch", commit, func(s *session) { s.Must(s.dir, "tares", "challenger", "review") })
}
