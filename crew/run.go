package crew

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"time"

	"tares/crew/board"
	"tares/crew/settings"
	"tares/internal/config"
	"tares/internal/proc"
	"tares/internal/text"
)

// RunFile returns the path of the settings that the supervisor works by: the
// saved ones, with the flags of its `crew up`.
func (c *Crew) RunFile() string { return c.Path("run.toml") }

// Running reports whether the crew has a supervisor.
func (c *Crew) Running() bool {
	b, err := c.Load()
	return err == nil && b.Run.Supervisor.PID != 0
}

// Current returns the settings of the run that is going on, or that was cut
// short. After `crew down` it returns the saved ones.
func (c *Crew) Current() (settings.Settings, error) {
	run, err := settings.Load(c.RunFile())
	if errors.Is(err, fs.ErrNotExist) {
		return c.Settings, nil
	}
	// Repositories may have joined, moved or gone since.
	repos := slices.Clone(c.Settings.Repos)
	for i, saved := range repos {
		if repo := run.Repo(saved.Name); repo != nil {
			repo.Path = saved.Path
			repos[i] = *repo
		}
	}
	run.Repos = repos
	return run, err
}

// Configure gives the supervisor its settings, now or when it starts.
func (c *Crew) Configure(s settings.Settings) error {
	if err := s.Save(c.RunFile()); err != nil {
		return err
	}
	return c.Update(func(b *board.Board) error {
		b.Configure(s.Rules(), s.NextStop(b.Run.Started))
		return nil
	})
}

// Down ends the supervisor, all that it started, and the run's flags, and keeps
// all work. It reports whether there was anything to end.
func (c *Crew) Down() (ended bool, err error) {
	ended, err = c.stop()
	return ended, errors.Join(err, os.RemoveAll(c.RunFile()))
}

func (c *Crew) stop() (ended bool, err error) {
	b, err := c.Store.Load()
	if err == nil && b.Run.Supervisor.Alive() {
		ended = true
		b.Run.Supervisor.Stop(30 * time.Second)
	}
	// A supervisor that was killed has left its stations behind.
	ended = ended || len(proc.Tagged(c.Tag())) > 0
	proc.StopTagged(c.Tag(), proc.Grace)
	if err != nil {
		return ended, err
	}
	c.CancelReviews(b)
	return ended, c.Update(func(*board.Board) error { return nil })
}

// Leftovers describes what a dead supervisor has left running.
func (c *Crew) Leftovers() (leftovers []string) {
	b, err := c.Store.Load()
	if err != nil || b.Run.Supervisor.Alive() {
		return nil
	}
	if b.Run.Supervisor.PID != 0 {
		leftovers = append(leftovers, fmt.Sprintf("a supervisor (process %d) that died", b.Run.Supervisor.PID))
	}
	if strays := len(proc.Tagged(c.Tag())); strays > 0 {
		leftovers = append(leftovers, text.Count(strays, "running program"))
	}
	return leftovers
}

// LanguageServers returns the folder of the plugin that gives stations theirs. `crew up` writes it.
func (c *Crew) LanguageServers() string { return c.Path("lsp") }

// Up starts a detached supervisor, unless one is running, and returns its process.
func (c *Crew) Up(ctx context.Context) (proc.ID, error) {
	self, err := config.Binary(config.CLI)
	if err != nil {
		return proc.ID{}, err
	}
	var exited <-chan struct{}
	for started := false; ; started = true {
		if b, err := c.Load(); err != nil || b.Run.Supervisor.PID != 0 {
			return b.Run.Supervisor, err
		}
		if !started {
			supervisor := proc.Cmd{
				Name: self, Args: []string{"factory", "crew", "supervise"}, Dir: c.Repo(c.Here).Path,
				Env: []string{"TARES_HOME=" + config.Home()}, Unset: []string{"CLAUDECODE"},
			}
			_ = os.Truncate(c.supervisorLog(), 0) // there is none the first time
			if _, exited, err = supervisor.Detach(c.supervisorLog()); err != nil {
				return proc.ID{}, err
			}
		} else if exited == nil && !config.Locked(c.SupervisorLock()) {
			return proc.ID{}, c.Died()
		}
		select {
		case <-exited: // perhaps only because another has won the lock
			exited = nil
		case <-time.After(5 * time.Millisecond):
		case <-ctx.Done():
			return proc.ID{}, context.Cause(ctx)
		}
	}
}

// SupervisorLock returns the file that the one supervisor keeps locked.
func (c *Crew) SupervisorLock() string { return c.Path("supervisor.lock") }

func (c *Crew) supervisorLog() string { return c.Path("supervisor.log") }

// Died explains a supervisor's end with its last words.
func (c *Crew) Died() error {
	log, _ := os.ReadFile(c.supervisorLog()) // a killed one has said nothing
	words := cmp.Or(strings.TrimPrefix(strings.TrimSpace(string(log)), "tares: "), "it left no word, as after a kill, a reboot or a full disk")
	return fmt.Errorf("the supervisor has stopped: %s.\nNo work is lost; `tares factory crew up` carries on", text.Head(words, 2000))
}
