package api

import (
	"context"
	"net/http"
	"time"

	"tares/internal/event"
)

// Record is what can be asked of the record, directly or through a Client.
type Record interface {
	Sessions(context.Context, SessionQuery) (Page[Session], error)
	Timeline(context.Context, TimelineQuery) (Timeline, error)
	Events(context.Context, EventQuery) (Page[Event], error)
	Memories(context.Context, MemoryQuery) (Page[Memory], error)
}

// Sizes of a page.
const (
	DefaultLimit = 50
	MaxLimit     = 1000
)

// Paging asks for one page of a list that runs from new to old.
type Paging struct {
	Limit  int    `json:"limit,omitempty"`
	Before string `json:"before,omitempty"` // an earlier page's Next
}

// Size returns how many items the page may hold.
func (p Paging) Size() int {
	if p.Limit <= 0 {
		return DefaultLimit
	}
	return min(p.Limit, MaxLimit)
}

// Page is part of a list, newest first.
type Page[T any] struct {
	Items []T    `json:"items"`
	Next  string `json:"next,omitempty"` // where the older items begin
}

// SessionQuery picks sessions. What is empty picks all.
type SessionQuery struct {
	Paging
	Within  *event.Repo `json:"within,omitempty"`
	Project string      `json:"project,omitempty"`
	Repo    string      `json:"repo,omitempty"`    // by name
	Outcome Outcome     `json:"outcome,omitempty"` // of any review
	Search  string      `json:"search,omitempty"`  // beginnings of words
}

// TimelineQuery picks a page of one session.
type TimelineQuery struct {
	Paging
	Within  *event.Repo `json:"within,omitempty"`
	Session string      `json:"session"` // its id, or enough of the beginning
}

// Timeline is a session with a page of its events.
type Timeline struct {
	Session Session  `json:"session"`
	Events  []Event  `json:"events"` // oldest first
	Next    string   `json:"next,omitempty"`
	Summary *Summary `json:"summary,omitempty"`
}

// EventQuery picks events. What is empty picks all.
type EventQuery struct {
	Paging
	Within  *event.Repo `json:"within,omitempty"`
	Session string      `json:"session,omitempty"`
	Type    string      `json:"type,omitempty"`
	Labels  []string    `json:"labels,omitempty"` // each as name=value
}

// Event is an event in the record.
type Event struct {
	event.Event
	Sender string `json:"sender"` // the name of the key that shipped it
}

// SummaryState says how far the summarizer has come.
type SummaryState string

// The facts are there in every state.
const (
	SummaryPending SummaryState = "pending"
	SummaryWritten SummaryState = "written"
	SummaryNoModel SummaryState = "no_model" // there is no key and no login
	SummaryFailed  SummaryState = "failed"
)

// Summary tells of a marked session that ended, or of a crew's finished work.
type Summary struct {
	ID      string       `json:"id"`
	Session string       `json:"session_id,omitempty"`
	Crew    string       `json:"crew,omitempty"`
	Title   string       `json:"title,omitempty"`
	Time    time.Time    `json:"time"` // of the last event that it covers
	State   SummaryState `json:"state"`
	Covers  int          `json:"covers,omitempty"` // the session's Activity when Text was written
	Facts   []Fact       `json:"facts"`            // from the record
	Text    string       `json:"text,omitempty"`   // from the model, in Markdown
	Note    string       `json:"note,omitempty"`   // why there is no text, and how to get it
}

// Fact is one line of a summary that no model wrote.
type Fact struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

// Sessions lists sessions, the latest to start first.
func (c *Client) Sessions(ctx context.Context, q SessionQuery) (Page[Session], error) {
	return call[Page[Session]](ctx, c, http.MethodPost, "/api/sessions/query", q)
}

// Timeline reads a session.
func (c *Client) Timeline(ctx context.Context, q TimelineQuery) (Timeline, error) {
	return call[Timeline](ctx, c, http.MethodPost, "/api/timeline/query", q)
}

// Events lists events.
func (c *Client) Events(ctx context.Context, q EventQuery) (Page[Event], error) {
	return call[Page[Event]](ctx, c, http.MethodPost, "/api/events/query", q)
}
