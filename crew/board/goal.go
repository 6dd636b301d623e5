package board

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/google/uuid"

	"tares/internal/event"
	"tares/internal/text"
)

// GoalStage is how far a goal has come.
type GoalStage string

// A goal's stages, in order.
const (
	Planning   GoalStage = "planning"
	Proposed   GoalStage = "proposed"
	Underway   GoalStage = "building"
	Delivering GoalStage = "delivering"
	Releasing  GoalStage = "releasing"
)

// Goal is what the person wants, in their words.
type Goal struct {
	ID, Text  string
	Stage     GoalStage
	Trusted   bool   // its plan needs no approval
	Feedback  string // on the plan that the person turned down
	Tickets   []string
	Replans   int
	Branch    string // collects its tickets when they share a pull request
	Delivered bool   // its branch takes no more tickets
	Releaser  Seat
	Release   *Proposal
}

// Proposal is a release that the releaser has drafted.
type Proposal struct {
	Version, Notes string
	Approved       bool
	Begun          bool // saved before the command starts, so that it never runs twice unasked
}

// Title returns the goal's first line.
func (g *Goal) Title() string {
	line, _, _ := strings.Cut(g.Text, "\n")
	return text.Head(text.Line(strings.TrimLeft(line, "# ")), 100)
}

func (g *Goal) needsReleaser() bool { return g != nil && g.Stage == Releasing && g.Release == nil }

// Goal finds a goal that is not done, or returns nil.
func (b *Board) Goal(id string) *Goal {
	if i := slices.IndexFunc(b.Goals, func(g *Goal) bool { return g.ID == id }); i >= 0 {
		return b.Goals[i]
	}
	return nil
}

// CheckGoal tidies a goal, and refuses words that cannot be one.
func CheckGoal(words string) (string, error) {
	switch words = strings.TrimSpace(words); {
	case words == "":
		return "", errors.New("the goal is empty; say what to build, or run `tares factory spec` to work it out")
	case strings.ContainsAny(words, "\x00\ufffd") || strings.HasPrefix(words, `{\rtf`):
		return "", errors.New("the goal is not plain text; save it as Markdown or text in UTF-8")
	}
	return words, checkText("goal", words)
}

// AddGoal gives the orchestrator a goal to plan. Giving it again while it is
// open, as when a command is repeated after a crash, adds nothing.
func (b *Board) AddGoal(words string, trusted bool) (*Goal, error) {
	words, err := CheckGoal(words)
	if err != nil {
		return nil, err
	}
	if i := slices.IndexFunc(b.Goals, func(g *Goal) bool { return g.Text == words }); i >= 0 {
		return b.Goals[i], nil
	}
	b.Last.Goal++
	g := &Goal{ID: "G" + strconv.Itoa(b.Last.Goal), Text: words, Stage: Planning, Trusted: trusted}
	g.Branch = "tares/" + g.ID + "-" + uuid.NewString()[:6] // an earlier crew may have left a G1
	b.Goals = append(b.Goals, g)
	b.Log(Progress, "", "goal %s: %s", g.ID, g.Title())
	return g, nil
}

// Deliver records that a goal's branches have tickets of their own, which carry the goal's work to the base.
func (b *Board) Deliver(g *Goal, carriers []*Ticket) {
	for _, carrier := range carriers {
		for _, t := range b.MergedFor(g) {
			if t.Repo == carrier.Repo && t.Onto != "" {
				t.Carrier, carrier.Carries = carrier.ID, append(carrier.Carries, t.ID)
			}
		}
	}
	g.Stage = Underway
}

func (b *Board) propose(g *Goal, critique, reply string) {
	if g.Trusted {
		b.begin(g)
		return
	}
	g.Stage = Proposed
	var detail strings.Builder
	for _, t := range b.drafts(g) {
		fmt.Fprintf(&detail, "%s  %s", t.ID, t.Title)
		if len(t.After) > 0 {
			fmt.Fprintf(&detail, " (after %s)", strings.Join(t.After, ", "))
		}
		detail.WriteString("\n")
	}
	if critique != "" {
		fmt.Fprintf(&detail, "\n%s\n", critique)
	}
	fmt.Fprintf(&detail, "\nThe orchestrator says: %s", text.Head(reply, 4000))
	b.raise(Item{Kind: PlanReady, Goal: g.ID, Detail: detail.String(),
		Question: fmt.Sprintf("Build this plan for %s, %q?", g.ID, g.Title())})
}

