package console

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"

	"tares/internal/api"
	"tares/internal/event"
	"tares/internal/server/store"
)

type crewPage struct {
	store.Crew
	Tab      string
	Tabs     []string
	Refusal  string // why the reader cannot steer it
	Desk     []deskCard
	Lanes    []lane
	Graph    graph
	Timeline timeline
	Cards    []*summaryCard
	Commands []store.Command
}

type deskCard struct {
	event.DeskItem
	Choices []choice
	Sent    *store.Command // the latest answer
}

type choice struct{ Name, Meaning string }

type lane struct {
	Name    string
	Count   int
	Tickets []ticketCard
}

type ticketCard struct {
	event.Ticket
	Badges []api.Review
}

var lanes = []struct {
	name   string
	states []string
}{
	{"Waiting", []string{"blocked", "ready", "waiting"}}, {"Building", []string{"building"}},
	{"Landing", []string{"reviewing", "merging"}}, {"Done", []string{"merged", "cancelled"}},
}

func (c *console) crew(r *http.Request) (view, error) {
	ctx := r.Context()
	crew, err := c.record.Crew(ctx, r.PathValue("crew"))
	if err != nil {
		return view{}, err
	}
	data := crewPage{Crew: crew, Tab: cmp.Or(r.FormValue("tab"), "board"), Tabs: []string{"board", "graph", "timeline", "summaries"}}
	if refusal := crew.Steers(asker(r)); refusal != nil {
		data.Refusal = sentence(refusal.Error())
	}
	if data.Commands, err = c.record.Commands(ctx, crew.ID); err != nil {
		return view{}, err
	}
	for _, item := range crew.Board.Desk {
		data.Desk = append(data.Desk, newDeskCard(item, data.Commands))
	}
	switch data.Tab {
	case "graph":
		data.Graph = layOut(crew.Board.Tickets)
	case "timeline":
		var finished []event.Ticket
		finished, err = c.record.LatestTickets(ctx, crew.ID)
		data.Timeline = newTimeline(crew, finished)
	case "summaries":
		var summaries []api.Summary
		summaries, err = c.record.CrewSummaries(ctx, crew.ID)
		for _, summary := range summaries {
			card, cardErr := c.summaryCard(r, summary)
			data.Cards, err = append(data.Cards, card), errors.Join(err, cardErr)
		}
	default:
		data.Lanes, err = c.boardLanes(ctx, crew)
	}
	return view{Page: "crew", Section: "projects", Title: crew.Name(), Data: data}, err
}

func newDeskCard(item event.DeskItem, commands []store.Command) deskCard {
	card := deskCard{DeskItem: item}
	for i, name := range item.Options {
		card.Choices = append(card.Choices, choice{Name: name})
		if i < len(item.Meanings) {
			card.Choices[i].Meaning = item.Meanings[i]
		}
	}
	if at := slices.IndexFunc(commands, func(c store.Command) bool {
		return c.Action == api.CrewAnswer && c.Target == item.ID && (!c.Done || !c.Sent.Before(item.Since))
	}); at >= 0 {
		card.Sent = &commands[at]
	}
	return card
}

func (c *console) boardLanes(ctx context.Context, crew store.Crew) (shown []lane, err error) {
	const room = 30
	for _, l := range lanes {
		filled := lane{Name: l.name}
		for _, state := range l.states {
			filled.Count += crew.Board.Counts[state]
			for _, ticket := range crew.Board.Tickets {
				if ticket.State != state || len(filled.Tickets) == room {
					continue
				}
				card, err := c.ticketCard(ctx, crew.ID, ticket)
				if err != nil {
					return nil, err
				}
				filled.Tickets = append(filled.Tickets, card)
			}
		}
		shown = append(shown, filled)
	}
	return shown, nil
}

// ticketCard has the last round of each change, since a pass on the latest commit says nothing of the others.
func (c *console) ticketCard(ctx context.Context, crew string, ticket event.Ticket) (ticketCard, error) {
	card := ticketCard{Ticket: ticket}
	reviews, err := c.record.CrewReviews(ctx, crew, event.LabelTicket, ticket.ID)
	for _, rounds := range api.Changes(store.Totals(reviews).Reviews) {
		card.Badges = append(card.Badges, rounds[len(rounds)-1])
	}
	return card, err
}

