package console

import (
	"cmp"
	"fmt"
	"maps"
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
	Legend   []track
}

// Length says how long the whole took.
func (t timeline) Length() string { return api.Duration(t.To.Sub(t.From)) }

type timelineRow struct {
	event.Ticket
	Height int
	Bars   []timelineBar
}

type timelineBar struct {
	track
	X, Width, Tip string
}

// track is how one kind of work is drawn. Work that runs side by side lies at different heights.
type track struct {
	Work, Tone string
	Y, Height  int
}

var usualTracks = []track{
	{"prepare", "prepare", 0, 15}, {"builder", "builder", 0, 15}, {"reviewer", "reviewer", 0, 15},
	{"check", "check", 16, 4}, {"queue", "queue", 0, 15}, {"tests", "tests", 16, 4},
}

// tracks returns the usual tracks and, below them, one for each other judge, in the order of their names.
func tracks(rows []timelineRow) []track {
	const top, height, tones = 21, 8, 4 // the style sheet has that many for judges
	judges := map[string]bool{}
	for _, row := range rows {
		for _, span := range row.Spans {
			judges[span.Work] = true
		}
	}
	for _, usual := range usualTracks {
		delete(judges, usual.Work)
	}
	all := slices.Clone(usualTracks)
	for i, judge := range slices.Sorted(maps.Keys(judges)) {
		all = append(all, track{judge, fmt.Sprint("judge-", i%tones), top + i*(height+1), height})
	}
	return all
}

func newTimeline(crew store.Crew, recorded []event.Ticket) (t timeline) {
	now := crew.Updated // a crew that is down has stopped working
	if crew.Running() {
		now = time.Now()
	}
	seen := map[string]bool{}
	for _, ticket := range slices.Concat(crew.Board.Tickets, recorded) {
		if len(ticket.Spans) == 0 || seen[ticket.ID] {
			continue
		}
		seen[ticket.ID], t.Rows = true, append(t.Rows, timelineRow{Ticket: ticket, Height: 20})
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
	t.Legend = tracks(t.Rows)
	byWork := map[string]track{}
	for _, on := range t.Legend {
		byWork[on.Work] = on
	}
	length := max(t.To.Sub(t.From).Seconds(), 0.001)
	for i, row := range t.Rows {
		for _, span := range row.Spans {
			took := cmp.Or(span.End, now).Sub(span.Start)
			on := byWork[span.Work]
			t.Rows[i].Height = max(t.Rows[i].Height, on.Y+on.Height)
			t.Rows[i].Bars = append(t.Rows[i].Bars, timelineBar{
				on, percent(span.Start.Sub(t.From).Seconds(), length), percent(max(took.Seconds(), length/400), length), span.Work + ": " + api.Duration(took),
			})
		}
	}
	return t
}
