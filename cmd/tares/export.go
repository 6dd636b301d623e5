package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/dustin/go-humanize"
	"github.com/google/renameio/v2"
	"github.com/spf13/cobra"

	"tares/internal/api"
)

func newExportCommand(ui *terminal) *cobra.Command {
	return &cobra.Command{
		Use:     "export [FILE]",
		Short:   "Write the whole record, without its keys, to a file or stdout",
		Example: "  tares export record.jsonl\n  tares export | TARES_URL=https://tares.example.com TARES_TOKEN=$key tares import",
		Args:    cobra.MaximumNArgs(1),
		RunE:    func(cmd *cobra.Command, args []string) error { return runExport(cmd.Context(), ui, fileArgument(args)) },
	}
}

// fileArgument returns the file that args name, or "" for a standard stream.
func fileArgument(args []string) string {
	if len(args) == 0 || args[0] == "-" {
		return ""
	}
	return args[0]
}

func runExport(ctx context.Context, ui *terminal, path string) error {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() { // it would be replaced, not written to
		return usageErrorf("%s is not a plain file; name one, or redirect stdout", path)
	}
	export, err := api.Find(api.Person).Export(ctx)
	if err != nil {
		return err
	}
	defer export.Close()
	to, finish, loss := ui.out, func() error { return nil }, "what it printed is not the whole record"
	if path != "" {
		file, err := renameio.NewPendingFile(path, renameio.WithPermissions(0o600))
		if err != nil {
			return fmt.Errorf("cannot write %s: %w", path, cmp.Or(errors.Unwrap(err), err)) // without the temporary file's name
		}
		defer func() { _ = file.Cleanup() }() // nothing is left of a finished one
		to, finish, loss = file, file.CloseAtomicallyReplace, "nothing was written to "+path
	}
	progress := &transferProgress{ui: ui, verb: "Exported"}
	_, err = io.Copy(to, io.TeeReader(export, progress))
	if progress.clear(); err != nil {
		return fmt.Errorf("the export broke off, so %s: %w", loss, err)
	}
	if err := finish(); err != nil {
		return err
	}
	ui.notef("Exported %s.", humanize.Bytes(progress.total))
	return nil
}

// transferProgress counts bytes on the person's terminal.
type transferProgress struct {
	ui           *terminal
	verb         string
	total, shown uint64
}

func (p *transferProgress) Write(chunk []byte) (int, error) {
	if p.total += uint64(len(chunk)); p.ui.errStyle.enabled && p.total-p.shown > 4<<20 {
		p.shown = p.total
		fmt.Fprintf(p.ui.err, wipeLine+"%s %s…", p.verb, humanize.Bytes(p.total))
	}
	return len(chunk), nil
}

func (p *transferProgress) clear() {
	if p.shown > 0 {
		fmt.Fprint(p.ui.err, wipeLine)
	}
}
