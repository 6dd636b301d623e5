// Package workspace makes the clones that stations and tests work in, ready to
// run, and runs the project's commands there.
package workspace

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/google/renameio/v2"
	"golang.org/x/sys/unix"

	"tares/crew/settings"
	"tares/internal/config"
	"tares/internal/forge"
	"tares/internal/git"
	"tares/internal/text"
)

// Yard holds one repository's workspaces.
type Yard struct {
	settings.Repo
	Source git.Checkout // the person's repository
	Dir    string       // shared by the crew's yards
	Runner *Runner
	Remote string // where work lands, if not in Source

	// Forge returns the client of the GitHub repository behind Remote.
	Forge func() (*forge.Client, error)

	fetching   sync.Mutex
	reach      func() Reach
	signingKey func() string // the file, if commits are signed with one
	mu         sync.Mutex
	taken      map[string]bool // scratch workspaces in use
}

// NewYard returns the yard for a repository, whose work lands on its remote or in the repository itself.
func NewYard(ctx context.Context, dir string, repo settings.Repo, remote bool, runner *Runner) (*Yard, error) {
	source, err := git.Open(ctx, repo.Path)
	if err != nil {
		return nil, Missing(repo, err)
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	// The sandbox and git both know folders by their real paths.
	if dir, err = filepath.EvalSymlinks(dir); err != nil {
		return nil, err
	}
	y := &Yard{Repo: repo, Source: source, Dir: dir, Runner: runner, taken: map[string]bool{}}
	y.reach = sync.OnceValue(func() Reach { return survey(ctx, source.Dir) })
	y.signingKey = sync.OnceValue(func() string {
		if key, _ := source.Output(ctx, "config", "--type=path", "user.signingKey"); filepath.IsAbs(key) {
			return key
		}
		return ""
	})
	y.Forge = sync.OnceValues(func() (*forge.Client, error) { return Forge(ctx, repo) })
	if remote {
		y.Remote = RemoteOf(ctx, repo)
	}
	return y, nil
}

// Missing explains a repository that cannot be opened.
func Missing(repo settings.Repo, cause error) error {
	return fmt.Errorf("the crew's repository %s is not at %s; run `tares factory crew status` in its new place, or delete its [[repo]] from the settings.toml under %s: %w",
		repo.Name, repo.Path, config.Path("crews"), cause)
}

// Writable refuses a repository in which no work could be kept.
func Writable(repo git.Checkout) error {
	for _, dir := range []string{repo.CommonDir, filepath.Join(repo.CommonDir, "objects")} {
		if err := unix.Access(dir, unix.W_OK); err != nil {
			return fmt.Errorf("a crew has to write to %s (%w); run `chmod -R u+w %s`", dir, err, text.ShellWord(repo.CommonDir))
		}
	}
	return nil
}

// Warm starts asking the package managers what they need, since they are slow to answer.
func (y *Yard) Warm() {
	if y.Runner.sandbox {
		go y.reach()
	}
}

// Workspace is a clone that borrows the objects of the person's repository.
type Workspace struct {
	git.Checkout
	Name string
	yard *Yard
	record
}

// record is what Tares knows of a workspace. It lies beside it, where no builder can write.
type record struct {
	Format    int
	Repo      string
	Slot      int
	Ready     bool     // it has been cloned and set up
	Claimed   bool     // it is a builder's, so nothing in it may be thrown away
	Depends   string   // a digest of the set-up command and the lockfiles that it last ran on
	Installed []string // the untracked paths that do not depend on the project's own code
	Builds    bool     // the set-up leaves more than dependencies, so it has to run for every tree
	Bases     []string // the commits that it has been given as its base
}

// Workspace returns the workspace of that name, which need not exist yet.
func (y *Yard) Workspace(name string) *Workspace {
	dir := filepath.Join(y.Dir, name)
	gitDir := filepath.Join(dir, ".git")
	// If its git folder is gone, git must not find a repository further up and work on that.
	repo := git.Repo{Dir: dir}.With("GIT_CEILING_DIRECTORIES=" + y.Dir)
	w := &Workspace{Checkout: git.Checkout{Repo: repo, GitDir: gitDir, CommonDir: gitDir}, Name: name, yard: y}
	file, _ := os.ReadFile(dir + ".json")
	if json.Unmarshal(file, &w.record) != nil && exists(gitDir) {
		// With its record lost, it may hold anything.
		w.record = record{Repo: y.Name, Ready: true, Claimed: true}
	}
	w.Ready = w.Ready && exists(filepath.Join(gitDir, "HEAD"))
	return w
}

// Workspaces returns all that the repository has.
func (y *Yard) Workspaces() (all []*Workspace) {
	return slices.DeleteFunc(y.everyWorkspace(), func(w *Workspace) bool { return w.record.Repo != y.Name })
}

func (y *Yard) everyWorkspace() (all []*Workspace) {
	entries, _ := os.ReadDir(y.Dir)
	for _, entry := range entries {
		if name, ok := strings.CutSuffix(entry.Name(), ".json"); ok {
			all = append(all, y.Workspace(name))
		}
	}
	return all
}

func (w *Workspace) save() error {
	w.Format, w.record.Repo = 1, w.yard.Name
	file, err := json.Marshal(w.record)
	return errors.Join(err, renameio.WriteFile(w.Dir+".json", file, 0o600))
}

// takeSlot gives the workspace the lowest number that no other in the crew has.
func (w *Workspace) takeSlot() error {
	w.yard.Runner.numbering.Lock()
	defer w.yard.Runner.numbering.Unlock()
	used := map[int]bool{}
	for _, other := range w.yard.everyWorkspace() {
		used[other.Slot] = other.Name != w.Name
	}
	for w.Slot = max(w.Slot, 1); used[w.Slot]; {
		w.Slot++
	}
	return w.save()
}

// Environ returns the variables that commands in the workspace get.
func (w *Workspace) Environ() []string {
	return append([]string{"TARES_SLOT=" + strconv.Itoa(w.Slot)}, w.yard.Runner.Env...)
}

// Remove runs the teardown command and deletes the workspace, whatever is in it.
// It returns the teardown's output if that failed.
func (w *Workspace) Remove(ctx context.Context) (complaint string, err error) {
	if complaint, err = w.clear(ctx); err != nil {
		return "", err
	}
	return complaint, os.RemoveAll(w.Dir + ".json")
}

func (w *Workspace) clear(ctx context.Context) (complaint string, err error) {
	if w.Ready && w.yard.Teardown != "" {
		result, err := w.run(ctx, w.yard.Teardown, untrusted)
		if err != nil {
			return "", err
		}
		if !result.Passed {
			complaint = result.Output
		}
	}
	w.record = record{Slot: w.Slot}
	return complaint, errors.Join(w.save(), os.RemoveAll(w.Dir))
}
