package supervisor

import (
	"context"
	"hash/fnv"
	"sync"
	"time"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"
)

// loopLength is how many calls in a row, none of them new, make a loop.
const loopLength = 20

// watchdog notices a station that is silent or going round in circles. It goes
// by the monotonic clock, which stands still while the machine sleeps.
type watchdog struct {
	mu      sync.Mutex
	last    time.Time
	waiting int // for Tares or the person, which is no fault of the station's
	calls   map[uint64]bool
	stale   int
}

func (w *watchdog) heard() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.last = time.Now()
}

// wait excuses silence until the function that it returns is called.
func (w *watchdog) wait() (done func()) {
	change := func(by int) {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.waiting, w.last = w.waiting+by, time.Now()
	}
	change(1)
	return func() { change(-1) }
}

// excuse has the time that tools take count as waiting.
func (w *watchdog) excuse(tools []server.ServerTool) []server.ServerTool {
	for i, tool := range tools {
		tools[i].Handler = func(ctx context.Context, request mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			defer w.wait()()
			return tool.Handler(ctx, request)
		}
	}
	return tools
}

// silentFor reports each stretch of silence once.
func (w *watchdog) silentFor(patience time.Duration) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.waiting > 0 || time.Since(w.last) < patience {
		return false
	}
	w.last = time.Now()
	return true
}

// repeats takes a call, and reports each loop's worth of repeated ones once.
func (w *watchdog) repeats(call string) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	digest := fnv.New64a()
	digest.Write([]byte(call))
	if w.stale++; !w.calls[digest.Sum64()] {
		if w.calls == nil {
			w.calls = map[uint64]bool{}
		}
		w.calls[digest.Sum64()], w.stale = true, 0
	}
	return w.stale > 0 && w.stale%loopLength == 0
}
