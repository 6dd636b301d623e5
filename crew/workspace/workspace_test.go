package workspace

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"tares/crew/board"
	"tares/crew/settings"
	"tares/internal/rehearsal"
	"tares/internal/text"
)

// fixture is a person's repository and its yard. Commands run without the sandbox, which the crew's own tests cover.
type fixture struct {
	*rehearsal.Stage
	t    *testing.T
	repo settings.Repo
}

func newFixture(t *testing.T, files rehearsal.Files) *fixture {
	stage := rehearsal.Start(t)
	stage.Enter()
	return &fixture{stage, t, settings.Repo{Name: "app", Base: "main", Path: stage.Repo("app", files)}}
}

func (f *fixture) must(err error) {
	f.t.Helper()
	if err != nil {
		f.t.Fatal(err)
	}
}

func (f *fixture) yard(change ...func(*settings.Settings)) (*Yard, Base) {
	f.t.Helper()
	s := settings.Defaults()
	s.Sandbox = false
	for _, c := range change {
		c(&s)
	}
	yard, err := NewYard(f.t.Context(), filepath.Join(f.Dir, "work"), f.repo, false, NewRunner(s))
	f.must(err)
	base, err := yard.Latest(f.t.Context(), "")
	f.must(err)
	return yard, base
}

func (f *fixture) claim(id string) (*Workspace, *board.Ticket, Base) {
	f.t.Helper()
	yard, base := f.yard()
	w, ticket := yard.Workspace(id), &board.Ticket{ID: id, Title: "Work"}
	f.must(w.Claim(f.t.Context(), ticket, base))
	return w, ticket, base
}

func (f *fixture) want(dir, script, want string) {
	f.t.Helper()
	if got := f.Sh(dir, script); got != want {
		f.t.Errorf("`%s` gives %q, not %q", script, got, want)
	}
}

func TestAWorkspaceHasWhatThePersonsCheckoutHas(t *testing.T) {
	f := newFixture(t, rehearsal.Files{".gitignore": ".env*\n", ".worktreeinclude": "\ufeff.env\r\n"})
	library := f.Repo("library", rehearsal.Files{"lib.txt": "library"})
	f.Sh(f.repo.Path, `echo secret > .env; echo private > .env.production; echo scratch > .git/info/exclude
		git config user.email local@example.com
		git -c protocol.file.allow=always submodule add -q `+library+` vendor
		git lfs install --local; git lfs track '*.bin'; echo large > model.bin; git add -A; git commit -qm Furnish
		printf '#!/bin/sh\necho Hooked >> "$1"\n' > .git/hooks/commit-msg; chmod +x .git/hooks/commit-msg`)
	w, ticket, base := f.claim("T1")
	f.want(w.Dir, "cat .env model.bin vendor/lib.txt; ls .env*; git status --porcelain", "secret\nlarge\nlibrary.env")

	f.Sh(w.Dir, "touch scratch; echo larger > new.bin; git add -A; git commit -qm Add")
	f.want(w.Dir, "git log -1 --format='%ae %s'; git ls-files scratch", "local@example.com Add Hooked")
	handIn, err := w.Pin(t.Context(), ticket, base.Commit, "")
	f.must(err)
	f.must(w.yard.Source.Advance(t.Context(), "main", base.Commit, handIn.To))
	f.want(f.repo.Path, "cat new.bin", "larger")
}

func TestEveryKindOfCloneCanBeWorkedOn(t *testing.T) {
	for name, make := range map[string]string{
		"shallow":  "git clone -q --depth 1 file://$PWD ../kind",
		"partial":  "git config uploadpack.allowFilter true; git clone -q --filter=blob:none --sparse file://$PWD ../kind",
		"worktree": "git switch -qc other; git worktree add -q ../kind main",
		"sha256":   "git init -q --object-format=sha256 ../kind; git fast-export main | git -C ../kind fast-import --quiet; git -C ../kind reset -q --hard",
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, rehearsal.Files{"src/a.txt": "old"})
			f.Sh(f.repo.Path, "echo new > src/a.txt; git commit -qam Second; "+make)
			f.repo.Path, f.repo.Test = filepath.Join(f.Dir, "kind"), "grep newer src/a.txt"
			w, ticket, base := f.claim("T1")
			f.want(w.Dir, "cat src/a.txt; echo newer > src/a.txt; git commit -qam Third", "new")
			handIn, err := w.Pin(t.Context(), ticket, base.Commit, "")
			f.must(err)
			if result, err := w.yard.Prove(t.Context(), f.repo.Test, base.Commit, handIn.To); err != nil || !result.Passed {
				t.Errorf("the hand-in fails its tests: %v %s", err, result.Output)
			}
		})
	}
}

