package api

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"sync"

	"tares/internal/event"
)

// IngestTool is the MCP tool that the shipper calls with a Batch.
const IngestTool = "record_events"

// Limits on what is shipped, in bytes of JSON.
const (
	MaxEvent = 8 << 20
	MaxBatch = 2 * MaxEvent
)

// Batch is the input of IngestTool. It is packed because an MCP server passes
// over a call's arguments many times before a tool sees them.
type Batch struct {
	Events []byte `json:"events"` // gzipped, with one event a line
}

var packers = sync.Pool{New: func() any {
	packer, _ := gzip.NewWriterLevel(nil, gzip.BestSpeed) // a valid level
	return packer
}}

// Pack returns events as a Batch.
func Pack(events []event.Event) (Batch, error) {
	var packed bytes.Buffer
	packer := packers.Get().(*gzip.Writer)
	defer packers.Put(packer)
	packer.Reset(&packed)
	encoder := json.NewEncoder(packer)
	encoder.SetEscapeHTML(false)
	for _, e := range events {
		if err := encoder.Encode(e); err != nil {
			return Batch{}, err
		}
	}
	err := packer.Close()
	return Batch{Events: packed.Bytes()}, err
}

// Receipt says what became of lines that were sent to the record.
type Receipt struct {
	Stored     int      `json:"stored"`
	Duplicates int      `json:"duplicates"`
	Refused    int      `json:"refused"`
	Problems   []string `json:"problems,omitempty"` // about the first few that were refused
}

// Count counts something that the record now has.
func (r *Receipt) Count(isNew bool) {
	if isNew {
		r.Stored++
	} else {
		r.Duplicates++
	}
}

// Refuse counts something that was not stored.
func (r *Receipt) Refuse(problem string) {
	if r.Refused++; len(r.Problems) < 20 {
		r.Problems = append(r.Problems, problem)
	}
}
