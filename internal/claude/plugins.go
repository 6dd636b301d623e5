package claude

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"tares/internal/proc"
)

// Plugin is one that the person has installed.
type Plugin struct {
	ID      string `json:"id"` // "name@marketplace"
	Enabled bool   `json:"enabled"`
	Copy    string `json:"installPath"`
	InPlace string `json:"readFromFolder"` // set when its marketplace is a folder
}

// Dir returns the folder that Claude Code loads the plugin from, or "" for one that is built in.
func (p Plugin) Dir() string { return cmp.Or(p.InPlace, p.Copy) }

// Plugins lists the plugins that a session in dir would have.
func Plugins(ctx context.Context, dir string) ([]Plugin, error) {
	return list[Plugin](ctx, dir, "plugin", "list", "--json")
}

// Marketplace is a catalogue of plugins that the person has added.
type Marketplace struct {
	Name string `json:"name"`
	Dir  string `json:"installLocation"`
}

// Marketplaces lists the marketplaces that a session in dir would have.
func Marketplaces(ctx context.Context, dir string) ([]Marketplace, error) {
	return list[Marketplace](ctx, dir, "plugin", "marketplace", "list", "--json")
}

func list[T any](ctx context.Context, dir string, args ...string) (items []T, err error) {
	out, err := proc.Cmd{Name: Program, Args: args, Dir: dir}.Run(ctx)
	if err == nil {
		err = json.Unmarshal(out.Stdout, &items)
	}
	if err != nil {
		return nil, fmt.Errorf("`claude %s` failed: %w", strings.Join(args, " "), err)
	}
	return items, nil
}
