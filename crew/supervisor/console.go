package supervisor

import (
	"context"
	"errors"
	"time"

	"tares/crew/board"
	"tares/internal/api"
)

// obeyConsole carries out the commands that the crew's owner gives in the console.
func (s *shift) obeyConsole(ctx context.Context) {
	server := api.Find(api.Plugin)
	for ctx.Err() == nil {
		commands, err := server.NextCrewCommands(ctx, s.ID)
		for _, command := range commands {
			refusal := s.update(func(b *board.Board) error { return b.Apply(command) })
			if ctx.Err() == nil {
				err = errors.Join(err, server.AckCrewCommand(ctx, s.ID, command.ID, refusal))
			}
		}
		if err != nil {
			_ = sleep(ctx, 3*time.Second) // the crew works on while the server is away
		}
	}
}
