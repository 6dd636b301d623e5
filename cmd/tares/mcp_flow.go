package main

import (
	"context"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"tares/challenger"
	"tares/internal/claude"
	"tares/internal/event"
)

// addFlowTool offers set_session_flow. The plugin's hook does the marking, since
// only it knows the session; the tool confirms that it did.
func addFlowTool(s *server.MCPServer) {
	tool := mcp.NewTool("set_session_flow",
		mcp.WithDescription("Make this a challenger session, in which Codex, a second model, critiques each approved plan and reviews each commit. "+
			"Call it when the user asks for a challenger session or for Codex to review the work. Only the user can turn it off again."),
		mcp.WithString("flow", mcp.Required(), mcp.Enum(event.FlowChallenger)),
		mcp.WithString("session_id", mcp.Description("Leave this out: Tares fills it in.")),
		// It changes nothing in the project, and in plan mode Claude Code would otherwise ask after the hook has marked the session.
		mcp.WithReadOnlyHintAnnotation(true), mcp.WithDestructiveHintAnnotation(false), mcp.WithIdempotentHintAnnotation(true), mcp.WithOpenWorldHintAnnotation(false),
	)
	tool.Meta = claude.AlwaysLoad()
	s.AddTool(tool, func(_ context.Context, call mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		switch {
		case call.GetString("flow", "") != event.FlowChallenger:
			return mcp.NewToolResultError(`The only flow is "challenger". The user can turn it off by typing /tares:challenger off.`), nil
		case !challenger.Marked(call.GetString("session_id", "")):
			return mcp.NewToolResultError("The session is not marked, because the Tares plugin's hook did not run. Ask the user to run `tares factory doctor`."), nil
		}
		return mcp.NewToolResultText("This is now a challenger session."), nil
	})
}
