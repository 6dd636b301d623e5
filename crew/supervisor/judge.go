package supervisor

import (
	"context"
	"errors"

	"github.com/mark3labs/mcp-go/server"

	"tares/crew/board"
	"tares/crew/workspace"
	"tares/internal/text"
	"tares/templates"
)

type verdictInput struct {
	Result string `json:"result" jsonschema:"enum=pass,enum=changes"`
	Notes  string `json:"notes" jsonschema_description:"For changes, each thing to change and where. For a pass, what you checked"`
}

// judgePost readies the reviewer, or any other station that judges a hand-in.
func (s *shift) judgePost(ctx context.Context, task board.Task, guest string, p *post) error {
	t, yard, base, err := s.ticketOnBase(ctx, task.Ticket)
	if err != nil {
		return err
	}
	if t.HandIn == nil {
		return board.ErrStale
	}
	// If the branch's own set-up fails, a judge can still read it, and the queue will say so.
	w, _, release, err := yard.Scratch(ctx, guest+workspace.ForReview, base.Commit, t.HandIn.To)
	if err != nil {
		return err
	}
	p.release = release
	diff, err := s.Diff(ctx, t)
	if err != nil {
		return err
	}
	p.workIn(w, commanding)
	// The branch could rewrite the settings and guidelines that it is judged by.
	p.options.IgnoreProject = true
	p.options.Brief, p.assignment = templates.Judge(string(task.Role)), s.Errand("review-"+t.ID, t.Repo, t.Title)
	p.opening = func(*board.Board) string {
		return templates.Station("review", struct {
			Ticket *board.Ticket
			Diff   string
		}{t, text.Head(diff, 60_000)})
	}
	p.tools = []server.ServerTool{
		boardTool(s, "give_verdict", "Pass the branch, or send it back to its builder with your notes.", "Recorded. End your turn now.",
			func(b *board.Board, input verdictInput) error {
				if input.Result != "pass" && input.Result != "changes" {
					return errors.New(`result must be "pass" or "changes"`)
				}
				return b.Verdict(task, input.Result == "pass", text.Head(input.Notes, 20_000))
			}),
	}
	return nil
}
