package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"tares/challenger"
	"tares/internal/claude"
	"tares/internal/text"
	"tares/templates"
)

func addSetFlag(cmd *cobra.Command, settings *[]string) {
	cmd.Flags().StringArrayVar(settings, "set", nil, "set a plugin option, as `OPTION=VALUE`")
	_ = cmd.RegisterFlagCompletionFunc("set", func(*cobra.Command, []string, string) (starts []string, _ cobra.ShellCompDirective) { // the flag exists
		for _, name := range templates.PluginOptions() {
			starts = append(starts, name+"=")
		}
		return starts, cobra.ShellCompDirectiveNoSpace | cobra.ShellCompDirectiveNoFileComp
	})
}

// parsePluginSettings checks the values of --set, since Claude Code accepts anything.
func parsePluginSettings(settings []string) (map[string]string, error) {
	values, names := map[string]string{}, templates.PluginOptions()
	for _, setting := range settings {
		name, value, ok := strings.Cut(setting, "=")
		name, value = strings.ToLower(strings.TrimSpace(name)), strings.TrimSpace(value)
		if !ok || !slices.Contains(names, name) {
			return nil, usageErrorf("--set takes OPTION=VALUE, where OPTION is one of %s", strings.Join(names, ", "))
		}
		switch {
		case name == "stream_sessions":
			on, err := strconv.ParseBool(strings.NewReplacer("on", "true", "yes", "true", "off", "false", "no", "false").Replace(strings.ToLower(value)))
			if err != nil {
				return nil, usageErrorf("stream_sessions is %q, but must be true or false", value)
			}
			value = strconv.FormatBool(on)
		case name == "codex_bin" && strings.Contains(value, "/") && !strings.HasPrefix(value, "~/"):
			value, _ = filepath.Abs(value) // hooks run elsewhere; it fails only without a working directory
		}
		values[name] = value
	}
	if _, err := challenger.ParseOptions(func(name string) string { return values[name] }); err != nil {
		return nil, usageErrorf("%w", err)
	}
	return values, nil
}

// savedPluginOptions returns the options in Claude Code's settings, where it keeps all but the key.
func savedPluginOptions() map[string]string {
	var settings struct {
		PluginConfigs map[string]struct{ Options map[string]any }
	}
	content, _ := os.ReadFile(filepath.Join(claude.Home(), "settings.json")) // without readable settings nothing is saved
	_ = json.Unmarshal([]byte(text.Decode(content)), &settings)
	saved := map[string]string{}
	for name, value := range settings.PluginConfigs[templates.PluginID].Options {
		saved[name] = fmt.Sprint(value)
	}
	return saved
}
