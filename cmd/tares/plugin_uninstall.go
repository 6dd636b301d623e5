package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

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
	for _, id := range []string{templates.PluginID, lsp.PluginID} { // the doctor may have added the second
		_, name, _ := strings.Cut(id, "@")
		switch {
		case slices.Contains(marketplaces, marketplace{name}):
			// Its plugin goes with it.
			if _, err := claudePlugin(ctx, "", "marketplace", "remove", name); err != nil {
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
