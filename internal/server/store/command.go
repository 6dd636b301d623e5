package store

import (
	"context"
	"database/sql"
	"net/http"
	"slices"
	"strings"
	"time"

	"tares/internal/api"
	"tares/internal/event"
	"tares/internal/text"
)

// commandLife keeps a crew that comes back after days from obeying what has been forgotten.
const commandLife = 24 * time.Hour

// Command is what the console told a crew, and what came of it.
type Command struct {
	api.CrewCommand
	api.CommandOutcome
	Sent time.Time `json:"sent"`
	Done bool      `json:"done"`
}

// Waiting reports whether the crew may still pick the command up.
func (c Command) Waiting() bool { return !c.Done && time.Since(c.Sent) < commandLife }

// Steers returns a refusal unless key may send the crew commands.
func (c Crew) Steers(key api.Key) error {
	if err := key.Need(api.Admin); err != nil || key.Name == c.Owner {
		return err
	}
	return api.Errorf(http.StatusForbidden, "only %s, who runs this crew, can steer it", c.Owner)
}

// SendCommand stores a command from the holder of key.
func (s *Store) SendCommand(ctx context.Context, crewID string, command api.CrewCommand, key api.Key) error {
	crew, err := s.Crew(ctx, crewID)
	if err != nil {
		return err
	}
	if err := crew.Steers(key); err != nil {
		return err
	}
	command.ID, command.By, command.Text = event.NewID(), key.Name, strings.TrimSpace(text.Decode([]byte(command.Text)))
	switch {
	case !slices.Contains([]api.CrewAction{api.CrewAnswer, api.CrewTell, api.CrewCancel, api.CrewRetry, api.CrewHalt, api.CrewResume}, command.Action):
		return api.Errorf(http.StatusBadRequest, "a crew has no command %q", command.Action)
	case command.Text == "" && (command.Action == api.CrewAnswer || command.Action == api.CrewTell):
		return api.Errorf(http.StatusBadRequest, "write something first")
	}
	sent := Command{CrewCommand: command, Sent: time.Now().UTC()}
	return s.change(ctx, func(tx *sql.Tx) error {
		return exec(ctx, tx, `INSERT INTO commands VALUES ($1, $2, $3, 0, $4)`, sent.ID, crew.ID, sent.Sent.UnixMicro(), doc(sent))
	}, Commands, Pages)
}

// WaitingCommands returns what an owner's crew has not acknowledged, oldest first.
func (s *Store) WaitingCommands(ctx context.Context, crew, owner string) ([]api.CrewCommand, error) {
	return docs[api.CrewCommand](ctx, s.read, `SELECT m.doc FROM commands m JOIN crews c ON c.id = m.crew
		WHERE m.crew = $1 AND c.owner = $2 AND m.done = 0 AND m.at > $3 ORDER BY m.at LIMIT 100`, crew, owner, time.Now().Add(-commandLife).UnixMicro())
}

// AckCommand records what an owner's crew made of a command.
func (s *Store) AckCommand(ctx context.Context, crew, owner, id string, outcome api.CommandOutcome) error {
	return s.change(ctx, func(tx *sql.Tx) error {
		command, found, err := oneDoc[Command](ctx, tx, `SELECT m.doc FROM commands m JOIN crews c ON c.id = m.crew
			WHERE m.id = $1 AND m.crew = $2 AND c.owner = $3`, id, crew, owner)
		if err == nil && !found {
			err = api.Errorf(http.StatusNotFound, "your crew %s was sent no command %q", crew, id)
		}
		if err != nil || command.Done {
			return err
		}
		command.Done, command.Error = true, text.Head(outcome.Error, 2000)
		return exec(ctx, tx, `UPDATE commands SET done = 1, doc = $2 WHERE id = $1`, id, doc(command))
	}, Pages)
}

// Commands returns a crew's latest commands, newest first.
func (s *Store) Commands(ctx context.Context, crew string) ([]Command, error) {
	return docs[Command](ctx, s.read, `SELECT doc FROM commands WHERE crew = $1 ORDER BY at DESC LIMIT 20`, crew)
}

// exportedCommand is a command that has been carried out. One that waits must not reach a crew twice, so it is not exported.
type exportedCommand struct {
	Crew    string  `json:"crew"`
	Command Command `json:"command"`
}
