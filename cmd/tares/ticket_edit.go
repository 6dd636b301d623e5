package main

import (
	"context"
	"slices"
	"strings"

	"github.com/AlecAivazis/survey/v2"
	"github.com/spf13/cobra"

	"tares/crew"
	"tares/crew/board"
	"tares/internal/text"
)

func newTicketEditCommand(ui *terminal) *cobra.Command {
	var given board.Spec
	var cmd *cobra.Command
	cmd = onTicket("edit", "Change a ticket, by flag or in your editor", func(_ context.Context, c *crew.Crew, args []string) error {
		if cmd.Flags().NFlag() == 0 {
			return editWithoutFlags(ui, c, args[0])
		}
		return editTicket(ui, c, args[0], func(spec *board.Spec) {
			for flag, apply := range map[string]func(){
				"title": func() { spec.Title = given.Title }, "body": func() { spec.Body = given.Body },
				"after": func() { spec.After = slices.Clone(given.After) }, "repo": func() { spec.Repo = c.RepoName(given.Repo) },
			} {
				if cmd.Flags().Changed(flag) {
					apply()
				}
			}
		})
	})
	cmd.Long = `Change a ticket, by flag or in your editor. Work already done on it goes back to
its builder with the new text. --after replaces its dependencies; --after "" drops them.`
	cmd.Example += "\n  tares factory ticket edit T3 --body \"Round half up.\" --after T1"
	cmd.Flags().StringVar(&given.Title, "title", "", "call it `TEXT`")
	addSpecFlags(cmd, &given)
	return cmd
}

func editWithoutFlags(ui *terminal, c *crew.Crew, id string) error {
	if !ui.interactive {
		return usageErrorf("there is no terminal for an editor; give --title, --body, --after or --repo")
	}
	b, err := c.Load()
	if err != nil {
		return err
	}
	t, err := b.Changeable(id)
	if err != nil {
		return err
	}
	return editInEditor(ui, c, t)
}

// editInEditor takes the first line as the title, and the rest as the body.
func editInEditor(ui *terminal, c *crew.Crew, t *board.Ticket) error {
	var edited string
	prompt := &survey.Editor{Message: t.ID, Default: t.Title + "\n\n" + t.Body + "\n", AppendDefault: true, HideDefault: true, FileName: t.ID + "-*.md"}
	if err := ui.ask(prompt, &edited); err != nil {
		return err
	}
	err := editTicket(ui, c, t.ID, func(spec *board.Spec) {
		spec.Title, spec.Body, _ = strings.Cut(strings.TrimSpace(text.Decode([]byte(edited))), "\n")
	})
	if err != nil {
		ui.notef("Your text was:\n\n%s", text.Plain(edited))
	}
	return err
}

func editTicket(ui *terminal, c *crew.Crew, id string, change func(*board.Spec)) error {
	err := c.Update(func(b *board.Board) error {
		t, err := b.Find(id)
		if err != nil {
			return err
		}
		spec := t.Spec()
		change(&spec)
		return b.Edit(t.ID, spec)
	})
	if err == nil {
		ui.notef("Changed.")
	}
	return err
}
