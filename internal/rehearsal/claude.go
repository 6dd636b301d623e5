package rehearsal

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"time"

	"tares/internal/event"
)

// Claude is a scripted Anthropic endpoint. It keeps no place in a script: the
// conversation says how far it has come, so resumed sessions carry on.
type Claude struct {
	endpoint[Request]
	scenes []scene
}

// Request is one call to the model.
type Request struct {
	SessionID, Model, System string
	Tools                    []string
	Messages                 []Message
	Body                     []byte
}

// Message is one entry of a conversation, with tool results and hook feedback as text.
type Message struct{ Role, Text string }

// Turn counts the model's replies so far.
func (r Request) Turn() (turn int) {
	for _, m := range r.Messages {
		if m.Role == "assistant" {
			turn++
		}
	}
	return turn
}

// First returns all that the model was told before its first reply.
func (r Request) First() string { return r.between()[0] }

// Latest returns all that the model was told since its last reply.
func (r Request) Latest() string { return r.between()[r.Turn()] }

// Heard returns all that the model was told.
func (r Request) Heard() string { return strings.Join(r.between(), "") }

func (r Request) between() []string {
	told := []string{""}
	for _, m := range r.Messages {
		if m.Role == "assistant" {
			told = append(told, "")
		} else {
			told[len(told)-1] += m.Text + "\n"
		}
	}
	return told
}

// Tool returns the full name of a tool on offer, given without its MCP prefix, or "".
func (r Request) Tool(name string) string {
	for _, tool := range r.Tools {
		if tool == name || strings.HasSuffix(tool, "__"+name) {
			return tool
		}
	}
	return ""
}

// Reply is what the model answers. Without calls it ends the turn.
type Reply struct {
	Text   string
	Calls  []ToolCall
	Delay  time.Duration
	Fault  *Fault
	Header http.Header
}

// ToolCall names a tool, with or without its MCP prefix, and its input as JSON.
type ToolCall struct{ Tool, Input string }

// Step chooses one reply.
type Step func(Request) Reply

// Say ends the turn with text.
func Say(text string) Step { return func(Request) Reply { return Reply{Text: text} } }

// Call calls a tool. Input is JSON text, or a value to encode.
func Call(tool string, input any) Step {
	encoded, ok := input.(string)
	if !ok {
		encoded = encode(input)
	}
	return func(Request) Reply { return Reply{Calls: []ToolCall{{tool, encoded}}} }
}

// Bash runs a command.
func Bash(command string) Step { return Call("Bash", map[string]string{"command": command}) }

// After delays a step, as a model that thinks.
func After(delay time.Duration, step Step) Step {
	return func(r Request) Reply {
		reply := step(r)
		reply.Delay = delay
		return reply
	}
}

// Cue picks conversations: those that offer Tool and open with words holding Text. Either may be empty.
type Cue struct{ Tool, Text string }

// Matches reports whether r belongs to such a conversation.
func (c Cue) Matches(r Request) bool {
	return (c.Tool == "" || r.Tool(c.Tool) != "") && strings.Contains(r.First(), c.Text)
}

type scene struct {
	cue  Cue
	play Step
}

// Script has the model take steps in order in each conversation that matches
// cue, then only end its turns. Of two scripts that match, the later plays.
func (c *Claude) Script(cue Cue, steps ...Step) {
	c.Handle(cue, func(r Request) Reply {
		if turn := r.Turn(); turn < len(steps) {
			return steps[turn](r)
		}
		return Reply{Text: "Done."}
	})
}

// Handle has step answer every request that matches cue.
func (c *Claude) Handle(cue Cue, step Step) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.scenes = append(c.scenes, scene{cue, step})
}

// Heard returns all that the model was told in the conversations that match cue.
func (c *Claude) Heard(cue Cue) string {
	var heard strings.Builder
	for _, r := range c.Requests() {
		if cue.Matches(r) {
			heard.WriteString(r.Latest())
		}
	}
	return heard.String()
}

func newClaude() *Claude {
	c := &Claude{}
	c.Script(Cue{})
	mux := http.NewServeMux()
	mux.HandleFunc("POST /v1/messages", c.serve)
	c.server = httptest.NewServer(mux)
	return c
}

func (c *Claude) serve(w http.ResponseWriter, r *http.Request) {
	var body struct {
		Model    string
		System   words
		Stream   bool
		Tools    []struct{ Name string }
		Messages []struct {
			Role    string
			Content words
		}
	}
	raw, ok := decode(w, r, &body)
	if !ok {
		return
	}
	request := Request{SessionID: r.Header.Get("X-Claude-Code-Session-Id"), Model: body.Model, System: string(body.System), Body: raw}
	for _, tool := range body.Tools {
		request.Tools = append(request.Tools, tool.Name)
	}
	for _, m := range body.Messages {
		request.Messages = append(request.Messages, Message{m.Role, string(m.Content)})
	}
	c.mu.Lock()
	c.requests = append(c.requests, request)
	scenes := slices.Clone(c.scenes)
	c.mu.Unlock()
	slices.Reverse(scenes)
	reply := scenes[slices.IndexFunc(scenes, func(s scene) bool { return s.cue.Matches(request) })].play(request)
	maps.Copy(w.Header(), reply.Header)
	if answer(w, r, reply.Delay, reply.Fault) {
		writeMessage(w, request, reply, body.Stream)
	}
}

// block is a content block of the Messages API.
type block struct {
	Type  string          `json:"type"`
	Text  *string         `json:"text,omitempty"`
	ID    string          `json:"id,omitempty"`
	Name  string          `json:"name,omitempty"`
	Input json.RawMessage `json:"input,omitempty"`
}

func writeMessage(w http.ResponseWriter, request Request, reply Reply, stream bool) {
	const usage = `"usage":{"input_tokens":1000,"output_tokens":100}`
	blocks, stop := []block{}, "end_turn"
	if reply.Text != "" {
		blocks = append(blocks, block{Type: "text", Text: &reply.Text})
	}
	for _, call := range reply.Calls {
		name := request.Tool(call.Tool)
		if name == "" {
			name = call.Tool
		}
		blocks, stop = append(blocks, block{Type: "tool_use", ID: "toolu_" + event.NewID(), Name: name, Input: json.RawMessage(call.Input)}), "tool_use"
	}
	head := fmt.Sprintf(`"id":"msg_%s","type":"message","role":"assistant","model":%s,%s`, event.NewID(), encode(request.Model), usage)
	if !stream {
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{%s,"content":%s,"stop_reason":%q}`, head, encode(blocks), stop)
		return
	}
	w.Header().Set("Content-Type", "text/event-stream")
	send := func(kind, fields string, args ...any) {
		fmt.Fprintf(w, "event: %s\ndata: {\"type\":%q%s}\n\n", kind, kind, fmt.Sprintf(fields, args...))
	}
	send("message_start", `,"message":{%s,"content":[],"stop_reason":null}`, head)
	for i, b := range blocks {
		var delta string
		if b.Text != nil {
			delta, b.Text = `"type":"text_delta","text":`+encode(b.Text), new("")
		} else {
			delta, b.Input = `"type":"input_json_delta","partial_json":`+encode(string(b.Input)), json.RawMessage("{}")
		}
		send("content_block_start", `,"index":%d,"content_block":%s`, i, encode(b))
		send("content_block_delta", `,"index":%d,"delta":{%s}`, i, delta)
		send("content_block_stop", `,"index":%d`, i)
	}
	send("message_delta", `,"delta":{"stop_reason":%q},%s`, stop, usage)
	send("message_stop", "")
}
