package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"tares/challenger"
	"tares/internal/claude"
	"tares/internal/config"
	"tares/internal/text"
	"tares/templates"
)

func addSetFlag(cmd *cobra.Command, settings *[]string) {
	cmd.Flags().StringArrayVar(settings, "set", nil, "set a plugin option, as `OPTION=VALUE`: "+strings.Join(templates.PluginOptions(), ", "))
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
		switch {
		case !slices.Contains(names, name):
			return nil, usageErrorf("there is no option %q; the nearest is %q", text.Head(name, 100), text.Nearest(name, names))
		case !ok:
			return nil, usageErrorf("%s needs a value: write --set %[1]s=VALUE", name)
		case name == "stream_sessions":
			words := map[string]string{"on": "true", "yes": "true", "off": "false", "no": "false"}
			on, err := strconv.ParseBool(cmp.Or(words[strings.ToLower(value)], strings.ToLower(value)))
			if err != nil {
				return nil, usageErrorf("stream_sessions is %q, but must be true or false", value)
			}
			value = strconv.FormatBool(on)
		case name == "review_timeout" && value == "": // Claude Code would keep the old number
			value = fmt.Sprint(challenger.DefaultTimeout.Seconds())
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

// settleServerOptions checks the addresses among the plugin options that are
// being set, and leaves the old server's key and MCP address behind with it.
func settleServerOptions(values, saved map[string]string) error {
	for _, name := range []string{"tares_url", "mcp_url"} {
		address, err := url.Parse(values[name])
		if values[name] != "" && (err != nil || address.Host == "" || address.Scheme != "http" && address.Scheme != "https") {
			return usageErrorf("%s takes a whole address, such as https://tares.example.com, or nothing for the local server", name)
		}
	}
	address, isSet := values["tares_url"]
	if old := saved["tares_url"]; isSet && old != "" && strings.TrimRight(address, "/") != strings.TrimRight(old, "/") {
		for _, name := range []string{"mcp_url", "access_token"} {
			if _, isSet := values[name]; !isSet {
				values[name] = ""
			}
		}
	}
	if key, isSet := values["access_token"]; isSet {
		values["access_token"] = cmp.Or(key, config.NoKey)
	}
	return nil
}

// laidOver looks options up in given, where an empty value means the default, and then in saved.
func laidOver(saved, given map[string]string) func(name string) string {
	options := maps.Clone(saved)
	maps.Copy(options, given)
	return func(name string) string { return options[name] }
}

// savedPluginOptions returns the options in Claude Code's settings, and Tares' copy of the key, which they do not show.
func savedPluginOptions() map[string]string {
	var settings struct {
		PluginConfigs map[string]struct{ Options map[string]any }
	}
	content, _ := os.ReadFile(filepath.Join(claude.Home(), "settings.json")) // without readable settings nothing is saved
	_ = json.Unmarshal([]byte(text.Decode(content)), &settings)
	saved := map[string]string{"access_token": config.PluginServer().Token}
	for name, value := range settings.PluginConfigs[templates.PluginID].Options {
		saved[name] = fmt.Sprint(value)
	}
	return saved
}
