package console

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"tares/internal/api"
	"tares/internal/event"
	"tares/internal/server/store"
	"tares/internal/text"
)

// graph is tickets in columns, each to the right of all that it waits for.
type graph struct {
	Width, Height int
	Nodes         []*node
	Edges         []string // SVG paths
}

type node struct {
	event.Ticket
	Label  string
	X, Y   int
	column int
}

const nodeWidth, nodeHeight, gapX, gapY = 210, 56, 56, 16

func layOut(tickets []event.Ticket) (g graph) {
	byID, placed, filled := map[string]event.Ticket{}, map[string]*node{}, map[int]int{}
	for _, t := range tickets {
		byID[t.ID] = t
	}
	var place func(event.Ticket) *node
	place = func(t event.Ticket) *node {
		if placed[t.ID] != nil {
			return placed[t.ID]
		}
		n := &node{Ticket: t, Label: text.Head(t.Title, 26)}
		placed[t.ID] = n // before its dependencies, so that even a cycle ends
		var before []*node
		for _, id := range t.After {
			if other, onBoard := byID[id]; onBoard {
				before = append(before, place(other))
				n.column = max(n.column, before[len(before)-1].column+1)
			}
		}
		if n.X, n.Y = 1+n.column*(nodeWidth+gapX), 1+filled[n.column]; len(before) > 0 {
			n.Y = max(n.Y, before[0].Y) // level with it, where there is room
		}
		filled[n.column] = n.Y - 1 + nodeHeight + gapY
		for _, from := range before {
			x, y, end := from.X+nodeWidth, from.Y+nodeHeight/2, n.Y+nodeHeight/2
			g.Edges = append(g.Edges, fmt.Sprintf("M%d %dC%d %[2]d %[4]d %d %d %[5]d", x, y, x+gapX/2, n.X-gapX/2, end, n.X))
		}
		g.Nodes, g.Width, g.Height = append(g.Nodes, n), max(g.Width, n.X+nodeWidth+1), max(g.Height, n.Y+nodeHeight+1)
		return n
	}
	for _, t := range tickets {
		place(t)
	}
	return g
}

// timeline shows who worked on each ticket when.
type timeline struct {
	From, To time.Time
	Rows     []timelineRow
	Works    []string
}

// Length says how long the whole took.
func (t timeline) Length() string { return api.Duration(t.To.Sub(t.From)) }

type timelineRow struct {
	event.Ticket
	Bars []timelineBar
}

type timelineBar struct{ Work, X, Width, Tip string }

func newTimeline(crew store.Crew, recorded []event.Ticket) timeline {
	t := timeline{Works: []string{"prepare", "builder", "reviewer", "check", "queue"}}
	now := crew.Updated // a crew that is down has stopped working
	if crew.Running() {
		now = time.Now()
	}
	seen := map[string]bool{}
	for _, ticket := range slices.Concat(crew.Board.Tickets, recorded) {
		if len(ticket.Spans) == 0 || seen[ticket.ID] {
			continue
		}
		seen[ticket.ID], t.Rows = true, append(t.Rows, timelineRow{Ticket: ticket})
		for _, span := range ticket.Spans {
			if t.From.IsZero() || span.Start.Before(t.From) {
				t.From = span.Start
			}
			if end := cmp.Or(span.End, now); end.After(t.To) {
				t.To = end
			}
		}
	}
	slices.SortFunc(t.Rows, func(a, b timelineRow) int { return a.Spans[0].Start.Compare(b.Spans[0].Start) })
	length := max(t.To.Sub(t.From).Seconds(), 0.001)
	for i, row := range t.Rows {
		for _, span := range row.Spans {
			took := cmp.Or(span.End, now).Sub(span.Start)
			work := span.Work
			if work != "tests" && !slices.Contains(t.Works, work) {
				work = "reviewer" // it is another judge
			}
			t.Rows[i].Bars = append(t.Rows[i].Bars, timelineBar{
				work, percent(span.Start.Sub(t.From).Seconds(), length), percent(max(took.Seconds(), length/400), length), span.Work + ": " + api.Duration(took),
			})
		}
	}
	return t
}
