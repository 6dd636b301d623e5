package main

import (
	"slices"

	"github.com/AlecAivazis/survey/v2"

	"tares/crew"
	"tares/crew/board"
	"tares/internal/event"
	"tares/internal/text"
)

// workDesk offers each item once, reading the desk afresh since one answer can settle others.
func workDesk(ui *terminal, c *crew.Crew) error {
	for offered := map[string]bool{}; ; {
		view, err := c.View(0)
		next := slices.IndexFunc(view.Desk, func(i event.DeskItem) bool { return !offered[i.ID] })
		if err != nil || next < 0 {
			return err
		}
		offered[view.Desk[next].ID] = true
		if _, err := askDeskItem(ui, c, view.Desk[next]); err != nil {
			return err
		}
	}
}

// Choices that are not an item's own options.
const (
	chooseWords = "answer in my own words"
	chooseEdit  = "read or edit a ticket"
	chooseLater = "later"
)

// askDeskItem reports whether the person has answered, or put it off.
func askDeskItem(ui *terminal, c *crew.Crew, item event.DeskItem) (answered bool, err error) {
	printDeskItem(ui, item)
	prompt := &survey.Select{Message: item.ID + ":", Description: func(_ string, i int) string {
		if i < len(item.Options) {
			return meaning(item, i)
		}
		return ""
	}}
	for _, option := range item.Options {
		prompt.Options = append(prompt.Options, text.Line(option))
	}
	if item.Open {
		prompt.Options = append(prompt.Options, chooseWords)
	} else if item.Kind == string(board.PlanReady) {
		prompt.Options = append(prompt.Options, chooseEdit)
	}
	prompt.Options, prompt.Default = append(prompt.Options, chooseLater), max(0, slices.Index(item.Options, item.Recommended))
	for {
		var choice int
		if err := ui.ask(prompt, &choice); err != nil {
			return false, err
		}
		answer, note := prompt.Options[choice], ""
		switch {
		case choice < len(item.Options) && slices.Contains(item.TakeNotes, item.Options[choice]):
			err = ui.ask(&survey.Input{Message: "Your note:"}, &note)
		case choice < len(item.Options):
		case answer == chooseLater:
			return false, nil
		case answer == chooseWords:
			err = ui.ask(&survey.Input{Message: "Your answer:"}, &answer, survey.WithValidator(survey.Required))
		default:
			if err := editDraft(ui, c); err != nil {
				return false, err
			}
			continue
		}
		if err != nil {
			return false, err
		}
		return true, answerDesk(ui, c, item.ID, answer+" "+note)
	}
}

func editDraft(ui *terminal, c *crew.Crew) error {
	b, err := c.Load()
	if err != nil {
		return err
	}
	drafts := slices.DeleteFunc(b.Tickets, func(t *board.Ticket) bool { return t.Stage != board.Draft })
	prompt := &survey.Select{Message: "Which ticket?"}
	for _, t := range drafts {
		prompt.Options = append(prompt.Options, t.ID+"  "+t.Title)
	}
	var choice int
	if err := ui.ask(prompt, &choice); err != nil {
		return err
	}
	return editInEditor(ui, c, drafts[choice])
}
