// Package witness learns from a repository, never from a command's text, which
// commits were made in a checkout. While nothing moves it only reads the few
// files where git keeps HEAD.
package witness

import (
	"context"
	"hash/fnv"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"tares/internal/git"
)

// Watch is one checkout, as it was last seen.
type Watch struct {
	Dir       string `json:"dir"`
	GitDir    string `json:"git_dir"`
	CommonDir string `json:"common_dir"`
	Stamp     string `json:"stamp"` // changes whenever HEAD or its branch does
	Head      string `json:"head"`  // empty when unknown or unborn
	Since     int64  `json:"since"` // commits written before this time, in Unix nanoseconds, are somebody else's
	// Seen holds the tips of the branches that looked new last time, so that each commit is judged once.
	Seen []string `json:"seen,omitempty"`
	// Rebasing is what HEAD was before a rebase that had stopped last time, as at a conflict.
	Rebasing string `json:"rebasing,omitempty"`
}

// Top returns the top folder of the checkout that holds dir, without starting git.
func Top(dir string) (top string, found bool) {
	for ; filepath.IsAbs(dir); dir = filepath.Dir(dir) {
		if _, err := os.Lstat(filepath.Join(dir, ".git")); err == nil {
			return dir, true
		}
		if dir == filepath.Dir(dir) {
			break
		}
	}
	return "", false
}

// Find returns a watch on the checkout that holds dir, for commits written from since on.
func Find(dir string, since time.Time) (w Watch, found bool) {
	dir, err := filepath.EvalSymlinks(dir)
	if err != nil {
		return Watch{}, false
	}
	if w.Dir, found = Top(dir); !found {
		return Watch{}, false
	}
	w.GitDir = filepath.Join(w.Dir, ".git")
	if target, linked := strings.CutPrefix(readFile(w.GitDir), "gitdir: "); linked {
		w.GitDir = resolve(w.Dir, target)
	}
	w.CommonDir = resolve(w.GitDir, readFile(filepath.Join(w.GitDir, "commondir")))
	w.startAt(since)
	return w, readFile(filepath.Join(w.GitDir, "HEAD")) != ""
}

// Submodules returns the folders of the submodules that are checked out.
func (w *Watch) Submodules() (dirs []string) {
	for line := range strings.Lines(readFile(filepath.Join(w.Dir, ".gitmodules"))) {
		key, value, _ := strings.Cut(line, "=")
		if path := strings.Trim(value, " \t\r\n\""); strings.TrimSpace(key) == "path" && filepath.IsLocal(path) {
			dirs = append(dirs, filepath.Join(w.Dir, path))
		}
	}
	return dirs
}

// WorktreesSince returns the folders of the repository's worktrees that were added from a time on.
func (w *Watch) WorktreesSince(since time.Time) (dirs []string) {
	recent := *w
	recent.startAt(since)
	entries, _ := os.ReadDir(filepath.Join(w.CommonDir, "worktrees")) // most repositories have none
	for _, entry := range entries {
		gitDir := filepath.Join(w.CommonDir, "worktrees", entry.Name())
		if info, err := os.Stat(gitDir + "/gitdir"); err == nil && recent.isNew(info.ModTime()) {
			dirs = append(dirs, filepath.Dir(resolve(gitDir, readFile(gitDir+"/gitdir"))))
		}
	}
	return dirs
}

// Moved reports whether anything may have been committed since the last look.
func (w *Watch) Moved() bool { return w.stamp() != w.Stamp }

// Skip passes over everything that has been committed so far.
func (w *Watch) Skip(ctx context.Context) {
	before := w.Since
	w.startAt(time.Now())
	if stamp := w.stamp(); stamp != w.Stamp || w.Since < before { // or the clock went back
		refs, _ := w.readRefs(ctx) // without them, Since alone tells old from new
		w.moveOn(stamp, refs)
	}
}

func (w *Watch) moveOn(stamp string, r refs) {
	w.Stamp, w.Head, w.Seen = stamp, r.head, r.tips
	w.Rebasing = readFile(w.GitDir+"/rebase-merge/orig-head") + readFile(w.GitDir+"/rebase-apply/orig-head")
}

func (w *Watch) startAt(t time.Time) {
	// File times come from a clock that lags by up to a tick, and some file systems keep whole seconds.
	t = t.Add(-10 * time.Millisecond)
	if info, err := os.Stat(w.GitDir); err == nil && info.ModTime().Nanosecond() == 0 {
		t = t.Truncate(2 * time.Second)
	}
	w.Since = t.UnixNano()
}

func (w *Watch) stamp() string {
	head := readFile(w.GitDir + "/HEAD")
	parts := []string{head}
	if head == "ref: refs/heads/.invalid" { // reftable, whose list of tables changes with every update
		parts = append(parts, readFile(w.GitDir+"/reftable/tables.list"), readFile(w.CommonDir+"/reftable/tables.list"))
	} else {
		// The reflog and the folder of branches show a commit on a branch that has been left again.
		parts = append(parts, fileState(w.GitDir+"/logs/HEAD"), fileState(w.CommonDir+"/refs/heads"))
		if ref, attached := strings.CutPrefix(head, "ref: "); attached {
			parts = append(parts, readFile(w.CommonDir+"/"+ref))
		}
	}
	hash := fnv.New64a()
	hash.Write([]byte(strings.Join(parts, "\x00")))
	return strconv.FormatUint(hash.Sum64(), 36)
}

// Repo returns a way to read refs and history in dir that runs nothing which
// the repository's own settings name, and believes none of its replacements.
func Repo(dir string) git.Repo {
	return git.Repo{Dir: dir}.With("GIT_NO_REPLACE_OBJECTS=1", "GIT_GRAFT_FILE=/dev/null/none", "GIT_NO_LAZY_FETCH=1", "GIT_ALLOW_PROTOCOL=none")
}

// readFile returns a small file's text, or "" if there is none.
func readFile(path string) string {
	content, _ := os.ReadFile(path)
	return strings.TrimSpace(string(content))
}

func fileState(path string) string {
	info, err := os.Stat(path)
	if err != nil {
		return ""
	}
	return strconv.FormatInt(info.Size(), 36) + " " + strconv.FormatInt(info.ModTime().UnixNano(), 36)
}

func resolve(dir, path string) string {
	if !filepath.IsAbs(path) {
		path = filepath.Join(dir, path)
	}
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	return path
}
