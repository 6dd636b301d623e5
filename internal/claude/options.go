package claude

import (
	"os"
	"path/filepath"
	"strings"
)

// Options describes a conversation, whether it runs unattended or in a terminal.
type Options struct {
	Dir           string
	SessionID     string // a UUID; a conversation that exists is resumed
	Model, Effort string
	Brief         string   // added to the system prompt
	Builtins      []string // the built-in tools on offer
	Plugins       []string // folders
	Settings      Settings
	// IgnoreProject leaves out the settings, hooks and CLAUDE.md in Dir.
	IgnoreProject bool
	// Guidelines brings CLAUDE.md back. It needs GuidelinesVariable in Env.
	Guidelines bool
	Env, Unset []string
}

// GuidelinesVariable has Claude Code read the CLAUDE.md of an added folder.
const GuidelinesVariable = "CLAUDE_CODE_ADDITIONAL_DIRECTORIES_CLAUDE_MD=1"

// Arguments returns the command line for an interactive session.
func (o Options) Arguments() []string {
	session := "--session-id"
	if Exists(o.SessionID) {
		session = "--resume"
	}
	args := append(o.Settings.arguments(), session, o.SessionID, "--permission-mode", "acceptEdits", "--strict-mcp-config")
	for _, flag := range [][2]string{
		{"--model", o.Model}, {"--effort", o.Effort}, {"--append-system-prompt", o.Brief}, {"--tools", strings.Join(o.Builtins, ",")},
	} {
		if flag[1] != "" {
			args = append(args, flag[0]+"="+flag[1])
		}
	}
	for _, plugin := range o.Plugins {
		args = append(args, "--plugin-dir", plugin)
	}
	if o.IgnoreProject {
		args = append(args, "--setting-sources", "user")
	}
	if o.Guidelines {
		args = append(args, "--add-dir="+o.Dir)
	}
	return args
}

// Exists reports whether Claude Code has saved any of a conversation. It
// refuses to start one that exists, and to resume one that does not.
func Exists(sessionID string) bool {
	projects := filepath.Join(Home(), "projects")
	folders, _ := os.ReadDir(projects) // absent until the first session
	for _, folder := range folders {
		if _, err := os.Stat(filepath.Join(projects, folder.Name(), sessionID+".jsonl")); err == nil {
			return true
		}
	}
	return false
}
