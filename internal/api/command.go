package api

import (
	"context"
	"net/http"
	"net/url"
)

// CommandOutcome is a crew's word on a command.
type CommandOutcome struct {
	Error string `json:"error,omitempty"` // why it was not carried out
}

func commandsPath(crew string) string { return "/api/crews/" + url.PathEscape(crew) + "/commands" }

// NextCrewCommands waits up to half a minute for commands from the console, and
// returns them oldest first, or none. Each comes again until it is acknowledged.
// After an error, wait a few seconds before asking again.
func (c *Client) NextCrewCommands(ctx context.Context, crew string) ([]CrewCommand, error) {
	return call[[]CrewCommand](ctx, c, http.MethodGet, commandsPath(crew), nil)
}

// AckCrewCommand tells the console that a command was carried out, or else why not.
func (c *Client) AckCrewCommand(ctx context.Context, crew, id string, failure error) error {
	var outcome CommandOutcome
	if failure != nil {
		outcome.Error = failure.Error()
	}
	_, err := call[struct{}](ctx, c, http.MethodPut, commandsPath(crew)+"/"+url.PathEscape(id), outcome)
	return err
}