func TestSetUpRunsAgainOnlyWhenDependenciesChange(t *testing.T) {
	f := newFixture(t, rehearsal.Files{"package.json": `{"dependencies": {"a": "1"}}`, "web/yarn.lock": "1"})
	f.repo.Setup = "echo $TARES_SLOT >> ~/installs; mkdir -p node_modules; touch node_modules/installed"
	f.repo.Teardown = "echo down $TARES_SLOT >> ~/installs"
	first, _, _ := f.claim("T1")
	w, _, _ := f.claim("T2")
	for _, step := range [][2]string{
		{"git status --porcelain", "1 2"}, {`echo '{"version": "2", "dependencies": {"a": "1"}}' > package.json`, "1 2"},
		{`echo '{"dependencies": {"a": "2"}}' > package.json`, "1 2 2"}, {"echo 2 > web/yarn.lock", "1 2 2 2"},
	} {
		f.want(w.Dir, step[0], "")
		_, err := w.Test(t.Context(), "true")
		f.must(err)
		f.want(f.Home, "xargs < installs", step[1])
	}
	_, _, err := first.Retire(t.Context())
	f.must(err)
	f.claim("T3")
	f.want(f.Home, "tail -2 installs", "down 1\n1")

	f.repo.Setup = "echo broken; false"
	yard, base := f.yard()
	if failure, ok := errors.AsType[*SetupError](yard.Workspace("T4").Prepare(t.Context(), base.Commit)); !ok || !strings.Contains(failure.Output, "broken") {
		t.Errorf("a failed set-up gives %v", failure)
	}
}

func TestSuitesTakeTurnsUnlessMoreAreAllowed(t *testing.T) {
	for parallel, command := range map[int]string{
		1: "mkdir ~/database && sleep 0.2 && rmdir ~/database",
		2: "touch ~/here-$TARES_SLOT; until [ -e ~/here-1 -a -e ~/here-2 ]; do sleep 0.01; done",
	} {
		f := newFixture(t, nil)
		yard, base := f.yard(func(s *settings.Settings) { s.ParallelTests = parallel })
		var both sync.WaitGroup
		for range 2 {
			both.Go(func() {
				if result, err := yard.Prove(t.Context(), command, base.Commit, base.Commit); err != nil || !result.Passed {
					t.Errorf("%d at a time: %v %s", parallel, err, result.Output)
				}
			})
		}
		both.Wait()
	}
}

func TestATestRunSeesNothingOfTheOneBefore(t *testing.T) {
	f := newFixture(t, rehearsal.Files{".gitignore": "dist\nnode_modules\n", "a.txt": "clean"})
	f.repo.Setup = "mkdir node_modules; touch node_modules/installed"
	yard, base := f.yard()
	for range 2 {
		result, err := yard.Prove(t.Context(), "test -e node_modules/installed -a ! -e dist -a ! -e stray && grep clean a.txt && touch dist stray && echo dirty > a.txt", base.Commit, base.Commit)
		if err != nil || !result.Passed {
			t.Fatal(err, result.Output)
		}
	}
}

func TestWhatTheSetUpBuildsIsBuiltFromTheCodeUnderTest(t *testing.T) {
	f := newFixture(t, rehearsal.Files{".gitignore": "dist\n", "src/sum": "right", "src/old": ""})
	f.repo.Setup = "mkdir -p dist; cp src/* dist"
	w, ticket, base := f.claim("T1")
	w.yard.Ready(t.Context(), base.Commit)
	f.Sh(w.Dir, "echo wrong > src/sum; git rm -q src/old; git commit -qam Break")
	handIn, err := w.Pin(t.Context(), ticket, base.Commit, "")
	f.must(err)
	if result, err := w.Test(t.Context(), "grep right dist/sum"); err != nil || result.Passed {
		t.Errorf("the builder's tests pass on the base's build: %v", err)
	}
	if result, err := w.yard.Prove(t.Context(), "grep right dist/sum || ls dist/old", base.Commit, handIn.To); err != nil || result.Passed {
		t.Errorf("the queue's tests pass on the base's build: %v", err)
	}
}

