package witness

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

const moves = `h pull --rebase origin main (finish): returning to refs/heads/main
g pull --rebase origin main (pick): Total
f pull --rebase origin main (start): checkout f
e merge side: Merge made by the 'ort' strategy.
d pull: Fast-forward
c commit: fast-forward
b checkout: moving from commit to b
a commit (initial): Start: at last
`

func TestReflogTellsMadeFromArrived(t *testing.T) {
	log := parseReflog(moves)
	for want, part := range map[string]reflog{"aceg": log, "eg": log.after("c"), "": log.after("unknown")} {
		if got := strings.Join(slices.Sorted(maps.Keys(part.created())), ""); got != want {
			t.Errorf("%v created %q, want %q", part, got, want)
		}
	}
}

func FuzzReflog(f *testing.F) {
	f.Add(moves, "c")
	f.Add("\n \na : Merge made by", "")
	f.Fuzz(func(t *testing.T, out, head string) {
		log := parseReflog(out)
		all := log.created()
		for sha := range log.after(head).created() {
			if _, known := all[sha]; sha == head || !known {
				t.Errorf("%q was not made after %q", sha, head)
			}
		}
	})
}

// FuzzGitFiles covers the files that are read without git.
func FuzzGitFiles(f *testing.F) {
	for _, seed := range []string{"ref: refs/heads/main", "ref: refs/heads/.invalid", "[submodule]\r\n\tpath = \"lib\"\r\npath = ../out", "abc\t\tbranch 'x'\n--all\n"} {
		f.Add(seed)
	}
	dir := f.TempDir()
	if err := os.Mkdir(filepath.Join(dir, ".git"), 0o700); err != nil {
		f.Fatal(err)
	}
	f.Fuzz(func(t *testing.T, content string) {
		for _, name := range []string{".git/HEAD", ".git/commondir", ".git/FETCH_HEAD", ".gitmodules"} {
			if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600); err != nil {
				t.Fatal(err)
			}
		}
		w, _ := Find(dir, time.Unix(0, 0))
		if !w.Moved() {
			t.Error("a new watch has nothing to look at")
		}
		if shas, _ := w.fetched(); strings.ContainsAny(strings.Join(shas, ""), "-^\n") {
			t.Errorf("git would take %q for more than commits", shas)
		}
		for _, submodule := range w.Submodules() {
			if !strings.HasPrefix(submodule, w.Dir) {
				t.Errorf("%s is outside the checkout", submodule)
			}
		}
	})
}

// FuzzRefs checks that no branch's name, worktree's path or stray line hides a new commit or passes for HEAD.
func FuzzRefs(f *testing.F) {
	f.Add("topic", "/a path", "the rest of a path")
	f.Add("*", "*", "*\x00a\x00")
	w := Watch{CommonDir: f.TempDir(), Since: time.Unix(100, 0).UnixNano()}
	f.Fuzz(func(t *testing.T, name, path, stray string) {
		name, path = strings.ReplaceAll(name, "\x00", ""), "/"+strings.ReplaceAll(path, "\x00", "") // git prints none in them
		line := func(fields ...string) string { return strings.Join(fields, "\x00") }
		r := w.parseRefs([]string{
			stray, line("*", "head", "1", name, path), line(" ", "other", "100", name, path), line(" ", "new", "100", name, ""), line(" ", "old", "99", name, ""),
		})
		if r.head != "head" || r.branch != name || !slices.Contains(r.elsewhere, "other") || !slices.Contains(r.tips, "new") {
			t.Errorf("got %+v", r)
		}
		if strings.Count(stray, "\x00") != 4 && len(r.tips)+len(r.elsewhere) != 2 {
			t.Errorf("got too many in %+v", r)
		}
	})
}
