package summary

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"tares/internal/api"
	"tares/internal/event"
	"tares/internal/server/store"
	"tares/internal/text"
	"tares/templates"
)

// dossier is all that the model is told, and where its answer goes.
type dossier struct {
	templates.SummaryInput
	summary api.Summary
	repo    event.Repo
	covers  int
}

var errNothingNew = errors.New("nothing new to summarize")

func (w *Writer) gather(ctx context.Context, id string) (d dossier, err error) {
	if d.summary, _, err = w.Store.Summary(ctx, id); err != nil {
		return d, err
	}
	if d.summary.Crew != "" {
		err = w.gatherCrew(ctx, &d)
	} else {
		err = w.gatherSession(ctx, id, &d)
	}
	if err != nil {
		return d, err
	}
	d.Repo = d.repo.Name
	for _, fact := range d.summary.Facts {
		d.Facts = append(d.Facts, fact.Name+": "+fact.Value)
	}
	known, err := w.Store.Memories(ctx, api.MemoryQuery{Within: &d.repo})
	for _, memory := range known.Items {
		if memory.State != api.Proposed || memory.Summary != id {
			d.Known = append(d.Known, fmt.Sprintf("(%s) %s", memory.State, memory.Text))
		}
	}
	return d, err
}

func (w *Writer) gatherSession(ctx context.Context, id string, d *dossier) error {
	session, err := w.Store.Session(ctx, id, nil)
	if api.HasStatus(err, http.StatusNotFound) || err == nil && (!session.Summarized() || d.summary.State == api.SummaryWritten && d.summary.Covers == session.Activity()) {
		return errNothingNew
	}
	d.repo, d.covers = session.Repository, session.Activity()
	d.summary = api.Summary{ID: id, Session: id, Time: session.Updated, Facts: session.Facts(), Text: d.summary.Text}
	var told story
	for query := (api.TimelineQuery{Session: id, Paging: api.Paging{Limit: 500}}); err == nil && d.covers > 0; {
		var page api.Timeline
		page, err = w.Store.Timeline(ctx, query)
		for _, e := range slices.Backward(page.Events) {
			told.prependEvent(e)
		}
		if query.Before = page.Next; page.Next == "" {
			break
		}
	}
	d.Story = told.String()
	return err
}

func (w *Writer) gatherCrew(ctx context.Context, d *dossier) error {
	drained, found, err := w.Store.Drained(ctx, d.summary.ID)
	if err != nil || !found || d.summary.State == api.SummaryWritten {
		return cmp.Or(err, errNothingNew)
	}
	d.Crew = true
	var told story
	var reviews []api.Event
	merged, unreviewed := 0, 0
	for _, id := range slices.Backward(drained.Tickets) {
		ticket, _, err := w.Store.Ticket(ctx, d.summary.Crew, id)
		if err != nil {
			return err
		}
		events, err := w.Store.CrewReviews(ctx, d.summary.Crew, event.LabelTicket, id)
		if err != nil {
			return err
		}
		for _, review := range slices.Backward(ticket.Reviews) {
			told.prepend(useful, fmt.Sprintf("The %s (passed: %t)", review.Judge, review.Passed), text.Head(review.Notes, 1000))
		}
		for _, e := range slices.Backward(events) {
			told.prependEvent(e)
			reviews = append(reviews, e)
		}
		told.prepend(useful, "Builder", text.Head(ticket.Summary, 1000))
		told.prepend(vital, fmt.Sprintf("Ticket %s in %s, %s", id, ticket.Repo, ticket.State), ticket.Title+"\n"+text.Head(ticket.Body, 1000))
		if ticket.State == "merged" {
			merged++
		}
		if ticket.Unreviewed {
			unreviewed++
		}
		for _, session := range ticket.Sessions {
			if station, err := w.Store.Session(ctx, session, nil); err == nil { // it may not have been streamed
				d.repo = station.Repository
			}
		}
	}
	ofGoal, err := w.Store.CrewReviews(ctx, d.summary.Crew, event.LabelGoal, drained.Goal)
	if err != nil {
		return err
	}
	for _, e := range slices.Backward(ofGoal) {
		if e.Type == event.ChallengePlan {
			told.prependEvent(e)
			reviews = append(reviews, e)
		}
	}
	told.prepend(vital, "Person", text.Head(drained.Text, 8000))
	tickets := fmt.Sprintf("%d of %d merged", merged, len(drained.Tickets))
	if unreviewed > 0 {
		tickets += fmt.Sprintf(", %d without a review", unreviewed)
	}
	d.summary.Facts = slices.Concat([]api.Fact{{Name: "Tickets", Value: tickets}}, store.Totals(reviews).Codex.Facts(), []api.Fact{{Name: "Cost, with Codex estimated", Value: api.Dollars(drained.Cost.Total())}})
	d.Story = told.String()
	return nil
}

// How much a part of a story matters.
const (
	detail = iota
	useful
	vital
)

// storyBytes is about 50,000 tokens, which every current model holds.
const storyBytes = 200 << 10

// story is built from its end, and kept within storyBytes: what matters least
// goes first, and from the middle, since a session's start and end say most.
type story struct {
	parts   []part // newest first
	size    int
	trimmed bool
}

type part struct {
	weight int
	text   string
}

func (s *story) prependEvent(e api.Event) {
	who, what := e.Describe()
	switch {
	case e.Type == event.ChallengePlan:
		s.prepend(vital, who, text.Head(what, 6000))
		s.prepend(vital, "The plan", text.Head(event.DataAs[event.Challenge](e.Event).Plan, 6000))
	case who == "Codex" || who == "Person":
		s.prepend(vital, who, text.Head(what, 4000))
	case e.Type == event.AssistantMessage:
		s.prepend(useful, who, text.Head(what, 1500))
	case e.Type == event.ToolCall:
		s.prepend(detail, who+" calls", what)
	case e.Type == event.ToolResult && event.DataAs[event.Entry](e.Event).Failed:
		s.prepend(detail, "It fails", text.Tail(what, 300))
	}
}

func (s *story) prepend(weight int, who, what string) {
	if what == "" {
		return
	}
	// Indenting keeps quoted words from passing for another speaker's.
	line := who + ": " + strings.ReplaceAll(strings.TrimSpace(what), "\n", "\n    ") + "\n"
	s.parts, s.size = append(s.parts, part{weight, line}), s.size+len(line)
	if s.size > 2*storyBytes {
		s.trim()
	}
}

func (s *story) trim() {
	for weight := detail; s.size > storyBytes; weight++ {
		for step := 0; step < len(s.parts) && s.size > storyBytes; step++ {
			at := len(s.parts)/2 + (step+1)/2*(1-step%2*2) // outwards from the middle
			if p := &s.parts[at]; p.weight == weight {
				s.size, p.text, s.trimmed = s.size-len(p.text), "", true
			}
		}
		s.parts = slices.DeleteFunc(s.parts, func(p part) bool { return p.text == "" })
	}
}

func (s *story) String() string {
	s.trim()
	var out strings.Builder
	if s.trimmed {
		out.WriteString("(The record is too long to show whole, so parts are left out.)\n")
	}
	for _, p := range slices.Backward(s.parts) {
		out.WriteString(p.text)
	}
	return out.String()
}
