package hook

import (
	"cmp"
	"context"
	"slices"

	"tares/challenger"
	"tares/internal/config"
	"tares/internal/event"
)

const (
	planTool = "ExitPlanMode"
	flowTool = "mcp__plugin_tares_tares__set_session_flow"
)

// challenge hands an event to the challenger.
func challenge(ctx context.Context, in *Input) (challenger.Reply, error) {
	options, badOptions := challenger.ParseOptions(config.Option)
	h := challenger.Hook{SessionID: in.SessionID, Dir: in.Cwd, Transcript: in.TranscriptPath, Options: options}
	switch in.Event {
	case "SessionStart":
		reply, err := h.Start(ctx, in.Source == "clear")
		if badOptions != nil {
			reply = reply.And(challenger.Reply{Notice: "Tares uses the default where an option is wrong: " + badOptions.Error() + ". Change it with `tares plugin install --set OPTION=VALUE`."})
		}
		return reply, err
	case "UserPromptSubmit":
		return h.Prompt(ctx, in.Prompt)
	case "UserPromptExpansion":
		return typed(ctx, h, in)
	case "PreToolUse":
		return beforeTool(ctx, h, in)
	case "PostToolUse", "PostToolUseFailure":
		if in.ToolName == planTool {
			return h.Approve(ctx, cmp.Or(fieldsOf(in.ToolResponse).Plan, fieldsOf(in.ToolInput).Plan))
		}
		return h.AfterCall(ctx, in.call())
	case "PostToolBatch":
		return challenger.Reply{}, h.AfterBatch(slices.Contains(in.ToolCalls, toolCall{Name: planTool}))
	case "Stop", "SubagentStop":
		return h.Stop(ctx, in.turnEnd())
	case "SessionEnd":
		return h.End(ctx, in.Reason == "clear")
	}
	return challenger.Reply{}, nil
}

// typed carries out a slash command.
func typed(ctx context.Context, h challenger.Hook, in *Input) (challenger.Reply, error) {
	switch in.CommandName {
	case "tares:challenger":
		return h.Toggle(ctx, in.CommandArgs)
	case "tares:challenger-waive":
		return h.Waive(ctx, in.CommandArgs)
	}
	return challenger.Reply{}, nil
}

func beforeTool(ctx context.Context, h challenger.Hook, in *Input) (challenger.Reply, error) {
	switch in.ToolName {
	case planTool:
		fields := fieldsOf(in.ToolInput)
		return h.Propose(ctx, challenger.Proposal{Plan: fields.Plan, File: fields.PlanFile, CallID: in.ToolUseID})
	case flowTool:
		if in.setsFlow() && !challenger.Marked(in.SessionID) {
			return h.Mark(ctx)
		}
		return challenger.Reply{}, nil
	case "Skill", "CronCreate", "ScheduleWakeup":
		return h.BeforeRelay(string(in.ToolInput)), nil
	}
	return h.BeforeCall(ctx, in.call())
}

func (in *Input) setsFlow() bool {
	return in.Event == "PreToolUse" && in.ToolName == flowTool && fieldsOf(in.ToolInput).Flow == event.FlowChallenger
}
