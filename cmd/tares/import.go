package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"tares/internal/ship"
	"tares/internal/spool"
	"tares/internal/text"
)

func newImportCommand(ui *terminal) *cobra.Command {
	return &cobra.Command{
		Use:     "import [FILE]",
		Short:   "Add an export, from a file or stdin, to the record",
		Example: "  tares import record.jsonl",
		Args:    cobra.MaximumNArgs(1),
		RunE:    func(cmd *cobra.Command, args []string) error { return runImport(cmd.Context(), ui, fileArgument(args)) },
	}
}

func runImport(ctx context.Context, ui *terminal, path string) error {
	client, err := personsClient("import a record, which holds memory")
	if err != nil {
		return err
	}
	export := os.Stdin
	if path != "" {
		if export, err = os.Open(path); err != nil {
			return err
		}
		defer export.Close()
		if info, err := export.Stat(); err == nil && info.IsDir() {
			return usageErrorf("%s is a folder; name a file from `tares export`", path)
		}
	} else if isTerminal(export) {
		return usageErrorf("name a file from `tares export`, or pipe one in")
	}
	progress := &transferProgress{ui: ui, verb: "Imported"}
	receipt, err := client.Import(ctx, io.TeeReader(export, progress))
	if progress.clear(); err != nil {
		return err
	}
	ui.printf("Imported %s; the record already had %d.", text.Count(receipt.Stored, "item"), receipt.Duplicates)
	if receipt.Refused > 0 {
		return fmt.Errorf("%d could not be imported:\n%s", receipt.Refused, strings.Join(receipt.Problems, "\n"))
	}
	return ship.CopyMemory(ctx, client, spool.Current())
}
