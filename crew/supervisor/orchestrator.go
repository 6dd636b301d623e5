package supervisor

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/mark3labs/mcp-go/server"

	"tares/challenger"
	"tares/crew/board"
	"tares/internal/event"
	"tares/internal/text"
	"tares/templates"
)

// checkout is a repository that a station may read.
type checkout struct{ Name, Dir string }

// browse gives a station that only reads a checkout of each repository's base.
func (s *shift) browse(ctx context.Context, name string, p *post) (checkouts []checkout, err error) {
	for i, repo := range s.Settings.Repos {
		yard := s.yards[repo.Name]
		base, err := yard.Recent(ctx, "")
		if err != nil {
			return nil, err
		}
		w := yard.Workspace(repo.Name + "-" + name)
		if err := w.Browse(ctx, base.Commit); err != nil {
			return nil, err
		}
		if i == 0 {
			p.workIn(w, reading)
			p.assignment = s.Errand(name, repo.Name, "")
		} else {
			p.options.Settings.Permissions.Folders = append(p.options.Settings.Permissions.Folders, w.Dir)
		}
		checkouts = append(checkouts, checkout{repo.Name, w.Dir})
	}
	return checkouts, nil
}

type planInput struct {
	Tickets []board.Planned `json:"tickets"`
}

type reviseInput struct {
	Ticket string `json:"ticket" jsonschema_description:"Its id, such as T3"`
	Title  string `json:"title,omitempty"`
	Body   string `json:"body,omitempty" jsonschema_description:"The whole new body"`
}

type cancelInput struct {
	Ticket string `json:"ticket" jsonschema_description:"Its id, such as T3"`
	Reason string `json:"reason,omitempty"`
}

type answerInput struct {
	Answer string `json:"answer" jsonschema_description:"The decision, and the reason for it"`
}

type escalateInput struct {
	Question       string   `json:"question" jsonschema_description:"For a person who has not been following"`
	Options        []string `json:"options,omitempty" jsonschema_description:"The likely answers, a few words each"`
	Recommendation string   `json:"recommendation,omitempty" jsonschema_description:"The option that you would choose"`
}

func (s *shift) orchestratorPost(ctx context.Context, task board.Task, guest string, p *post) error {
	checkouts, err := s.browse(ctx, guest+"orchestrator", p)
	if err != nil {
		return err
	}
	p.options.Brief = templates.Station("orchestrator.md", struct {
		Builders int
		Repos    []checkout
	}{s.Settings.Builders, checkouts})
	p.opening = (*board.Board).DutyMessage
	p.tools = []server.ServerTool{
		tool("add_tickets", "Give the whole plan. It reaches the board when you end your turn; calling this again before then replaces it.",
			func(ctx context.Context, input planInput) (string, error) {
				return s.addTickets(ctx, task, input.Tickets)
			}),
		boardTool(s, "revise_ticket", "Rewrite an open ticket.", "Revised.", func(b *board.Board, input reviseInput) error {
			t, err := b.Find(input.Ticket)
			if err != nil {
				return err
			}
			spec := t.Spec()
			spec.Title, spec.Body = cmp.Or(input.Title, t.Title), cmp.Or(input.Body, t.Body)
			b.Log(board.Answered, t.ID, "The orchestrator rewrote the ticket, which read: %s", text.Head(t.Title+"\n"+t.Body, 2000))
			return b.Edit(t.ID, spec)
		}),
		boardTool(s, "cancel_ticket", "Cancel an open ticket. Its work is kept, and the person decides about its dependants.", "Cancelled.",
			func(b *board.Board, input cancelInput) error {
				b.Log(board.Answered, strings.ToUpper(input.Ticket), "The orchestrator cancelled the ticket: %s", input.Reason)
				return b.Cancel(input.Ticket, "by the orchestrator")
			}),
		boardTool(s, "answer", "Answer the builder's question.", "Sent. End your turn now.",
			func(b *board.Board, input answerInput) error { return b.AnswerBuilder(task, input.Answer) }),
		boardTool(s, "escalate", "Put a question about the ticket in hand before the person. The ticket waits for them.", "It is before the person. End your turn now.",
			func(b *board.Board, input escalateInput) error {
				return b.Escalate(task, input.Question, input.Options, input.Recommendation)
			}),
	}
	return nil
}

// addTickets checks a plan, has Codex critique it, and keeps it as the duty's draft.
func (s *shift) addTickets(ctx context.Context, task board.Task, plan []board.Planned) (reply string, err error) {
	var duty board.Duty
	var job string
	s.look(func(b *board.Board) {
		if b.Duty == nil {
			err = board.ErrStale
			return
		}
		if duty = *b.Duty; b.Goal(duty.Goal) != nil {
			job = b.Goal(duty.Goal).Text
		}
		plan, err = b.CheckPlan(plan)
	})
	if err != nil {
		return "", err
	}
	if duty.Drafts >= board.MaxDrafts {
		return "", fmt.Errorf("you have given %d versions, and the last one stands; end your turn, saying what you would still change", duty.Drafts)
	}
	reply, critique := "The plan is accepted. End your turn now.", ""
	if s.Settings.Challenger {
		errand := s.Errand("plan", cmp.Or(plan[0].Repo, s.Settings.Repos[0].Name), job)
		if duty.Goal != "" {
			errand.Labels[event.LabelGoal] = duty.Goal
		}
		verdict, result, err := challenger.Critique(ctx, errand, task.Key, templates.Station("tickets", plan))
		if err != nil {
			return "", err
		}
		s.followHistory()
		if critique = board.Describe(verdict, result); len(result.Findings) > 0 {
			reply = templates.Station("critiqued", critique)
		}
	}
	return reply, s.update(func(b *board.Board) error { return b.Draft(task, plan, critique) })
}
