package main

import (
	"context"

	"github.com/spf13/cobra"

	"tares/internal/api"
	"tares/internal/text"
)

func newKeyCommand(ui *terminal) *cobra.Command {
	cmd := &cobra.Command{Use: "key", Short: "Manage who may use the server", Example: "  tares key create --name laptop --scope read,ingest"}
	cmd.AddCommand(newKeyCreateCommand(ui), newKeyListCommand(ui), newKeyRevokeCommand(ui))
	return cmd
}

type keyCreateOptions struct{ name, scope string }

func newKeyCreateCommand(ui *terminal) *cobra.Command {
	var opts keyCreateOptions
	cmd := &cobra.Command{
		Use:     "create",
		Short:   "Make a key and print it, this once",
		Example: "  tares key create --name laptop --scope read,ingest",
		RunE:    func(cmd *cobra.Command, _ []string) error { return runKeyCreate(cmd.Context(), ui, opts) },
	}
	cmd.Flags().StringVar(&opts.scope, "scope", "read,ingest", "any of read, ingest and admin")
	completeFlag(cmd, "scope", "read", "read,ingest", "admin")
	cmd.Flags().StringVar(&opts.name, "name", "", "whose key it is (default: the name on your own)")
	return cmd
}

func runKeyCreate(ctx context.Context, ui *terminal, opts keyCreateOptions) error {
	scopes, err := api.ParseScopes(opts.scope)
	if err != nil {
		return usageErrorf("%w", err)
	}
	client, err := personsClient("make a key")
	if err != nil {
		return err
	}
	key, err := client.CreateKey(ctx, opts.name, scopes)
	if err == nil {
		ui.printf("%s", key.Secret)
		ui.notef("Key %s lets %s %s. It is not shown again.", key.ID, text.Line(key.Name), key.ScopeList())
	}
	return err
}

func newKeyListCommand(ui *terminal) *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:     "list",
		Short:   "List the keys",
		Example: "  tares key list",
		RunE: func(cmd *cobra.Command, _ []string) error {
			keys, err := api.Find(api.Person).Keys(cmd.Context())
			if err != nil {
				return err
			}
			return printPage(ui, api.Page[api.Key]{Items: keys}, asJSON, "There are no keys.", []string{"ID", "NAME", "SCOPES", "CREATED"}, func(k api.Key) []string {
				return []string{text.Line(k.ID), text.Line(k.Name), text.Line(k.ScopeList()), recordTime(k.Created)}
			})
		},
	}
	addJSONFlag(cmd, &asJSON)
	return cmd
}

func newKeyRevokeCommand(ui *terminal) *cobra.Command {
	return &cobra.Command{
		Use:     "revoke ID",
		Short:   "End a key",
		Example: "  tares key revoke k4fq2m7x",
		Args:    cobra.ExactArgs(1),
		ValidArgsFunction: completeFrom(
			func(ctx context.Context, c *api.Client) ([]api.Key, error) { return c.Keys(ctx) },
			func(k api.Key) (string, string) { return k.ID, k.Name + " " + k.ScopeList() }),
		RunE: func(cmd *cobra.Command, args []string) error {
			client, err := personsClient("revoke a key")
			if err == nil {
				err = client.RevokeKey(cmd.Context(), args[0])
			}
			if err == nil {
				ui.notef("Key %s is revoked.", args[0])
			}
			return err
		},
	}
}
