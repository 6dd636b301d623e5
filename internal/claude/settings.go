package claude

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"

	"tares/internal/text"
)

// Settings is the part of Claude Code's settings that Tares decides. They win
// over the person's and the project's, except that lists are merged.
type Settings struct {
	Permissions Permissions       `json:"permissions"`
	Env         map[string]string `json:"env,omitempty"`
	Sandbox     Sandbox           `json:"sandbox"`
	// DisableAllHooks is sent even when false, so that no other file can turn the challenger off.
	DisableAllHooks bool `json:"disableAllHooks"`
	AutoMemory      bool `json:"autoMemoryEnabled"`
}

// Permissions are rules such as "Bash(git status *)".
type Permissions struct {
	Allow []string `json:"allow,omitempty"`
	Deny  []string `json:"deny,omitempty"`
	// Folders may be read as freely as the session's own.
	Folders []string `json:"additionalDirectories,omitempty"`
}

// ProjectDenials returns the deny rules in the settings of the project at dir.
func ProjectDenials(dir string) (rules []string) {
	for _, name := range []string{"settings.json", "settings.local.json"} {
		var project struct{ Permissions Permissions }
		file, _ := os.ReadFile(filepath.Join(dir, ".claude", name)) // there need be none
		_ = json.Unmarshal([]byte(text.Decode(file)), &project)     // Claude Code passes over a broken one too
		rules = append(rules, project.Permissions.Deny...)
	}
	return rules
}

// Sandbox confines the commands that a session runs.
type Sandbox struct {
	Enabled           bool `json:"enabled"`
	FailIfUnavailable bool `json:"failIfUnavailable"`
	AllowUnsandboxed  bool `json:"allowUnsandboxedCommands"`
	Filesystem        struct {
		AllowWrite []string `json:"allowWrite,omitempty"`
		DenyWrite  []string `json:"denyWrite,omitempty"`
		DenyRead   []string `json:"denyRead,omitempty"`
	} `json:"filesystem"`
	Network struct {
		AllowedDomains    []string `json:"allowedDomains,omitempty"`
		AllowLocalBinding bool     `json:"allowLocalBinding"` // macOS only: on Linux a command may always listen
	} `json:"network"`
	Credentials struct {
		Variables []hiddenVariable `json:"envVars,omitempty"`
	} `json:"credentials"`
}

type hiddenVariable struct {
	Name string `json:"name"`
	Mode string `json:"mode"`
}

// NewSandbox returns a sandbox that refuses to start rather than run a command
// outside, and that hides this process's secret variables from commands.
func NewSandbox() Sandbox {
	sandbox := Sandbox{Enabled: true, FailIfUnavailable: true}
	sandbox.Network.AllowLocalBinding = true
	for _, pair := range os.Environ() {
		if name, _, _ := strings.Cut(pair, "="); isSecret(name) {
			sandbox.Credentials.Variables = append(sandbox.Credentials.Variables, hiddenVariable{name, "deny"})
		}
	}
	return sandbox
}

func isSecret(variable string) bool {
	name := strings.ToUpper(variable)
	for _, mark := range []string{"TOKEN", "SECRET", "PASSWORD", "PASSWD", "CREDENTIAL", "APIKEY", "_AUTH", "PRIVATE_KEY", "ACCESS_KEY"} {
		if strings.Contains(name, mark) && !strings.HasPrefix(name, "GIT_AUTHOR_") {
			return true
		}
	}
	return strings.HasSuffix(name, "_KEY") || strings.HasSuffix(name, "_PAT") || name == "ANTHROPIC_CUSTOM_HEADERS"
}

func (s Settings) arguments() []string {
	encoded, _ := json.Marshal(s) // only strings and booleans
	return []string{"--settings", string(encoded)}
}

// Placeholders are the empty files that the sandbox puts in a working tree
// while a command runs. `git add -A` fails on them unless git ignores them.
func Placeholders() []string {
	paths := strings.Fields(".bash_profile .bashrc .gitconfig .gitmodules .idea .mcp.json .profile .ripgreprc .vscode .zprofile .zshrc")
	for _, name := range strings.Fields("agents commands hooks launch.json loop.md output-styles routines scheduled_tasks.json settings.json settings.local.json skills workflows") {
		paths = append(paths, ".claude/"+name)
	}
	return paths
}
