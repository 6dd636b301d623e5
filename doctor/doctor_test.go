package doctor

import (
	"context"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"

	"tares/internal/claude"
	"tares/internal/codex"
	"tares/internal/rehearsal"
)

// The checks start programs themselves, so these tests enter their world and run one at a time.

func expect(t *testing.T, got Check, status Status, detail, fix string) {
	t.Helper()
	if got.Status != status || !strings.Contains(got.Detail, detail) || !strings.Contains(got.Fix, fix) || (got.Fix == "") != (status == OK) {
		t.Errorf("got %+v\nwant %s, %q and the fix %q", got, status, detail, fix)
	}
}

// standIn puts a script in a program's place until the test ends.
func standIn(t *testing.T, name, script string) {
	t.Helper()
	dir := t.TempDir()
	if err := rehearsal.WriteFiles(dir, rehearsal.Files{name: "#!/bin/sh\n" + script}); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PATH", dir+":"+os.Getenv("PATH"))
}

func TestRunReportsInOrderAndSideBySide(t *testing.T) {
	stage := rehearsal.Start(t)
	repo := stage.Repo("app", rehearsal.Files{"go.mod": "module app\ngo 1.22\n", "composer.json": "{}"})
	stage.Setenv("PATH", stage.Getenv("PATH")+":"+rehearsal.Tool("lsp", "bin"))
	stage.Enter()
	var both sync.WaitGroup // neither extra task can end before the other has begun
	both.Add(2)
	extra := func(id string) Task {
		return Task{id, func(context.Context) []Check {
			both.Done()
			both.Wait()
			return []Check{{ID: id, Status: OK}}
		}}
	}
	report := Run(t.Context(), Input{Repos: []string{repo}, Sandbox: true, Leftovers: []string{"2 workspaces"}, Extra: []Task{extra("one"), extra("two")}})

	var ids []string
	for _, check := range report.Checks {
		ids = append(ids, check.ID)
		expect(t, check, check.Status, "", "")
	}
	if want := strings.Fields("claude sandbox codex tares plugin server disk leftovers git tests lsp.go lsp.php one two"); !slices.Equal(ids, want) {
		t.Fatalf("got %v, want %v", ids, want)
	}
	expect(t, report.Checks[7], Warn, "2 workspaces", "tares factory tidy")
	if len(report.Servers) != 1 || report.Servers[0].Program != "gopls" {
		t.Errorf("stations would get %+v", report.Servers)
	}
	if left, _ := os.ReadDir(stage.Getenv("TARES_HOME")); len(left) > 0 {
		t.Errorf("the checks left %v", left)
	}
}

// Each fix is run, and must mend what it was offered for.
func TestGit(t *testing.T) {
	stage := rehearsal.Start(t)
	stage.Enter()
	for _, test := range []struct{ name, setup, base, detail string }{
		{"no commit", "git update-ref -d HEAD", "", "has no commit"},
		{"detached", "git switch -q --detach", "", "detached"},
		{"no base", "git tag release", "release", "release does not exist"},
		{"no identity", "git config --global --remove-section user", "", "whose name"},
	} {
		t.Run(test.name, func(t *testing.T) {
			repo := stage.Repo("it's "+test.name, nil)
			stage.Sh(repo, test.setup)
			e := &exam{Input: Input{Bases: map[string]string{repo: test.base}}}
			check := e.checkGit(t.Context(), repo)
			expect(t, check, Fail, test.detail, "git")
			stage.Sh(stage.Dir, check.Fix)
			expect(t, e.checkGit(t.Context(), repo), OK, "base branch", "")
		})
	}
	standIn(t, "git", "echo git version 2.30.1 '(Apple Git-130)'")
	expect(t, new(exam).checkGit(t.Context(), stage.Dir), Fail, "2.30.1 is too old", "git")
}

func TestClaude(t *testing.T) {
	rehearsal.Start(t).Enter()
	expect(t, checkClaude(t.Context()), OK, testedClaude, "")
	t.Setenv("ANTHROPIC_API_KEY", "")
	expect(t, checkClaude(t.Context()), Fail, "not signed in", "claude auth login")
	standIn(t, "claude", `[ "$1" = auth ] && echo '{"loggedIn": true}' || echo '2.1.9 (Claude Code)'`)
	expect(t, checkClaude(t.Context()), Warn, "2.1.9 is older", "claude update")
	t.Setenv("PATH", t.TempDir())
	expect(t, checkClaude(t.Context()), Fail, "not installed", claude.InstallCommand)
}

func TestSandbox(t *testing.T) {
	stage := rehearsal.Start(t)
	stage.Enter()
	e := &exam{Input: Input{Sandbox: true}}
	expect(t, e.checkSandbox(t.Context()), OK, "cannot write outside", "")
	expect(t, new(exam).checkSandbox(t.Context()), Warn, "is off", "--sandbox")

	stage.Write(stage.Home, rehearsal.Files{".claude/settings.json": `{"sandbox": {"filesystem": {"allowWrite": ["~/tares"]}}}`})
	expect(t, e.checkSandbox(t.Context()), Fail, "let a sandboxed command write", "claude")
	standIn(t, "claude", "echo 'bwrap: No permissions to create new namespace' >&2; exit 1")
	expect(t, e.checkSandbox(t.Context()), Fail, "No permissions", "")
	if runtime.GOOS == "linux" { // macOS needs no packages
		t.Setenv("PATH", rehearsal.Tool("node_modules", ".bin"))
		expect(t, e.checkSandbox(t.Context()), Fail, "needs these packages", "install bubblewrap socat")
	}
}

