// Package codex runs the Codex CLI as a reviewer, and reads what it concluded.
package codex

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"tares/internal/proc"
	"tares/internal/text"
)

// The sandboxes that Codex can run its commands in.
const (
	ReadOnly       = "read-only"
	WorkspaceWrite = "workspace-write"
	FullAccess     = "danger-full-access"
)

// Efforts are the reasoning efforts that Codex knows. Not every model takes each.
var Efforts = []string{"none", "minimal", "low", "medium", "high", "xhigh", "max", "ultra", "persistent"}

// InstallCommand installs or updates the Codex CLI.
const InstallCommand = "npm install -g @openai/codex"

// CLI is the Codex program and how to run it. The zero value is `codex` from
// PATH, read-only, with the person's own model at high effort.
type CLI struct {
	Bin, Sandbox, Model, Effort string
}

func (c CLI) command(dir string, args ...string) proc.Cmd {
	return proc.Cmd{
		Name: cmp.Or(c.Bin, "codex"), Args: args, Dir: dir,
		Unset: []string{"TARES_TOKEN", "CLAUDE_PLUGIN_OPTION_ACCESS_TOKEN", "GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE"},
	}
}

// Home returns the folder where Codex keeps its settings, login and rollouts.
func Home() string {
	return cmp.Or(os.Getenv("CODEX_HOME"), filepath.Join(os.Getenv("HOME"), ".codex"))
}

// Version returns Codex's version, such as "0.177.4". Its error is a *Failure.
func (c CLI) Version(ctx context.Context) (string, error) {
	out, err := c.command("", "--version").Run(ctx)
	if err != nil {
		return "", c.failure(err)
	}
	return strings.TrimPrefix(text.Line(string(out.Stdout)), "codex-cli "), nil
}

// LoginStatus reports whether Codex has a stored login, and what it says about
// it. Reviews can work without one, through CODEX_API_KEY or a custom provider,
// and a stored key is not checked. Its error is a *Failure.
func (c CLI) LoginStatus(ctx context.Context) (stored bool, detail string, err error) {
	out, err := c.command("", "login", "status").Run(ctx)
	if err != nil && !proc.ExitedWith(err, 1) {
		return false, "", c.failure(err)
	}
	return err == nil, strings.TrimSpace(text.Plain(string(out.Stderr))), nil
}

// Preflight checks that Codex's sandbox starts in dir and, unless commit is
// empty, that git can read the commit there. A review exits with 0 even when
// neither holds. It spends no tokens, and its error is a *Failure.
func (c CLI) Preflight(ctx context.Context, dir, commit string) error {
	probe := []string{"git", "--version"}
	if commit != "" {
		probe = []string{"git", "cat-file", "-e", commit + "^{commit}"}
	}
	args := append([]string{"sandbox", "-P", ":read-only", "-C", dir, "-c", untrusted(dir), "--"}, probe...)
	_, err := c.command(dir, args...).Run(ctx)
	exit, exited := errors.AsType[*proc.ExitError](err)
	switch {
	case err == nil:
		return nil
	case !exited:
		return c.failure(err)
	case exit.Code == 128:
		return &Failure{Cause: "git cannot read the commit in Codex's sandbox: " + lastWords(exit.Stderr), Fix: runDoctor}
	}
	return &Failure{
		Kind:  BrokenSandbox,
		Cause: "Codex's sandbox does not start: " + cmp.Or(lastWords(exit.Stderr), exit.Error()),
		Fix:   "run `codex sandbox -- true` to see why; on Linux it needs unprivileged user namespaces",
	}
}

// failure explains why a Codex process did not run or did not succeed.
func (c CLI) failure(err error) *Failure {
	if errors.Is(err, exec.ErrNotFound) || errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) {
		return &Failure{
			Kind:  Missing,
			Cause: fmt.Sprintf("the Codex CLI cannot be started (%v)", err),
			Fix:   "run `" + InstallCommand + "`, or set the plugin option codex_bin to its path",
		}
	}
	return &Failure{Cause: lastWords(err.Error()), Fix: runDoctor}
}

// isolation returns the flags that keep the repository under review, and the
// person's Codex extensions, from steering a run or escaping its sandbox.
func (c CLI) isolation(ctx context.Context, dir string) ([]string, error) {
	flags := []string{
		"--json", "--ignore-rules", "--disable", "hooks", "--disable", "plugins", "--disable", "apps",
		"--disable", "unbounded_connection_retries",
		"-c", untrusted(dir),
		"-c", `approval_policy="never"`,
		"-c", "project_doc_max_bytes=0",
		"-c", "skills.include_instructions=false",
		"-c", "notify=[]",
		"-c", `shell_environment_policy.inherit="core"`,
		"-c", `shell_environment_policy.set.GIT_NO_REPLACE_OBJECTS="1"`,
		"-c", "model_reasoning_effort=" + tomlString(cmp.Or(c.Effort, "high")),
	}
	if c.Model != "" {
		flags = append(flags, "-c", "model="+tomlString(c.Model), "-c", "review_model="+tomlString(c.Model))
	}
	servers, err := c.mcpServers(ctx, dir)
	if len(servers) > 0 {
		flags = append(flags, "-c", "mcp_servers={"+strings.Join(servers, "={enabled=false},")+"={enabled=false}}")
	}
	return flags, err
}

// mcpServers returns the quoted names of the person's MCP servers, which would
// run outside the sandbox and can only be turned off one by one.
func (c CLI) mcpServers(ctx context.Context, dir string) ([]string, error) {
	settings, _ := os.ReadFile(filepath.Join(Home(), "config.toml")) // without the file there are none
	if !strings.Contains(string(settings), "mcp_servers") {
		return nil, nil
	}
	out, err := c.command(dir, "mcp", "list", "--json", "--disable", "plugins", "--disable", "apps", "-c", untrusted(dir)).Run(ctx)
	if err != nil {
		return nil, err
	}
	var servers []struct{ Name string }
	if err := json.Unmarshal(out.Stdout, &servers); err != nil {
		return nil, fmt.Errorf("read `codex mcp list`: %w", err)
	}
	names := make([]string, len(servers))
	for i, server := range servers {
		names[i] = tomlString(server.Name)
	}
	return names, nil
}

// untrusted keeps Codex from reading dir's own settings. Codex silently ignores
// a path with a symbolic link in it.
func untrusted(dir string) string {
	if resolved, err := filepath.EvalSymlinks(dir); err == nil {
		dir = resolved
	}
	return "projects={" + tomlString(dir) + `={trust_level="untrusted"}}`
}

// tomlString quotes s for -c. JSON's quoting is TOML's, except that TOML forbids a bare U+007F.
func tomlString(s string) string {
	var quoted strings.Builder
	encoder := json.NewEncoder(&quoted)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(s) // a string always encodes
	return strings.ReplaceAll(strings.TrimSuffix(quoted.String(), "\n"), "\x7f", `\u007f`)
}
