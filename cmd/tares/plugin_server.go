package main

import (
	"cmp"
	"maps"
	"net/url"
	"strings"

	"tares/internal/config"
)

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

// shareServerOptions lets commands and crews use the options at once, without waiting for a session to pass them on.
func shareServerOptions(values, saved map[string]string) error {
	options := map[string]string{"access_token": config.PluginServer().Token} // Claude Code's settings do not show it
	maps.Copy(options, saved)
	maps.Copy(options, values)
	return config.SavePluginOptions(func(name string) string { return options[name] })
}
