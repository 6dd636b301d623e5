package challenger

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"tares/internal/event"
)

// Status is what needs attention in the person's own sessions in one repository.
type Status struct {
	Blocking []event.Finding `json:"blocking"` // in the order of their numbers
	Changes  []Change        `json:"changes"`  // blocked, unreviewed or pending
	items    []item
}

// ReadStatus returns the status of a repository. The latest session comes first,
// so that its findings have the numbers which it showed.
func ReadStatus(ctx context.Context, commonDir string) (Status, error) {
	files, err := os.ReadDir(statePath(commonDir, "ledgers"))
	if err = ignore(os.ErrNotExist, err); err != nil {
		return Status{}, err
	}
	var ledgers []*ledger
	for _, file := range files {
		if filepath.Ext(file.Name()) != ".json" || strings.HasPrefix(file.Name(), assignmentPrefix) {
			continue
		}
		l, path := new(ledger), statePath(commonDir, "ledgers", file.Name())
		if _, err := load(path, l); err != nil {
			return Status{}, withRemedy(err)
		}
		if len(l.Entries) > 0 {
			book{commonDir, l.Owner}.refresh(l)
			ledgers = append(ledgers, l)
		}
	}
	if ledgers, err = withMissed(ctx, commonDir, ledgers); err != nil {
		return Status{}, err
	}
	var entries []*entry
	for _, l := range ledgers {
		entries = append(entries, l.Entries...)
	}
	latest := func(l *ledger) string {
		if l.Owner.SessionID == "" {
			return "" // reviews by hand come last
		}
		return l.Entries[len(l.Entries)-1].ID
	}
	slices.SortFunc(ledgers, func(a, b *ledger) int { return cmp.Compare(latest(b), latest(a)) })

	r, err := book{commonDir: commonDir}.survey(ctx, entries)
	if err != nil {
		return Status{}, err
	}
	status := Status{Changes: []Change{}}
	for _, l := range ledgers {
		items, err := book{commonDir, l.Owner}.items(ctx, l, r)
		if err != nil {
			return Status{}, err
		}
		for _, it := range keepIf(items, func(it item) bool { return it.blocked() || !it.reviewed() }) {
			status.items = append(status.items, it)
			if !slices.ContainsFunc(status.Changes, func(c Change) bool { return c.Commit == it.SHA && it.book.owner.SessionID == "" }) {
				status.Changes = append(status.Changes, it.change())
			}
		}
	}
	status.Blocking = append([]event.Finding{}, blocking(status.items)...)
	return status, nil
}

// withRemedy says what to do about a session's file that is damaged.
func withRemedy(err error) error {
	if errors.Is(err, errDamaged) {
		return fmt.Errorf("%w; resume its session to have it restored, or remove the file to forget what it held", err)
	}
	return err
}

// Waive waives those of the blocking findings in the person's name, and returns them.
func (s Status) Waive(ctx context.Context, ids []string, reason string) ([]event.Finding, error) {
	if len(s.items) == 0 {
		return nil, nil
	}
	return waive(s.items, ids, reason, person(ctx, s.items[0].book))
}

// Change is where one commit stands.
type Change struct {
	SessionID string          `json:"session_id"` // empty for a review by hand
	Commit    string          `json:"commit"`
	Subject   string          `json:"subject"`
	Branch    string          `json:"branch"`
	Round     int             `json:"round"`
	Verdict   event.Verdict   `json:"verdict"` // empty while it is pending
	Pending   bool            `json:"pending"`
	Blocking  []event.Finding `json:"blocking"`
	Findings  []event.Finding `json:"findings"` // the blocking ones, then advice and the waived
	Reused    bool            `json:"reused,omitempty"`
	Tokens    event.Tokens    `json:"tokens,omitzero"`
	Cause     string          `json:"cause,omitempty"` // why it is unreviewed
	Fix       string          `json:"fix,omitempty"`
}

func (it item) change() Change {
	c := Change{
		SessionID: it.book.owner.SessionID, Commit: it.SHA, Subject: it.Subject, Branch: it.Branch, Round: it.Round,
		Pending: it.pending() && it.Job.Alive(), Reused: it.Reused,
		Blocking: append([]event.Finding{}, it.open...), Findings: append([]event.Finding{}, slices.Concat(it.open, it.others)...),
	}
	if !c.Pending {
		result := cmp.Or(it.Result, new(diedResult()))
		if c.Verdict = result.Verdict; !it.Reused {
			c.Tokens = result.Tokens
		}
		if result.Failure != nil {
			c.Cause, c.Fix = result.Failure.Cause, result.Failure.Fix
		}
	}
	return c
}
