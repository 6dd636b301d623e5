package main

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"tares/internal/api"
	"tares/internal/text"
)

// completeFrom completes ids from the server, which may be far away or down.
func completeFrom[T any](list func(context.Context, *api.Client) ([]T, error), describe func(T) (id, about string)) cobra.CompletionFunc {
	return func(cmd *cobra.Command, _ []string, _ string) (choices []cobra.Completion, _ cobra.ShellCompDirective) {
		ctx, cancel := context.WithTimeout(cmd.Context(), 2*time.Second)
		defer cancel()
		items, _ := list(ctx, api.Find(api.Person)) // a shell has nowhere to show an error
		for _, item := range items {
			id, about := describe(item)
			choices = append(choices, cobra.CompletionWithDesc(text.Line(id), text.Line(about)))
		}
		return choices, cobra.ShellCompDirectiveNoFileComp
	}
}

// completeFlag completes a flag's value from a fixed list.
func completeFlag[T ~string](cmd *cobra.Command, flag string, values ...T) {
	choices := make([]string, len(values))
	for i, value := range values {
		choices[i] = string(value)
	}
	_ = cmd.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(choices, cobra.ShellCompDirectiveNoFileComp)) // the flag exists
}
