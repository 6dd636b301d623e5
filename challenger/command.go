package challenger

import (
	"context"
	"errors"
	"slices"
	"syscall"
	"time"

	"tares/challenger/shell"
	"tares/challenger/witness"
)

// Call is a tool call that may commit.
type Call struct {
	ID         string
	Command    string // empty for a tool that is no shell
	Background bool
	Took       time.Duration // once it has run
}

func (h Hook) intent(ctx context.Context, c Call) shell.Intent {
	if c.Command == "" {
		return shell.Intent{}
	}
	return shell.Read(c.Command, h.Dir, func(dir, name string) string {
		expansion, _ := witness.Repo(dir).Config(ctx, "alias."+name) // then git will not find it either
		return expansion
	})
}

// BeforeCall watches the checkouts that a call names, and refuses one that would get round a review.
func (h Hook) BeforeCall(ctx context.Context, c Call) (Reply, error) {
	if !Marked(h.SessionID) && h.visiblyCommits(ctx, c) {
		h.expectCommits(true)
	}
	return h.run(ctx, func(s *session) (_ Reply, err error) {
		intent := h.intent(ctx, c)
		switch {
		case intent.Overrides:
			return Reply{Block: onlyThePerson}, nil
		case intent.Pushes && intent.Commits && s.rules().enforced():
			return Reply{Block: pushWithCommit}, nil
		}
		dirs := append(slices.Clone(intent.Dirs), h.Dir)
		commitsLater := (c.Background || intent.Detaches) && intent.Commits
		if commitsLater || slices.ContainsFunc(dirs, s.unwatched) || intent.Pushes && s.moved() {
			err = h.sweep(ctx, s, activity{since: time.Now()}, func(s *session) {
				for _, dir := range dirs {
					s.watch(ctx, dir, time.Time{})
				}
				s.Detached = s.Detached || commitsLater && intent.Detaches
				s.Busy = s.Busy || commitsLater && c.Background
			})
		}
		if intent.Pushes && s.rules().enforced() {
			refusal, checking := h.beforePush(ctx, s, intent)
			if refusal.Block == "" && (checking != nil || err != nil && s.moved()) {
				refusal.Block = pushInDoubt
			}
			if err = errors.Join(err, checking); refusal.Block != "" {
				return refusal, err
			}
		}
		if intent.Commits && !s.Owner.assigned() {
			h.expectCommits(true)
		}
		return Reply{}, errors.Join(err, note(h.callMark(), c.ID+"\n"))
	})
}

func (h Hook) beforePush(ctx context.Context, s *session, intent shell.Intent) (Reply, error) {
	var all []item
	for _, b := range s.books() {
		tips := slices.DeleteFunc(slices.Clone(intent.PushRefs), func(ref string) bool { return ref == shell.AllRefs || ref == "HEAD" })
		if slices.Contains(intent.PushRefs, shell.AllRefs) {
			all, err := b.store().Lines(ctx, "rev-parse", "--branches", "--tags")
			if err != nil {
				return Reply{}, err
			}
			tips = append(tips, all...)
		}
		tips, err := b.store().Walk(ctx, tips, nil, "--no-walk=unsorted")
		if err != nil {
			return Reply{}, err
		}
		// A job that died must not hold pushes back for good.
		if err := b.await(ctx, func(e *entry) bool { return !e.Job.Alive() }); err != nil {
			return Reply{}, err
		}
		items, err := b.current(ctx, tips...)
		if err != nil {
			return Reply{}, err
		}
		// A fix that went unreviewed holds the push, so this is the time to try again.
		if stuck := keepIf(items, func(it item) bool { return s.rules().holds(it) && !it.reviewed() && !it.pending() }); len(stuck) > 0 {
			again := func(e *entry) bool { return slices.ContainsFunc(stuck, func(it item) bool { return it.ID == e.ID }) }
			if err := errors.Join(b.retry(stuck, false), b.await(ctx, again)); err != nil {
				return Reply{}, err
			}
			if items, err = b.current(ctx, tips...); err != nil {
				return Reply{}, err
			}
		}
		all = append(all, items...)
	}
	return s.rules().beforePush(all), nil
}

// AfterCall reviews what a call committed, and waits for the verdicts. While
// nothing has moved it starts no process and writes nothing.
func (h Hook) AfterCall(ctx context.Context, c Call) (Reply, error) {
	if !Marked(h.SessionID) && h.visiblyCommits(ctx, c) {
		return Reply{}, h.claimCommits(ctx, c)
	}
	return h.run(ctx, func(s *session) (Reply, error) {
		intent := h.intent(ctx, c)
		dirs := append(slices.Clone(intent.Dirs), h.Dir)
		if intent.AddsWorktree { // perhaps in a folder that only the shell knows, such as mktemp's
			for _, w := range s.Watches {
				dirs = append(dirs, w.WorktreesSince(h.callStart(c.Took))...)
			}
		}
		var sweeping error
		if s.moved() || slices.ContainsFunc(dirs, s.unwatched) {
			start := h.callStart(c.Took)
			sweeping = h.sweep(ctx, s, activity{since: start, commits: intent.Commits && c.Took > 0}, func(s *session) {
				for _, dir := range dirs { // the call may have created them
					s.watch(ctx, dir, start)
				}
			})
		}
		if intent.Commits {
			h.expectCommits(false)
		}
		if !s.Untold || errors.Is(sweeping, errDamaged) {
			return Reply{}, sweeping
		}
		items, err := h.collect(ctx, s, false)
		return s.rules().afterCommits(items), errors.Join(sweeping, err)
	})
}

// BeforeRelay refuses a tool that would pass text on as if the person had typed it.
func (h Hook) BeforeRelay(input string) Reply {
	if shell.NamesOverride(input) && Marked(h.SessionID) {
		return Reply{Block: onlyThePerson}
	}
	return Reply{}
}

// AfterBatch notes that no tool call runs any more. leftPlan says that one of
// them was to leave plan mode: a critique that is still there was not approved.
func (h Hook) AfterBatch(leftPlan bool) error {
	_ = syscall.Unlink(h.callMark()) // most batches have none
	if leftPlan {
		return h.dropCritique()
	}
	return nil
}
