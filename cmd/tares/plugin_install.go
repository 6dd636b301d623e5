package main

import (
	"cmp"
	"context"
	"encoding/json"

	"github.com/AlecAivazis/survey/v2"
	"github.com/spf13/cobra"

	"tares/challenger"
	"tares/internal/config"
	"tares/internal/text"
	"tares/templates"
)

type pluginInstallOptions struct{ settings []string }

func newPluginInstallCommand(ui *terminal) *cobra.Command {
	var opts pluginInstallOptions
	cmd := &cobra.Command{
		Use:   "install",
		Short: "Install or update the plugin tares@tares, and set its options",
		Example: `  tares plugin install
  tares plugin install --set challenger_mode=advise --set stream_sessions=false`,
		RunE: func(cmd *cobra.Command, _ []string) error { return runPluginInstall(cmd.Context(), ui, opts) },
	}
	addSetFlag(cmd, &opts.settings)
	return cmd
}

func runPluginInstall(ctx context.Context, ui *terminal, opts pluginInstallOptions) error {
	values, err := parsePluginSettings(opts.settings)
	if err != nil {
		return err
	}
	if err := refuseModels("change the plugin's options"); err != nil && len(values) > 0 {
		return err
	}
	hook, hookErr := config.Binary(config.Hook)
	cli, cliErr := config.Binary(config.CLI)
	if err := cmp.Or(hookErr, cliErr); err != nil {
		return err
	}
	saved := savedPluginOptions()
	if err := settleServerOptions(values, saved); err != nil {
		return err
	}
	if cmp.Or(values["stream_sessions"], saved["stream_sessions"]) == "" && ui.interactive {
		if values["stream_sessions"], err = askStreaming(ui); err != nil {
			return err
		}
	}
	option := laidOver(saved, values)

	codexProblem := make(chan error, 1)
	go func() {
		options, _ := challenger.ParseOptions(option) // a session says what is wrong with a saved one
		_, err := options.Codex().Version(ctx)
		codexProblem <- err
	}()
	ui.notef("Installing %s into Claude Code…", templates.PluginID)
	if err := templates.WriteMarketplace(marketplaceDir(), hook, cli); err != nil {
		return err
	}
	if err := installPlugin(ctx, values); err != nil {
		return err
	}
	// Commands and crews use the options at once, without waiting for a session to pass them on.
	if err := config.SavePluginOptions(option); err != nil {
		return err
	}

	ui.printf("Installed %s %s.", templates.PluginID, config.Version)
	if option("stream_sessions") == "false" {
		ui.notef("Only challenger sessions are streamed to your Tares record.")
	} else {
		ui.notef("Every Claude Code session is now streamed to your Tares record, marked or not.\nTo record challenger sessions only: tares plugin install --set stream_sessions=false")
	}
	if err := <-codexProblem; err != nil {
		ui.notef("%s %s", ui.errStyle.warn("Nothing can be reviewed yet:"), text.Line(err.Error()))
	}
	ui.notef("Next: start a new Claude Code session and type /tares:challenger")
	return nil
}

// installPlugin has Claude Code install the plugin that has been written, and save values as its options.
func installPlugin(ctx context.Context, values map[string]string) error {
	if err := claudePlugin(ctx, "", "marketplace", "add", marketplaceDir()); err != nil {
		return err
	}
	if err := claudePlugin(ctx, "", "install", templates.PluginID); err != nil || len(values) == 0 {
		return err
	}
	encoded, err := json.Marshal(values)
	if err != nil {
		return err
	}
	// On standard input, a key stays out of the process list.
	return claudePlugin(ctx, string(encoded), "configure", templates.PluginID, "--values-stdin")
}

func askStreaming(ui *terminal) (every string, err error) {
	var picked int
	err = ui.ask(&survey.Select{
		Message: "The plugin streams transcripts to your Tares record. Of which sessions?",
		Options: []string{"Every session", "Challenger sessions only"},
	}, &picked)
	return []string{"true", "false"}[picked], err
}
