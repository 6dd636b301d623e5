package event

import (
	"encoding/json"
	"time"
)

// The events of a Claude Code session's life. Their data is a Session.
const (
	SessionStarted = "session_started"
	SessionEnded   = "session_ended"
)

// SessionMarked says that the challenger was turned on. It has no data.
const SessionMarked = "session_marked"

// The events that a transcript yields. Their data is an Entry.
const (
	UserMessage      = "user_message"
	AssistantMessage = "assistant_message"
	ToolCall         = "tool_call"
	ToolResult       = "tool_result"
	HookMessage      = "hook_message"
	ModelUsage       = "model_usage"
	SessionCost      = "session_cost"
	// RecordProblem stands in for something that could not be recorded.
	RecordProblem = "record_problem"
)

// Died is the Reason of a session whose process went away without a word.
const Died = "died"

// LabelAgent names the subagent whose transcript an event comes from.
const LabelAgent = "agent"

// Session says where a session works.
type Session struct {
	Repo    Repo   `json:"repo,omitzero"`
	Station string `json:"station,omitempty"`
	Crew    string `json:"crew,omitempty"`
	Marked  bool   `json:"marked,omitempty"`
	Reason  string `json:"reason,omitempty"` // why it ended
}

// Repo identifies a repository across its clones and worktrees.
type Repo struct {
	Name   string `json:"name,omitempty"`
	Remote string `json:"remote,omitempty"` // host and path, with no scheme or credentials
	Root   string `json:"root,omitempty"`   // its first commit or, without one, its folder
}

// Same reports whether both are one repository. Remotes decide where both have
// one, since unrelated projects may grow from the same starter.
func (r Repo) Same(other Repo) bool {
	if r.Remote != "" && other.Remote != "" {
		return r.Remote == other.Remote
	}
	return r.Root != "" && r.Root == other.Root
}

// Entry is one piece of a transcript.
type Entry struct {
	Text    string  `json:"text,omitempty"`
	Tool    string  `json:"tool,omitempty"`
	Call    string  `json:"call,omitempty"`  // ties a result to its call
	Brief   string  `json:"brief,omitempty"` // a call in one line
	Failed  bool    `json:"failed,omitempty"`
	Model   string  `json:"model,omitempty"`
	Tokens  Tokens  `json:"tokens,omitzero"`
	CostUSD float64 `json:"cost_usd,omitempty"` // of the whole session so far
}

// NewProblem returns a RecordProblem. Give the same problem the same id, so that it is recorded once.
func NewProblem(id, sessionID, problem string) Event {
	data, _ := json.Marshal(Entry{Text: problem}) // a string always encodes
	return Event{Format: Format, ID: id, Time: time.Now().UTC(), Source: SourceClaudeCode, Type: RecordProblem, SessionID: sessionID, Data: data}
}

// DataAs decodes what it can of e's data. Events come from other machines and
// other versions, so a field of the wrong shape is left empty.
func DataAs[T any](e Event) (data T) {
	_ = json.Unmarshal(e.Data, &data)
	return data
}
