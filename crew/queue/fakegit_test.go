package queue

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"tares/crew/board"
	"tares/internal/event"
	"tares/internal/git"
)

// patch is a change in the simulation, with all that is true of it and all that has been done to it.
type patch struct {
	name, ticket              string
	red, flawed, conflicts    bool
	reviewed, judged          bool // by Codex, and by the reviewer
	approved, excused, waived bool // by the person
}

// A commit is named by its patches in order, and a tree by the same in any order.
func tipOf(commit string) git.Tip {
	return git.Tip{Commit: commit, Tree: strings.Join(slices.Sorted(slices.Values(strings.Fields(commit))), " ")}
}

// line is the base of a simulated repository. Anything may happen while it is at work.
type line struct{ *history }

var errCrash = errors.New("the supervisor has crashed")

func (l line) Tip(context.Context) (git.Tip, error) {
	if l.crashed {
		return git.Tip{}, errCrash
	}
	return tipOf(l.base), nil
}

func (l line) Contains(_ context.Context, tip, commit string) (bool, error) {
	return strings.HasPrefix(tip+" ", commit+" "), nil
}

func (l line) Stack(_ context.Context, onto git.Tip, t *board.Ticket) (git.Tip, error) {
	if l.patches[t.HandIn.Patch].conflicts {
		return git.Tip{}, &git.ConflictError{Detail: "conflict"}
	}
	return tipOf(onto.Commit + " " + t.HandIn.Patch), l.meanwhile()
}

// Audit runs side by side, so it draws no random number.
func (l line) Audit(_ context.Context, t *board.Ticket, _ board.Range) (audit board.Audit, _ error) {
	p := l.patches[t.HandIn.Patch]
	switch p.reviewed = p.reviewed || !l.codexDown; {
	case !p.reviewed:
		audit.Unreviewed = []string{"Codex is down"}
	case p.flawed && !p.waived:
		audit.Blocking, audit.Capped = []event.Finding{{ID: p.name}}, t.Bounces > 1
	}
	return audit, nil
}

func (line) Trial(tree string) string { return tree }

func (l line) Test(_ context.Context, base, commit string) (passed bool, output string, err error) {
	tree := tipOf(commit).Tree
	if l.recorded[tree] && (commit != base || !slices.ContainsFunc(l.board.Tickets, func(t *board.Ticket) bool { return t.Bounces > 1 })) {
		l.fail("the green tree %q is tested again", tree)
	}
	l.testRuns++
	passed = !slices.ContainsFunc(strings.Fields(commit), func(name string) bool { return l.patches[name].red }) && !l.mishap(10)
	l.passed[tree] = l.passed[tree] || passed
	if err = l.meanwhile(); err == nil {
		l.recorded[tree] = passed
	}
	return passed, "output", err
}

func (l line) Advance(_ context.Context, from, to git.Tip, _ []*board.Ticket) error {
	switch err := l.meanwhile(); {
	case err != nil:
		return err
	case from.Commit != l.base:
		return git.ErrMoved
	case l.mishap(10):
		return &git.ObstacleError{Reason: "a file is in the way"}
	case !l.passed[to.Tree]:
		l.fail("the untested tree %q lands", to.Tree)
	}
	for _, name := range strings.Fields(strings.TrimPrefix(to.Commit, from.Commit)) {
		if fault := l.unfit(l.patches[name]); fault != "" {
			l.fail("%s of %s lands, but %s", name, l.patches[name].ticket, fault)
		}
		l.landed[l.patches[name].ticket] = true
	}
	l.base = to.Commit
	return l.meanwhile()
}

func (l line) unfit(p *patch) string {
	t := l.board.Ticket(p.ticket)
	switch {
	case !p.judged:
		return "no reviewer has passed it"
	case !p.reviewed && !p.excused:
		return "Codex has not reviewed it"
	case p.reviewed && p.flawed && !p.waived:
		return "a finding is open"
	case l.board.Rules.Approve && !p.approved:
		return "the person has not approved it"
	case t.Stage != board.Merging || t.HandIn.Patch != p.name:
		return fmt.Sprintf("the ticket is %s with other work", t.Stage)
	case l.landed[t.ID]:
		return "the ticket has landed already"
	case slices.ContainsFunc(t.After, func(id string) bool { return !l.landed[id] }):
		return "a ticket before it has not landed"
	}
	return ""
}

func (l line) Rest(context.Context) error { return l.meanwhile() }
