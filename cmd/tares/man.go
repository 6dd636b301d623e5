package main

import (
	"github.com/spf13/cobra"
	"github.com/spf13/cobra/doc"

	"tares/internal/config"
)

func newManCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "man DIR",
		Short:   "Write a man page for each command into a folder",
		Example: "  tares man ~/.local/share/man/man1",
		Hidden:  true,
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			cmd.Root().DisableAutoGenTag = true
			return doc.GenManTree(cmd.Root(), &doc.GenManHeader{Source: "Tares " + config.Version, Manual: "Tares Manual"}, args[0])
		},
	}
}
