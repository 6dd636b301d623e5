package claude

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"io"
	"strconv"
	"strings"
	"sync"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"tares/internal/proc"
)

// AlwaysLoad returns the metadata without which Claude Code hides a tool until the model searches for it.
func AlwaysLoad() *mcp.Meta { return mcp.NewMetaFromMap(map[string]any{"anthropic/alwaysLoad": true}) }

// Host is the program in charge of an unattended session.
type Host struct {
	// Tools are served over the session's own pipes, so no other process can call them.
	Tools []server.ServerTool
	// Permit decides on a call that no rule allows. It may take as long as it
	// likes. Its error is what the model is told.
	Permit func(context.Context, ToolUse) error
	// Observe sees each event, in order.
	Observe func(Event)
	// Spent is told of each rise in the session's cost, in dollars.
	Spent func(float64)
}

// toolServer is the MCP server name under which a Host's tools appear.
const toolServer = "crew"

// ToolName strips the MCP prefix from the name of a Host's tool.
func ToolName(name string) string { return strings.TrimPrefix(name, "mcp__"+toolServer+"__") }

// Session is a running `claude -p`.
type Session struct {
	Process proc.ID

	host    Host
	tools   *server.MCPServer
	writing sync.Mutex
	stdin   io.Writer
	cancels sync.Map // of the CLI's open requests, by id
	cost    meter
	wait    func() error
}

// Start starts a session, which runs until ctx ends. Call Wait next.
func Start(ctx context.Context, options Options, host Host) (*Session, error) {
	options.Settings.Permissions.Allow = append([]string{"mcp__" + toolServer}, options.Settings.Permissions.Allow...)
	cmd := proc.Cmd{
		Name: Program, Dir: options.Dir, Unset: options.Unset,
		Args: append(options.Arguments(), "-p", "--input-format", "stream-json", "--output-format", "stream-json",
			"--verbose", "--permission-prompt-tool", "stdio"),
		// With nothing in the background, the end of a turn is the end of the work.
		Env: append([]string{"CLAUDE_CODE_DISABLE_BACKGROUND_TASKS=1", "MCP_TOOL_TIMEOUT=" + strconv.Itoa(forever)}, options.Env...),
	}.Exec(ctx)
	stdin, stdout, stderr, err := startPiped(cmd)
	if err != nil {
		return nil, err
	}
	s := &Session{Process: proc.Identify(cmd.Process.Pid), host: host, stdin: stdin}
	s.tools = server.NewMCPServer(toolServer, "1", server.WithInputSchemaValidation(), server.WithRecovery())
	for _, tool := range host.Tools {
		tool.Tool.Meta = AlwaysLoad()
		s.tools.AddTools(tool)
	}
	s.wait = func() error {
		// A process that ignores SIGTERM would keep its output open for ever.
		defer context.AfterFunc(ctx, func() { s.Process.Stop(proc.Grace) })()
		s.read(ctx, stdout)
		err := proc.Wait(ctx, cmd)
		if exit, ok := errors.AsType[*proc.ExitError](err); ok {
			exit.Stderr = strings.TrimSpace(stderr.String())
		}
		return err
	}
	s.request("hello", request{Subtype: "initialize", Servers: []string{toolServer}})
	s.askCost()
	return s, nil
}

// Wait calls the Host until the process ends, and returns why it did.
func (s *Session) Wait() error { return s.wait() }

// Send gives the model a message, which joins the turn if one is running. The
// id is a UUID, and comes back in command_lifecycle events.
func (s *Session) Send(id, message string) {
	type content struct {
		Role    string `json:"role"`
		Content string `json:"content"`
	}
	s.write(struct {
		Type    string  `json:"type"`
		ID      string  `json:"uuid"`
		Message content `json:"message"`
		// Composed keeps a leading slash from running a command, and @path from attaching a file.
		Composed bool `json:"client_composed"`
	}{"user", id, content{"user", message}, true})
}

func (s *Session) write(line any) {
	s.writing.Lock()
	defer s.writing.Unlock()
	_ = json.NewEncoder(s.stdin).Encode(line) // fails only once the process has ended, which Wait reports
}

func (s *Session) read(ctx context.Context, stdout io.Reader) {
	ctx, cancel := context.WithCancel(ctx)
	var handlers sync.WaitGroup
	defer handlers.Wait()
	defer cancel()
	for lines := bufio.NewReader(stdout); ; {
		raw, err := lines.ReadBytes('\n')
		if err != nil {
			return
		}
		line, ok := parseLine(raw)
		if !ok {
			continue
		}
		switch line.Type {
		case "control_request":
			ctx, cancel := context.WithCancel(ctx)
			s.cancels.Store(line.RequestID, cancel)
			handlers.Go(func() {
				defer s.cancels.Delete(line.RequestID)
				defer cancel()
				s.answer(ctx, line.RequestID, line.Request)
			})
		case "control_cancel_request":
			if cancel, ok := s.cancels.Load(line.RequestID); ok {
				cancel.(context.CancelFunc)()
			}
		case "control_response":
			s.readCost(line.Response)
		default:
			s.followCost(line.Event)
			s.host.Observe(line.Event)
		}
	}
}

// line is anything that the CLI prints.
type line struct {
	Event
	RequestID string   `json:"request_id"`
	Request   request  `json:"request"`
	Response  response `json:"response"`
}

// parseLine keeps what it can of a line in which a newer CLI changed a field's type.
func parseLine(raw []byte) (parsed line, ok bool) {
	err := json.Unmarshal(raw, &parsed)
	_, mistyped := errors.AsType[*json.UnmarshalTypeError](err)
	return parsed, (err == nil || mistyped) && parsed.Type != ""
}
