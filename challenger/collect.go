package challenger

import (
	"context"
	"slices"

	"tares/internal/proc"
)

// collect waits for reviews, and returns the session's items with the results
// that it has not heard as news. Unless all is set, it leaves alone those that
// another hook waits for, such as a subagent's.
func (h Hook) collect(ctx context.Context, s *session, all bool) (items []item, err error) {
	self := proc.Self()
	mine := func(e *entry) bool { return e.Untold && (all || e.Waiter == self || !e.Waiter.Alive()) }
	told := map[string]bool{}
	for _, b := range s.books() {
		if err := b.await(ctx, mine); err != nil {
			return nil, err
		}
		current, err := b.current(ctx)
		if err != nil {
			return nil, err
		}
		// A commit that was to be judged with a later one needs a review of its own if that one is dropped.
		if orphans := keepIf(current, func(it item) bool { return it.Result == nil && !it.pending() }); len(orphans) > 0 {
			if err := b.retry(orphans, true); err != nil {
				return nil, err
			}
			return h.collect(ctx, s, all)
		}
		items = append(items, current...)
	}
	if !s.Untold && !slices.ContainsFunc(items, func(it item) bool { return it.Untold }) {
		return items, nil
	}
	err = h.change(s, func(s *session) error {
		s.Untold = false
		for _, b := range s.books() {
			err := b.update(func(l *ledger) error {
				for _, e := range l.Entries {
					// A result that came in after the look above is left for the next hook.
					late := slices.ContainsFunc(items, func(it item) bool { return it.ID == e.ID && it.Result == nil })
					if mine(e) && e.Result != nil && !late {
						e.Untold, told[e.ID] = false, true
					}
					s.Untold = s.Untold || e.Untold
				}
				return nil
			})
			if err != nil {
				return err
			}
		}
		return nil
	})
	for i := range items {
		items[i].news = told[items[i].ID]
	}
	return items, err
}
