package lsp

import (
	"encoding/json"
	"path/filepath"
	"slices"

	"tares/internal/config"
)

// pluginName names the plugin and its marketplace. With one name, a station's
// copy replaces the one that the person may have installed.
const pluginName = "tares-lsp"

// PluginID is what `claude plugin install` takes.
const PluginID = pluginName + "@" + pluginName

const pluginDescription = "Language servers that report a type error right after the edit"

// serverConfig is a language server as a Claude Code plugin declares it.
type serverConfig struct {
	Command    string            `json:"command"`
	Args       []string          `json:"args,omitempty"`
	Extensions map[string]string `json:"extensionToLanguage"`
	Env        map[string]string `json:"env,omitempty"`
	Options    json.RawMessage   `json:"initializationOptions,omitempty"`
	Settings   json.RawMessage   `json:"settings,omitempty"`
}

type hook struct {
	Type    string   `json:"type"`
	Command string   `json:"command"`
	Args    []string `json:"args"`
}

type hookGroup struct {
	Matcher string `json:"matcher"`
	Hooks   []hook `json:"hooks"`
}

type author struct {
	Name string `json:"name"`
}

type manifest struct {
	Name        string                  `json:"name"`
	Version     string                  `json:"version"`
	Description string                  `json:"description"`
	Author      author                  `json:"author"`
	Servers     map[string]serverConfig `json:"lspServers,omitempty"`
	Hooks       map[string][]hookGroup  `json:"hooks,omitempty"`
}

func manifestPath(plugin string) string {
	return filepath.Join(plugin, ".claude-plugin", "plugin.json")
}

// WritePlugin makes dir a Claude Code plugin, for --plugin-dir, that supplies
// servers. It names no project, so it serves any workspace of any repository.
func WritePlugin(dir string, servers []*Server) error {
	tares, err := config.Binary(config.CLI)
	if err != nil {
		return err
	}
	return writePlugin(dir, tares, servers)
}

func writePlugin(dir, tares string, servers []*Server) error {
	plugin := manifest{
		Name: pluginName, Version: config.Version, Description: pluginDescription, Author: author{"Tares"},
		Servers: map[string]serverConfig{},
	}
	await := []string{"lsp", "await"}
	for _, s := range servers {
		plugin.Servers[s.Program] = serverConfig{Command: tares, Args: []string{"lsp", "serve", s.Program}, Extensions: s.Extensions}
		await = append(await, s.Program)
	}
	if len(servers) > 0 {
		plugin.Hooks = map[string][]hookGroup{"PostToolUse": {{"Edit|Write", []hook{{"command", tares, await}}}}}
	}
	return config.SaveJSON(manifestPath(dir), plugin)
}

// MarketplaceDir returns the folder to give to `claude plugin marketplace add`.
func MarketplaceDir() string { return installed("marketplace") }

// WriteMarketplace adds servers to the plugin for the person's own sessions.
// Claude Code loads it in place, so their next session has them.
func WriteMarketplace(servers []*Server) error {
	dir := MarketplaceDir()
	plugin := filepath.Join(dir, "plugin")
	var earlier manifest
	_ = readJSON(manifestPath(plugin), &earlier) // there is none the first time
	all := slices.DeleteFunc(Servers(), func(s *Server) bool {
		_, kept := earlier.Servers[s.Program]
		return !kept && !slices.Contains(servers, s)
	})
	if err := WritePlugin(plugin, all); err != nil {
		return err
	}
	type entry struct {
		Name   string `json:"name"`
		Source string `json:"source"`
	}
	return config.SaveJSON(marketplacePath(dir), struct {
		Name    string  `json:"name"`
		Owner   author  `json:"owner"`
		Plugins []entry `json:"plugins"`
	}{pluginName, author{"Tares"}, []entry{{pluginName, "./plugin"}}})
}

func marketplacePath(dir string) string {
	return filepath.Join(dir, ".claude-plugin", "marketplace.json")
}
