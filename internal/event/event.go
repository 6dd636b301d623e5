// Package event defines what Tares records, and the outbox where it waits to
// be shipped.
package event

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"time"
)

// Format is the version of a stored Event.
const Format = 1

// Sources of events.
const (
	SourceClaudeCode = "claude_code"
	SourceCrew       = "crew"
)

// Event is one fact, in the same shape in a repository's history, the outbox
// and the server's record.
type Event struct {
	Format    int               `json:"format"`
	ID        string            `json:"id"`
	Time      time.Time         `json:"time"`
	Source    string            `json:"source"`
	Type      string            `json:"type"`
	SessionID string            `json:"session_id"`
	Labels    map[string]string `json:"labels"`
	Data      json.RawMessage   `json:"data"` // its shape follows from Type
}

// New returns an event that happened now.
func New(source, kind, sessionID string, labels map[string]string, data any) (Event, error) {
	encoded, err := json.Marshal(data)
	if err != nil {
		return Event{}, fmt.Errorf("encode a %s event: %w", kind, err)
	}
	return Event{
		Format: Format, ID: NewID(), Time: time.Now().UTC(),
		Source: source, Type: kind, SessionID: sessionID, Labels: labels, Data: encoded,
	}, nil
}

// NewID returns an id that is unique across machines and sorts by time. It is no secret.
func NewID() string {
	return fmt.Sprintf("%012x%016x", time.Now().UnixMilli(), rand.Uint64())
}
