// Package git asks the git program about repositories, and has it change them.
package git

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"slices"
	"strings"

	"tares/internal/proc"
)

// Repo is a checkout to run git in.
type Repo struct {
	Dir string
	Env []string // added to git's environment
	// Hooks lets git see the checkout's hooks. By default it runs none, since a model may have written them.
	Hooks bool
}

// Checkout is a Repo together with where git keeps its files.
type Checkout struct {
	Repo             // Dir is the top of the working tree
	GitDir    string // this worktree's HEAD and index
	CommonDir string // what all worktrees share
}

// ErrNoRepository says that a folder is not inside a working tree.
var ErrNoRepository = errors.New("not inside a git repository")

// ErrNotInstalled says that there is no git to run.
var ErrNotInstalled = errors.New("git is not on PATH; install git 2.39 or later")

// Open finds the checkout that holds dir. Its paths are absolute and free of symbolic links.
func Open(ctx context.Context, dir string) (Checkout, error) {
	paths, err := Repo{Dir: dir}.Lines(ctx, "rev-parse", "--path-format=absolute", "--show-toplevel", "--git-dir", "--git-common-dir")
	switch {
	case errors.Is(err, exec.ErrNotFound):
		return Checkout{}, ErrNotInstalled
	case err != nil:
		return Checkout{}, fmt.Errorf("%s is %w (%w); `cd` into one, or run `git init`", dir, ErrNoRepository, err)
	case len(paths) != 3:
		return Checkout{}, fmt.Errorf("the path of %q holds a line break; rename the folder", dir)
	}
	return Checkout{Repo: Repo{Dir: paths[0]}, GitDir: paths[1], CommonDir: paths[2]}, nil
}

// With returns r with more environment variables.
func (r Repo) With(env ...string) Repo {
	r.Env = slices.Concat(r.Env, env)
	return r
}

// Command describes a git command in r.
func (r Repo) Command(args ...string) proc.Cmd {
	if !r.Hooks {
		args = append([]string{"-c", "core.hooksPath=/dev/null", "-c", "core.fsmonitor=false"}, args...)
	}
	return proc.Cmd{
		Name: "git",
		Args: args,
		Dir:  r.Dir,
		// Without optional locks, a look at the tree never gets in the way of the person's own git.
		Env: append([]string{"GIT_TERMINAL_PROMPT=0", "GIT_OPTIONAL_LOCKS=0", "LC_ALL=C"}, r.Env...),
		// Inside a git hook or alias these would point git at another repository.
		Unset: []string{"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY", "GIT_PREFIX"},
	}
}

// Pipe runs git on stdin and returns its output untouched, even when git fails.
func (r Repo) Pipe(ctx context.Context, stdin io.Reader, args ...string) ([]byte, error) {
	cmd := r.Command(args...)
	cmd.Stdin = stdin
	out, err := cmd.Run(ctx)
	if exit, ok := errors.AsType[*proc.ExitError](err); ok {
		for args[0] == "-c" {
			args = args[2:]
		}
		exit.Name = "git " + args[0]
	}
	return out.Stdout, err
}

// Output runs git and returns its output without the last line break.
func (r Repo) Output(ctx context.Context, args ...string) (string, error) {
	out, err := r.Pipe(ctx, nil, args...)
	return strings.TrimSuffix(string(out), "\n"), err
}

// Run runs git for its effect.
func (r Repo) Run(ctx context.Context, args ...string) error {
	_, err := r.Pipe(ctx, nil, args...)
	return err
}

// Lines runs git and returns the lines of its output.
func (r Repo) Lines(ctx context.Context, args ...string) ([]string, error) {
	return r.split(ctx, '\n', args)
}

// Paths runs a git command that was given -z and returns its fields.
func (r Repo) Paths(ctx context.Context, args ...string) ([]string, error) {
	return r.split(ctx, 0, args)
}

func (r Repo) split(ctx context.Context, separator rune, args []string) ([]string, error) {
	out, err := r.Pipe(ctx, nil, args...)
	return strings.FieldsFunc(string(out), func(c rune) bool { return c == separator }), err
}

// Test runs a git command that answers yes with status 0 and no with status 1.
func (r Repo) Test(ctx context.Context, args ...string) (bool, error) {
	err := r.Run(ctx, args...)
	if proc.ExitedWith(err, 1) {
		return false, nil
	}
	return err == nil, err
}

// lookUp runs a git command that prints a value, or exits with 1 when there is none.
func (r Repo) lookUp(ctx context.Context, args ...string) (string, error) {
	value, err := r.Output(ctx, args...)
	if proc.ExitedWith(err, 1) {
		return "", nil
	}
	return value, err
}

// Resolve returns the commit that rev names, or "" if it names none.
func (r Repo) Resolve(ctx context.Context, rev string) (string, error) {
	return r.lookUp(ctx, "rev-parse", "--quiet", "--verify", "--end-of-options", rev+"^{commit}")
}

// Branch returns the branch that is checked out, or "" on a detached HEAD.
func (r Repo) Branch(ctx context.Context) (string, error) {
	ref, err := r.lookUp(ctx, "symbolic-ref", "--quiet", "HEAD")
	return strings.TrimPrefix(ref, "refs/heads/"), err
}

// Config returns a setting, or "" if it is unset.
func (r Repo) Config(ctx context.Context, key string) (string, error) {
	return r.lookUp(ctx, "config", "--get", key)
}

// IsAncestor reports whether commit is in the history of tip.
func (r Repo) IsAncestor(ctx context.Context, commit, tip string) (bool, error) {
	return r.Test(ctx, "merge-base", "--is-ancestor", commit, tip)
}

// Short abbreviates a commit id for people.
func Short(commit string) string { return commit[:min(len(commit), 7)] }
