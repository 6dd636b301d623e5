package api

import (
	"context"
	"net/http"
	"net/url"
	"time"

	"tares/internal/event"
)

// MemoryState says what the person made of a proposal.
type MemoryState string

// Only accepted memory reaches a model.
const (
	Proposed MemoryState = "proposed"
	Accepted MemoryState = "accepted"
	Rejected MemoryState = "rejected"
)

// MemoryStates lists every state.
var MemoryStates = []MemoryState{Proposed, Accepted, Rejected}

// MaxMemory is the length of the longest memory, in characters.
const MaxMemory = 1000

// Memory is something worth knowing in a repository's next session.
type Memory struct {
	ID         string      `json:"id"`
	Text       string      `json:"text"`
	State      MemoryState `json:"state"`
	Repository event.Repo  `json:"repository"`
	Summary    string      `json:"summary,omitempty"` // that proposed it
	Session    string      `json:"session_id,omitempty"`
	Created    time.Time   `json:"created"`
	DecidedBy  string      `json:"decided_by,omitempty"`
}

// MemoryQuery picks memories. What is empty picks all.
type MemoryQuery struct {
	Paging
	Within  *event.Repo `json:"within,omitempty"`
	State   MemoryState `json:"state,omitempty"`
	Summary string      `json:"summary,omitempty"`
}

// Decision is the person's word on a memory. Without Text the wording stays.
type Decision struct {
	State MemoryState `json:"state"`
	Text  string      `json:"text,omitempty"`
}

// Memories lists memories.
func (c *Client) Memories(ctx context.Context, q MemoryQuery) (Page[Memory], error) {
	return call[Page[Memory]](ctx, c, http.MethodPost, "/api/memory/query", q)
}

// Decide accepts, edits or rejects a memory.
func (c *Client) Decide(ctx context.Context, id string, d Decision) (Memory, error) {
	return call[Memory](ctx, c, http.MethodPut, "/api/memory/"+url.PathEscape(id), d)
}
