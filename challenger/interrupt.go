package challenger

import (
	"context"
	"errors"
	"os"
	"slices"
	"strings"
	"time"

	"tares/challenger/witness"
	"tares/internal/jsonl"
)

// An interrupt fires no hook, and nor does Escape at a question. What they cut
// short is known only from marks that nothing removed, and from the transcript.

// callMark lists the tool calls of the batch that is running.
func (h Hook) callMark() string { return sessionPath(h.SessionID) + ".calling" }

// doubtMark exists from a hook that failed until the session has caught up. It is empty, so that a full disk has room for it.
func (h Hook) doubtMark() string { return sessionPath(h.SessionID) + doubtSuffix }

const doubtSuffix = ".doubt"

// note adds to a mark.
func note(mark, text string) error {
	file, err := os.OpenFile(mark, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	_, err = file.WriteString(text)
	return errors.Join(err, file.Close())
}

// callStart returns when a call began, as closely as it is known.
func (h Hook) callStart(took time.Duration) time.Time {
	start := time.Now().Add(-took - time.Second)
	if info, err := os.Stat(h.callMark()); err == nil {
		start = slices.MinFunc([]time.Time{info.ModTime(), time.Now().Add(-took)}, time.Time.Compare)
	}
	return start
}

// leftBehind removes the marks, and reports whether the session may have a commit that no hook has seen.
func (h Hook) leftBehind(ctx context.Context, s *session) bool {
	calls, _ := os.ReadFile(h.callMark()) // without their ids, it is not known when they ended
	interrupted, failed := os.Remove(h.callMark()) == nil, os.Remove(h.doubtMark()) == nil
	if failed || s.Detached || s.Busy {
		return true
	}
	if !interrupted || !s.moved() {
		return false
	}
	end, known := h.endOf(strings.Fields(string(calls)))
	return !known || slices.ContainsFunc(s.Watches, func(w witness.Watch) bool {
		seen, err := w.Look(ctx) // on a copy, which leaves the watch where it is
		return err != nil || slices.ContainsFunc(seen.Made, func(c witness.Commit) bool { return c.Written.Before(end) })
	})
}

// endOf returns a time by which all the calls had ended.
func (h Hook) endOf(callIDs []string) (end time.Time, known bool) {
	const tail, dying = 1 << 20, 250 * time.Millisecond
	outcomes := readOutcomes(h.Transcript, max(h.transcriptSize()-tail, 0))
	for _, id := range callIDs {
		o, found := outcomes[id]
		if !found {
			return time.Time{}, false
		}
		if o.at.After(end) {
			end = o.at
		}
	}
	return end.Add(dying), !end.IsZero()
}

func (h Hook) transcriptSize() int64 {
	if info, err := os.Stat(h.Transcript); err == nil {
		return info.Size()
	}
	return 0
}

// outcome is how and when a tool call ended.
type outcome struct {
	at     time.Time
	failed bool
}

// readOutcomes returns, by call, the outcomes in a transcript from offset on. One that cannot be read has none.
func readOutcomes(transcript string, offset int64) map[string]outcome {
	type line struct {
		Timestamp time.Time
		Message   struct {
			Content []struct {
				CallID  string `json:"tool_use_id"`
				IsError bool   `json:"is_error"`
			}
		}
	}
	outcomes := map[string]outcome{}
	_, _, _ = jsonl.Read(transcript, offset, func(l line) {
		for _, block := range l.Message.Content {
			outcomes[block.CallID] = outcome{l.Timestamp, block.IsError}
		}
	})
	return outcomes
}
