package event

import (
	"tares/internal/config"
	"tares/internal/jsonl"
)

// Enqueue puts e in the outbox. It touches no network.
func Enqueue(e Event) error {
	return jsonl.Append(config.Path("outbox", "events.jsonl"), e)
}
