package git

import (
	"context"
	"fmt"
	"strings"

	"tares/internal/proc"
)

// Tip is a commit and its tree.
type Tip struct{ Commit, Tree string }

// Tip resolves rev.
func (r Repo) Tip(ctx context.Context, rev string) (Tip, error) {
	line, err := r.Output(ctx, "rev-list", "--max-count=1", "--no-commit-header", "--format=%H %T", "--end-of-options", rev, "--")
	commit, tree, _ := strings.Cut(line, " ")
	return Tip{commit, tree}, err
}

// ConflictError says that a change does not apply.
type ConflictError struct{ Detail string }

func (e *ConflictError) Error() string { return e.Detail }

// Apply returns the tree that results from making the change between two
// commits on top of onto. Like all in this file, it touches no working tree or index.
func (r Repo) Apply(ctx context.Context, onto Tip, from, to string) (tree string, err error) {
	// merge-tree can be told its merge base only from git 2.40 on, so both sides get from as their parent.
	var sides [2]string
	for i, tree := range []string{onto.Tree, to + "^{tree}"} {
		if sides[i], err = r.Output(ctx, "commit-tree", "-m", "side", "-p", from, tree); err != nil {
			return "", err
		}
	}
	return r.MergeTree(ctx, sides[0], sides[1])
}

// MergeTree returns the tree that merging a commit into a base would give.
func (r Repo) MergeTree(ctx context.Context, base, commit string) (tree string, err error) {
	out, err := r.Output(ctx, "merge-tree", "--write-tree", "--name-only", base, commit)
	if proc.ExitedWith(err, 1) && out != "" { // an unknown commit has the same status
		_, messages, _ := strings.Cut(out, "\n\n")
		return "", &ConflictError{strings.NewReplacer(base, "the base", commit, "this change").Replace(messages)}
	}
	return out, err
}

// Draft is a commit to be made.
type Draft struct {
	Tree    string
	Parents []string
	Message string
	Trailer string   // such as "Key: value"
	Author  []string // GIT_AUTHOR_ variables; the person when empty
	Sign    bool
}

// Commit makes a commit that no branch holds yet.
func (r Repo) Commit(ctx context.Context, d Draft) (Tip, error) {
	message := strings.TrimSpace(d.Message) + "\n"
	if d.Trailer != "" {
		out, err := r.Pipe(ctx, strings.NewReader(message), "interpret-trailers", "--no-divider", "--if-exists=addIfDifferent", "--trailer", d.Trailer)
		if err != nil {
			return Tip{}, err
		}
		message = string(out)
	}
	args := []string{"-c", "i18n.commitEncoding=UTF-8", "commit-tree", d.Tree}
	for _, parent := range d.Parents {
		args = append(args, "-p", parent)
	}
	if d.Sign {
		args = append(args, "-S")
	}
	out, err := r.With(d.Author...).Pipe(ctx, strings.NewReader(message), args...)
	return Tip{strings.TrimSpace(string(out)), d.Tree}, err
}

// Replay copies the line of commits after from, up to to, onto another, as a
// rebase does. Each copy gets the trailer and signature of like. Commits that
// would change nothing are left out.
func (r Repo) Replay(ctx context.Context, onto Tip, from, to string, like Draft) (Tip, error) {
	out, err := r.Output(ctx, "rev-list", "--reverse", "--no-commit-header", "--date=raw", "--encoding=UTF-8", originalFormat, from+".."+to, "--")
	if err != nil {
		return Tip{}, err
	}
	parent, err := r.Tip(ctx, from)
	if err != nil {
		return Tip{}, err
	}
	for _, original := range parseOriginals(out) {
		like.Tree, like.Parents, like.Message, like.Author = original.Tree, []string{onto.Commit}, original.message, original.author
		if onto.Tree != parent.Tree {
			if like.Tree, err = r.Apply(ctx, onto, parent.Commit, original.Commit); err != nil {
				return Tip{}, fmt.Errorf("commit %s: %w", Short(original.Commit), err)
			}
		}
		if like.Tree != onto.Tree {
			if onto, err = r.Commit(ctx, like); err != nil {
				return Tip{}, err
			}
		}
		parent = original.Tip
	}
	return onto, nil
}

// original is a commit that is to be copied.
type original struct {
	Tip
	author  []string
	message string
}

// Git ends each field at a NUL, so none can hold one.
const originalFormat = "--format=%H%x00%T%x00%an%x00%ae%x00%ad%x00%B%x00"

func parseOriginals(out string) (commits []original) {
	const fields = 6
	for f := strings.Split(out, "\x00"); len(f) > fields; f = f[fields:] {
		author := []string{"GIT_AUTHOR_NAME=" + f[2], "GIT_AUTHOR_EMAIL=" + f[3], "GIT_AUTHOR_DATE=@" + f[4]}
		commits = append(commits, original{Tip{strings.TrimSpace(f[0]), f[1]}, author, f[5]})
	}
	return commits
}
