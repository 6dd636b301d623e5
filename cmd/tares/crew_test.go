package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"tares/internal/event"
	"tares/internal/rehearsal"
)

func TestCrewStories(t *testing.T) {
	t.Parallel()
	rehearsal.Stories(t, "testdata/crew", nil)
}

// site is a repository with a crew whose stations, unless scripted otherwise, build and pass every ticket.
type site struct {
	*rehearsal.Stage
	t    testing.TB
	repo string
}

// failIfBroken is the tests of a site that brings none.
const failIfBroken = "#!/bin/sh\n! grep -r --include='*.txt' BROKEN .\n"

func newSite(t testing.TB, files rehearsal.Files) *site {
	t.Helper()
	if test, ok := t.(*testing.T); ok {
		test.Parallel()
	}
	stage := rehearsal.Start(t)
	all := rehearsal.Files{"test.sh": failIfBroken}
	for name, content := range files {
		all[name] = content
	}
	return siteAt(t, stage, stage.Repo("app", all))
}

func siteAt(t testing.TB, stage *rehearsal.Stage, repo string) *site {
	s := &site{Stage: stage, t: t, repo: repo}
	stage.Claude.PlayCrew()
	t.Cleanup(func() {
		if t.Failed() {
			t.Log(s.Run(s.repo, "timeout", "1", "tares", "factory", "crew", "watch").Stdout, s.try("crew", "logs").Stdout)
		}
	})
	return s
}

// try runs a `tares factory` command.
func (s *site) try(args ...string) rehearsal.Result {
	return s.Run(s.repo, "tares", append([]string{"factory"}, args...)...)
}

// exits runs one that must end with status, and returns all that it printed.
func (s *site) exits(status int, args ...string) string {
	s.t.Helper()
	result := s.try(args...)
	if result.Code != status {
		s.t.Fatalf("%q should exit with %d: %s", args, status, result)
	}
	return result.Stderr + result.Stdout
}

func (s *site) do(args ...string) string {
	s.t.Helper()
	return s.exits(0, args...)
}

func (s *site) add(titles ...string) {
	s.t.Helper()
	for _, title := range titles {
		s.do("ticket", "add", title)
	}
}

// upCommand leaves Codex out, since it doubles a test's time. Add --challenger to have it.
func upCommand(flags ...string) []string {
	return append([]string{"crew", "up", "--yes", "--test", "./test.sh", "--challenger=false"}, flags...)
}

func (s *site) up(flags ...string) {
	s.t.Helper()
	s.do(upCommand(flags...)...)
}

// work runs the crew until it can do no more.
func (s *site) work(status int, flags ...string) string {
	s.t.Helper()
	return s.exits(status, upCommand(append(flags, "--until-done")...)...)
}

func (s *site) sh(script string) string {
	s.t.Helper()
	return s.Sh(s.repo, script)
}

func (s *site) decode(into any, args ...string) {
	s.t.Helper()
	if result := s.try(append(args, "--json")...); json.Unmarshal([]byte(result.Stdout), into) != nil {
		s.t.Fatalf("%q printed no JSON: %s", args, result)
	}
}

func (s *site) board() (view event.Board) {
	s.t.Helper()
	s.decode(&view, "crew", "status")
	return view
}

func (s *site) ticket(id string) (record event.TicketRecord) {
	s.t.Helper()
	s.decode(&record, "ticket", "show", id)
	return record
}

func (s *site) await(what string, holds func() bool) {
	s.t.Helper()
	rehearsal.Eventually(s.t, what, holds)
}

func (s *site) awaitMerged(ids ...string) {
	s.t.Helper()
	for _, id := range ids {
		s.await(id+" is merged", func() bool {
			return slices.ContainsFunc(s.board().Tickets, func(t event.Ticket) bool { return t.ID == id && t.State == "merged" })
		})
	}
}

func (s *site) awaitNote(id, note string) {
	s.t.Helper()
	s.await(id+" notes "+note, func() bool { return strings.Contains(s.ticket(id).Note, note) })
}

func (s *site) awaitDesk(kind string) (item event.DeskItem) {
	s.t.Helper()
	s.await("the desk has a "+kind, func() bool {
		desk := s.board().Desk
		i := slices.IndexFunc(desk, func(i event.DeskItem) bool { return i.Kind == kind })
		if i >= 0 {
			item = desk[i]
		}
		return i >= 0
	})
	return item
}

func (s *site) answer(kind string, answer ...string) event.DeskItem {
	s.t.Helper()
	item := s.awaitDesk(kind)
	s.do(append([]string{"desk", "answer", item.ID}, answer...)...)
	return item
}

func (s *site) awaitHeard(cue rehearsal.Cue, words string) {
	s.t.Helper()
	s.await("a model hears "+words, func() bool { return strings.Contains(s.Claude.Heard(cue), words) })
}

// expect checks that text matches each pattern, or does not match one that begins with "!".
func (s *site) expect(text string, patterns ...string) {
	s.t.Helper()
	for _, pattern := range patterns {
		expression, negated := strings.CutPrefix(pattern, "!")
		if regexp.MustCompile("(?m)"+expression).MatchString(text) == negated {
			s.t.Errorf("%q does not hold of:\n%s", pattern, text[max(0, len(text)-4000):])
		}
	}
}

// read returns a file of the world's, or "" if there is none.
func (s *site) read(name string) string {
	content, _ := os.ReadFile(filepath.Join(s.Dir, name))
	return string(content)
}

// standIn puts a script first on PATH.
func (s *site) standIn(name, script string) {
	s.Write(filepath.Join(s.Dir, "stand-ins"), rehearsal.Files{name: "#!/bin/sh\n" + script + "\n"})
	s.Setenv("PATH", filepath.Join(s.Dir, "stand-ins")+":"+s.Getenv("PATH"))
}

// noStrays checks that nothing of the crew's is running.
func (s *site) noStrays() {
	s.t.Helper()
	for _, p := range s.Processes() {
		if line, _ := p.Cmdline(); line != "" && !regexp.MustCompile(`tares (up|ship)\b|tmux|^cat$`).MatchString(line) {
			s.t.Errorf("still running: %.200s", line)
		}
	}
}

// gate holds a scripted model back until the test opens it.
type gate struct {
	reached, opened chan struct{}
	reach, open     func()
}

func (s *site) gate() *gate {
	g := &gate{reached: make(chan struct{}), opened: make(chan struct{})}
	g.reach, g.open = sync.OnceFunc(func() { close(g.reached) }), sync.OnceFunc(func() { close(g.opened) })
	s.t.Cleanup(g.open)
	return g
}

func (g *gate) before(step rehearsal.Step) rehearsal.Step {
	return func(r rehearsal.Request) rehearsal.Reply {
		g.reach()
		<-g.opened
		return step(r)
	}
}

func (s *site) awaitGate(g *gate) {
	s.t.Helper()
	s.await("a model reaches the gate", func() bool {
		select {
		case <-g.reached:
			return true
		default:
			return false
		}
	})
}

// commit is a builder's step that runs a script and commits all.
func commit(script string) rehearsal.Step {
	return rehearsal.Bash(script + " && git add -A && git commit -m 'Do some work'")
}

var endTurn = rehearsal.Say("Done.")
