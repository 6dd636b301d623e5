// Package supervisor is the process that runs a crew. On every change it asks
// the board which tasks should be running, starts those that are not, and
// cancels the rest. The tasks do the work and report back to the board.
package supervisor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/signal"
	"reflect"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/gofrs/flock"

	"tares/crew"
	"tares/crew/board"
	"tares/crew/settings"
	"tares/crew/workspace"
	"tares/internal/config"
	"tares/internal/proc"
)

// ErrRunning says that the crew has a supervisor already.
var ErrRunning = errors.New("this crew is running already")

// Run supervises a crew until ctx ends, and then ends all that it
// started. It calls ship whenever it has put events in the outbox.
func Run(ctx context.Context, c *crew.Crew, ship func()) (err error) {
	lock := flock.New(c.SupervisorLock())
	brief, cancel := context.WithTimeout(ctx, time.Second) // the last one may be on its way out
	defer cancel()
	if locked, err := lock.TryLockContext(brief, 10*time.Millisecond); brief.Err() != nil && !locked {
		return ErrRunning
	} else if err != nil {
		return err
	}
	defer lock.Close()
	pokes := make(chan os.Signal, 1)
	signal.Notify(pokes, syscall.SIGUSR1) // never undone, since a late poke would end the process

	proc.StopTagged(c.Tag(), proc.Grace) // what a killed supervisor left
	if _, err := c.Store.Update(func(b *board.Board) error {
		b.Start(proc.Self())
		return nil
	}); err != nil {
		return err
	}
	recorder := newRecorder(c, ship)
	defer func() {
		proc.StopTagged(c.Tag(), proc.Grace)
		b, stopErr := c.Store.Update(func(b *board.Board) error {
			b.Stop()
			return nil
		})
		if err = cmp.Or(err, stopErr); stopErr == nil {
			c.CancelReviews(b)
			recorder.note(b)
			recorder.flush(context.WithoutCancel(ctx))
		}
	}()
	for err = errReconfigured; errors.Is(err, errReconfigured); {
		err = workShift(ctx, *c, recorder, pokes)
	}
	return err
}

var errReconfigured = errors.New("the settings have changed")

// shift is the supervisor for as long as its settings stay the same.
type shift struct {
	*crew.Crew
	yards    map[string]*workspace.Yard
	recorder *recorder
	readied  sync.Map // the repositories whose scratch workspaces have been asked for

	ctx   context.Context // of all tasks
	abort context.CancelCauseFunc
	tasks sync.WaitGroup

	mu      sync.Mutex
	board   *board.Board // as last saved
	plan    board.Plan
	changed chan struct{} // closed and replaced at each change
	running map[string]running
}

// running is the task that occupies a lane.
type running struct {
	task   board.Task
	cancel context.CancelFunc
}

func newShift(ctx context.Context, c *crew.Crew, env ...string) (s *shift, err error) {
	s = &shift{Crew: c, changed: make(chan struct{}), running: map[string]running{}}
	runner := workspace.NewRunner(c.Settings)
	runner.Env, runner.Hosts = env, s.allowedHosts
	s.yards, err = c.Yards(ctx, runner)
	return s, err
}

func workShift(ctx context.Context, c crew.Crew, recorder *recorder, pokes <-chan os.Signal) (err error) {
	if c.Settings, err = settings.Load(c.RunFile()); err != nil {
		return err
	}
	ctx, abort := context.WithCancelCause(ctx)
	defer abort(nil)
	s, err := newShift(ctx, &c, c.Tag())
	if err != nil {
		return err
	}
	s.ctx, s.abort, s.recorder = ctx, abort, recorder
	if err := s.writePlugin(); err != nil {
		return err
	}
	for _, yard := range s.yards {
		yard.Warm()
	}
	err = s.update(func(b *board.Board) error {
		b.Configure(c.Settings.Rules(), c.Settings.NextStop(b.Run.Started))
		return nil
	})
	if err == nil {
		s.tasks.Go(func() { recorder.run(ctx) })
		s.tasks.Go(func() { s.obeyConsole(ctx) })
		s.tasks.Go(func() { s.keepAwake(ctx) })
		s.followHistory()
		err = s.loop(pokes)
	}
	abort(nil)
	s.tasks.Wait()
	return err
}

// loop reconciles when a command or the clock calls for it. Tasks do so for themselves.
func (s *shift) loop(pokes <-chan os.Signal) error {
	for {
		var wake time.Time
		changed := s.look(func(*board.Board) { wake = s.plan.Wake })
		var alarm <-chan time.Time
		if !wake.IsZero() {
			// Timers stand still while the machine sleeps, and a limit's end does not.
			alarm = time.After(min(time.Until(wake), time.Minute))
		}
		select {
		case <-changed:
			continue
		case <-s.ctx.Done():
			if cause, ok := errors.AsType[fatal](context.Cause(s.ctx)); ok {
				return cause
			}
			return nil
		case <-pokes:
			if now, err := settings.Load(s.RunFile()); err == nil && !reflect.DeepEqual(now, s.Settings) {
				return errReconfigured
			}
		case <-alarm:
		}
		_ = s.update(reclaimConversations) // a failure to save ends the shift
	}
}

