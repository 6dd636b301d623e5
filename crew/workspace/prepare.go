package workspace

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"tares/internal/text"
)

// SetupError says that the set-up command fails on a repository's untouched base.
type SetupError struct{ Repo, Output string }

func (e *SetupError) Error() string {
	return fmt.Sprintf("the set-up command fails on the base of %s:\n%s", e.Repo, e.Output)
}

// Prepare makes the workspace, set up on base, unless it is there already.
func (w *Workspace) Prepare(ctx context.Context, base string) error {
	if w.Ready {
		return w.link(ctx)
	}
	if err := w.create(ctx, base); err != nil {
		return err
	}
	if err := errors.Join(w.cloneSubmodules(ctx), w.furnish(ctx)); err != nil {
		return err
	}
	if err := w.installOnBase(ctx); err != nil {
		return err
	}
	w.Ready = true
	return w.save()
}

// Browse makes the workspace a checkout of base that is only for reading, and so needs no set-up.
func (w *Workspace) Browse(ctx context.Context, base string) error {
	if w.checkOut(ctx, "--detach", base) == nil {
		return nil
	}
	return w.create(ctx, base)
}

func (w *Workspace) create(ctx context.Context, base string) error {
	if err := w.setAside(); err != nil {
		return err
	}
	if _, err := w.clear(ctx); err != nil {
		return err
	}
	if err := w.takeSlot(); err != nil {
		return err
	}
	if err := w.clone(ctx); err != nil {
		return fmt.Errorf("clone %s: %w", w.yard.Source.Dir, err)
	}
	return w.checkOut(ctx, "--detach", base)
}

// setAside keeps the files of a builder's workspace whose git folder somebody
// has deleted, since they may be the only copy of some work.
func (w *Workspace) setAside() error {
	if !w.Claimed || !exists(w.Dir) {
		return nil
	}
	return os.Rename(w.Dir, fmt.Sprintf("%s.rescued-%d", w.Dir, time.Now().Unix()))
}

func (w *Workspace) checkOut(ctx context.Context, args ...string) error {
	if err := w.Run(ctx, append([]string{"checkout", "--quiet", "--force"}, args...)...); err != nil {
		return err
	}
	return w.updateSubmodules(ctx)
}

// installOnBase runs the set-up on a tree that no builder has touched, as the person would.
func (w *Workspace) installOnBase(ctx context.Context) error {
	result, err := w.install(ctx, trusted)
	if err != nil || result.skipped {
		return err
	}
	if !result.Passed {
		return &SetupError{w.yard.Name, result.Output}
	}
	// What the set-up leaves is nobody's work, even where the project forgot to ignore it.
	litter, err := w.Paths(ctx, "ls-files", "-z", "--others", "--directory", "--no-empty-directory", "--exclude-standard")
	return errors.Join(err, appendTo(filepath.Join(w.GitDir, "info", "exclude"), anchored(litter)))
}

// install runs the set-up command, unless it has run on these lockfiles.
func (w *Workspace) install(ctx context.Context, trust trust) (result Result, err error) {
	depends, err := w.dependencies(ctx)
	if err != nil || depends == w.Depends {
		return Result{Passed: true, skipped: true}, err
	}
	w.Depends = "" // a set-up that fails or is cut short leaves anything behind
	if err := w.save(); err != nil {
		return Result{}, err
	}
	if result, err = w.run(ctx, w.yard.Setup, trust); err != nil || !result.Passed {
		return result, err
	}
	w.Depends = depends
	w.Installed, err = w.Paths(ctx, "ls-files", "-z", "--others", "--directory")
	return result, errors.Join(err, w.save())
}

