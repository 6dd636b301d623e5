package main

import (
	"strings"

	"github.com/spf13/cobra"

	"tares/internal/config"
)

func newRootCommand(ui *terminal) *cobra.Command {
	root := &cobra.Command{
		Use:   "tares",
		Short: "Run a crew of Claude Code sessions, with Codex challenging every commit",
		Example: `  tares factory crew up "Add discount codes to the cart"   # let a crew build it
  tares plugin install                                     # challenge your own sessions`,
		Long: `Tares turns a goal into merged, tested commits. It runs a crew of Claude Code
sessions, with Codex challenging every plan and commit. The manual is installed
in share/doc/tares, under the same prefix as this program.`,
		Version:       config.Version,
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetFlagErrorFunc(explainFlag)
	addGroup(root, "Crews:", factoryCommands(ui))
	addGroup(root, "Your own sessions:", challengerCommands(ui))
	addGroup(root, "The record:", recordCommands(ui))
	root.AddCommand(newVersionCommand(ui), newManCommand())
	addCobraCommands(root)
	markUsageErrors(root)
	return root
}

func addGroup(root *cobra.Command, title string, commands []*cobra.Command) {
	root.AddGroup(&cobra.Group{ID: title, Title: title})
	for _, cmd := range commands {
		cmd.GroupID = title
		root.AddCommand(cmd)
	}
}

// addCobraCommands adds help and completion now rather than at the last moment, to give them examples.
func addCobraCommands(root *cobra.Command) {
	root.InitDefaultHelpCmd()
	root.InitDefaultCompletionCmd()
	for path, example := range map[string]string{
		"help":                  "tares help factory crew up",
		"completion":            "source <(tares completion bash)",
		"completion bash":       "source <(tares completion bash)",
		"completion zsh":        "source <(tares completion zsh)",
		"completion fish":       "tares completion fish | source",
		"completion powershell": "tares completion powershell | Out-String | Invoke-Expression",
	} {
		cmd, _, _ := root.Find(strings.Fields(path)) // each was added above
		cmd.Example = "  " + example
		if path == "help" {
			cmd.Args = knownCommand
		}
	}
}
