package store

import (
	"context"

	"tares/internal/api"
)

// Batch stores a stream of events in transactions of a good size.
type Batch struct {
	Receipt  *api.Receipt
	store    *Store
	imported bool
	events   []api.Event
	size     int
}

// NewBatch returns a Batch that counts in receipt. Flush it at the end.
func (s *Store) NewBatch(receipt *api.Receipt) *Batch { return &Batch{store: s, Receipt: receipt} }

// Add takes an event, and stores those that it has once there are enough.
func (b *Batch) Add(ctx context.Context, e api.Event) error {
	b.events, b.size = append(b.events, e), b.size+len(e.Data)
	if len(b.events) < 2500 && b.size < 2<<20 {
		return nil
	}
	return b.Flush(ctx)
}

// Flush stores those of the events that the record does not have yet, all or none.
func (b *Batch) Flush(ctx context.Context) error {
	events := b.events
	b.events, b.size = b.events[:0], 0
	return b.store.ingest(ctx, events, b.Receipt, b.imported)
}
