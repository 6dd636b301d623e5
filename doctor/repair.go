package doctor

import (
	"context"
	"slices"
	"strings"

	"tares/internal/claude"
	"tares/internal/proc"
	"tares/internal/text"
	"tares/lsp"
)

// A Repair is something that `doctor --fix` can do. It needs no sudo and is safe to repeat.
type Repair struct {
	Summary  string
	Commands []proc.Cmd
	prepare  func() error
}

// Repairs returns what would give stations and the person's own sessions their
// language servers, in the order to do it.
func (r Report) Repairs() []Repair {
	var repairs []Repair
	for _, server := range r.lacking {
		installer, _ := server.Installer()
		repairs = append(repairs, Repair{Summary: "Install " + server.Program, Commands: []proc.Cmd{installer}})
	}
	if len(r.unshared) == 0 {
		return repairs
	}
	var names []string
	for _, server := range r.unshared {
		names = append(names, server.Program)
	}
	return append(repairs, Repair{
		Summary: "Give your own Claude Code sessions " + strings.Join(names, " and "),
		prepare: func() error { return lsp.WriteMarketplace(r.unshared) },
		Commands: []proc.Cmd{
			{Name: claude.Program, Args: []string{"plugin", "marketplace", "add", lsp.MarketplaceDir()}},
			{Name: claude.Program, Args: []string{"plugin", "install", lsp.PluginID}},
		},
	})
}

// Script returns the repair's commands as a person would type them.
func (r Repair) Script() []string {
	var lines []string
	for _, cmd := range r.Commands {
		var words []string
		for _, pair := range cmd.Env {
			name, value, _ := strings.Cut(pair, "=")
			words = append(words, name+"="+text.ShellWord(value))
		}
		for _, word := range slices.Concat([]string{cmd.Name}, cmd.Args) {
			words = append(words, text.ShellWord(word))
		}
		lines = append(lines, strings.Join(words, " "))
	}
	return lines
}

// Run carries the repair out.
func (r Repair) Run(ctx context.Context) error {
	if r.prepare != nil {
		if err := r.prepare(); err != nil {
			return err
		}
	}
	for _, cmd := range r.Commands {
		if _, err := cmd.Run(ctx); err != nil {
			return err
		}
	}
	return nil
}
