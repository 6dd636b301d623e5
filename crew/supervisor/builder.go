package supervisor

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"

	"github.com/mark3labs/mcp-go/server"

	"tares/challenger"
	"tares/crew"
	"tares/crew/board"
	"tares/crew/workspace"
	"tares/internal/claude"
	"tares/internal/event"
	"tares/internal/proc"
	"tares/internal/text"
	"tares/templates"
)

// builder is a builder's tools.
type builder struct {
	*shift
	task      board.Task
	yard      *workspace.Yard
	workspace *workspace.Workspace
	busy      sync.Mutex // a model can call several tools at once
}

func (s *shift) builderPost(ctx context.Context, task board.Task, guest string, p *post) error {
	t, yard, base, err := s.ticketOnBase(ctx, task.Ticket)
	if err != nil {
		return err
	}
	var elsewhere []*board.Ticket
	s.look(func(b *board.Board) { elsewhere = b.BuiltElsewhere(t, b.Rules.Bases[t.Repo]) })
	if err := crew.CheckFoundations(ctx, yard, base, t, elsewhere); err != nil {
		return err
	}
	w := yard.Workspace(t.ID)
	if err := errors.Join(workspace.Writable(yard.Source), w.Claim(ctx, t, base)); err != nil {
		return err
	}
	if guest == "" && (!t.Started || t.Kept != "") {
		s.record(func(b *board.Board) { b.Ticket(t.ID).Started, b.Ticket(t.ID).Kept = true, "" })
	}
	if _, done := s.readied.LoadOrStore(t.Repo, true); !done && guest == "" {
		s.tasks.Go(func() { yard.Ready(s.ctx, base.Commit) })
	}
	p.workIn(w, editing)
	if s.Settings.Sandbox {
		// The project's hooks would run outside the sandbox, on scripts that the builder can edit. Its CLAUDE.md comes by another door.
		p.options.IgnoreProject, p.options.Guidelines = true, true
		p.options.Env = append(p.options.Env, claude.GuidelinesVariable)
	}
	p.options.Brief, p.assignment = templates.Station("builder.md", s.Settings), s.Assignment(t, w.Dir)
	p.tools = (&builder{shift: s, task: task, yard: yard, workspace: w}).tools()
	p.opening = func(b *board.Board) string {
		opening := struct {
			Ticket     *board.Ticket
			Goal, Base string
			Resumed    bool
		}{Ticket: b.Ticket(t.ID), Base: base.Branch, Resumed: t.Started}
		if g := b.Goal(t.Goal); g != nil {
			opening.Goal = g.Text
		}
		return templates.Station("build", opening)
	}
	mirrored := w.Moves()
	if t.Started {
		mirrored = 0 // the last process may have died before its commit was copied
	}
	p.afterTool = func() {
		moves := w.Moves()
		if moves == mirrored {
			return
		}
		saved, err := w.Mirror(ctx, t)
		if err != nil {
			return // as while the person has the branch checked out; it is tried again after the next call
		}
		if mirrored = moves; saved != "" {
			s.record(func(b *board.Board) {
				b.Log(board.Rescued, t.ID, "your own commit on %s is no part of the ticket, and is saved as %s", t.Branch(), saved)
			})
		}
	}
	return nil
}

type handInInput struct {
	Summary string `json:"summary" jsonschema_description:"For the reviewer and the person: what you built, how it is tested, and what you decided or left out"`
}

type askInput struct {
	Question string `json:"question" jsonschema_description:"One self-contained question, with the choices that you see and the one that you favour"`
}

type disputeInput struct {
	Evidence string `json:"evidence" jsonschema_description:"Why the finding is wrong: the code, test or output that shows it"`
	Finding  string `json:"finding,omitempty" jsonschema_description:"The finding's number or id; every blocking finding if left out"`
}

const endTurn = " End your turn now; you will be resumed if there is more to do."

func (b *builder) tools() []server.ServerTool {
	return []server.ServerTool{
		tool("hand_in", "Hand in the ticket for review and merging. Everything must be committed.", b.handIn),
		tool("run_tests", "Run the project's tests on your working tree, as the merge queue will.", b.runTests),
		boardTool(b.shift, "ask", "Ask the orchestrator, and through it the person, something that you cannot settle. Your ticket waits for the answer.",
			"Asked."+endTurn, func(bd *board.Board, input askInput) error { return bd.Ask(b.task, input.Question) }),
		tool("dispute", "Put a blocking finding of Codex's that you can show to be wrong before the person. It stays open, and your ticket waits for their decision.", b.dispute),
	}
}

func (b *builder) runTests(ctx context.Context, _ struct{}) (string, error) {
	b.busy.Lock()
	defer b.busy.Unlock()
	result, err := b.workspace.Test(ctx, b.yard.Test)
	if err == nil && !result.Passed {
		err = errors.New(result.Output)
	}
	return text.Tail(result.Output, 2000), err
}

func (b *builder) handIn(ctx context.Context, input handInInput) (string, error) {
	b.busy.Lock()
	defer b.busy.Unlock()
	handIn, audit, err := b.pin(ctx, input.Summary)
	_, gitFailed := errors.AsType[*proc.ExitError](err)
	switch {
	case gitFailed && ctx.Err() == nil: // no builder can mend that, so the person should hear of it
		b.record(func(bd *board.Board) { bd.Failed(b.task, err) })
		return "", err
	case err != nil:
		return "", err
	case len(audit.Blocking) > 0 && audit.Capped:
		return "Not handed in: Codex still objects after its last round, so the person will decide." + endTurn,
			b.update(func(bd *board.Board) error { return bd.Contest(b.task, board.RoundCap, audit.Blocking, "") })
	case len(audit.Blocking) > 0:
		return "", errors.New("Not handed in.\n\n" + audit.Instructions) //nolint:staticcheck // it is a message for a model
	}
	return "Handed in." + endTurn, b.update(func(bd *board.Board) error { return bd.HandIn(b.task, handIn) })
}

// pin copies the builder's work out of its reach, and finds out where it stands with Codex.
func (b *builder) pin(ctx context.Context, summary string) (board.HandIn, board.Audit, error) {
	t, _, base, err := b.ticketOnBase(ctx, b.task.Ticket)
	if err != nil {
		return board.HandIn{}, board.Audit{}, err
	}
	if t.Stage != board.Building && t.Stage != board.Queued {
		return board.HandIn{}, board.Audit{}, errors.New("you have handed in already; end your turn")
	}
	handIn, err := b.workspace.Pin(ctx, t, base.Commit, text.Head(summary, 20_000))
	if err != nil {
		return board.HandIn{}, board.Audit{}, err
	}
	audit, err := b.audit(ctx, t, handIn.Range)
	return handIn, audit, err
}

func (b *builder) dispute(ctx context.Context, input disputeInput) (string, error) {
	b.busy.Lock()
	defer b.busy.Unlock()
	_, audit, err := b.pin(ctx, "")
	if err != nil {
		return "", err
	}
	findings := audit.Blocking
	if len(findings) == 0 {
		return "", errors.New("no finding blocks your commits, so there is nothing to dispute")
	}
	if choice := strings.TrimSpace(input.Finding); choice != "" {
		ids, err := challenger.Choose(findings, choice)
		if err != nil {
			return "", err
		}
		findings = slices.DeleteFunc(findings, func(f event.Finding) bool { return !slices.Contains(ids, f.ID) })
	}
	return "It is before the person." + endTurn,
		b.update(func(bd *board.Board) error { return bd.Contest(b.task, board.Disputed, findings, input.Evidence) })
}
