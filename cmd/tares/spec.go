package main

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"tares/internal/claude"
	"tares/internal/proc"
	"tares/internal/text"
	"tares/templates"
)

func newSpecCommand(ui *terminal) *cobra.Command {
	var file string
	cmd := &cobra.Command{
		Use:   "spec [IDEA]",
		Short: "Have Claude interview you and write a spec",
		Long: `Open an interactive Claude Code session that interviews you and writes a spec for
"crew up --spec". A spec that is there already is revised.`,
		Example:           `  tares factory spec "Let customers use discount codes"`,
		Args:              cobra.ArbitraryArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE:              func(_ *cobra.Command, args []string) error { return runSpec(ui, strings.Join(args, " "), file) },
	}
	cmd.Flags().StringVarP(&file, "output", "o", "tares-spec.md", "write the spec to `FILE`")
	return cmd
}

func runSpec(ui *terminal, idea, file string) error {
	if !ui.interactive {
		return usageErrorf("an interview needs a terminal; write the spec yourself and run `tares factory crew up --spec FILE`")
	}
	path, err := filepath.Abs(file)
	if err != nil {
		return err
	}
	// The opening words keep an idea from being read as a slash command or an option.
	opening := "My idea: " + cmp.Or(idea, "I will tell you when you ask.")
	session := proc.Cmd{Name: claude.Program, Args: []string{"--append-system-prompt=" + templates.Station("spec.md", path), "--allowedTools=Edit(/" + path + ")", "--", opening}}
	if err := session.Interact(); err != nil {
		return fmt.Errorf("the interview failed; run `tares factory doctor`: %w", err)
	}
	if _, err := os.Stat(path); err != nil {
		return fmt.Errorf("the session ended without writing %s; `claude --continue` takes it up again", file)
	}
	ui.printf("%s", path)
	ui.notef("Read it, and then run `tares factory crew up --spec %s`.", text.ShellWord(file))
	return nil
}
