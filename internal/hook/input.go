package hook

import (
	"encoding/json"
	"slices"
	"time"

	"tares/challenger"
)

// Input is what Claude Code gives a hook on standard input.
type Input struct {
	Event          string `json:"hook_event_name"`
	SessionID      string `json:"session_id"`
	Cwd            string `json:"cwd"`
	TranscriptPath string `json:"transcript_path"`

	Source      string `json:"source"` // SessionStart
	Reason      string `json:"reason"` // SessionEnd
	Prompt      string `json:"prompt"`
	CommandName string `json:"command_name"`
	CommandArgs string `json:"command_args"`

	ToolName     string          `json:"tool_name"`
	ToolUseID    string          `json:"tool_use_id"`
	ToolInput    json.RawMessage `json:"tool_input"`
	ToolResponse json.RawMessage `json:"tool_response"`
	DurationMS   float64         `json:"duration_ms"`
	ToolCalls    []toolCall      `json:"tool_calls"`

	LastMessage     string           `json:"last_assistant_message"`
	BackgroundTasks []backgroundTask `json:"background_tasks"`
}

type toolCall struct {
	Name string `json:"tool_name"`
}

type backgroundTask struct {
	Type string `json:"type"`
}

// toolFields are those of a tool's input or response that Tares reads.
type toolFields struct {
	Command    string `json:"command"`
	Background bool   `json:"run_in_background"`
	Plan       string `json:"plan"`
	PlanFile   string `json:"planFilePath"`
	Flow       string `json:"flow"`
}

func fieldsOf(raw json.RawMessage) (fields toolFields) {
	_ = json.Unmarshal(raw, &fields) // other tools have other shapes
	return fields
}

func (in *Input) call() challenger.Call {
	call := challenger.Call{ID: in.ToolUseID, Took: time.Duration(in.DurationMS * float64(time.Millisecond))}
	if in.ToolName == "Bash" || in.ToolName == "Monitor" {
		fields := fieldsOf(in.ToolInput)
		call.Command, call.Background = fields.Command, fields.Background || in.ToolName == "Monitor"
	}
	return call
}

func (in *Input) turnEnd() challenger.TurnEnd {
	return challenger.TurnEnd{
		LastMessage: in.LastMessage, Subagent: in.Event == "SubagentStop", Tasks: len(in.BackgroundTasks) > 0,
		Subagents: slices.Contains(in.BackgroundTasks, backgroundTask{Type: "subagent"}),
	}
}
