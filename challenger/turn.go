package challenger

import (
	"context"
	"errors"
	"os"
	"strings"
	"time"
)

// Start picks a marked session up again. cleared says that it follows another in the same Claude Code.
func (h Hook) Start(ctx context.Context, cleared bool) (Reply, error) {
	if cleared {
		return h.takeOver(ctx)
	}
	return h.run(ctx, func(s *session) (Reply, error) {
		if err := h.change(s, func(s *session) error { s.watch(ctx, h.Dir, time.Time{}); return nil }); err != nil {
			return Reply{}, err
		}
		reminder, err := s.remind(ctx)
		return Reply{Context: s.briefing()}.And(reminder), err
	})
}

// remind tells a model that may not know what it has to fix.
func (s *session) remind(ctx context.Context) (Reply, error) {
	items, err := s.current(ctx)
	if back := keepIf(items, s.rules().sendsBack); len(back) > 0 {
		return Reply{Context: demand(items, back, s.Owner.assigned()), Notice: s.rules().openList(items)}, err
	}
	return Reply{}, err
}

// Prompt begins a turn, and passes on what an interrupted hook could not.
func (h Hook) Prompt(ctx context.Context, prompt string) (Reply, error) {
	return h.run(ctx, func(s *session) (Reply, error) {
		offered := s.Offered
		ranOn := h.leftBehind(ctx, s) || strings.HasPrefix(prompt, "<task-notification>")
		var looking error
		err := h.change(s, func(s *session) error {
			// What was committed since the last turn is the person's, unless the session had something running.
			if ranOn {
				looking = s.sweep(ctx, activity{})
			} else {
				looking = s.passOver(ctx)
			}
			s.watch(ctx, h.Dir, time.Time{})
			for i := range s.Watches {
				for _, submodule := range s.Watches[i].Submodules() {
					s.watch(ctx, submodule, time.Time{})
				}
			}
			s.Detached, s.Offered = false, nil
			return nil
		})
		if err = errors.Join(looking, err, h.dropCritique()); err != nil {
			return Reply{}, err
		}
		reply, err := h.deliverCritique(ctx, s, critiquePath(h.SessionID))
		var more Reply
		switch {
		case err != nil:
		case len(offered) > 0:
			more, err = h.pick(ctx, s, offered, prompt)
		case s.Untold:
			more, err = s.remind(ctx)
		}
		return reply.And(more), err
	})
}

// TurnEnd is the model's wish to stop.
type TurnEnd struct {
	LastMessage string
	Subagent    bool // it is a subagent that stops, and not the session
	Tasks       bool // background tasks still run
	Subagents   bool // some of them are subagents
}

// Stop reviews what the turn has left, and refuses to end it while a finding blocks.
func (h Hook) Stop(ctx context.Context, end TurnEnd) (Reply, error) {
	return h.run(ctx, func(s *session) (Reply, error) {
		var sweeping error
		err := h.change(s, func(s *session) error {
			if sweeping = s.sweep(ctx, activity{since: time.Now()}); !end.Subagent {
				s.Busy = s.Busy && end.Tasks || end.Subagents
			}
			return nil
		})
		if err != nil || errors.Is(sweeping, errDamaged) {
			return Reply{}, errors.Join(sweeping, err)
		}
		if !end.Subagent {
			_ = os.Remove(h.doubtMark()) // it comes back if this hook fails too
			sweeping = errors.Join(sweeping, h.AfterBatch(true))
		}
		if len(s.Books) == 0 {
			return Reply{}, sweeping
		}
		// What a subagent that still runs has committed is for it to answer.
		items, err := h.collect(ctx, s, !end.Subagent && !end.Subagents)
		if err != nil {
			return Reply{}, errors.Join(sweeping, err)
		}
		if end.Subagent || end.Subagents {
			return s.rules().afterCommits(items), sweeping
		}
		reply, counts := s.rules().atTurnEnd(items, disputes(end.LastMessage))
		if counts {
			err = h.change(s, func(s *session) error { s.TurnEnds++; return nil })
		}
		return reply, errors.Join(sweeping, err)
	})
}

// End closes a session. Reviews that run go on, and a resumed session hears of
// them. cleared says that another session follows in the same Claude Code.
func (h Hook) End(ctx context.Context, cleared bool) (Reply, error) {
	return h.run(ctx, func(s *session) (Reply, error) {
		ranOn := h.leftBehind(ctx, s)
		err := h.change(s, func(s *session) (err error) {
			if ranOn {
				err = s.sweep(ctx, activity{})
			}
			s.Detached, s.Busy = false, false
			return err
		})
		if cleared {
			return Reply{}, errors.Join(err, h.handOver())
		}
		return Reply{}, errors.Join(err, h.dropCritique())
	})
}
