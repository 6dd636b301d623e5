package claude

import (
	"encoding/json"
	"slices"
	"strings"
	"time"
)

// Event is a line of a session's stream-json output. Which fields are set
// depends on Type; types and fields that Tares does not know are passed over.
type Event struct {
	Type    string `json:"type"`
	Subtype string `json:"subtype"`

	Message struct { // assistant, user
		ID      string  `json:"id"`
		Content Content `json:"content"`
	} `json:"message"`
	Notice Content `json:"content"` // system
	Fault  string  `json:"error"`   // on the assistant message that stands for a failed request

	CommandID string `json:"command_uuid"` // command_lifecycle
	State     string `json:"state"`

	IsError   bool    `json:"is_error"` // result
	Result    string  `json:"result"`
	APIStatus int     `json:"api_error_status"`
	Reason    string  `json:"terminal_reason"`
	TotalCost float64 `json:"total_cost_usd"`

	Limit Limit `json:"rate_limit_info"` // rate_limit_event
}

// Passing reports whether a result's error is a limit or an outage, which waiting will end.
func (e Event) Passing() bool {
	return e.APIStatus == 408 || e.APIStatus == 429 || e.APIStatus >= 500 || (e.APIStatus == 0 && e.Reason == "api_error")
}

// Refusal reports whether the event says that the account cannot be used.
func (e Event) Refusal() bool {
	return e.APIStatus == 401 || e.APIStatus == 403 ||
		slices.Contains([]string{"authentication_failed", "billing_error", "account_on_hold", "oauth_org_not_allowed"}, e.Fault)
}

// Limit is where a subscription stands against a usage limit.
type Limit struct {
	Status   string `json:"status"`
	Kind     string `json:"rateLimitType"`
	ResetsAt int64  `json:"resetsAt"`
}

// Reached reports whether requests are being refused.
func (l Limit) Reached() bool { return l.Status == "rejected" }

// WeeklyWarning reports whether a weekly limit is near.
func (l Limit) WeeklyWarning() bool {
	return l.Status == "allowed_warning" && strings.HasPrefix(l.Kind, "seven_day")
}

// Reset returns when the limit lifts, or the zero time if that is unknown.
func (l Limit) Reset() time.Time {
	if l.ResetsAt == 0 {
		return time.Time{}
	}
	return time.Unix(l.ResetsAt, 0)
}

// Content is a list of blocks. A bare string is one text block.
type Content []Block

// Block is text, a tool call or a tool's result.
type Block struct {
	Type    string          `json:"type"`
	Text    string          `json:"text"`
	Name    string          `json:"name"`
	Input   json.RawMessage `json:"input"`
	Content Content         `json:"content"`
	IsError bool            `json:"is_error"`
}

// UnmarshalJSON reads either form.
func (c *Content) UnmarshalJSON(data []byte) error {
	var words string
	if json.Unmarshal(data, &words) == nil {
		*c = Content{{Type: "text", Text: words}}
		return nil
	}
	_ = json.Unmarshal(data, (*[]Block)(c)) // content of an unknown shape has no text
	return nil
}

// Text joins the text blocks.
func (c Content) Text() string {
	var parts []string
	for _, block := range c {
		if block.Text != "" {
			parts = append(parts, block.Text)
		}
	}
	return strings.Join(parts, "\n")
}

// ToolUse is a call that the model wants to make.
type ToolUse struct {
	Tool  string          `json:"tool_name"`
	Input json.RawMessage `json:"input"`
}

// Subject returns the part of the call that a person would judge it by.
func (u ToolUse) Subject() string {
	// A struct would also take "Command" for "command", which the tool does not.
	var input map[string]string
	_ = json.Unmarshal(u.Input, &input) // any other input is its own subject
	for _, field := range []string{"command", "host", "url", "file_path", "pattern"} {
		if subject := input[field]; subject != "" {
			if field == "pattern" && input["path"] != "" {
				subject += " in " + input["path"]
			}
			return subject
		}
	}
	return string(u.Input)
}

// NetworkAccess is the tool in whose name the sandbox asks for a host.
const NetworkAccess = "SandboxNetworkAccess"
