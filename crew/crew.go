// Package crew is the handle by which commands find a repository's crew, read
// its board and change it, whether or not its supervisor is running.
//
// The rules are in board, and what carries them out is in supervisor.
package crew

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/gofrs/flock"
	"github.com/google/renameio/v2"
	"github.com/google/uuid"

	"tares/crew/board"
	"tares/crew/settings"
	"tares/crew/store"
	"tares/crew/workspace"
	"tares/internal/api"
	"tares/internal/config"
	"tares/internal/event"
	"tares/internal/git"
	"tares/internal/text"
)

// Crew is an open crew. Close it afterwards.
type Crew struct {
	ID       string
	Settings settings.Settings
	Here     string // the name of the repository that it was opened from
	Store    *store.Store
}

// ErrNoCrew says that a repository has never had a ticket or a crew.
var ErrNoCrew = errors.New("this repository has no crew yet; start one with `tares factory crew up`, or add a ticket with `tares factory ticket add`")

// membership is the file in a repository that names its crew and its own name
// there. Being inside, it moves when the repository does.
func membership(repo git.Checkout) string { return filepath.Join(repo.CommonDir, "tares", "crew") }

// Path returns a path in the crew's folder.
func (c *Crew) Path(elem ...string) string {
	return config.Path(append([]string{"crews", c.ID}, elem...)...)
}

// SettingsFile returns the path of the saved settings.
func (c *Crew) SettingsFile() string { return c.Path("settings.toml") }

// Open opens the crew of the repository that holds dir.
func Open(ctx context.Context, dir string) (*Crew, error) {
	repo, err := git.Open(ctx, dir)
	if err != nil {
		return nil, err
	}
	return open(ctx, repo)
}

func open(ctx context.Context, repo git.Checkout) (*Crew, error) {
	member, err := os.ReadFile(membership(repo))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, ErrNoCrew
	} else if err != nil {
		return nil, err
	}
	c := &Crew{}
	c.ID, c.Here, _ = strings.Cut(strings.TrimSpace(string(member)), " ")
	if c.ID != settings.Name(c.ID) {
		return nil, fmt.Errorf("%s is damaged; write in it the name of a folder in %s, a space, and the repository's name", membership(repo), config.Path("crews"))
	}
	if c.Settings, err = settings.Load(c.SettingsFile()); errors.Is(err, fs.ErrNotExist) {
		return nil, ErrNoCrew
	} else if err != nil {
		return nil, err
	}
	if err := c.locate(ctx, repo); err != nil {
		return nil, err
	}
	c.Store, err = store.Open(c.Path("state.db"))
	return c, err
}

// locate follows a repository that has moved, and tells a copy from the original.
func (c *Crew) locate(ctx context.Context, repo git.Checkout) error {
	known := c.Repo(c.Here)
	if known == nil {
		return fmt.Errorf("%s has no [[repo]] named %q, which this repository's tickets belong to; put that name back, or delete %s to start a new crew here",
			c.SettingsFile(), c.Here, membership(repo))
	}
	if known.Path == repo.Dir {
		return nil
	}
	if there, err := git.Open(ctx, known.Path); err == nil {
		if there.CommonDir == repo.CommonDir {
			return nil // another worktree
		}
		if member, _ := os.ReadFile(membership(there)); strings.HasPrefix(string(member), c.ID+" ") {
			return ErrNoCrew
		}
	}
	known.Path = repo.Dir
	return c.Settings.Save(c.SettingsFile())
}

