package crew

import (
	"tares/challenger"
	"tares/crew/board"
	"tares/crew/settings"
	"tares/internal/codex"
	"tares/internal/event"
)

// Assignment describes a ticket to the challenger. Workspace may be empty when no commit will be made.
func (c *Crew) Assignment(t *board.Ticket, workspace string) challenger.Assignment {
	a := c.Errand(t.ID, t.Repo, "Ticket "+t.ID+": "+t.Title+"\n\n"+t.Body)
	a.Workspace, a.Labels[event.LabelTicket] = workspace, t.ID
	if t.Goal != "" {
		a.Labels[event.LabelGoal] = t.Goal
	}
	return a
}

// Errand describes other work of the crew's, in one of its repositories.
func (c *Crew) Errand(name, repo, job string) challenger.Assignment {
	return challenger.Assignment{
		ID: c.ID + "-" + name, Repo: c.Repo(repo).Path, Job: job, Labels: map[string]string{event.LabelCrew: c.ID},
		Options: challengerOptions(c.Settings),
	}
}

func challengerOptions(s settings.Settings) challenger.Options {
	return challenger.Options{Model: s.Codex.Model.Model, Effort: s.Codex.Effort, Timeout: s.Timing.Review.Duration}
}

// Codex returns the CLI that a crew with these settings reviews with.
func Codex(s settings.Settings) codex.CLI { return challengerOptions(s).Codex() }

// CancelReviews ends the Codex runs for the board's tickets.
func (c *Crew) CancelReviews(b *board.Board) {
	for _, t := range b.Tickets {
		if t.Started && c.Repo(t.Repo) != nil {
			challenger.Cancel(c.Assignment(t, ""))
		}
	}
}
