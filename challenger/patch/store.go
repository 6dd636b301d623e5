// Package patch reads what commits change, tells when two change the same, and
// lays a change out for Codex as one commit in a checkout of its own.
package patch

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"tares/internal/git"
)

// Store is a repository's objects, apart from any of its checkouts, which come and go.
type Store struct{ git.Repo }

// Open returns the store in a repository's common git directory.
func Open(commonDir string) Store {
	return Store{git.Repo{Dir: commonDir}.With("GIT_DIR="+commonDir, "GIT_NO_REPLACE_OBJECTS=1")}
}

// Commit is what identifies a commit through amends and rebases.
type Commit struct {
	SHA     string `json:"sha"`
	Parent  string `json:"parent,omitempty"` // the first
	Merge   bool   `json:"merge,omitempty"`
	Author  string `json:"author"` // who and when, which an amend or a rebase keeps
	Subject string `json:"subject"`
}

// Commits describes commits, in the order given.
func (s Store) Commits(ctx context.Context, shas ...string) ([]Commit, error) {
	commits, err := s.describe(ctx, shas, nil, "--no-walk=unsorted")
	if err == nil && len(commits) != len(shas) {
		err = fmt.Errorf("%s does not hold every one of the commits %s", s.Dir, strings.Join(shas, ", "))
	}
	return commits, err
}

// Range describes the commits in base..tip, parents first.
func (s Store) Range(ctx context.Context, base, tip string, options ...string) ([]Commit, error) {
	return s.describe(ctx, []string{tip}, []string{base}, append(options, "--topo-order", "--reverse")...)
}

func (s Store) describe(ctx context.Context, from, not []string, options ...string) ([]Commit, error) {
	lines, err := s.Walk(ctx, from, not, append(options, "--no-commit-header", "--encoding=UTF-8", "--format=%H%x00%P%x00%ae %at%x00%s")...)
	return parseCommits(lines), err
}

func parseCommits(lines []string) (commits []Commit) {
	for _, line := range lines {
		if f := strings.SplitN(line, "\x00", 4); len(f) == 4 {
			parent, _, merge := strings.Cut(f[1], " ")
			commits = append(commits, Commit{SHA: f[0], Parent: parent, Merge: merge, Author: f[2], Subject: f[3]})
		}
	}
	return commits
}

// Reachable returns those of shas that are in the history of tips or, if asked, of a local branch or a tag.
func (s Store) Reachable(ctx context.Context, shas, tips []string, orBranches bool) (map[string]bool, error) {
	reachable := map[string]bool{}
	if len(shas) == 0 {
		return reachable, nil
	}
	var options []string
	if orBranches {
		options = []string{"--not", "--branches", "--tags", "--not"}
	}
	outside, err := s.Walk(ctx, shas, tips, options...)
	if err != nil {
		return nil, err
	}
	slices.Sort(outside)
	rest := slices.DeleteFunc(slices.Clone(shas), func(sha string) bool {
		_, found := slices.BinarySearch(outside, sha)
		return found
	})
	if len(rest) == 0 {
		return reachable, nil
	}
	// A commit that git has pruned is in neither list.
	existing, err := s.Walk(ctx, rest, nil, "--no-walk=unsorted")
	for _, sha := range existing {
		reachable[sha] = true
	}
	return reachable, err
}

// OnRemote reports whether a remote branch holds the commit.
func (s Store) OnRemote(ctx context.Context, sha string) (bool, error) {
	local, err := s.Walk(ctx, []string{sha}, nil, "-n", "1", "--not", "--remotes", "--not")
	return len(local) == 0, err
}

// Import copies commits from the repository at dir, and sets no ref. Git checks
// every object against its name on the way and takes no orders from dir's
// settings, so what is read afterwards is what the commits really hold.
func (s Store) Import(ctx context.Context, dir string, shas ...string) error {
	if present, err := s.Walk(ctx, shas, nil, "--no-walk=unsorted"); err != nil || len(present) == len(shas) {
		return err
	}
	fetch := []string{"fetch", "--quiet", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules", "--no-auto-maintenance", "--end-of-options", dir}
	// Version 2 of the protocol gives out commits that no branch names.
	return s.With("GIT_CONFIG_PARAMETERS='protocol.version=2' 'protocol.file.allow=always'").Run(ctx, append(fetch, shas...)...)
}
