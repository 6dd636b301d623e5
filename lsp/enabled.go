package lsp

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"tares/internal/claude"
	"tares/internal/proc"
)

// Enabled is a server that one of the person's Claude Code plugins supplies.
type Enabled struct {
	Plugin string // such as "gopls-lsp@claude-plugins-official"
	Launch Launch
}

// Ours reports whether the plugin is the one that WriteMarketplace wrote.
func (e Enabled) Ours() bool { return e.Plugin == PluginID }

// A declaration is a plugin's manifest, or its entry in a marketplace.
type declaration struct {
	Name    string
	Servers json.RawMessage `json:"lspServers"`
}

// EnabledServers returns the servers that plugins give a person's session in
// repo. Like Claude Code, it passes over a declaration that it cannot read.
func EnabledServers(ctx context.Context, repo string, plugins []claude.Plugin) []Enabled {
	marketplaces := sync.OnceValue(func() []claude.Marketplace {
		all, _ := claude.Marketplaces(ctx, repo)
		return all
	})
	var enabled []Enabled
	for _, plugin := range plugins {
		dir := plugin.Dir()
		if !plugin.Enabled || dir == "" {
			continue
		}
		var own declaration
		if readJSON(manifestPath(dir), &own) != nil || own.Servers == nil {
			own = catalogueEntry(plugin.ID, marketplaces())
		}
		servers := declaredServers(dir, json.RawMessage(`".lsp.json"`))
		maps.Copy(servers, declaredServers(dir, own.Servers))
		for _, name := range slices.Sorted(maps.Keys(servers)) {
			server := Enabled{plugin.ID, servers[name].launch(dir, repo)}
			if _, err := exec.LookPath(server.Launch.cmd.Name); err != nil && server.Ours() {
				continue // tares has moved since, and the plugin must be written again
			}
			enabled = append(enabled, server)
		}
	}
	return enabled
}

// catalogueEntry finds a plugin in its marketplace, where Anthropic's own declare their servers.
func catalogueEntry(id string, marketplaces []claude.Marketplace) declaration {
	for _, marketplace := range marketplaces {
		name, listed := strings.CutSuffix(id, "@"+marketplace.Name)
		var catalogue struct{ Plugins []declaration }
		if listed && readJSON(marketplacePath(marketplace.Dir), &catalogue) == nil {
			if i := slices.IndexFunc(catalogue.Plugins, func(d declaration) bool { return d.Name == name }); i >= 0 {
				return catalogue.Plugins[i]
			}
		}
	}
	return declaration{}
}

// declaredServers reads an lspServers value: servers by name, the path of a
// file of them, or a list of either.
func declaredServers(plugin string, value json.RawMessage) map[string]serverConfig {
	var list []json.RawMessage
	if json.Unmarshal(value, &list) != nil {
		list = []json.RawMessage{value}
	}
	all := map[string]serverConfig{}
	for _, item := range list {
		var path string
		var servers map[string]serverConfig
		if json.Unmarshal(item, &servers) == nil || json.Unmarshal(item, &path) == nil && readJSON(filepath.Join(plugin, path), &servers) == nil {
			maps.Copy(all, servers)
		}
	}
	return all
}

var variable = regexp.MustCompile(`\$\{(\w+)(?::-([^}]*))?\}`)

// launch starts the server as Claude Code would: with no relay.
func (c serverConfig) launch(plugin, repo string) Launch {
	known := map[string]string{"CLAUDE_PLUGIN_ROOT": plugin, "CLAUDE_PROJECT_DIR": repo}
	expand := func(s string) string {
		return variable.ReplaceAllStringFunc(s, func(match string) string {
			parts := variable.FindStringSubmatch(match)
			return cmp.Or(known[parts[1]], os.Getenv(parts[1]), parts[2])
		})
	}
	cmd := proc.Cmd{Name: expand(c.Command), Dir: repo, Env: []string{"CLAUDE_PLUGIN_ROOT=" + plugin}}
	for _, arg := range c.Args {
		cmd.Args = append(cmd.Args, expand(arg))
	}
	for name, value := range c.Env {
		cmd.Env = append(cmd.Env, name+"="+expand(value))
	}
	return Launch{Label: filepath.Base(cmd.Name), Extensions: c.Extensions, cmd: cmd, options: c.Options, settings: c.Settings}
}