func TestThePersonsCommitOnATicketsBranchIsKept(t *testing.T) {
	f := newFixture(t, nil)
	w, ticket, _ := f.claim("T1")
	mirror := func(script string) string {
		f.Sh(w.Dir, script)
		saved, err := w.Mirror(t.Context(), ticket)
		f.must(err)
		return saved
	}
	if saved := mirror("git commit -q --allow-empty -m One") + mirror("git commit -q --amend --allow-empty -m Two"); saved != "" {
		t.Errorf("the builder's own commit is saved as %s", saved)
	}
	f.Sh(f.repo.Path, "git switch -q tares/T1; git commit -q --allow-empty -m Mine; git switch -q main")
	f.want(f.repo.Path, "git log -1 --format=%s "+mirror("git commit -q --allow-empty -m Three"), "Mine")
}

func TestLongOutputKeepsItsFailuresAndItsEnd(t *testing.T) {
	f := newFixture(t, nil)
	w, _, _ := f.claim("T1")
	result, err := w.Test(t.Context(), `printf '\033[31mnot ok 7 - rounds\033[0m\n'; head -c 30000000 /dev/zero | tr '\0' x; echo; echo the end; exit 4`)
	f.must(err)
	for _, part := range []string{"\nnot ok 7 - rounds\n", "\nthe end\n", "status 4"} {
		if result.Passed || len(result.Output) > 15_000 || !strings.Contains(result.Output, part) {
			t.Errorf("%d bytes of output lack %q", len(result.Output), part)
		}
	}
}

func TestRetiringSavesWhatWasNotMerged(t *testing.T) {
	f := newFixture(t, rehearsal.Files{"a.txt": ""})
	w, _, _ := f.claim("T1")
	f.Sh(w.Dir, "echo stashed > a.txt; git stash -q; echo committed > b.txt; git add -A; git commit -qm B; echo untracked > c.txt")
	saved, _, err := w.Retire(t.Context())
	f.must(err)
	f.want(f.repo.Path, "git show "+saved[0]+":a.txt "+saved[1]+":b.txt "+saved[1]+":c.txt", "stashed\ncommitted\nuntracked")
	if _, err := os.Stat(w.Dir); err == nil {
		t.Error("the workspace is still there")
	}
}

func TestDetect(t *testing.T) {
	const tested = `{"scripts": {"test": "vitest"}}`
	for want, files := range map[[2]string]rehearsal.Files{
		{"", ""}:                              {},
		{"npm ci", "npm test"}:                {"package.json": "\ufeff" + tested, "package-lock.json": ""},
		{"npm install --no-package-lock", ""}: {"package.json": `{"scripts": {"test": "echo \"Error: no test specified\" && exit 1"}}`},
		{"pnpm install --frozen-lockfile && go mod download", "pnpm test && go test ./..."}: {"package.json": tested, "pnpm-lock.yaml": "", "go.mod": ""},
		{"", "make test"}: {"Makefile": "all:\r\n\r\ntest: all\r\n"},
	} {
		dir := t.TempDir()
		if err := rehearsal.WriteFiles(dir, files); err != nil {
			t.Fatal(err)
		}
		if setup, test := Detect(dir); [2]string{setup, test} != want {
			t.Errorf("%v gives %q and %q", files, setup, test)
		}
	}
}

func TestSetUpFollowsWhatItDependsOn(t *testing.T) {
	for name, c := range map[string]struct{ setup, change string }{
		"a committed build": {"sleep 0.02; cp src dist", "echo new > src"},
		"its own script":    {"sh install.sh", "echo 'echo new > node_modules/out' >> install.sh"},
		"a first manifest":  {settings.AutoSetup, `echo '{"scripts": {"prepare": "git config a.b c && echo new > dist"}}' > package.json`},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, rehearsal.Files{"src": "old", "dist": "old", "install.sh": "mkdir -p node_modules\n"})
			f.repo.Setup = c.setup
			w, ticket, base := f.claim("T1")
			w.yard.Ready(t.Context(), base.Commit)
			f.Sh(w.Dir, c.change+"; git add -A; git commit -qm Change")
			handIn, err := w.Pin(t.Context(), ticket, base.Commit, "")
			f.must(err)
			if result, err := w.yard.Prove(t.Context(), "grep -qs new dist node_modules/out", base.Commit, handIn.To); err != nil || !result.Passed {
				t.Errorf("the set-up did not run again: %v %s", err, result.Output)
			}
		})
	}
}

