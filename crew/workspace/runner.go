package workspace

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/charmbracelet/x/ansi"

	"tares/crew/board"
	"tares/crew/settings"
	"tares/internal/claude"
	"tares/internal/config"
	"tares/internal/event"
	"tares/internal/forge"
	"tares/internal/proc"
	"tares/internal/text"
)

// Runner runs the project's commands for a whole crew.
type Runner struct {
	Env []string // for every command and station
	// Hosts returns the hosts that the person has allowed for good.
	Hosts func() []string

	sandbox, trustTests bool
	deadline            time.Duration
	turns               chan struct{} // suites share databases and ports
	numbering           sync.Mutex
}

// NewRunner returns the runner for a crew's settings.
func NewRunner(s settings.Settings) *Runner {
	return &Runner{
		Hosts:   func() []string { return nil },
		sandbox: s.Sandbox, trustTests: s.TrustTests, deadline: s.Timing.Tests.Duration, turns: make(chan struct{}, s.ParallelTests),
	}
}

// Withheld names the variables that neither stations nor their code get, with or without a sandbox.
var Withheld = append([]string{"SSH_AUTH_SOCK", "CLAUDECODE"}, forge.TokenVariables...)

// Settings returns the confinement of stations and commands in the workspace.
func (w *Workspace) Settings() claude.Settings {
	var s claude.Settings
	s.Permissions.Deny = claude.ProjectDenials(w.yard.Source.Dir)
	secrets := []string{config.Path("keys")}
	for _, name := range []string{".ssh", ".gnupg", ".git-credentials", ".netrc", ".config/gh", ".codex/auth.json"} {
		secrets = append(secrets, filepath.Join(os.Getenv("HOME"), name))
	}
	if key := w.yard.signingKey(); key != "" {
		secrets = append(secrets, key, strings.TrimSuffix(key, ".pub"))
	}
	for _, secret := range secrets {
		s.Permissions.Deny = append(s.Permissions.Deny, "Read(/"+secret+")", "Read(/"+secret+"/**)")
	}
	if !w.yard.Runner.sandbox {
		s.Permissions.Allow = []string{"Bash(git *)"}
		for _, command := range []string{w.setup(), w.yard.Check, w.yard.Test} {
			// Claude Code judges each part of a command by itself.
			for part := range strings.SplitSeq(command, "&&") {
				if part = strings.TrimSpace(part); part != "" {
					s.Permissions.Allow = append(s.Permissions.Allow, "Bash("+part+")", "Bash("+part+" *)")
				}
			}
		}
		return s
	}
	reach := w.yard.reach()
	s.Permissions.Allow = []string{"Bash"}
	s.Sandbox = claude.NewSandbox()
	s.Sandbox.Filesystem.AllowWrite, s.Sandbox.Filesystem.DenyRead = reach.Caches, secrets
	s.Sandbox.Network.AllowedDomains = slices.Concat(reach.Hosts, w.yard.Runner.Hosts())
	return s
}

// Result is how a command ended.
type Result struct {
	Passed  bool
	Output  string // of a long run, the lines that name failures and then the end
	skipped bool
}

// trust says whose code a command runs.
type trust int

const (
	trusted   trust = iota // the person's own code
	untrusted              // the person's command, on code that a builder may have written
	builders               // a builder's own command, which trust_tests does not cover
)

// Test runs a check or the tests on the workspace as it is, after the set-up if
// that is out of date. Callers take turns.
func (w *Workspace) Test(ctx context.Context, command string) (Result, error) {
	return w.inTurn(ctx, func() (Result, error) {
		if setup, err := w.install(ctx, untrusted); err != nil || !setup.Passed {
			return setup, err
		}
		return w.runTests(ctx, command)
	})
}

func (w *Workspace) inTurn(ctx context.Context, run func() (Result, error)) (Result, error) {
	select {
	case w.yard.Runner.turns <- struct{}{}:
		defer func() { <-w.yard.Runner.turns }()
		return run()
	case <-ctx.Done():
		return Result{}, context.Cause(ctx)
	}
}

func (w *Workspace) runTests(ctx context.Context, command string) (Result, error) {
	// A server that the tests leave running would take the next run's port.
	tag := "TARES_TEST_RUN=" + event.NewID()
	defer proc.StopTagged(tag, proc.Grace)
	return w.run(ctx, command, untrusted, tag, "CI=true")
}

// AsBuilder runs a command as a builder's own would run.
func (w *Workspace) AsBuilder(ctx context.Context, command string) (Result, error) {
	return w.run(ctx, command, builders)
}

var errTooSlow = errors.New("too slow")

func (w *Workspace) run(ctx context.Context, command string, trust trust, env ...string) (Result, error) {
	if command == "" {
		return Result{Passed: true}, nil
	}
	runner := w.yard.Runner
	ctx, cancel := context.WithTimeoutCause(ctx, runner.deadline, errTooSlow)
	defer cancel()
	log := "tares-output-" + event.NewID()
	defer os.Remove(filepath.Join(w.GitDir, log))
	script := fmt.Sprintf("sh -c %s </dev/null >%s 2>&1", text.ShellWord(command), text.ShellWord(filepath.Join(w.GitDir, log)))
	env = append(w.Environ(), env...)
	var err error
	switch plain := (proc.Cmd{Name: "sh", Args: []string{"-c", script}, Dir: w.Dir, Env: env}); {
	case trust == trusted:
		_, err = plain.Run(ctx)
	case runner.sandbox && (trust == builders || !runner.trustTests):
		_, err = claude.Shell{Dir: w.Dir, Settings: w.Settings(), Env: env}.Run(ctx, script)
	default:
		plain.Unset = append([]string{"TARES_TOKEN"}, Withheld...)
		_, err = plain.Run(ctx)
	}
	ending := "It passed."
	if exit, failed := errors.AsType[*proc.ExitError](err); failed {
		ending = fmt.Sprintf("It exited with status %d.", exit.Code)
	} else if errors.Is(err, errTooSlow) {
		ending = fmt.Sprintf("It did not finish within %v, and was stopped.", runner.deadline)
	} else if err != nil {
		return Result{}, err
	}
	return Result{Passed: err == nil, Output: fmt.Sprintf("$ %s\n%s%s", command, digestOutput(w.GitDir, log), ending)}, nil
}

// digestOutput reads a log of any size in bounded memory.
func digestOutput(dir, name string) string {
	const keep = 12_000
	file, err := os.OpenInRoot(dir, name) // the command could have swapped it for a link
	if err != nil {
		return ""
	}
	defer file.Close()
	var tail []byte
	var failures []string
	size := 0
	for lines := bufio.NewReaderSize(file, keep); err == nil || errors.Is(err, bufio.ErrBufferFull); {
		var line []byte
		line, err = lines.ReadSlice('\n')
		if size, tail = size+len(line), append(tail, line...); len(tail) > 4*keep {
			tail = append(tail[:0], tail[len(tail)-2*keep:]...)
		}
		if len(failures) < 20 {
			failures = append(failures, board.Failures(ansi.Strip(string(line)))...)
		}
	}
	output := text.Plain(ansi.Strip(text.Tail(string(tail), keep)))
	if size > keep {
		output = strings.Join(append(failures, output), "\n")
	}
	return strings.TrimLeft(strings.TrimRight(output, "\n")+"\n", "\n")
}
