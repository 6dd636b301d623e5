// Package claude drives the Claude Code CLI: unattended sessions, commands in
// its sandbox, and its login.
package claude

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"

	"tares/internal/proc"
)

// Program is Claude Code's name on PATH.
const Program = "claude"

// InstallCommand installs or updates Claude Code.
const InstallCommand = "npm install -g @anthropic-ai/claude-code"

// Home returns the folder where Claude Code keeps its settings and conversations.
func Home() string {
	return cmp.Or(os.Getenv("CLAUDE_CONFIG_DIR"), filepath.Join(os.Getenv("HOME"), ".claude"))
}

// APIKeyVariable holds a key that Claude Code prefers to a subscription.
const APIKeyVariable = "ANTHROPIC_API_KEY"

// Login is how Claude Code would pay for a request.
type Login struct {
	LoggedIn bool   `json:"loggedIn"`
	Method   string `json:"authMethod"`
	Provider string `json:"apiProvider"`
}

// Subscription reports whether a Claude plan pays, rather than a key or a cloud account.
func (l Login) Subscription() bool {
	return l.LoggedIn && l.Provider == "firstParty" && (l.Method == "claude.ai" || l.Method == "oauth_token")
}

// LoginWithout asks how Claude Code is signed in when the named variables are unset. It spends nothing.
func LoginWithout(ctx context.Context, variables ...string) (Login, error) {
	out, err := proc.Cmd{Name: Program, Args: []string{"auth", "status"}, Unset: variables}.Run(ctx)
	var login Login
	if json.Unmarshal(out.Stdout, &login) == nil {
		return login, nil // it exits with 1 when signed out
	}
	if err == nil {
		err = fmt.Errorf("it printed %q", out.Stdout)
	}
	return Login{}, fmt.Errorf("`claude auth status` failed: %w", err)
}