// dependencies digests the set-up command and the files that decide what it installs.
func (w *Workspace) dependencies(ctx context.Context) (string, error) {
	if w.yard.Setup == "" {
		return "none", nil
	}
	args := []string{"ls-files", "-z", "--", ":(glob)**/*.lock", ":(glob)**/go.sum"}
	for _, e := range ecosystems {
		args = append(args, ":(glob)**/"+e.marker, ":(glob)**/"+e.manifest)
	}
	files, err := w.Paths(ctx, args...)
	digest := sha256.New()
	fmt.Fprintln(digest, w.yard.Setup)
	for _, file := range files {
		content, _ := os.ReadFile(filepath.Join(w.Dir, file)) // a deleted one counts as empty
		if filepath.Base(file) == "package.json" {
			content = npmDependencies(content)
		}
		fmt.Fprintf(digest, "%s %x\n", file, sha256.Sum256(content))
	}
	return fmt.Sprintf("%x", digest.Sum(nil)), err
}

// Scratch lends a workspace that holds exactly commit, with its dependencies,
// until release is called. Each purpose has workspaces of its own, so that what
// a reviewer does to one cannot sway a test. If commit's own set-up fails, the
// result says so.
func (y *Yard) Scratch(ctx context.Context, purpose, base, commit string) (w *Workspace, setup Result, release func(), err error) {
	name := ""
	y.mu.Lock()
	for n := 1; name == "" || y.taken[name]; n++ {
		name = fmt.Sprintf("%s-%s-%d", y.Name, purpose, n)
	}
	y.taken[name] = true
	y.mu.Unlock()
	release = func() {
		y.mu.Lock()
		defer y.mu.Unlock()
		delete(y.taken, name)
	}
	w = y.Workspace(name)
	w.Claimed = false
	if setup, err = w.hold(ctx, base, commit); err != nil {
		release()
	}
	return w, setup, release, err
}

// The purposes of scratch workspaces.
const (
	ForReview = "review"
	forTests  = "test"
)

// Ready sets up scratch workspaces while the builders work, so that no hand-in waits for one.
func (y *Yard) Ready(ctx context.Context, base string) {
	for _, purpose := range []string{ForReview, forTests} {
		if _, _, release, err := y.Scratch(ctx, purpose, base, base); err == nil { // whoever needs it will meet the error
			release()
		}
	}
}

func (w *Workspace) hold(ctx context.Context, base, commit string) (Result, error) {
	if w.Ready && w.link(ctx) == nil && w.reset(ctx, commit) == nil {
		if depends, err := w.dependencies(ctx); err == nil && depends == w.Depends {
			return Result{Passed: true}, nil
		}
	}
	// Starting over from the base mends a damaged workspace, and drops the last commit's dependencies.
	if _, err := w.clear(ctx); err != nil {
		return Result{}, err
	}
	if err := w.Prepare(ctx, base); err != nil {
		return Result{}, err
	}
	if err := w.reset(ctx, commit); err != nil {
		return Result{}, err
	}
	return w.install(ctx, untrusted)
}

// reset leaves commit's files and what the set-up installed, and nothing that an earlier run built.
func (w *Workspace) reset(ctx context.Context, commit string) error {
	if err := w.checkOut(ctx, "--detach", commit); err != nil {
		return err
	}
	args := []string{"clean", "--quiet", "-ffdx"}
	for pattern := range strings.Lines(anchored(w.Installed)) {
		args = append(args, "--exclude="+strings.TrimSuffix(pattern, "\n"))
	}
	return w.Run(ctx, args...)
}

// npmDependencies keeps the parts of a package.json that decide what is
// installed, since a changed script or version is no reason to install again.
func npmDependencies(file []byte) []byte {
	var manifest struct {
		Dependencies, DevDependencies, OptionalDependencies, PeerDependencies map[string]string
		Overrides, Resolutions, Workspaces, Pnpm                              json.RawMessage
	}
	if json.Unmarshal([]byte(text.Decode(file)), &manifest) != nil {
		return file
	}
	return fmt.Append(nil, manifest)
}

// Prove runs a check or the tests on exactly commit, in a scratch workspace that no model has been in.
func (y *Yard) Prove(ctx context.Context, command, base, commit string) (Result, error) {
	w, setup, release, err := y.Scratch(ctx, forTests, base, commit)
	if err != nil {
		return Result{}, err
	}
	defer release()
	if !setup.Passed {
		return setup, nil
	}
	return w.Test(ctx, command)
}
