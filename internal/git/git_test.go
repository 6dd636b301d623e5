package git

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func TestMain(m *testing.M) {
	for name, value := range map[string]string{
		"GIT_CONFIG_GLOBAL": "/dev/null", "GIT_CONFIG_NOSYSTEM": "1",
		"GIT_AUTHOR_NAME": "Person", "GIT_AUTHOR_EMAIL": "person@example.com",
		"GIT_COMMITTER_NAME": "Person", "GIT_COMMITTER_EMAIL": "person@example.com",
	} {
		os.Setenv(name, value)
	}
	m.Run()
}

// fixture is a repository in which the branch work is one commit ahead of main.
// That commit changes the file a and adds the file new.
type fixture struct {
	Checkout
	t *testing.T
}

func newFixture(t *testing.T) fixture {
	f := fixture{Checkout{Repo: Repo{Dir: filepath.Join(t.TempDir(), "my app")}}, t}
	if err := os.Mkdir(f.Dir, 0o755); err != nil {
		t.Fatal(err)
	}
	f.sh(`git init -q -b main --template=; mkdir .git/info .git/hooks; echo 1 > a; echo 1 > b; save Start
		git checkout -q -b work; echo 2 > a; echo 2 > new; save Work; git checkout -q main`)
	return f.reopen()
}

func (f fixture) reopen() fixture {
	var err error
	f.Checkout, err = Open(f.t.Context(), f.Dir)
	f.check(err)
	return f
}

// sh runs a script, in which `save MESSAGE` commits everything.
func (f fixture) sh(script string) string {
	f.t.Helper()
	cmd := exec.Command("sh", "-ec", `save() { git add -A; git commit -q -m "$@"; }; `+script)
	cmd.Dir = f.Dir
	out, err := cmd.CombinedOutput()
	if err != nil {
		f.t.Fatalf("%s: %v\n%s", script, err, out)
	}
	return strings.TrimSpace(string(out))
}

func (f fixture) expect(script, want string) {
	f.t.Helper()
	if got := f.sh(script); got != want {
		f.t.Errorf("%s printed %q, want %q", script, got, want)
	}
}

func (f fixture) check(err error) {
	f.t.Helper()
	if err != nil {
		f.t.Fatal(err)
	}
}

func (f fixture) tip(rev string) Tip {
	f.t.Helper()
	tip, err := f.Tip(f.t.Context(), rev)
	f.check(err)
	return tip
}

func TestOpenIgnoresTheCallersRepository(t *testing.T) {
	f, other := newFixture(t), newFixture(t)
	f.sh("git worktree add -q ../linked work; mkdir ../linked/sub; ln -s linked/sub ../link")
	t.Setenv("GIT_DIR", other.GitDir)
	linked, err := Open(t.Context(), filepath.Join(f.Dir, "..", "link"))
	if err != nil || linked.Dir != filepath.Join(f.Dir, "..", "linked") || linked.CommonDir != f.GitDir || linked.GitDir == f.GitDir {
		t.Errorf("got %+v, %v", linked, err)
	}
	if _, err := Open(t.Context(), t.TempDir()); !errors.Is(err, ErrNoRepository) {
		t.Errorf("outside a repository: %v", err)
	}
	t.Setenv("PATH", "")
	if _, err := Open(t.Context(), f.Dir); !errors.Is(err, ErrNotInstalled) {
		t.Errorf("without git: %v", err)
	}
}

func TestHooksRunOnlyWhenAskedFor(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.sh(`printf '#!/bin/sh\nexit 1\n' > .git/hooks/pre-commit; chmod +x .git/hooks/pre-commit`)
	f.check(f.Run(t.Context(), "commit", "--allow-empty", "-m", "Unseen"))
	f.Hooks = true
	if err := f.Run(t.Context(), "-c", "a.b=c", "commit", "--allow-empty", "-m", "Seen"); err == nil || !strings.HasPrefix(err.Error(), "git commit ") {
		t.Errorf("got %v, want the hook to fail git commit", err)
	}
}

func TestLookingUpWhatIsNotThere(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	for _, rev := range []string{"absent", "--all", "main:a", ""} {
		if commit, err := f.Resolve(t.Context(), rev); commit != "" || err != nil {
			t.Errorf("%q resolved to %q, %v", rev, commit, err)
		}
	}
	gone := strings.Repeat("1", 40)
	if lines, err := f.Walk(t.Context(), []string{"work", gone}, []string{"", "main", gone}); err != nil || len(lines) != 1 || lines[0] != f.tip("work").Commit {
		t.Errorf("walked %v, %v", lines, err)
	}
	if _, err := f.IsAncestor(t.Context(), gone, "main"); err == nil {
		t.Error("a missing commit was taken for a no")
	}
}

func TestFilesKeepsItsPlaceAmongOddPaths(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.sh(`mkdir dir; printf 'x blob 3\n\0' > 'dir/é 7'; : > empty; ln -s a inside; ln -s ../outside out; ln -s gone dangling; ln -s loop loop; save Odd`)
	files, err := f.Files(t.Context(), "main", []string{"missing 12", "dir", "out", "dir/é 7", "dangling", "two\nlines", "loop", "a/b", "empty", "inside", "b"})
	f.check(err)
	want := map[string]string{"dir/é 7": "x blob 3\n\x00", "empty": "", "inside": "1\n", "b": "1\n"}
	if !maps.EqualFunc(files, want, func(got []byte, want string) bool { return string(got) == want }) {
		t.Errorf("got %q", files)
	}
}

// FuzzParseBatch checks that a file comes back whole, whatever it holds and whatever follows it.
func FuzzParseBatch(f *testing.F) {
	for _, rest := range []string{"", "main:b missing\n", "dangling 6\nmain:b\n", "1 blob -1\n", "1 blob 9\ncut", "1 tree 0\n\n"} {
		f.Add("1 blob 3\n\x00", rest)
	}
	f.Fuzz(func(t *testing.T, content, rest string) {
		out := fmt.Appendf(nil, "1 blob %d\n%s\n%s", len(content), content, rest)
		files, err := parseBatch(out, []string{"a", "b", "c"})
		if err == nil && string(files["a"]) != content || err != nil && rest == "" {
			t.Errorf("read %q, %v", files, err)
		}
	})
}
