package challenger

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"time"

	"github.com/gofrs/flock"

	"tares/internal/codex"
	"tares/internal/config"
	"tares/internal/event"
	"tares/internal/proc"
)

// RunJob does the work of a detached job, which is tares-hook started with args.
func RunJob(ctx context.Context, args []string) error {
	switch {
	case len(args) == 4 && args[0] == "review":
		return reviewJob(ctx, book{commonDir: args[1], owner: owner{ID: args[2]}}, args[3])
	case len(args) == 2 && args[0] == "critique":
		return critiqueJob(ctx, args[1])
	}
	return errors.New("only Claude Code's hooks run this program; see `tares --help`")
}

// startJob starts a job that outlives this process. The caller holds the lock
// of the file where it notes the job, so the job finds itself there or ends.
func startJob(o Options, args ...string) (id proc.ID, err error) {
	if o.Runner == "" {
		if o.Runner, err = config.Binary(config.Hook); err != nil {
			return proc.ID{}, err
		}
	}
	id, _, err = proc.Cmd{Name: o.Runner, Args: args, Dir: "/"}.Detach(jobLog())
	return id, err
}

func jobLog() string { return config.Path("challenger", "jobs.log") }

// launch starts e's review, under the ledger's lock.
func (b book) launch(e *entry) (err error) {
	e.Result, e.Reused = nil, false
	e.Job, err = startJob(b.owner.Options, "review", b.commonDir, b.owner.ID, e.ID)
	return err
}

func reviewJob(ctx context.Context, b book, entryID string) error {
	var e, twin *entry
	err := b.edit(func(l *ledger) error {
		if e, b.owner = l.byID(entryID), l.Owner; e == nil || e.Job != proc.Self() {
			return errors.New("the review is not in " + b.path())
		}
		twin = l.find(func(other *entry) bool { return other.pending() && other.ID < e.ID && other.Judged.Same(e.Judged) })
		return nil
	})
	if err != nil {
		return err
	}
	if twin != nil { // the same patch is under review already
		_ = poll(ctx, func() bool { return !twin.Job.Alive() }) // a cancelled review says so itself
	}
	started := time.Now()
	result := b.verdictOf(e.Judged)
	reused := result != nil
	if !reused {
		result = new(b.review(ctx, e))
	}
	return b.conclude(entryID, proc.Self(), *result, reused, time.Since(started))
}

// conclude enters and records the result of a job, unless the entry has moved on.
func (b book) conclude(entryID string, job proc.ID, result codex.Result, reused bool, took time.Duration) error {
	waivers, err := readWaivers(b.commonDir)
	if err != nil {
		return err
	}
	var recording error
	err = b.edit(func(l *ledger) error {
		if e := l.byID(entryID); e != nil && e.Result == nil && e.Job == job {
			e.Result, e.Reused = &result, reused
			recording = book{b.commonDir, l.Owner}.record(e, waivers, took)
		}
		return nil
	})
	return cmp.Or(err, recording)
}

// await waits until none of the wanted entries is pending.
func (b book) await(ctx context.Context, wanted func(*entry) bool) error {
	for {
		l, err := b.read()
		if err != nil {
			return err
		}
		at := slices.IndexFunc(l.Entries, func(e *entry) bool { return e.pending() && wanted(e) })
		if at < 0 {
			return nil
		}
		e := l.Entries[at]
		if err := poll(ctx, func() bool { return !e.Job.Alive() }); err != nil {
			return err
		}
		if err := b.bury(e); err != nil {
			return err
		}
	}
}

// bury closes an entry whose job has ended, in case it died without a result.
func (b book) bury(e *entry) error {
	if err := os.RemoveAll(checkoutDir(e.ID)); err != nil {
		return err
	}
	return b.conclude(e.ID, e.Job, diedResult(), false, 0)
}

func diedResult() codex.Result {
	return codex.Result{Verdict: event.Error, Failure: &codex.Failure{
		Cause: "the review's process ended without a result", Fix: "see " + jobLog() + ", and have it reviewed again",
	}}
}

// poll waits for something that another process does.
func poll(ctx context.Context, done func() bool) error {
	for start := time.Now(); !done(); {
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(min(2*time.Millisecond+time.Since(start)/200, 50*time.Millisecond)):
		}
	}
	return nil
}

// maxRuns is how many Codex processes run at once on this machine.
const maxRuns = 8

// takeSlot waits until fewer than maxRuns are running. The slot is given up with the process at the latest.
func takeSlot(ctx context.Context) (slot *flock.Flock, err error) {
	if err := os.MkdirAll(config.Path("challenger"), 0o700); err != nil {
		return nil, err
	}
	waiting := poll(ctx, func() (taken bool) {
		for i := 0; i < maxRuns && !taken && err == nil; i++ {
			slot = flock.New(config.Path("challenger", "slot-"+strconv.Itoa(i)+".lock"))
			taken, err = slot.TryLock()
		}
		return taken || err != nil
	})
	return slot, cmp.Or(waiting, err)
}

// runCodex runs a review or a critique when its turn comes, within its time, unless Codex is known to be out.
func runCodex(ctx context.Context, o Options, run func(context.Context) codex.Result) codex.Result {
	slot, err := takeSlot(ctx)
	if err != nil {
		return codex.Failed(ctx, err)
	}
	defer slot.Close()
	if failure := Outage(); failure != nil {
		return codex.Result{Verdict: event.Error, Failure: failure}
	}

	ctx, cancel := context.WithTimeout(ctx, o.timeout())
	defer cancel()
	result := run(ctx)
	if result.Verdict == event.Timeout {
		result.Failure.Cause = fmt.Sprintf("Codex did not finish within %s", o.timeout())
	}
	if result.Failure != nil && !result.Failure.RetryAt.IsZero() {
		rememberOutage(*result.Failure)
	}
	return result
}
