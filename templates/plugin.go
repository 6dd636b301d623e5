package templates

import (
	"embed"
	"encoding/json"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/google/renameio/v2"
)

// PluginID names the plugin and its marketplace to Claude Code.
const PluginID = "tares@tares"

//go:embed all:plugin
var pluginFiles embed.FS

// WritePlugin writes the Claude Code plugin into dir, set to run the tares-hook
// and tares programs at the given absolute paths. Each file is replaced in one
// step, so sessions may be using the folder.
func WritePlugin(dir, hook, cli string) error {
	// As it stands in the repository, the plugin finds both programs on PATH.
	paths := strings.NewReplacer(`"tares-hook"`, jsonString(hook), `"command": "tares"`, `"command": `+jsonString(cli))
	return fs.WalkDir(pluginFiles, "plugin", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := pluginFiles.ReadFile(name)
		if err != nil {
			return err
		}
		return writeChanged(filepath.Join(dir, strings.TrimPrefix(name, "plugin/")), paths.Replace(string(content)))
	})
}

// WriteMarketplace writes into dir a marketplace that offers the plugin, as WritePlugin writes it.
func WriteMarketplace(dir, hook, cli string) error {
	if err := WritePlugin(filepath.Join(dir, "plugin"), hook, cli); err != nil {
		return err
	}
	return writeChanged(filepath.Join(dir, ".claude-plugin", "marketplace.json"), `{
  "name": "tares",
  "description": "The plugin of the Tares that is installed on this machine",
  "owner": { "name": "Tares" },
  "plugins": [{ "name": "tares", "source": "./plugin", "description": "Has the Codex CLI challenge plans and commits" }]
}
`)
}

func writeChanged(path, content string) error {
	if old, err := os.ReadFile(path); err == nil && string(old) == content {
		return nil
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return renameio.WriteFile(path, []byte(content), 0o644)
}

func jsonString(s string) string {
	quoted, _ := json.Marshal(s) // a string always encodes
	return string(quoted)
}

// PluginOptions returns the names of the plugin's options.
func PluginOptions() []string {
	var manifest struct{ UserConfig map[string]json.RawMessage }
	content, _ := pluginFiles.ReadFile("plugin/.claude-plugin/plugin.json") // it is built in, and valid
	_ = json.Unmarshal(content, &manifest)
	return slices.Sorted(maps.Keys(manifest.UserConfig))
}
