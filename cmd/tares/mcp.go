package main

import (
	"cmp"
	"context"
	"errors"
	"os"

	mcpserver "github.com/mark3labs/mcp-go/server"
	"github.com/spf13/cobra"

	"tares/internal/api"
	"tares/internal/config"
	"tares/internal/event"
	"tares/internal/server/tools"
	"tares/internal/spool"
)

func newMCPCommand(ui *terminal) *cobra.Command {
	var transport string
	cmd := &cobra.Command{
		Use:   "mcp",
		Short: "Serve the record to a model, over MCP",
		Long: `Over stdio, which is how the plugin runs it, the tools see only the current repository.
Over HTTP they are part of the server, so this starts it unless "tares up" has.`,
		Example: "  tares mcp\n  tares mcp --transport streamable-http",
		RunE: func(cmd *cobra.Command, _ []string) error {
			switch transport {
			case "stdio":
				return serveStdio(cmd.Context())
			case "streamable-http":
				return runUp(cmd.Context(), ui, defaultUpOptions())
			}
			return usageErrorf("--transport is stdio or streamable-http, not %q", transport)
		},
	}
	cmd.Flags().StringVar(&transport, "transport", "stdio", "stdio or streamable-http")
	completeFlag(cmd, "transport", "stdio", "streamable-http")
	return cmd
}

// serveStdio is the plugin's MCP server. It starts whether or not the record's server runs.
func serveStdio(ctx context.Context) error {
	s := mcpserver.NewMCPServer("tares", config.Version, mcpserver.WithToolCapabilities(false))
	addFlowTool(s)
	if _, isStation := config.CurrentStation(); !isStation { // a station has only its role's tools
		tools.Add(s, tools.Source{Open: openOwnRepository, Explain: func(err error) error { return err }})
	}
	err := mcpserver.NewStdioServer(s).Listen(ctx, os.Stdin, os.Stdout)
	if errors.Is(err, context.Canceled) {
		return nil
	}
	return err
}

// openOwnRepository looks for the server at each call, since the first hook saves the plugin's options after this process starts.
func openOwnRepository(ctx context.Context) (api.Record, *event.Repo, error) {
	dir, err := os.Getwd()
	repo := spool.Identify(ctx, cmp.Or(os.Getenv("CLAUDE_PROJECT_DIR"), dir))
	return api.Find(api.Plugin), &repo, err
}
