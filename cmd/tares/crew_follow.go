package main

import (
	"context"
	"errors"
	"slices"
	"time"

	"tares/crew"
	"tares/crew/board"
	"tares/crew/store"
	"tares/internal/event"
	"tares/internal/text"
)

// journal reads a crew's journal as it grows.
type journal struct {
	crew *crew.Crew
	read int64
}

// followJournal starts so many entries before the end.
func followJournal(c *crew.Crew, back int) (*journal, error) {
	j := &journal{crew: c}
	latest, err := c.Store.Journal(0, back+1)
	if len(latest) > back {
		j.read = latest[0].Seq
	}
	return j, err
}

// news returns the entries that have not been read.
func (j *journal) news() ([]store.Entry, error) {
	entries, err := j.crew.Store.Journal(j.read, -1)
	if len(entries) > 0 {
		j.read = entries[len(entries)-1].Seq
	}
	return entries, err
}

func entryLine(s style, e store.Entry) string {
	words := text.Line(e.Text)
	switch e.Kind {
	case board.Success:
		words = s.good(words)
	case board.Trouble, board.Flaky, board.Rescued:
		words = s.warn(words)
	}
	if e.Ticket != "" {
		words = s.bold(text.Line(e.Ticket)) + " " + words
	}
	return s.dim(e.Time.Local().Format(time.TimeOnly)) + "  " + words
}

// poll calls look several times a second, until it is done or the person interrupts.
func poll(ctx context.Context, look func() (done bool, err error)) error {
	for tick := time.Tick(150 * time.Millisecond); ; {
		if done, err := look(); done || err != nil {
			return err
		}
		select {
		case <-tick:
		case <-ctx.Done():
			return nil
		}
	}
}

// narrate prints the journal as commentary until nothing can move without the person, or until enough holds.
func narrate(ctx context.Context, ui *terminal, j *journal, enough func(*board.Board) bool) (b *board.Board, err error) {
	err = poll(ctx, func() (bool, error) {
		if b, err = j.crew.Load(); err != nil {
			return false, err
		}
		entries, err := j.news()
		for _, e := range entries {
			ui.notef("%s", entryLine(ui.errStyle, e))
		}
		if err == nil && b.Run.Supervisor.PID == 0 {
			err = j.crew.Died()
		}
		return enough(b) || b.AtRest(), err
	})
	return b, err
}

func planOnDesk(b *board.Board) (event.DeskItem, bool) {
	if !slices.ContainsFunc(b.Desk, func(i *board.Item) bool { return i.Kind == board.PlanReady }) {
		return event.DeskItem{}, false
	}
	desk := b.View().Desk
	return desk[slices.IndexFunc(desk, func(i event.DeskItem) bool { return i.Kind == string(board.PlanReady) })], true
}

// seePlanned stays until the person has settled a goal's plan, or put that off.
func seePlanned(ctx context.Context, ui *terminal, c *crew.Crew, j *journal, goal string) error {
	ui.notef("The orchestrator is planning. Ctrl-C leaves it to that; the plan will wait at `tares factory desk`.")
	for {
		b, err := narrate(ctx, ui, j, func(b *board.Board) bool { return b.Goal(goal) == nil || b.Goal(goal).Stage != board.Planning })
		if err != nil || ctx.Err() != nil {
			return err
		}
		plan, waiting := planOnDesk(b)
		if !waiting {
			return nil
		}
		if answered, err := askDeskItem(ui, c, plan); err != nil || !answered {
			return err
		}
	}
}

// seeThrough stays until the crew has done all that it can, and then takes it down.
func seeThrough(ctx context.Context, ui *terminal, c *crew.Crew, j *journal, asks bool) error {
	b, err := narrate(ctx, ui, j, func(b *board.Board) bool {
		_, waiting := planOnDesk(b)
		return asks && waiting
	})
	if err == nil && asks && ctx.Err() == nil {
		if plan, waiting := planOnDesk(b); waiting {
			if asks, err = askDeskItem(ui, c, plan); err == nil {
				return seeThrough(ctx, ui, c, j, asks)
			}
		}
	}
	if _, downErr := c.Down(); err != nil || downErr != nil {
		return errors.Join(err, downErr)
	}
	if ctx.Err() != nil {
		return errors.New("interrupted; the crew is down and its work is kept. `tares factory crew up` carries on")
	}
	view, err := viewForPerson(ctx, c, shownFinished)
	if err != nil {
		return err
	}
	ui.notef("")
	printBoard(ui, view)
	if !b.Done() {
		return exitError{status: exitWaiting}
	}
	return nil
}