// Ensure opens the crew of the repository that holds dir, and makes one if it has none.
func Ensure(ctx context.Context, dir string) (*Crew, error) {
	repo, err := git.Open(ctx, dir)
	if err != nil {
		return nil, err
	}
	if c, err := open(ctx, repo); !errors.Is(err, ErrNoCrew) {
		return c, err
	}
	if err := os.MkdirAll(config.Path("crews"), 0o700); err != nil {
		return nil, err
	}
	lock := flock.New(config.Path("crews", "lock"))
	if err := lock.Lock(); err != nil {
		return nil, err
	}
	defer lock.Close()
	if c, err := open(ctx, repo); !errors.Is(err, ErrNoCrew) {
		return c, err // another command has just made it
	}
	c := &Crew{ID: settings.Name(text.Head(filepath.Base(repo.Dir), 40)) + "-" + uuid.NewString()[:6], Settings: settings.Defaults()}
	// A crew of the same repository under another TARES_HOME keeps its claim on the name.
	if member, err := os.ReadFile(membership(repo)); err == nil {
		if id, _, _ := strings.Cut(string(member), " "); !exists(config.Path("crews", id, "settings.toml")) {
			c.ID = id
		}
	}
	if err := os.MkdirAll(c.Path(), 0o700); err != nil {
		return nil, err
	}
	// The file is made before anything points to it, so that no two processes make it at once.
	if c.Store, err = store.Open(c.Path("state.db")); err != nil {
		return nil, err
	}
	c.Here, err = c.enrol(repo)
	return c, err
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// Enrol adds the repository that holds dir to the crew, unless it belongs already. It returns its name.
func (c *Crew) Enrol(ctx context.Context, dir string) (string, error) {
	repo, err := git.Open(ctx, dir)
	if err != nil {
		return "", err
	}
	other, err := open(ctx, repo)
	if errors.Is(err, ErrNoCrew) {
		return c.enrol(repo)
	} else if err != nil {
		return "", err
	}
	defer other.Close()
	if other.ID == c.ID {
		return other.Here, nil
	}
	if b, err := other.Store.Load(); err != nil || len(b.Tickets)+len(b.Goals) > 0 || b.Run.Supervisor.Alive() {
		return "", errors.Join(err, fmt.Errorf("%s has a crew of its own at work; finish or cancel its tickets and run `tares factory crew down` there", repo.Dir))
	}
	return c.enrol(repo)
}

func (c *Crew) enrol(repo git.Checkout) (name string, err error) {
	folder := settings.Name(filepath.Base(repo.Dir))
	name = folder
	for n := 2; c.Repo(name) != nil; n++ {
		name = fmt.Sprintf("%s-%d", folder, n)
	}
	c.Settings.Repos = append(c.Settings.Repos, settings.Repo{Name: name, Path: repo.Dir})
	if err := c.Settings.Save(c.SettingsFile()); err != nil {
		return "", err
	}
	err = os.MkdirAll(filepath.Dir(membership(repo)), 0o700)
	if err == nil {
		err = renameio.WriteFile(membership(repo), []byte(c.ID+" "+name+"\n"), 0o600)
	}
	if err != nil {
		return "", fmt.Errorf("a crew has to write to the repository; run `chmod -R u+w %s`: %w", text.ShellWord(repo.CommonDir), err)
	}
	return name, nil
}

// Repo returns the settings of one of the crew's repositories, or nil.
func (c *Crew) Repo(name string) *settings.Repo { return c.Settings.Repo(name) }

// RepoName returns the name of the repository that a person means by its name or its folder.
func (c *Crew) RepoName(typed string) string {
	dir, _ := filepath.Abs(typed)
	dir, _ = filepath.EvalSymlinks(dir) // what is no folder matches none
	if i := slices.IndexFunc(c.Settings.Repos, func(r settings.Repo) bool { return r.Path == dir }); i >= 0 && c.Repo(typed) == nil {
		return c.Settings.Repos[i].Name
	}
	return typed
}

// Save keeps settings as the crew's answers.
func (c *Crew) Save(ctx context.Context, s settings.Settings) error {
	if err := CheckRepos(ctx, s); err != nil {
		return err
	}
	c.Settings = s
	return s.Save(c.SettingsFile())
}

// Close releases the crew's files.
func (c *Crew) Close() { _ = c.Store.Close() } // every change is committed already

// Update changes the board, and then tells the supervisor to look.
func (c *Crew) Update(change func(*board.Board) error) error {
	b, err := c.Store.Update(func(b *board.Board) error {
		c.allowForDowntime(b)
		return change(b)
	})
	if err == nil {
		b.Run.Supervisor.Signal(syscall.SIGUSR1)
	}
	return err
}

// Load returns the board as it is now.
func (c *Crew) Load() (*board.Board, error) {
	b, err := c.Store.Load()
	if err == nil {
		c.allowForDowntime(b)
	}
	return b, err
}

// allowForDowntime makes a board whose supervisor has gone say so.
func (c *Crew) allowForDowntime(b *board.Board) {
	if !b.Run.Supervisor.Alive() {
		b.Stop()
		b.Rules = c.Settings.Rules()
	}
}

// Command carries out a person's command.
func (c *Crew) Command(command api.CrewCommand) error {
	err := c.Update(func(b *board.Board) error { return b.Apply(command) })
	if err == nil {
		c.Record(event.CrewCommanded, command, map[string]string{})
	}
	return err
}

// Record puts an event in the outbox. The crew goes on whatever becomes of its record, so a failure is dropped.
func (c *Crew) Record(kind string, data any, labels map[string]string) {
	labels[event.LabelCrew], labels[event.LabelRepo] = c.ID, c.Settings.Repos[0].Name
	if e, err := event.New(event.SourceCrew, kind, "", labels, data); err == nil {
		_ = event.Enqueue(e)
	}
}

// Tag is in the environment of every station and command that the crew starts, and of their children.
func (c *Crew) Tag() string { return "TARES_CREW_HOME=" + c.Path() }

// Yards returns each repository's workspaces, by its name.
func (c *Crew) Yards(ctx context.Context, runner *workspace.Runner) (map[string]*workspace.Yard, error) {
	yards := map[string]*workspace.Yard{}
	for _, repo := range c.Settings.Repos {
		yard, err := workspace.NewYard(ctx, c.Path("work"), repo, c.Settings.Remote(), runner)
		if err != nil {
			return nil, err
		}
		yards[repo.Name] = yard
	}
	return yards, nil
}