func (c *console) command(r *http.Request) error {
	return c.record.SendCommand(r.Context(), r.PathValue("crew"), api.CrewCommand{
		Action: api.CrewAction(r.PostFormValue("action")), Target: r.PostFormValue("target"),
		Text: r.PostFormValue("option") + " " + r.PostFormValue("text"),
	}, asker(r))
}

type ticketPage struct {
	event.TicketRecord
	Crew     store.Crew
	Steers   bool
	Thread   []*turn
	Files    []diffFile
	Commands []store.Command
	Stations []api.Session // those of its sessions that have been recorded
}

// Finished reports whether nothing more will happen to the ticket.
func (p ticketPage) Finished() bool { return p.State == "merged" || p.State == "cancelled" }

func (c *console) ticket(r *http.Request) (view, error) {
	ctx, id := r.Context(), r.PathValue("id")
	crew, err := c.record.Crew(ctx, r.PathValue("crew"))
	if err != nil {
		return view{}, err
	}
	record, found, err := c.record.Ticket(ctx, crew.ID, id)
	if at := slices.IndexFunc(crew.Board.Tickets, func(t event.Ticket) bool { return t.ID == id }); at >= 0 {
		record.Ticket, found = crew.Board.Tickets[at], true // the board is the later word
	}
	if err == nil && !found {
		err = api.Errorf(http.StatusNotFound, "this crew has reported no ticket %q", id)
	}
	for _, station := range crew.Board.Stations {
		if station.Ticket == id && station.Session != "" && !slices.Contains(record.Sessions, station.Session) {
			record.Sessions = append(record.Sessions, station.Session)
		}
	}
	reviews, reviewsErr := c.record.CrewReviews(ctx, crew.ID, event.LabelTicket, id)
	commands, commandsErr := c.record.Commands(ctx, crew.ID)
	commands = slices.DeleteFunc(commands, func(sent store.Command) bool { return sent.Target != id })
	data := ticketPage{record, crew, crew.Steers(asker(r)) == nil, thread(reviews, store.Totals(reviews).Reviews), splitDiff(record.Diff), commands, nil}
	for _, session := range record.Sessions {
		if station, err := c.record.Session(ctx, session, nil); err == nil {
			data.Stations = append(data.Stations, station)
		}
	}
	return view{Page: "ticket", Section: "projects", Title: id + " " + record.Title, Data: data}, cmp.Or(err, reviewsErr, commandsErr)
}

type diffFile struct {
	Name           string
	Added, Removed int
	Lines          []codeLine
}

// splitDiff sorts the lines of git's diff for colouring. It copes with one that was cut anywhere.
func splitDiff(diff string) (files []diffFile) {
	inHunk := false
	for line := range strings.Lines(diff) {
		line = strings.TrimRight(line, "\r\n")
		if names, starts := strings.CutPrefix(line, "diff --git "); starts {
			files, inHunk = append(files, diffFile{Name: names[strings.LastIndex(names, " b/")+1:]}), false
			files[len(files)-1].Name = strings.TrimPrefix(files[len(files)-1].Name, "b/")
			continue
		}
		if files == nil {
			files = []diffFile{{Name: "Changes"}}
		}
		file, code := &files[len(files)-1], codeLine{Text: line}
		switch {
		case strings.HasPrefix(line, "@@"):
			inHunk, code.Class = true, "hunk"
		case !inHunk && (strings.HasPrefix(line, "index ") || strings.HasPrefix(line, "--- ") || strings.HasPrefix(line, "+++ ")):
			continue
		case !inHunk:
			code.Class = "hunk"
		case strings.HasPrefix(line, "+"):
			file.Added, code.Class = file.Added+1, "added"
		case strings.HasPrefix(line, "-"):
			file.Removed, code.Class = file.Removed+1, "removed"
		}
		file.Lines = append(file.Lines, code)
	}
	return files
}
