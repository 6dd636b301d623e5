package server

import (
	"bytes"
	"compress/gzip"
	"context"
	"fmt"
	"io"
	"net/http"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/mark3labs/mcp-go/mcp"
	mcpserver "github.com/mark3labs/mcp-go/server"
	"golang.org/x/sync/semaphore"

	"tares/internal/api"
	"tares/internal/config"
	"tares/internal/event"
	"tares/internal/jsonl"
	"tares/internal/server/access"
	"tares/internal/server/store"
	"tares/internal/server/tools"
	"tares/internal/transcript"
)

// intake takes events into the record.
type intake struct {
	record *store.Store
	turns  *semaphore.Weighted // bounds the memory that unpacked batches take: twelve small ones, or three large
}

func newIntake(record *store.Store) intake { return intake{record, semaphore.NewWeighted(12)} }

func (in intake) mcpHandler() http.Handler {
	s := mcpserver.NewMCPServer("tares", config.Version, mcpserver.WithToolCapabilities(false), mcpserver.WithRecovery())
	tools.Add(s, tools.Source{Open: func(ctx context.Context) (api.Record, *event.Repo, error) {
		return in.record, nil, access.Key(ctx).Need(api.Read)
	}, Explain: func(err error) error { return access.Explain(err) }})
	s.AddTool(mcp.NewTool(api.IngestTool,
		mcp.WithDescription("For Tares' own shipper: stores a batch of events. A model has no use for it."),
		mcp.WithString("events", mcp.Required(), mcp.Description("Base64 of gzipped JSON lines")),
		mcp.WithDestructiveHintAnnotation(false), mcp.WithIdempotentHintAnnotation(true), mcp.WithOpenWorldHintAnnotation(false),
	), mcp.NewTypedToolHandler(func(ctx context.Context, _ mcp.CallToolRequest, batch api.Batch) (*mcp.CallToolResult, error) {
		receipt, err := in.batch(ctx, batch)
		if err != nil {
			return mcp.NewToolResultError(access.Explain(err).Message), nil
		}
		return mcp.NewToolResultJSON(receipt)
	}))
	// Without sessions any replica can answer any call. The guard has already checked the Host.
	return mcpserver.NewStreamableHTTPServer(s, mcpserver.WithStateLess(true), mcpserver.WithDisableStreaming(true),
		mcpserver.WithDisableLocalhostProtection(true), mcpserver.WithMaxRequestBodyBytes(api.MaxBatch))
}

// lenient lets the second version of encoding/json, which reads an event in one pass, take what the first writes.
var lenient = json.JoinOptions(jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))

// batch stores what a shipper sent.
func (in intake) batch(ctx context.Context, batch api.Batch) (api.Receipt, error) {
	if err := access.Key(ctx).Need(api.Ingest); err != nil {
		return api.Receipt{}, err
	}
	unpacked, err := gzip.NewReader(bytes.NewReader(batch.Events))
	if err != nil {
		return api.Receipt{}, api.Errorf(http.StatusBadRequest, "the batch is not gzipped: %v", err)
	}
	weight := min(1+int64(len(batch.Events))>>16, 4)
	if err := in.turns.Acquire(ctx, weight); err != nil {
		return api.Receipt{}, err
	}
	defer in.turns.Release(weight)
	return in.events(ctx, http.MaxBytesReader(nil, unpacked, 4*api.MaxBatch))
}

// events stores lines that each hold an event.
func (in intake) events(ctx context.Context, lines io.Reader) (api.Receipt, error) {
	return in.store(ctx, lines, api.MaxEvent, func(line jsonl.Line) ([]event.Event, error) {
		if line.TooLong {
			return nil, fmt.Errorf("it is longer than %d MB", api.MaxEvent>>20)
		}
		events := make([]event.Event, 1)
		return events, json.Unmarshal(line.Text, &events[0], lenient)
	})
}

// transcript stores lines of Claude Code transcripts.
func (in intake) transcript(ctx context.Context, lines io.Reader) (api.Receipt, error) {
	return in.store(ctx, lines, transcript.MaxLine, new(transcript.Parser).Parse)
}

// store reports each line that parse refuses, and goes on with the rest.
func (in intake) store(ctx context.Context, lines io.Reader, limit int, parse func(jsonl.Line) ([]event.Event, error)) (receipt api.Receipt, err error) {
	batch, sender, number := in.record.NewBatch(&receipt), access.Key(ctx).Name, 0
	for line, err := range jsonl.Lines(lines, limit) {
		if err != nil {
			return receipt, api.Errorf(http.StatusBadRequest, "the lines break off after line %d: %v", number, err)
		}
		if number++; len(line.Text) == 0 && !line.TooLong {
			continue
		}
		events, err := parse(line)
		if err != nil {
			receipt.Refuse(fmt.Sprintf("line %d: %v", number, err))
			continue
		}
		for _, e := range events {
			if err := batch.Add(ctx, api.Event{Event: e, Sender: sender}); err != nil {
				return receipt, err
			}
		}
	}
	err = batch.Flush(ctx)
	return receipt, err
}
