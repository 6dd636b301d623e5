package claude

import (
	"context"
	"errors"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"tares/internal/proc"
	"tares/internal/rehearsal"
)

func TestSessionServesToolsAndCountsOnlyNewCost(t *testing.T) {
	stage := rehearsal.Start(t)
	stage.Enter()
	const perRequest = 0.006 // what Claude Code charges for a scripted reply
	stage.Claude.Script(rehearsal.Cue{},
		rehearsal.Call("greet", `{}`), rehearsal.Bash("touch ../outside"), rehearsal.Say("First."), rehearsal.Say("Second."))
	options := Options{Dir: stage.Repo("app", rehearsal.Files{"secret.txt": "the file itself"}), SessionID: uuid.NewString(), Builtins: []string{"Bash"}}
	greet := server.ServerTool{Tool: mcp.NewTool("greet"), Handler: func(context.Context, mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		return mcp.NewToolResultText("hello from the host"), nil
	}}
	turn := func(message string) (rises []float64, spent float64) {
		ctx, stop := context.WithCancel(t.Context())
		defer stop()
		session, err := Start(ctx, options, Host{
			Tools:  []server.ServerTool{greet},
			Permit: func(_ context.Context, use ToolUse) error { return errors.New("no to " + use.Subject()) },
			Spent:  func(dollars float64) { rises, spent = append(rises, dollars), spent+dollars },
			Observe: func(event Event) {
				if event.Type == "result" {
					stop()
				}
			},
		})
		if err != nil {
			t.Fatal(err)
		}
		session.Send(uuid.NewString(), message)
		if err := session.Wait(); !errors.Is(err, context.Canceled) {
			t.Fatal(err)
		}
		return rises, spent
	}

	if rises, spent := turn("/compact @secret.txt"); math.Abs(spent-3*perRequest) > 1e-6 || len(rises) < 2 {
		t.Errorf("the first turn cost %v, want three requests' worth, some of it before the turn ended", rises)
	}
	if _, spent := turn("Again."); math.Abs(spent-perRequest) > 1e-6 {
		t.Errorf("the resumed turn cost %v, want %v", spent, perRequest)
	}
	heard := stage.Claude.Heard(rehearsal.Cue{})
	for _, want := range []string{"/compact @secret.txt", "hello from the host", "no to touch ../outside", "Again."} {
		if !strings.Contains(heard, want) {
			t.Errorf("the model never heard %q", want)
		}
	}
	if strings.Contains(heard, "the file itself") {
		t.Error("a message attached a file")
	}
	if tools := stage.Claude.Requests()[0].Tools; !slices.Contains(tools, "mcp__crew__greet") || slices.Contains(tools, "Edit") {
		t.Errorf("tools on offer: %v", tools)
	}
}

func TestShellIsConfined(t *testing.T) {
	stage := rehearsal.Start(t)
	stage.Setenv("DEPLOY_TOKEN", "hidden")
	stage.Enter()
	shell := Shell{Dir: stage.Repo("app", nil), Settings: Settings{Sandbox: NewSandbox()}}

	if output, err := shell.Run(t.Context(), `echo "[$DEPLOY_TOKEN]" > inside; touch ../outside; exit 7`); !proc.ExitedWith(err, 7) {
		t.Fatalf("got %q, %v; want exit status 7", output, err)
	}
	if inside, _ := os.ReadFile(filepath.Join(shell.Dir, "inside")); string(inside) != "[]\n" {
		t.Errorf("the script wrote %q, want an empty token", inside)
	}
	if _, err := os.Stat(filepath.Join(stage.Dir, "outside")); err == nil {
		t.Error("the script wrote outside its folder")
	}
	if _, err := shell.Run(t.Context(), "grep absent inside"); !proc.ExitedWith(err, 1) {
		t.Errorf("a failed grep gave %v", err)
	}

	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Second)
	defer cancel()
	if _, err := shell.Run(ctx, "sleep 600"); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("a slow script gave %v", err)
	}
	rehearsal.Eventually(t, "nothing is left running", func() bool { return len(stage.Processes()) == 0 })
}
