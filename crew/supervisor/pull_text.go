package supervisor

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"tares/crew/board"
	"tares/internal/event"
	"tares/internal/forge"
	"tares/internal/git"
	"tares/internal/text"
	"tares/templates"
)

// present opens a pull request for what has been pushed, or brings its words up to date.
func (l pullLine) present(ctx context.Context, hub *forge.Client, t *board.Ticket, pull board.Pull, branch string) (forge.Pull, error) {
	body, err := l.describe(t)
	if err != nil {
		return forge.Pull{}, err
	}
	opened := forge.Pull{Number: pull.Number, URL: pull.URL}
	if opened.Number == 0 {
		opened, err = hub.Open(ctx, forge.Proposal{Branch: branch, Base: l.yard.Base, Head: pull.Pushing, Title: t.Title, Body: body})
	} else {
		err = hub.SetBody(ctx, opened.Number, body)
	}
	if err != nil {
		return opened, err
	}
	// An account cannot approve its own pull request, so the verdict is a comment and a status.
	verdict := "Made by Tares from work that the crew's reviewer passed"
	heard := map[string]bool{}
	for _, review := range slices.Backward(t.Reviews) {
		if !heard[review.Judge] { // each judge's last word is its pass
			heard[review.Judge], verdict = true, "The crew's reviewer passed it"
			err = errors.Join(err, hub.Comment(ctx, opened.Number, review.Judge+" "+review.Commit, templates.Station("pull-verdict", review)))
		}
	}
	err = errors.Join(err, hub.SetStatus(ctx, pull.Pushing, "review", forge.Passed, verdict))
	switch {
	case t.Unreviewed:
		err = errors.Join(err, hub.SetStatus(ctx, pull.Pushing, "challenger", forge.Errored, "Codex has not reviewed every commit"))
	case l.Settings.Challenger:
		err = errors.Join(err, hub.SetStatus(ctx, pull.Pushing, "challenger", forge.Passed, "Every commit is reviewed, and no finding is open"))
	}
	return opened, err
}

func (l pullLine) describe(t *board.Ticket) (string, error) {
	page := struct {
		Ticket          *board.Ticket
		Rounds, Waivers []string
	}{Ticket: t}
	_, err := l.ReadHistory(l.yard.Source, 0, func(e event.Event, data event.Challenge) {
		if ticket := e.Labels[event.LabelTicket]; data.Reused || ticket != t.ID && !slices.Contains(t.Carries, ticket) {
			return
		}
		if e.Type == event.ChallengeCommit {
			page.Rounds = append(page.Rounds, fmt.Sprintf("Round %s of %q (%s): %s",
				e.Labels[event.LabelRound], data.Subject, git.Short(e.Labels[event.LabelCommit]), e.Labels[event.LabelVerdict]))
		}
		for _, f := range data.Findings {
			if e.Type == event.ChallengeWaived {
				page.Waivers = append(page.Waivers, fmt.Sprintf("%s, waived by %s: %s", f.Label(), data.By, data.Reason))
			} else {
				page.Rounds = append(page.Rounds, "  "+f.Label())
			}
		}
	})
	// GitHub takes 65,536 characters, and the challenger's part must not be what is cut.
	short := *t
	short.Body, short.HandIn = text.Head(t.Body, 15_000), &board.HandIn{Summary: text.Head(t.HandIn.Summary, 10_000)}
	page.Ticket = &short
	return templates.Station("pull", page), err
}
