package event

import "time"

// A crew's events. They have SourceCrew, no session, and the labels LabelCrew
// and LabelRepo.
const (
	// CrewBoard carries a Board, which replaces the one before it.
	CrewBoard = "crew_board"
	// CrewTicket carries a TicketRecord when a ticket is written, handed in, merged or
	// cancelled. It replaces the one before it for the same ticket.
	CrewTicket = "crew_ticket"
	// CrewDrained carries a Drained when a goal is done, or when the last ticket outside any goal is.
	CrewDrained = "crew_drained"
	// CrewCommanded carries a command that the person gave at the crew's own machine, such as a desk answer.
	CrewCommanded = "crew_command"
)

// Labels that a crew adds, to its own events and to the challenger's in its stations.
const (
	LabelCrew   = "crew"
	LabelTicket = "ticket"
	LabelGoal   = "goal"
)

// Board is a crew at one moment. `tares factory crew status --json` prints it.
type Board struct {
	Crew          string         `json:"crew"`
	Repos         []string       `json:"repos"`
	SupervisorPID int            `json:"supervisor_pid"` // 0 when the crew is down
	Halted        bool           `json:"halted"`
	PausedUntil   time.Time      `json:"paused_until,omitzero"`
	Notices       []string       `json:"notices"` // why work is held up, other than by the desk
	Goals         []Goal         `json:"goals"`   // those that are not done
	Tickets       []Ticket       `json:"tickets"` // every open ticket and the latest finished ones
	Counts        map[string]int `json:"counts"`  // of all tickets, by state
	Stations      []Station      `json:"stations"`
	Desk          []DeskItem     `json:"desk"` // blockers first
	Cost          Cost           `json:"cost"` // since the crew was made
	RunCost       float64        `json:"run_cost_usd"`
	Budget        float64        `json:"budget_usd"` // for this run; 0 is unlimited
}

// Goal is something that the orchestrator turns into tickets.
type Goal struct {
	ID    string `json:"id"`
	Title string `json:"title"`
	State string `json:"state"`
}

// Ticket is a line on the board.
type Ticket struct {
	ID      string   `json:"id"`
	Title   string   `json:"title"`
	State   string   `json:"state"` // waiting, ready, building, reviewing, merging, merged, blocked or cancelled
	Branch  string   `json:"branch"`
	Repo    string   `json:"repo"`
	Goal    string   `json:"goal,omitempty"`
	After   []string `json:"after,omitempty"`
	Note    string   `json:"note,omitempty"`    // what it waits for
	Verdict string   `json:"verdict,omitempty"` // the worst of its commits' latest Verdicts, or "" before the first
	Round   int      `json:"round,omitempty"`
	Bounces int      `json:"bounces,omitempty"`
	Cost    float64  `json:"cost_usd"`
	Pull    string   `json:"pull_request,omitempty"` // its URL
	Spans   []Span   `json:"spans,omitempty"`        // of an open ticket; a finished one has them in its TicketRecord
}

// Span is a stretch of work on a ticket.
type Span struct {
	Work  string    `json:"work"` // prepare, builder, reviewer, check, or queue with its tests
	Start time.Time `json:"start"`
	End   time.Time `json:"end,omitzero"` // zero while it goes on
}

// Station is a running Claude Code session.
type Station struct {
	Name    string `json:"name"`
	Role    string `json:"role"`
	PID     int    `json:"pid"`
	Ticket  string `json:"ticket,omitempty"`
	Session string `json:"session_id"`
	Pending int    `json:"pending_messages"`
}

// DeskItem is something that only the person can decide.
type DeskItem struct {
	ID       string `json:"id"`
	Kind     string `json:"kind"`
	Ticket   string `json:"ticket"`
	Question string `json:"question"`
	Detail   string `json:"detail,omitempty"`
	// An answer is one of Options, which a note may follow, or any text if Open is set.
	Options     []string  `json:"options"`
	Meanings    []string  `json:"meanings"`             // what each option does
	TakeNotes   []string  `json:"take_notes,omitempty"` // the options that have a use for more words
	Recommended string    `json:"recommended"`
	Open        bool      `json:"open_ended,omitempty"`
	Holds       int       `json:"holds"` // how many tickets wait for it
	Since       time.Time `json:"since"`
}

// Cost is spending in dollars by role. The entry "codex" is an estimate from CodexTokens.
type Cost struct {
	Dollars     map[string]float64 `json:"usd,omitempty"`
	CodexTokens int64              `json:"codex_tokens,omitempty"`
}

// Total adds up the roles.
func (c Cost) Total() (total float64) {
	for _, dollars := range c.Dollars {
		total += dollars
	}
	return total
}

// TicketRecord is all that is known of a ticket. Codex's reviews of it are the
// challenge events with its LabelCrew and LabelTicket.
type TicketRecord struct {
	Ticket
	LandedOn  string   `json:"landed_on,omitempty"`
	Body      string   `json:"body"`
	Summary   string   `json:"summary,omitempty"` // the builder's, at hand-in
	Commit    string   `json:"commit,omitempty"`  // as handed in, or as landed
	Diff      string   `json:"diff,omitempty"`    // cut at 200 kB
	Reviews   []Review `json:"reviews,omitempty"`
	Breakdown Cost     `json:"cost"`
	Sessions  []string `json:"session_ids,omitempty"`
	// Unreviewed says that it landed without Codex's review, on the person's word.
	Unreviewed bool `json:"unreviewed,omitempty"`
}

// Review is a reviewer station's verdict.
type Review struct {
	Judge  string `json:"judge"` // the station's role, such as "reviewer"
	Commit string `json:"commit"`
	Passed bool   `json:"passed"`
	Notes  string `json:"notes"`
}

// Drained names work that has come to an end, and is due one summary.
type Drained struct {
	Goal    string   `json:"goal,omitempty"` // its id
	Text    string   `json:"text,omitempty"` // what the person asked for
	Tickets []string `json:"tickets"`
	Cost    Cost     `json:"cost"`
}
