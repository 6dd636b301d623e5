package lsp

import (
	"encoding/json"
	"path/filepath"
	"slices"

	"tares/internal/config"
)

// PluginName names the plugin and its marketplace. With one name, a station's
// copy replaces the one that the person may have installed.
const PluginName = "tares-lsp"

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
		Name: PluginName, Version: config.Version, Description: pluginDescription, Author: author{"Tares"},
		Servers: map[string]serverConfig{},
	}
	await := []string{"lsp", "await"}
	for _, s := range servers {
		plugin.Servers[s.Program] = serverConfig{Command: tares, Args: []string{"lsp", "serve", s.Program}, Extensions: s.Extensions}
		if !slices.Contains(await, s.Program) {
			await = append(await, s.Program)
		}
	}
	if len(servers) > 0 {
		plugin.Hooks = map[string][]hookGroup{"PostToolUse": {{"Edit|Write", []hook{{"command", tares, await}}}}}
	}
	return config.SaveJSON(manifestPath(dir), plugin)
}

// WriteMarketplace adds servers to the plugin for the person's own sessions,
// and returns the folder to give to `claude plugin marketplace add`.
func WriteMarketplace(servers []*Server) (string, error) {
	dir := installed("marketplace")
	plugin := filepath.Join(dir, "plugin")
	var earlier manifest
	_ = readJSON(manifestPath(plugin), &earlier) // there is none the first time
	var all []*Server
	for _, language := range Languages {
		if _, kept := earlier.Servers[language.Server.Program]; kept || slices.Contains(servers, language.Server) {
			all = append(all, language.Server)
		}
	}
	if err := WritePlugin(plugin, all); err != nil {
		return "", err
	}
	type entry struct {
		Name   string `json:"name"`
		Source string `json:"source"`
	}
	return dir, config.SaveJSON(marketplacePath(dir), struct {
		Name    string  `json:"name"`
		Owner   author  `json:"owner"`
		Plugins []entry `json:"plugins"`
	}{PluginName, author{"Tares"}, []entry{{PluginName, "./plugin"}}})
}

func marketplacePath(dir string) string {
	return filepath.Join(dir, ".claude-plugin", "marketplace.json")
}

