// Package doctor answers "will a crew work here?" by trying things. Each check
// has a status, its evidence and the command that fixes it, and none spends tokens.
package doctor

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"tares/internal/claude"
	"tares/internal/codex"
	"tares/internal/git"
	"tares/internal/text"
	"tares/lsp"
)

// Status says how a check came out.
type Status string

// Only Fail stops a crew.
const (
	OK   Status = "ok"
	Warn Status = "warn"
	Fail Status = "fail"
)

// A Check is one finding about this machine or a repository.
type Check struct {
	ID     string `json:"id"`
	Status Status `json:"status"`
	Detail string `json:"detail"`
	Fix    string `json:"fix"`            // a command, wherever one will do; every check that is not ok has one
	Repo   string `json:"repo,omitempty"` // empty when it is about the machine
}

// Input says what to check.
type Input struct {
	Repos      []string          // folders, each in a repository
	Bases      map[string]string // by folder, the branch that work lands on, if not the one checked out
	Tests      map[string]string // by folder, the test command
	Challenger bool              // whether a Codex that does not work is a failure
	Codex      codex.CLI
	Sandbox    bool     // whether stations are to run in Claude Code's sandbox
	Leftovers  []string // what a dead crew left behind, each in a few words
	Omit       []string // tasks that are not to run, by name
	Extra      []Task   // run beside the others, with no deadline, and reported last

	// Progress, if set, hears which tasks still run whenever that changes. Calls never overlap.
	Progress func(running []string)
}

// A Task makes checks. Steps that must follow one another are one task.
type Task struct {
	Name string
	Run  func(context.Context) []Check
}

// Report is all that a run found.
type Report struct {
	Checks  []Check       `json:"checks"`
	Servers []*lsp.Server `json:"-"` // those that work, for lsp.WritePlugin

	lacking  []*lsp.Server // those that Repairs would install
	unshared []*lsp.Server // those that the person's own sessions do not have
}

// Count returns how many checks have a status.
func (r Report) Count(status Status) (n int) {
	for _, check := range r.Checks {
		if check.Status == status {
			n++
		}
	}
	return n
}

// Failed reports whether a crew cannot work.
func (r Report) Failed() bool { return r.Count(Fail) > 0 }

// patience bounds each of the package's own tasks.
const patience = 30 * time.Second

// An exam is one run: its input, and what its tasks share.
type exam struct {
	Input
	plugins map[string]func() ([]claude.Plugin, error) // by folder, since a project can enable its own

	mu                         sync.Mutex
	working, lacking, unshared map[*lsp.Server]bool
}

func newExam(ctx context.Context, input Input) *exam {
	e := &exam{
		Input: input, plugins: map[string]func() ([]claude.Plugin, error){},
		working: map[*lsp.Server]bool{}, lacking: map[*lsp.Server]bool{}, unshared: map[*lsp.Server]bool{},
	}
	if len(e.Repos) == 0 {
		e.Repos = []string{"."}
	}
	for _, dir := range e.Repos {
		e.plugins[dir] = sync.OnceValues(func() ([]claude.Plugin, error) {
			ctx, cancel := withPatience(ctx)
			defer cancel()
			return claude.Plugins(ctx, dir)
		})
	}
	return e
}

// tasks lists every check, in the order of the report.
func (e *exam) tasks() []Task {
	tasks := []Task{
		Single("claude", checkClaude),
		Single("sandbox", e.checkSandbox),
		Single("codex", e.checkCodex),
		Single("tares", checkBinaries),
		Single("plugin", e.checkPlugin),
		Single("server", checkServer),
		Single("disk", checkDisk),
		Single("leftovers", e.checkLeftovers),
	}
	for _, dir := range e.Repos {
		tasks = append(tasks,
			Single("git", func(ctx context.Context) Check { return e.checkGit(ctx, dir).in(dir) }),
			Single("tests", func(ctx context.Context) Check { return e.checkTests(ctx, dir).in(dir) }),
			Task{"language servers", func(ctx context.Context) []Check { return e.checkLanguages(ctx, dir) }},
		)
	}
	return append(slices.DeleteFunc(tasks, func(t Task) bool { return slices.Contains(e.Omit, t.Name) }), e.Extra...)
}

// Run runs all checks side by side. If ctx ends first, the report means nothing.
func Run(ctx context.Context, input Input) Report {
	e := newExam(ctx, input)
	tasks := e.tasks()
	results := make([][]Check, len(tasks))
	var running []string
	finished := make(chan string)
	for i, task := range tasks {
		running = append(running, task.Name)
		go func() {
			results[i] = task.Run(ctx)
			finished <- task.Name
		}()
	}
	for len(running) > 0 {
		if input.Progress != nil {
			input.Progress(slices.Clone(running))
		}
		i := slices.Index(running, <-finished)
		running = slices.Delete(running, i, i+1)
	}
	checks := slices.Concat(results...)
	here, _ := git.Open(ctx, ".") // outside a repository, every one is elsewhere
	for i, check := range checks {
		if check.Repo != "" && check.Repo != here.Dir && strings.HasPrefix(check.Fix, "tares factory crew") {
			checks[i].Fix = "cd " + text.ShellWord(check.Repo) + " && " + check.Fix
		}
	}
	return Report{Checks: checks, Servers: inOrder(e.working), lacking: inOrder(e.lacking), unshared: inOrder(e.unshared)}
}

func inOrder(set map[*lsp.Server]bool) []*lsp.Server {
	return slices.DeleteFunc(lsp.Servers(), func(s *lsp.Server) bool { return !set[s] })
}

// Single makes a task of one check.
func Single(id string, run func(context.Context) Check) Task {
	return Task{id, func(ctx context.Context) []Check {
		ctx, cancel := withPatience(ctx)
		defer cancel()
		check := run(ctx)
		check.ID = id
		return []Check{check}
	}}
}

func withPatience(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeoutCause(ctx, patience, errors.New("no answer within "+patience.String()))
}

func (c Check) in(repo string) Check {
	c.Repo = repo
	return c
}

func okf(format string, args ...any) Check { return newCheck(OK, "", format, args...) }

func warnf(fix, format string, args ...any) Check { return newCheck(Warn, fix, format, args...) }

func failf(fix, format string, args ...any) Check { return newCheck(Fail, fix, format, args...) }

// newCheck keeps a detail to one short line, since it quotes other programs.
func newCheck(status Status, fix, format string, args ...any) Check {
	return Check{Status: status, Fix: fix, Detail: text.Head(text.Line(fmt.Sprintf(format, args...)), 700)}
}
