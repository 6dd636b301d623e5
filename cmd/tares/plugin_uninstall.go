package main

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"tares/internal/claude"
	"tares/internal/config"
	"tares/lsp"
	"tares/templates"
)

func newPluginUninstallCommand(ui *terminal) *cobra.Command {
	return &cobra.Command{
		Use:     "uninstall",
		Short:   "Remove Tares' plugins and their hooks from Claude Code",
		Example: "  tares plugin uninstall",
		RunE:    func(cmd *cobra.Command, _ []string) error { return runPluginUninstall(cmd.Context(), ui) },
	}
}

func runPluginUninstall(ctx context.Context, ui *terminal) error {
	if err := refuseModels("remove the plugin"); err != nil {
		return err
	}
	marketplaces, err := claude.Marketplaces(ctx, "/")
	if errors.Is(err, exec.ErrNotFound) {
		return errNoClaude
	} else if err != nil {
		return err
	}
	for _, id := range []string{templates.PluginID, lsp.PluginID} { // the doctor may have added the second
		_, name, _ := strings.Cut(id, "@")
		switch {
		case slices.ContainsFunc(marketplaces, func(m claude.Marketplace) bool { return m.Name == name }):
			// Its plugin goes with it.
			if err := claudePlugin(ctx, "", "marketplace", "remove", name); err != nil {
				return err
			}
			ui.printf("Removed %s.", id)
		case id == templates.PluginID:
			ui.printf("%s is not installed.", id)
		}
	}
	ui.notef("Reviews and the record are kept. Sessions that are open keep their hooks until they end.")
	return errors.Join(os.RemoveAll(marketplaceDir()), config.ForgetPluginOptions())
}
