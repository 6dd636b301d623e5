package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"tares/internal/config"
	"tares/templates"
)

func newPluginUninstallCommand(ui *terminal) *cobra.Command {
	return &cobra.Command{
		Use:     "uninstall",
		Short:   "Remove the plugin and its hooks from Claude Code",
		Example: "  tares plugin uninstall",
		RunE:    func(cmd *cobra.Command, _ []string) error { return runPluginUninstall(cmd.Context(), ui) },
	}
}

func runPluginUninstall(ctx context.Context, ui *terminal) error {
	if config.RunByModel() {
		return errors.New("only the person can remove the plugin: run this in a terminal of your own")
	}
	listed, err := claudePlugin(ctx, "", "marketplace", "list", "--json")
	if err != nil {
		return err
	}
	type marketplace struct{ Name string }
	var marketplaces []marketplace
	if err := json.Unmarshal(listed, &marketplaces); err != nil {
		return fmt.Errorf("read `claude plugin marketplace list`: %w", err)
	}
	if slices.Contains(marketplaces, marketplace{"tares"}) {
		// Its plugin goes with it.
		if _, err := claudePlugin(ctx, "", "marketplace", "remove", "tares"); err != nil {
			return err
		}
		ui.printf("Removed %s. Reviews and the record are kept.", templates.PluginID)
	} else {
		ui.printf("%s is not installed.", templates.PluginID)
	}
	return os.RemoveAll(marketplaceDir())
}
