package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"strings"

	"github.com/charmbracelet/x/ansi"
	"github.com/spf13/cobra"
	"golang.org/x/term"

	"tares/crew"
	"tares/crew/store"
	"tares/internal/event"
)

func newCrewWatchCommand(ui *terminal) *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "watch",
		Short: "Show the board and the journal as they change",
		Long: `Show the board and the journal as they change, until Ctrl-C, which leaves the
crew running. Into a pipe it prints the board once and then each journal entry,
and with --json the whole board on one line at each change.`,
		Example: "  tares factory crew watch",
		RunE:    withCrew(func(ctx context.Context, c *crew.Crew, _ []string) error { return runCrewWatch(ctx, ui, c, asJSON) }),
	}
	addJSONFlag(cmd, &asJSON)
	return cmd
}

func runCrewWatch(ctx context.Context, ui *terminal, c *crew.Crew, asJSON bool) error {
	const kept = 60
	j, err := followJournal(c, kept)
	if err != nil {
		return err
	}
	live := ui.width > 0 && !asJSON && os.Getenv("TERM") != "dumb"
	if live {
		fmt.Fprint(ui.out, ansi.SetModeAltScreenSaveCursor+ansi.HideCursor)
		defer fmt.Fprint(ui.out, ansi.ShowCursor+ansi.ResetModeAltScreenSaveCursor)
	}
	var shown, noticed string
	var notices []string
	var entries []store.Entry
	return poll(ctx, func() (bool, error) {
		view, err := c.View(shownFinished)
		if state := fmt.Sprint(view.SupervisorPID, view.Counts); state != noticed { // too dear for every frame
			noticed, notices = state, c.Notices(ctx)
		}
		view.Notices = append(view.Notices, notices...)
		if err != nil {
			return false, err
		}
		news, err := j.news()
		entries = append(entries[max(0, len(entries)-kept):], news...)
		frame := shown
		switch {
		case asJSON:
			encoded, _ := json.Marshal(view) // plain data
			frame = string(encoded) + "\n"
		case live:
			frame = drawFrame(ui.style, view, entries)
		default:
			if shown == "" {
				printBoard(ui, view)
				frame = "\n"
			}
			defer func() {
				for _, e := range news {
					ui.printf("%s", entryLine(ui.style, e))
				}
			}()
		}
		if frame != shown {
			shown = frame
			fmt.Fprint(ui.out, frame)
		}
		return false, err
	})
}

// drawFrame fills the screen with the board, and beneath it as much of the journal as fits.
func drawFrame(s style, view event.Board, entries []store.Entry) string {
	width, height, _ := term.GetSize(int(os.Stdout.Fd())) // the caller has seen that it is a terminal
	var page bytes.Buffer
	printBoard(&terminal{out: &page, style: s}, view)
	lines := strings.Split(page.String(), "\n")
	for _, e := range entries[min(len(entries), max(0, len(entries)+len(lines)-height)):] {
		lines = append(lines, entryLine(s, e))
	}
	lines = lines[:min(len(lines), height)]
	for i, line := range lines {
		lines[i] = ansi.Truncate(line, width-1, "…") + ansi.EraseLineRight
	}
	return ansi.CursorHomePosition + strings.Join(lines, "\n") + ansi.EraseScreenBelow
}