func TestNoWorkHidesFromAHandInOrAClearOut(t *testing.T) {
	f := newFixture(t, nil)
	w, ticket, base := f.claim("T1")
	f.Sh(w.Dir, `git switch -qc side; git commit -q --allow-empty -m Side; git switch -q -
		git init -q web; git -C web commit -q --allow-empty -m Scaffold; git add web; git commit -qm Nest`)
	_, pinErr := w.Pin(t.Context(), ticket, base.Commit, "")
	if _, _, err := w.Retire(t.Context()); pinErr == nil || err == nil || !exists(w.Dir+"/web") {
		t.Fatalf("a nested repository goes unnoticed: %v, %v", pinErr, err)
	}
	f.Sh(w.Dir, "git reset -q HEAD^; rm -rf web")
	saved, _, err := w.Retire(t.Context())
	f.must(err)
	f.want(f.repo.Path, "git log --no-walk --format=%s "+strings.Join(saved, " "), "Side")
}

func TestTaresBeginsARebaseThatTheSandboxWouldStop(t *testing.T) {
	f := newFixture(t, rehearsal.Files{"a.txt": "", ".vscode/settings.json": "old"})
	w, ticket, _ := f.claim("T1")
	f.Sh(w.Dir, "echo ours > a.txt; git commit -qam Ours")
	f.Sh(f.repo.Path, "echo theirs | tee a.txt > .vscode/settings.json; git commit -qam Theirs")
	_, base := f.yard()
	ticket.LastBounce = board.Conflict
	f.must(w.Claim(t.Context(), ticket, base))
	f.want(w.Dir, "cat .vscode/settings.json; git status --short", "theirs\nUU a.txt")
}

func TestPackageManagersAreFoundAtAnyDepth(t *testing.T) {
	f := newFixture(t, rehearsal.Files{"services/api/go.mod": "module api\n"})
	if caches := survey(t.Context(), f.repo.Path).Caches; !slices.Contains(caches, f.Must(f.Dir, "go", "env", "GOCACHE")) {
		t.Errorf("the sandbox may write to %v", caches)
	}
}

func FuzzManifest(f *testing.F) {
	for _, seed := range []string{`{"scripts": {"test": "vitest"}, "dependencies": {"a": "1"}}`, "\ufeff{}", `{"scripts": []}`, "{"} {
		f.Add([]byte(seed))
	}
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, manifest []byte) {
		if err := os.WriteFile(filepath.Join(dir, "package.json"), manifest, 0o600); err != nil {
			t.Fatal(err)
		}
		if _, test := Detect(dir); test != "" && !json.Valid([]byte(text.Decode(manifest))) {
			t.Errorf("%q has the tests %q", manifest, test)
		}
		if len(manifest) > 0 && len(npmDependencies(manifest)) == 0 {
			t.Errorf("%q counts as no file", manifest)
		}
	})
}

// FuzzSurvey checks that whatever a package manager prints, the sandbox opens neither the project nor a pattern, and is told no password.
func FuzzSurvey(f *testing.F) {
	for _, seed := range []string{"/cache/npm\r\nregistry = \"https://me:secret@registry.example/\"", "/\n/code/app/../app/.cache", "https://*.example,direct|https://off", "/code/*"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, out string) {
		project := "/code/app/"
		caches, registries := parseSurvey(out+"\n/usual\nhttps://usual.example/path\n", project)
		for _, cache := range caches {
			if clean := strings.TrimSuffix(filepath.Clean(cache), "/") + "/"; strings.HasPrefix(project, clean) || strings.HasPrefix(clean, project) || strings.Contains(cache, "*") {
				t.Errorf("a builder could write to %q", cache)
			}
		}
		for _, registry := range registries {
			if strings.ContainsAny(registry.Host, "*@/") {
				t.Errorf("a builder could reach %q", registry.Host)
			}
		}
		if !slices.Contains(caches, "/usual") || len(registries) == 0 || registries[len(registries)-1].Host != "usual.example" {
			t.Errorf("the lines that follow were lost: %q, %v", caches, registries)
		}
	})
}
