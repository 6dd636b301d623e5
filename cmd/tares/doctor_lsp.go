package main

import (
	"os"

	"github.com/spf13/cobra"

	"tares/lsp"
)

// newLSPCommand holds what the plugin of lsp.WritePlugin runs. People never type it.
func newLSPCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "lsp",
		Short:   "Connect Claude Code to a language server",
		Example: "  tares lsp serve gopls",
		Hidden:  true,
	}
	cmd.AddCommand(&cobra.Command{
		Use:     "serve SERVER",
		Short:   "Relay a language server on standard input and output",
		Example: "  tares lsp serve gopls",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			server, err := lsp.ServerNamed(args[0])
			if err != nil {
				return err
			}
			return lsp.Serve(cmd.Context(), server)
		},
	}, &cobra.Command{
		Use:     "await SERVER...",
		Short:   "Wait, as a hook, for the diagnostics of an edit",
		Example: "  tares lsp await gopls < hook-input.json",
		Args:    cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			servers := make([]*lsp.Server, len(args))
			for i, name := range args {
				if servers[i], err = lsp.ServerNamed(name); err != nil {
					return err
				}
			}
			return lsp.AwaitEdit(cmd.Context(), os.Stdin, servers)
		},
	})
	return cmd
}
