package rehearsal

import (
	"fmt"
	"html"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"time"

	"tares/internal/event"
)

// Codex is a scripted OpenAI endpoint. Unless told otherwise it plays a
// reviewer that reads the commit and objects to what was flagged.
type Codex struct {
	endpoint[CodexRequest]
	flags  []Flag
	handle func(CodexRequest) CodexReply
}

// CodexRequest is one call to the model.
type CodexRequest struct {
	Model, Effort string
	Dir           string   // where Codex runs
	Commit        string   // the commit under review; empty in a critique
	Prompt        string   // every message, the developer's instructions included
	Outputs       []string // of the commands that the model has run so far
	Body          []byte
}

// CodexReply is what the model answers: a command to run, or else its last message.
type CodexReply struct {
	Command string
	Text    string
	Delay   time.Duration
	Fault   *Fault
}

// Handle replaces the model. It can fall back on Judge.
func (c *Codex) Handle(handle func(CodexRequest) CodexReply) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.handle = handle
}

// Runs returns the first request of each review and critique.
func (c *Codex) Runs() []CodexRequest {
	return slices.DeleteFunc(c.Requests(), func(r CodexRequest) bool { return len(r.Outputs) > 0 })
}

func newCodex() *Codex {
	c := &Codex{}
	c.handle = c.Judge
	mux := http.NewServeMux()
	mux.HandleFunc("POST /v1/responses", c.serve)
	c.server = httptest.NewServer(mux)
	return c
}

// config points Codex at the endpoint, with no retries and no background traffic.
func (c *Codex) config() string {
	return fmt.Sprintf(`model_provider = "rehearsal"
check_for_update_on_startup = false

[analytics]
enabled = false

[features]
plugins = false
apps = false

[model_providers.rehearsal]
name = "rehearsal"
base_url = "%s/v1"
env_key = "REHEARSAL_KEY"
wire_api = "responses"
request_max_retries = 0
stream_max_retries = 0
`, c.URL())
}

var (
	dirPattern    = regexp.MustCompile(`<cwd>(.*?)</cwd>`)
	commitPattern = regexp.MustCompile(`introduced by commit ([0-9a-f]+)`)
)

func (c *Codex) serve(w http.ResponseWriter, r *http.Request) {
	var body struct {
		Model     string
		Reasoning struct{ Effort string }
		Input     []struct {
			Type            string
			Content, Output words
		}
	}
	raw, ok := decode(w, r, &body)
	if !ok {
		return
	}
	request := CodexRequest{Model: body.Model, Effort: body.Reasoning.Effort, Body: raw}
	scripted := false // the default model runs commands from JavaScript, others by a function call
	for _, item := range body.Input {
		switch item.Type {
		case "additional_tools":
			scripted = true
		case "message":
			request.Prompt += string(item.Content) + "\n"
		case "custom_tool_call_output", "function_call_output":
			request.Outputs = append(request.Outputs, string(item.Output))
		}
	}
	request.Dir, request.Commit = html.UnescapeString(lastMatch(dirPattern, request.Prompt)), lastMatch(commitPattern, request.Prompt)
	c.mu.Lock()
	c.requests = append(c.requests, request)
	handle := c.handle
	c.mu.Unlock()
	if reply := handle(request); answer(w, r, reply.Delay, reply.Fault) {
		writeResponse(w, reply, scripted)
	}
}

func lastMatch(pattern *regexp.Regexp, s string) string {
	if all := pattern.FindAllStringSubmatch(s, -1); len(all) > 0 {
		return all[len(all)-1][1]
	}
	return ""
}

func writeResponse(w http.ResponseWriter, reply CodexReply, scripted bool) {
	item := fmt.Sprintf(`"type":"message","role":"assistant","content":[{"type":"output_text","text":%s}]`, encode(reply.Text))
	arguments := fmt.Sprintf(`{"cmd":%s,"login":false}`, encode(reply.Command))
	switch {
	case reply.Command == "":
	case scripted:
		source := "text((await tools.exec_command(" + arguments + ")).output)"
		item = fmt.Sprintf(`"type":"custom_tool_call","call_id":"call_%s","name":"exec","input":%s`, event.NewID(), encode(source))
	default:
		item = fmt.Sprintf(`"type":"function_call","call_id":"call_%s","name":"exec_command","arguments":%s`, event.NewID(), encode(arguments))
	}
	w.Header().Set("Content-Type", "text/event-stream")
	fmt.Fprintf(w, "data: {\"type\":\"response.output_item.done\",\"item\":{%s}}\n\n", item)
	fmt.Fprintf(w, "data: {\"type\":\"response.completed\",\"response\":{\"id\":\"resp_%s\",\"usage\":%s}}\n\n",
		event.NewID(), `{"input_tokens":1000,"output_tokens":50,"total_tokens":1050}`)
}
