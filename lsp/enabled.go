package lsp

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"tares/internal/proc"
)

// Enabled is a server that one of the person's Claude Code plugins supplies.
type Enabled struct {
	Plugin string // such as "gopls-lsp@claude-plugins-official"
	Launch Launch
}

// Ours reports whether the plugin is the one that WriteMarketplace wrote.
func (e Enabled) Ours() bool { return e.Plugin == PluginName+"@"+PluginName }

// EnabledServers asks Claude Code which servers a person's session in repo would have.
func EnabledServers(ctx context.Context, repo string) ([]Enabled, error) {
	var plugins []struct {
		ID, InstallPath, ReadFromFolder string
		Enabled                         bool
	}
	if err := askClaude(ctx, repo, &plugins, "plugin", "list", "--json"); err != nil {
		return nil, err
	}
	var marketplaces []struct{ Name, InstallLocation string }
	var enabled []Enabled
	for _, plugin := range plugins {
		dir := cmp.Or(plugin.ReadFromFolder, plugin.InstallPath)
		if !plugin.Enabled || dir == "" {
			continue
		}
		if marketplaces == nil {
			if err := askClaude(ctx, repo, &marketplaces, "plugin", "marketplace", "list", "--json"); err != nil {
				return nil, err
			}
		}
		// Servers can be declared in three places. Claude Code skips a file that it cannot read, too.
		type declaration struct {
			Name    string
			Servers json.RawMessage `json:"lspServers"`
		}
		var own declaration
		_ = readJSON(manifestPath(dir), &own)
		servers := declaredServers(dir, json.RawMessage(`".lsp.json"`))
		maps.Copy(servers, declaredServers(dir, own.Servers))
		for _, marketplace := range marketplaces {
			name, listed := strings.CutSuffix(plugin.ID, "@"+marketplace.Name)
			var catalogue struct{ Plugins []declaration }
			if listed && readJSON(marketplacePath(marketplace.InstallLocation), &catalogue) == nil {
				if i := slices.IndexFunc(catalogue.Plugins, func(d declaration) bool { return d.Name == name }); i >= 0 {
					maps.Copy(servers, declaredServers(dir, catalogue.Plugins[i].Servers))
				}
			}
		}
		for _, name := range slices.Sorted(maps.Keys(servers)) {
			enabled = append(enabled, Enabled{plugin.ID, servers[name].launch(dir, repo)})
		}
	}
	return enabled, nil
}

func askClaude(ctx context.Context, dir string, answer any, args ...string) error {
	out, err := proc.Cmd{Name: "claude", Args: args, Dir: dir}.Run(ctx)
	if err == nil {
		err = json.Unmarshal(out.Stdout, answer)
	}
	if err != nil {
		return fmt.Errorf("claude %s: %w", strings.Join(args, " "), err)
	}
	return nil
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