func (b *Board) drafts(g *Goal) []*Ticket {
	return slices.DeleteFunc(slices.Clone(b.Tickets), func(t *Ticket) bool { return t.Goal != g.ID || t.Stage != Draft })
}

func (b *Board) begin(g *Goal) {
	g.Stage = Underway
	for _, t := range b.drafts(g) {
		b.move(t, Queued)
	}
}

func (b *Board) dropDrafts(g *Goal, why string) (err error) {
	for _, t := range b.drafts(g) {
		err = errors.Join(err, b.Cancel(t.ID, why))
	}
	return err
}

func (b *Board) advanceGoals() {
	open := map[string]bool{}
	for _, t := range b.Tickets {
		open[t.Goal] = open[t.Goal] || !t.Finished()
	}
	for _, g := range slices.Clone(b.Goals) {
		if g.Stage != Underway || open[g.ID] || (b.Duty != nil && b.Duty.Goal == g.ID) {
			continue
		}
		switch merged := b.MergedFor(g); {
		case !g.Delivered && slices.ContainsFunc(merged, func(t *Ticket) bool { return t.Onto != "" }):
			g.Stage, g.Delivered = Delivering, true
		case b.Rules.Release && slices.ContainsFunc(merged, func(t *Ticket) bool { return t.Onto == "" }):
			g.Stage = Releasing
		default:
			b.endGoal(g)
		}
	}
	if len(b.Loose) > 0 && !open[""] {
		b.drain(event.Drained{Tickets: b.Loose})
		b.Loose = nil
	}
}

// MergedFor returns the goal's merged tickets.
func (b *Board) MergedFor(g *Goal) (merged []*Ticket) {
	for _, id := range g.Tickets {
		if t := b.Ticket(id); t.Stage == Merged {
			merged = append(merged, t)
		}
	}
	return merged
}

func (b *Board) endGoal(g *Goal) {
	b.Goals = slices.DeleteFunc(b.Goals, func(other *Goal) bool { return other == g })
	b.withdraw(func(i *Item) bool { return i.Goal == g.ID || i.Task.Goal == g.ID })
	b.Log(Success, "", "goal %s is over: %d of %s merged", g.ID, len(b.MergedFor(g)), text.Count(len(g.Tickets), "ticket"))
	b.drain(event.Drained{Goal: g.ID, Text: g.Text, Tickets: g.Tickets})
}

// drain announces finished work, if any was done.
func (b *Board) drain(drained event.Drained) {
	for _, id := range drained.Tickets {
		cost := b.Ticket(id).Cost
		for role, dollars := range cost.Dollars {
			put(&drained.Cost.Dollars, role, drained.Cost.Dollars[role]+dollars)
		}
		drained.Cost.CodexTokens += cost.CodexTokens
	}
	if drained.Cost.Total() > 0 {
		b.Drained = append(b.Drained, drained)
	}
}

// ProposeRelease takes the releaser's draft to the desk.
func (b *Board) ProposeRelease(task Task, version, notes string) error {
	g := b.Goal(task.Goal)
	if b.Seat(task) == nil || !g.needsReleaser() {
		return ErrStale
	}
	b.conclude(task)
	g.Release = &Proposal{Version: version, Notes: notes}
	b.raise(Item{Kind: ReleaseNext, Goal: g.ID, Detail: notes, Recommended: "release", Question: fmt.Sprintf("Release %s as %s?", g.ID, version)})
	return nil
}

// BeginRelease reports whether the release command may run now. If it has been
// begun before and nobody knows how that ended, the person is asked first.
func (b *Board) BeginRelease(g *Goal) bool {
	if g.Release.Begun {
		b.ReleaseFailed(g, "was cut short, and may have got part or all of the way", "")
		return false
	}
	g.Release.Begun = true
	return true
}

// ReleaseFailed asks the person whether to run the release command again.
func (b *Board) ReleaseFailed(g *Goal, how, output string) {
	g.Release.Approved = false
	b.raise(Item{Kind: ReleaseNext, Goal: g.ID, Detail: output,
		Question: fmt.Sprintf("The release command for %s %s. Run it again?", g.Release.Version, how)})
}

// Released ends a goal whose release command has succeeded.
func (b *Board) Released(g *Goal) {
	b.Log(Success, "", "released %s", g.Release.Version)
	b.endGoal(g)
}
