package claude

import (
	"context"
	"encoding/json"
)

// request is a control request, which either side may send.
type request struct {
	Subtype string          `json:"subtype"`
	Servers []string        `json:"sdkMcpServers,omitempty"` // initialize
	Message json.RawMessage `json:"message,omitempty"`       // mcp_message
	Tool    string          `json:"tool_name,omitempty"`     // can_use_tool
	Input   json.RawMessage `json:"input,omitempty"`
}

type response struct {
	Subtype   string `json:"subtype"`
	RequestID string `json:"request_id"`
	Error     string `json:"error,omitempty"`
	Body      struct {
		Text         string          `json:"text,omitempty"`         // get_session_cost
		MCP          json.RawMessage `json:"mcp_response,omitempty"` // mcp_message
		Behavior     string          `json:"behavior,omitempty"`     // can_use_tool
		Message      string          `json:"message,omitempty"`
		UpdatedInput json.RawMessage `json:"updatedInput,omitempty"`
	} `json:"response,omitzero"`
}

func (s *Session) request(id string, r request) {
	s.write(struct {
		Type    string  `json:"type"`
		ID      string  `json:"request_id"`
		Request request `json:"request"`
	}{"control_request", id, r})
}

func (s *Session) answer(ctx context.Context, id string, r request) {
	reply := response{Subtype: "success", RequestID: id}
	switch r.Subtype {
	case "mcp_message":
		reply.Body.MCP = json.RawMessage(`{"jsonrpc":"2.0","id":0,"result":{}}`) // even a notification is answered
		if result := s.tools.HandleMessage(ctx, r.Message); result != nil {
			reply.Body.MCP, _ = json.Marshal(result) // the library's own types
		}
	case "can_use_tool":
		if err := s.host.Permit(ctx, ToolUse{Tool: r.Tool, Input: r.Input}); err != nil {
			reply.Body.Behavior, reply.Body.Message = "deny", err.Error()
		} else {
			reply.Body.Behavior, reply.Body.UpdatedInput = "allow", r.Input
		}
	default:
		reply.Subtype, reply.Error = "error", "Tares does not handle "+r.Subtype
	}
	s.write(struct {
		Type     string   `json:"type"`
		Response response `json:"response"`
	}{"control_response", reply})
}
