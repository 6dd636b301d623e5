package witness

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
)

// maxCommits is how far back one look goes.
const maxCommits = 1000

// Commit is a commit that was made in the checkout.
type Commit struct {
	SHA     string
	Written time.Time
	Rebased bool // a rebase copied it without stopping
}

// Sighting is what one look found.
type Sighting struct {
	Made     []Commit // parents first
	Branch   string   // empty on a detached HEAD
	Previous string   // HEAD at the look before, or before the rebase that had stopped then
}

// SHAs returns the ids of the commits that were made.
func (s Sighting) SHAs() []string {
	shas := make([]string, len(s.Made))
	for i, commit := range s.Made {
		shas[i] = commit.SHA
	}
	return shas
}

// Look returns the commits made since the last look, and moves the watch on.
//
// A commit is new if its object was written after Since, whatever date it
// claims and whether or not there is a reflog; or, whatever the clock says, if
// the reflog shows it being made since the last look. A new commit has only
// arrived if a remote, FETCH_HEAD or another worktree has it, unless the reflog
// says that it was made here first.
func (w *Watch) Look(ctx context.Context) (Sighting, error) {
	stamp := w.stamp() // before git reads, so that a later move shows next time
	if _, err := os.Stat(w.GitDir); err != nil {
		w.Stamp, w.Head = stamp, ""
		return Sighting{}, nil //nolint:nilerr // a checkout that is gone holds no commits
	}
	refs, err := w.readRefs(ctx)
	if err != nil {
		return Sighting{}, err
	}
	seen := Sighting{Branch: refs.branch, Previous: cmp.Or(w.Rebasing, w.Head)}
	log := sync.OnceValue(func() reflog { return readReflog(ctx, w.Dir) })
	fresh, onTop, err := w.newCommits(ctx, refs, log)
	if err == nil && len(fresh) > 0 {
		seen.Made, err = w.madeHere(ctx, fresh, onTop, refs.elsewhere, log)
	}
	if err == nil {
		w.moveOn(stamp, refs)
	}
	return seen, err
}

type refs struct {
	head, branch string
	tips         []string // of the other branches and the tags that end in a new commit
	elsewhere    []string // checked out in other worktrees
}

func (w *Watch) readRefs(ctx context.Context) (r refs, err error) {
	repo := Repo(w.Dir)
	const commit = "%(if)%(*objectname)%(then)%(*objectname)%00%(*committerdate:unix)%(else)%(objectname)%00%(committerdate:unix)%(end)"
	args := []string{"for-each-ref", "--format=%(HEAD)%00" + commit + "%00%(refname:lstrip=2)%00%(worktreepath)", "refs/heads"}
	// A tag may be all that keeps a commit made on a detached HEAD. There can be thousands, so they are left unread while none is new.
	if info, err := os.Stat(w.CommonDir + "/refs/tags"); err != nil || w.isNew(info.ModTime()) {
		args = append(args, "refs/tags")
	}
	lines, err := repo.Lines(ctx, args...)
	if err != nil {
		return r, err
	}
	if r = w.parseRefs(lines); r.head == "" {
		r.head, err = repo.Resolve(ctx, "HEAD")
	}
	return r, err
}

func (w *Watch) parseRefs(lines []string) (r refs) {
	for _, line := range lines {
		switch f := strings.Split(line, "\x00"); {
		case len(f) != 5:
		case f[0] == "*":
			r.head, r.branch = f[1], f[3]
		case f[4] != "":
			r.elsewhere = append(r.elsewhere, f[1])
		case w.isNew(w.written(f[1], f[2])):
			r.tips = append(r.tips, f[1])
		}
	}
	return r
}

// written returns when a commit's object was written. One that is packed has only its own date to go by.
func (w *Watch) written(sha, date string) time.Time {
	if len(sha) > 2 {
		if info, err := os.Stat(filepath.Join(w.CommonDir, "objects", sha[:2], sha[2:])); err == nil {
			return info.ModTime()
		}
	}
	seconds, _ := strconv.ParseInt(date, 10, 64) // a commit without a date is old
	return time.Unix(seconds, int64(time.Second-1))
}

func (w *Watch) isNew(written time.Time) bool { return !written.Before(time.Unix(0, w.Since)) }

// newCommits also reports whether they simply continue from the last HEAD.
func (w *Watch) newCommits(ctx context.Context, r refs, log func() reflog) (fresh []Commit, onTop bool, err error) {
	known := append([]string{w.Head}, w.Seen...)
	tips := slices.DeleteFunc(append([]string{r.head}, r.tips...), func(sha string) bool { return sha == "" || slices.Contains(known, sha) })
	if len(tips) == 0 {
		return nil, false, nil
	}
	lines, err := Repo(w.Dir).Walk(ctx, tips, known, "--timestamp", "--parents", "--topo-order", "--reverse", "-n", strconv.Itoa(maxCommits))
	logged := sync.OnceValue(func() map[string]string { return log().after(w.Head).created() })
	for _, line := range lines {
		f := strings.Fields(line)
		if len(f) < 2 {
			continue
		}
		if written := w.written(f[1], f[0]); w.isNew(written) || logged()[f[1]] != "" {
			onTop = onTop || len(f) > 2 && f[2] == w.Head
			fresh = append(fresh, Commit{SHA: f[1], Written: written})
		}
	}
	return fresh, onTop, err
}

func (w *Watch) madeHere(ctx context.Context, fresh []Commit, onTop bool, elsewhere []string, log func() reflog) ([]Commit, error) {
	shas := Sighting{Made: fresh}.SHAs()
	fetched, hasFetched := w.fetched()
	local, err := Repo(w.Dir).Walk(ctx, shas, slices.Concat(elsewhere, fetched, []string{w.Head}), "--not", "--remotes", "--not")
	if err != nil {
		return nil, err
	}
	isLocal := func(sha string) bool { return slices.Contains(local, sha) }
	if onTop && w.Rebasing == "" && !slices.ContainsFunc(shas, func(sha string) bool { return !isLocal(sha) }) {
		return fresh, nil
	}

	actions := log().created()
	// Without a reflog, a new commit that is on a remote though nothing was fetched has been pushed.
	pushed := len(log()) == 0 && !hasFetched && w.Head != "" && len(elsewhere) == 0
	var made []Commit
	for _, commit := range fresh {
		action, created := actions[commit.SHA]
		if created || pushed || isLocal(commit.SHA) {
			commit.Rebased = strings.HasSuffix(action, "(pick)") || strings.HasSuffix(action, "(reword)")
			made = append(made, commit)
		}
	}
	return made, nil
}

// fetched returns what the last fetch brought, and whether that was after Since.
func (w *Watch) fetched() (shas []string, recent bool) {
	path := filepath.Join(w.GitDir, "FETCH_HEAD")
	if info, err := os.Stat(path); err != nil || !w.isNew(info.ModTime()) {
		return nil, false
	}
	for line := range strings.Lines(readFile(path)) {
		if sha, _, _ := strings.Cut(line, "\t"); strings.Trim(sha, "0123456789abcdef") == "" {
			shas = append(shas, sha)
		}
	}
	return shas, true
}
