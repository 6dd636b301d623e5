package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"tares/internal/api"
	"tares/internal/text"
)

func addPagingFlags(cmd *cobra.Command, paging *api.Paging) {
	cmd.Flags().IntVar(&paging.Limit, "limit", 100, fmt.Sprintf("show at most this many, up to %d", api.MaxLimit))
	cmd.Flags().StringVar(&paging.Before, "before", "", "show the older ones that the previous page pointed to")
	cmd.PreRunE = func(*cobra.Command, []string) error {
		if paging.Limit < 1 || paging.Limit > api.MaxLimit {
			return usageErrorf("--limit takes a number from 1 to %d", api.MaxLimit)
		}
		return nil
	}
}

// printPage prints a page of a list as JSON or a table, and says how to get the next.
func printPage[T any](ui *terminal, page api.Page[T], asJSON bool, ifEmpty string, header []string, row func(T) []string) (err error) {
	switch {
	case asJSON:
		err = ui.printJSON(jsonList(page.Items))
	case len(page.Items) == 0:
		ui.notef("%s", ifEmpty)
	default:
		rows := make([][]string, len(page.Items))
		for i, item := range page.Items {
			rows[i] = row(item)
		}
		ui.printTable(header, rows)
	}
	noteNextPage(ui, page.Next)
	return err
}

func noteNextPage(ui *terminal, next string) {
	if next != "" {
		ui.notef("There are older ones; add --before %s", text.ShellWord(text.Line(next)))
	}
}
