package claude

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/mark3labs/mcp-go/client"
	"github.com/mark3labs/mcp-go/client/transport"
	"github.com/mark3labs/mcp-go/mcp"

	"tares/internal/config"
	"tares/internal/proc"
	"tares/internal/text"
)

// Shell runs scripts in Claude Code's sandbox, with no model and no login.
type Shell struct {
	Dir      string
	Settings Settings
	Env      []string
}

// forever is a limit, in milliseconds, that leaves deadlines to the caller's context.
const forever = 24 * 60 * 60 * 1000

// Run runs script with sh. A script that fails gives a *proc.ExitError. Long
// output loses its end, so a script with much to say should write to a file.
func (s Shell) Run(ctx context.Context, script string) (output string, err error) {
	s.Settings.DisableAllHooks = true // this is no session, and the person's hooks would run outside the sandbox
	serving, stop := context.WithCancel(ctx)
	defer stop()
	cmd := proc.Cmd{
		Name: Program, Dir: s.Dir,
		// A builder may have written the tree's own settings.
		Args: append(s.Settings.arguments(), "--setting-sources", "user", "mcp", "serve"),
		// Otherwise a slow command is put in the background and reported as a success.
		Env: append([]string{"CLAUDE_CODE_DISABLE_BACKGROUND_TASKS=1", "BASH_MAX_TIMEOUT_MS=" + strconv.Itoa(forever)}, s.Env...),
	}.Exec(serving)
	stdin, stdout, stderr, err := startPiped(cmd)
	if err != nil {
		return "", err
	}
	result, err := callBash(ctx, stdout, stdin, "sh -c "+text.ShellWord(script))
	stop() // closing its input does not end it
	_ = proc.Wait(serving, cmd)
	switch {
	case ctx.Err() != nil:
		return "", context.Cause(ctx)
	case err != nil:
		return "", fmt.Errorf("the sandbox did not start: %s", cmp.Or(strings.TrimSpace(stderr.String()), err.Error()))
	}
	for _, content := range result.Content {
		output += mcp.GetTextFromContent(content)
	}
	if !result.IsError {
		return output, nil
	}
	exit := &proc.ExitError{Name: "sh", Stderr: output}
	if _, err := fmt.Sscanf(output, "Exit code %d", &exit.Code); err != nil {
		return "", fmt.Errorf("the sandbox did not run the command: %s", output)
	}
	return output, exit
}

func callBash(ctx context.Context, stdout io.Reader, stdin io.WriteCloser, command string) (*mcp.CallToolResult, error) {
	tools := client.NewClient(transport.NewIO(stdout, stdin, nil))
	if err := tools.Start(ctx); err != nil {
		return nil, err
	}
	defer tools.Close()
	var hello mcp.InitializeRequest
	hello.Params.ProtocolVersion = "2025-06-18"
	hello.Params.ClientInfo = mcp.Implementation{Name: "tares", Version: config.Version}
	if _, err := tools.Initialize(ctx, hello); err != nil {
		return nil, err
	}
	var call mcp.CallToolRequest
	call.Params.Name = "Bash"
	call.Params.Arguments = struct {
		Command string `json:"command"`
		Timeout int    `json:"timeout"`
	}{command, forever}
	return tools.CallTool(ctx, call)
}
