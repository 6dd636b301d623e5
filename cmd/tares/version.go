package main

import (
	"github.com/spf13/cobra"

	"tares/internal/config"
)

func newVersionCommand(ui *terminal) *cobra.Command {
	return &cobra.Command{
		Use:     "version",
		Short:   "Print the version",
		Example: "  tares version",
		Run:     func(*cobra.Command, []string) { ui.printf("tares %s", config.Version) },
	}
}
