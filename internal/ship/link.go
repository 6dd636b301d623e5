package ship

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"time"

	mcpclient "github.com/mark3labs/mcp-go/client"
	"github.com/mark3labs/mcp-go/client/transport"
	"github.com/mark3labs/mcp-go/mcp"

	"tares/internal/api"
	"tares/internal/config"
	"tares/internal/event"
)

// link is the connection to the server's MCP endpoint.
type link struct {
	client *api.Client
	mcp    *mcpclient.Client
	sent   int // batches
}

func (l *link) connect(ctx context.Context) (err error) {
	if l.mcp != nil {
		return nil
	}
	if l.mcp, err = mcpclient.NewStreamableHttpClient(l.client.MCPURL(), transport.WithHTTPBasicClient(l.client.HTTP)); err != nil {
		return err
	}
	if err := l.mcp.Start(context.WithoutCancel(ctx)); err != nil {
		return err
	}
	_, err = l.mcp.Initialize(ctx, mcp.InitializeRequest{Params: mcp.InitializeParams{
		ClientInfo: mcp.Implementation{Name: "tares-shipper", Version: config.Version},
	}})
	return err
}

func (l *link) close() {
	if l.mcp != nil {
		_ = l.mcp.Close() // the endpoint keeps no state to release
		l.mcp = nil
	}
}

// send returns nil once the server has stored events, or has refused some for good.
func (l *link) send(ctx context.Context, events ...event.Event) error {
	if len(events) == 0 {
		return nil
	}
	packed, err := api.Pack(events)
	if err != nil {
		return err
	}
	return l.sendPacked(ctx, packed)
}

func (l *link) sendPacked(ctx context.Context, packed api.Batch) error {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Minute)
	defer cancel()
	if err := l.connect(ctx); err != nil {
		return fmt.Errorf("connect to %s: %w", l.client.MCPURL(), err)
	}
	result, err := l.mcp.CallTool(ctx, mcp.CallToolRequest{Params: mcp.CallToolParams{Name: api.IngestTool, Arguments: packed}})
	if err != nil {
		return fmt.Errorf("ship to %s: %w", l.client.MCPURL(), err)
	}
	var answer string
	if len(result.Content) > 0 {
		answer = mcp.GetTextFromContent(result.Content[0])
	}
	var receipt api.Receipt
	if result.IsError || json.Unmarshal([]byte(answer), &receipt) != nil {
		return fmt.Errorf("%s did not take the events: %s", l.client.MCPURL(), answer)
	}
	for _, problem := range receipt.Problems {
		slog.Warn("the server refused an event", "cause", problem)
	}
	l.sent++
	return nil
}

// batch gathers events until there are enough to send.
type batch struct {
	events []event.Event
	size   int
}

func (b *batch) add(events ...event.Event) {
	for _, e := range events {
		b.events, b.size = append(b.events, e), b.size+len(e.Data)
	}
}

func (b *batch) full() bool { return len(b.events) >= 2000 || b.size >= 1<<20 }

func (b *batch) take() []event.Event {
	events := b.events
	*b = batch{}
	return events
}
