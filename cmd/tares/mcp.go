package main

import (
	"context"
	"errors"
	"os"

	mcpserver "github.com/mark3labs/mcp-go/server"
	"github.com/spf13/cobra"

	"tares/internal/config"
)

func newMCPCommand(*terminal) *cobra.Command {
	return &cobra.Command{
		Use:     "mcp",
		Short:   "Serve Tares' tools to a model",
		Example: "  tares mcp",
		RunE:    func(cmd *cobra.Command, _ []string) error { return serveStdio(cmd.Context()) },
	}
}

// serveStdio is the plugin's MCP server. It starts whether or not the record's server runs.
func serveStdio(ctx context.Context) error {
	s := mcpserver.NewMCPServer("tares", config.Version, mcpserver.WithToolCapabilities(false))
	err := mcpserver.NewStdioServer(s).Listen(ctx, os.Stdin, os.Stdout)
	if errors.Is(err, context.Canceled) {
		return nil
	}
	return err
}
