package main

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"strings"

	"github.com/spf13/cobra"

	"tares/internal/claude"
	"tares/internal/config"
	"tares/internal/proc"
	"tares/internal/text"
)

func newPluginCommand(ui *terminal) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "plugin",
		Short:   "Install Tares into your own Claude Code",
		Example: "  tares plugin install",
	}
	cmd.AddCommand(newPluginInstallCommand(ui), newPluginUninstallCommand(ui))
	return cmd
}

// marketplaceDir is where the plugin is installed from. Claude Code loads it in place.
func marketplaceDir() string { return config.Path("marketplace") }

var errNoClaude = errors.New("cannot find Claude Code on PATH; run `" + claude.InstallCommand + "`")

// claudePlugin runs `claude plugin` outside any project, whose settings are not to be touched.
func claudePlugin(ctx context.Context, stdin string, args ...string) error {
	out, err := proc.Cmd{Name: claude.Program, Args: append([]string{"plugin"}, args...), Dir: "/", Stdin: strings.NewReader(stdin)}.Run(ctx)
	if errors.Is(err, exec.ErrNotFound) {
		return errNoClaude
	}
	if err != nil {
		return fmt.Errorf("`claude plugin %s` failed: %w %s", args[0], err, text.Tail(text.Line(string(out.Stdout)), 500))
	}
	return nil
}
