package codex

import (
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"tares/internal/event"
	"tares/internal/jsonl"
)

// rollout is what Codex's own session files say about a review. Its standard
// output has only rendered text, in which prose and a clean review look alike.
type rollout struct {
	output json.RawMessage
	model  string
	tokens event.Tokens
}

type rolloutRecord struct {
	Type    string
	Payload struct {
		ThreadID string `json:"thread_id"`
		Model    string
		Usage    usage `json:"thread_token_usage"`
		Item     struct {
			Type   string
			Output json.RawMessage `json:"review_output"`
		}
	}
}

// readRollouts reads the findings from a review's thread and the usage from its sub-thread.
func readRollouts(home, threadID string) (r rollout) {
	var subThread string
	visitRollout(home, threadID, func(record rolloutRecord) {
		if id := record.Payload.ThreadID; id != "" && id != threadID {
			subThread = id
		}
		if record.Payload.Item.Type == "ExitedReviewMode" {
			r.output = record.Payload.Item.Output
		}
	})
	visitRollout(home, subThread, func(record rolloutRecord) {
		if record.Type == "token_usage_record" {
			r.model, r.tokens = record.Payload.Model, event.Tokens(record.Payload.Usage)
		}
	})
	return r
}

func visitRollout(home, threadID string, visit func(rolloutRecord)) {
	if threadID == "" {
		return
	}
	sessions := filepath.Join(home, "sessions")
	// Looking in today's folder first keeps years of sessions from slowing every review.
	for _, days := range []string{time.Now().Format("2006/01/02"), "*/*/*"} {
		if found, _ := fs.Glob(os.DirFS(sessions), days+"/rollout-*-"+threadID+".jsonl"); len(found) > 0 {
			_, _, _ = jsonl.Read(filepath.Join(sessions, found[0]), 0, visit) // what cannot be read leaves the review inconclusive
			return
		}
	}
}
