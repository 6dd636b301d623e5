package config

import (
	"os"
	"strings"
)

// Option returns a plugin option as Claude Code hands it to hooks, or "" when
// none is saved. Claude Code does not pass the manifest's defaults.
func Option(name string) string {
	return strings.TrimSpace(os.Getenv("CLAUDE_PLUGIN_OPTION_" + strings.ToUpper(name)))
}