func TestCodex(t *testing.T) {
	stage := rehearsal.Start(t)
	stage.Enter()
	check := func() Check { return Codex(t.Context(), codex.CLI{}) }
	expect(t, check(), OK, "with the provider rehearsal", "") // although `codex login status` fails
	t.Setenv("REHEARSAL_KEY", "")
	expect(t, check(), Fail, "no key for the provider", "export REHEARSAL_KEY=")

	stage.Write(stage.Home, rehearsal.Files{".codex/config.toml": "model = "})
	expect(t, check(), Fail, "cannot read its settings", "config.toml")
	stage.Write(stage.Home, rehearsal.Files{".codex/config.toml": "[analytics]\r\nenabled = false\r\n"})
	expect(t, check(), Fail, "is not signed in", "codex login")
	t.Setenv("CODEX_API_KEY", "dummy")
	expect(t, check(), OK, "with CODEX_API_KEY", "")
	t.Setenv("CODEX_API_KEY", "")
	stage.Write(stage.Home, rehearsal.Files{".codex/auth.json": "{"})
	expect(t, check(), Fail, "cannot use its login", "codex login")
	stage.Write(stage.Home, rehearsal.Files{".codex/auth.json": `{"OPENAI_API_KEY": "sk-dummy-0000000000"}`})
	expect(t, check(), OK, "signed in", "")

	standIn(t, "codex", `[ "$1" != sandbox ] || { echo 'bwrap: no namespace' >&2; exit 1; }; echo codex-cli 1.0.0`)
	expect(t, check(), Fail, "bwrap: no namespace", "")
	if runs := stage.Codex.Runs(); len(runs) > 0 {
		t.Errorf("the checks spent tokens: %v", runs)
	}
}

func TestMissingCodexFailsOnlyTheChallenger(t *testing.T) {
	e := &exam{Input: Input{Codex: codex.CLI{Bin: filepath.Join(t.TempDir(), "codex")}}}
	expect(t, e.checkCodex(t.Context()), Warn, "not installed", codex.InstallCommand)
	e.Challenger = true
	expect(t, e.checkCodex(t.Context()), Fail, "not installed", codex.InstallCommand)
}

func TestTestCommand(t *testing.T) {
	stage := rehearsal.Start(t)
	stage.Enter()
	repo := stage.Repo("app", rehearsal.Files{"run-tests": "#!/bin/sh\ntouch ran\n", "web/x": ""})
	for command, want := range map[string]Status{
		"./run-tests": OK, "cd web && ../run-tests": OK, "CI=1 $RUNNER": OK, "(git status)\r\n": OK,
		"": Warn, "  # later": Warn, "no-such-runner --all": Warn, "go test 'unclosed": Fail,
	} {
		expect(t, (&exam{Input: Input{Tests: map[string]string{filepath.Join(repo, "web"): command}}}).checkTests(t.Context(), filepath.Join(repo, "web")), want, "", "")
	}
	if exists(filepath.Join(repo, "ran")) {
		t.Error("the check ran the tests")
	}
}

func TestDisk(t *testing.T) {
	expect(t, judgeSpace(50<<30), OK, "50 GiB free", "")
	expect(t, judgeSpace(1<<30), Warn, "only 1.0 GiB", "tidy")
	expect(t, judgeSpace(1<<20), Fail, "only 1.0 MiB", "tidy")
	t.Setenv("TARES_HOME", filepath.Join(os.DevNull, "tares"))
	expect(t, checkDisk(t.Context()), Fail, "cannot write", "TARES_HOME")
}

// BenchmarkRun sets the whole run against its slowest task when that has the machine to itself.
func BenchmarkRun(b *testing.B) {
	stage := rehearsal.Start(b)
	repo := stage.Repo("app", rehearsal.Files{"package.json": "{}", "tsconfig.json": "{}"})
	stage.Setenv("PATH", stage.Getenv("PATH")+":"+rehearsal.Tool("lsp", "node_modules", ".bin"))
	stage.Enter()
	input := Input{Repos: []string{repo}, Sandbox: true, Tests: map[string]string{repo: "npm test"}}
	runs := []func(){func() {
		if report := Run(b.Context(), input); len(report.Servers) != 1 {
			b.Fatalf("%+v", report.Checks)
		}
	}}
	for i := range newExam(b.Context(), input).tasks() {
		runs = append(runs, func() { newExam(b.Context(), input).tasks()[i].Run(b.Context()) })
	}
	times := rehearsal.Medians(7, runs...)
	rehearsal.Ratio("doctor on a TypeScript project / its slowest check alone", times[0], slices.Max(times[1:]), 1.2)
}
