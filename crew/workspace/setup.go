package workspace

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"tares/crew/settings"
	"tares/internal/claude"
	"tares/internal/text"
)

// SetupError says that the set-up command fails on a repository's untouched base.
type SetupError struct{ Repo, Output string }

func (e *SetupError) Error() string {
	return fmt.Sprintf("the set-up command fails on the base of %s:\n%s", e.Repo, e.Output)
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

// install runs the set-up command, unless what it last left is still good. Output
// that it has built from the project's code never is, for tests would judge that old code.
func (w *Workspace) install(ctx context.Context, trust trust) (result Result, err error) {
	depends, err := w.dependencies(ctx)
	if err != nil || depends == w.Depends && (!w.Builds || trust == trusted) {
		return Result{Passed: true, skipped: true}, err
	}
	w.Depends = "" // a set-up that fails or is cut short leaves anything behind
	before, err := w.untracked(ctx)
	if err = errors.Join(err, w.save()); err != nil {
		return Result{}, err
	}
	var env []string
	if trust != trusted { // the sandbox guards git's settings, which hold what the first set-up put there
		env = append(env, "GIT_CONFIG="+filepath.Join(w.GitDir, "tares-setup-config"))
	}
	began, err := os.Stat(w.Dir + ".json") // by the file system's own clock
	if err != nil {
		return Result{}, err
	}
	if result, err = w.run(ctx, w.setup(), trust, env...); err != nil || !result.Passed {
		return result, err
	}
	after, err := w.untracked(ctx)
	if err != nil {
		return Result{}, err
	}
	w.Depends, w.Builds = depends, w.Builds || w.setup() != "" && w.rewrote(ctx, began.ModTime())
	w.Installed = slices.DeleteFunc(after, func(path string) bool {
		built := !slices.Contains(before, path) && !holdsDependencies(path)
		w.Builds = w.Builds || built
		return built
	})
	return result, w.save()
}

// rewrote reports whether a tracked file has been written since a time, as a committed build is, even to the same bytes.
func (w *Workspace) rewrote(ctx context.Context, since time.Time) bool {
	tracked, err := w.Paths(ctx, "ls-files", "-z")
	return err != nil || slices.ContainsFunc(tracked, func(path string) bool {
		info, err := os.Lstat(filepath.Join(w.Dir, path))
		return err == nil && info.Mode().IsRegular() && info.ModTime().After(since) && !holdsDependencies(path) &&
			!slices.ContainsFunc(ecosystems, func(e ecosystem) bool { return e.marker == filepath.Base(path) })
	})
}

// setup returns the set-up command for the tree as it is.
func (w *Workspace) setup() string {
	if w.yard.Setup != settings.AutoSetup {
		return w.yard.Setup
	}
	detected, _ := Detect(w.Dir)
	return detected
}

func (w *Workspace) untracked(ctx context.Context) ([]string, error) {
	paths, err := w.Paths(ctx, "ls-files", "-z", "--others", "--directory", "--no-empty-directory")
	return slices.DeleteFunc(paths, func(path string) bool { return slices.Contains(claude.Placeholders(), path) }), err
}

// installed names what package managers and Husky put in a project.
var installed = strings.Fields("node_modules .yarn .pnp.cjs .pnp.loader.mjs package-lock.json .husky .venv venv vendor .bundle")

func holdsDependencies(path string) bool {
	return slices.ContainsFunc(strings.Split(path, "/"), func(part string) bool { return slices.Contains(installed, part) })
}

// dependencies digests the set-up command and the files that decide what it installs.
func (w *Workspace) dependencies(ctx context.Context) (string, error) {
	setup := w.setup()
	if setup == "" {
		return "none", nil
	}
	// Patches and Prisma's schema end up inside node_modules.
	args := []string{"ls-files", "-z", "--cached", "--others", "--exclude-standard", "--",
		":(glob)**/*.lock", ":(glob)**/go.sum", ":(glob)**/*.patch", ":(glob)**/*.prisma", ":(glob)**/pnpm-workspace.yaml", ":(glob)**/requirements*.txt"}
	for _, word := range strings.Fields(setup) { // such as a script
		if info, err := os.Stat(filepath.Join(w.Dir, word)); err == nil && info.Mode().IsRegular() && filepath.IsLocal(word) {
			args = append(args, ":(literal)"+filepath.Clean(word))
		}
	}
	for _, e := range ecosystems {
		args = append(args, ":(glob)**/"+e.marker, ":(glob)**/"+e.manifest)
	}
	files, err := w.Paths(ctx, args...)
	digest := sha256.New()
	fmt.Fprintln(digest, setup)
	for _, file := range slices.Sorted(slices.Values(files)) {
		content, _ := os.ReadFile(filepath.Join(w.Dir, file)) // a deleted one counts as empty
		if filepath.Base(file) == "package.json" {
			content = npmDependencies(content)
		}
		fmt.Fprintf(digest, "%s %x\n", file, sha256.Sum256(content))
	}
	return fmt.Sprintf("%x", digest.Sum(nil)), err
}

// npmDependencies keeps the parts of a package.json that decide what an install
// does, since another script or a new version is no reason to install again.
func npmDependencies(file []byte) []byte {
	var manifest struct {
		Dependencies, DevDependencies, OptionalDependencies, PeerDependencies map[string]string
		Name, Bin, Overrides, Resolutions, Workspaces, Pnpm                   json.RawMessage
		Scripts                                                               struct{ Preinstall, Install, Postinstall, Prepare string }
	}
	if json.Unmarshal([]byte(text.Decode(file)), &manifest) != nil {
		return file
	}
	return fmt.Append(nil, manifest)
}
