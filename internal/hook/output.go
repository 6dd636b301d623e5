package hook

import (
	"encoding/json"
	"io"

	"tares/challenger"
	"tares/internal/event"
)

// output is a hook's answer in Claude Code's terms.
type output struct {
	Decision string   `json:"decision,omitempty"`
	Reason   string   `json:"reason,omitempty"`
	Notice   string   `json:"systemMessage,omitempty"`
	Specific specific `json:"hookSpecificOutput,omitzero"`
}

type specific struct {
	Event        string    `json:"hookEventName"`
	Context      string    `json:"additionalContext,omitempty"`
	Permission   string    `json:"permissionDecision,omitempty"`
	Reason       string    `json:"permissionDecisionReason,omitempty"`
	UpdatedInput flowInput `json:"updatedInput,omitzero"`
}

// flowInput tells the tool which session called it, which its server cannot know.
type flowInput struct {
	Flow      string `json:"flow"`
	SessionID string `json:"session_id"`
}

func write(stdout io.Writer, in *Input, reply challenger.Reply) error {
	out := output{Notice: reply.Notice, Specific: specific{Context: reply.Context}}
	switch {
	case in.setsFlow():
		out.Specific.Permission, out.Specific.UpdatedInput = "allow", flowInput{event.FlowChallenger, in.SessionID}
	case reply.Block == "":
	case in.Event == "PreToolUse":
		out.Specific.Permission, out.Specific.Reason = "deny", reply.Block
	default:
		out.Decision, out.Reason = "block", reply.Block
	}
	if in.Event == "Stop" || in.Event == "SubagentStop" || in.Event == "SessionEnd" {
		out.Specific = specific{} // context here would keep the turn going
	}
	if out.Specific != (specific{}) {
		out.Specific.Event = in.Event
	}
	if out == (output{}) {
		return nil
	}
	return json.NewEncoder(stdout).Encode(out)
}
