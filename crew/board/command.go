package board

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"tares/internal/api"
)

// Apply carries out a person's command, whether it came from the CLI or the console.
func (b *Board) Apply(c api.CrewCommand) error {
	if c.ID != "" {
		if slices.Contains(b.Commands, c.ID) {
			return nil
		}
		b.Commands = latest(append(b.Commands, c.ID), 100)
	}
	by := cmp.Or(c.By, "the person")
	switch c.Action {
	case api.CrewAnswer:
		return b.Answer(c.Target, c.Text, by)
	case api.CrewTell:
		return b.Tell(c.Target, c.Text)
	case api.CrewCancel:
		return b.Cancel(c.Target, "by "+by)
	case api.CrewRetry:
		return b.Retry(c.Target)
	case api.CrewHalt:
		b.Run.Halted = true
		b.Log(Decided, "", "halted by %s", by)
	case api.CrewResume:
		// The person's word also ends a wait for a limit, which they may have had lifted.
		b.Run.Halted, b.Run.PausedUntil, b.Run.FrugalUntil = false, time.Time{}, time.Time{}
		b.Log(Decided, "", "resumed by %s", by)
	default:
		return fmt.Errorf("this crew does not know the command %q; run `tares factory crew down`, then `up`, to restart it on the installed version", c.Action)
	}
	return nil
}