// reclaimConversations takes back those that were attached in a terminal which has closed.
func reclaimConversations(b *board.Board) error {
	for _, station := range b.Stations() {
		if !station.Seat.Attached.Alive() {
			b.Detach(station.Task)
		}
	}
	return nil
}

// fatal is a fault that ends the run.
type fatal struct{ error }

// stopIfUprooted ends the run if Tares or a repository has been moved or removed.
// No work could be handed in, so stations would only go on spending.
func (s *shift) stopIfUprooted() {
	if _, err := config.Binary(config.Hook); err != nil {
		s.abort(fatal{fmt.Errorf("its programs have been removed: %w", err)})
	}
	for _, yard := range s.yards {
		if _, err := os.Stat(yard.Source.CommonDir); errors.Is(err, fs.ErrNotExist) {
			s.abort(fatal{fmt.Errorf("the repository %s is no longer at %s; go to its new place", yard.Name, yard.Source.Dir)})
		}
	}
}

// update saves a change, then acts on the board that results.
func (s *shift) update(change func(*board.Board) error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	var plan board.Plan
	var refusal error
	b, err := s.Store.Update(func(b *board.Board) error {
		if refusal = change(b); refusal != nil {
			return refusal
		}
		plan = b.Reconcile()
		return nil
	})
	if err != nil {
		if refusal == nil {
			s.abort(fatal{fmt.Errorf("a change could not be saved: %w", err)}) // to act on it could lose or repeat work
		}
		return err
	}
	s.board, s.plan = b, plan
	s.dispatch()
	s.recorder.note(b)
	close(s.changed)
	s.changed = make(chan struct{})
	return nil
}

// record is update for a change that cannot be refused.
func (s *shift) record(change func(*board.Board)) {
	_ = s.update(func(b *board.Board) error { // a failure to save ends the shift
		change(b)
		return nil
	})
}

// look reads the latest board, and returns a channel that closes at the next
// change. What it hands out is never changed afterwards.
func (s *shift) look(read func(*board.Board)) <-chan struct{} {
	s.mu.Lock()
	defer s.mu.Unlock()
	read(s.board)
	return s.changed
}

// ticket returns a ticket as it is now, and its repository.
func (s *shift) ticket(id string) (t *board.Ticket, yard *workspace.Yard, err error) {
	s.look(func(b *board.Board) { t = b.Ticket(id) })
	if yard = s.yards[t.Repo]; yard == nil {
		err = fmt.Errorf("%s belongs to the repository %s, which is no longer in %s", id, t.Repo, s.SettingsFile())
	}
	return t, yard, err
}

// ticketOnBase is ticket, with the branch that it will land on.
func (s *shift) ticketOnBase(ctx context.Context, id string) (t *board.Ticket, yard *workspace.Yard, base workspace.Base, err error) {
	if t, yard, err = s.ticket(id); err == nil {
		base, err = yard.Recent(ctx, t.Onto)
	}
	return t, yard, base, err
}

// dispatch makes what runs match the plan. The caller holds the lock.
func (s *shift) dispatch() {
	for _, r := range s.running {
		if !slices.Contains(s.plan.Tasks, r.task) {
			r.cancel()
		}
	}
	for _, task := range s.plan.Tasks {
		if _, occupied := s.running[task.Lane()]; !occupied && s.ctx.Err() == nil {
			ctx, cancel := context.WithCancel(s.ctx)
			s.running[task.Lane()] = running{task, cancel}
			s.tasks.Go(func() {
				defer cancel()
				s.carryOut(ctx, task)
			})
		}
	}
}

func (s *shift) carryOut(ctx context.Context, task board.Task) {
	began := time.Now()
	err := s.perform(ctx, task)
	if err != nil {
		s.stopIfUprooted()
	}
	s.record(func(b *board.Board) {
		delete(s.running, task.Lane())
		if task.Job == board.Prepare || task.Job == board.Check {
			b.Worked(task.Ticket, string(task.Job), began)
		}
		setup, setupFailed := errors.AsType[*workspace.SetupError](err)
		switch {
		case ctx.Err() != nil:
		case setupFailed:
			b.SetupFailed(setup.Repo, setup.Output)
		case err != nil:
			b.Failed(task, err)
		default:
			b.Succeeded(task)
		}
	})
}

func (s *shift) perform(ctx context.Context, task board.Task) error {
	return map[board.Job]func(context.Context, board.Task) error{
		board.Prepare: s.prepare, board.Converse: s.converse, board.Check: s.check, board.Land: s.land,
		board.Watch: s.watch, board.Retract: s.retract, board.Waive: s.waive, board.Clear: s.clear, board.Deliver: s.deliver,
		board.Release: s.release, board.Announce: s.announce,
	}[task.Job](ctx, task)
}
