package challenger

import (
	"context"
	"errors"
	"os"
	"strconv"
	"time"

	"tares/internal/config"
	"tares/internal/text"
)

// Two answers to a plan fire no hook of their own. Escape only leaves a result
// in the transcript. "Clear context" ends the session and starts another with
// the plan, just as /clear would.

// question is where a proposed plan stands with the person.
type question struct {
	Approved   bool   `json:"approved,omitempty"`
	File       string `json:"file,omitempty"`
	CallID     string `json:"call_id,omitempty"`
	Transcript string `json:"transcript,omitempty"`
	Offset     int64  `json:"offset,omitempty"` // the transcript's size when it was asked
}

func (h Hook) ask(p Proposal) question {
	return question{File: p.File, CallID: p.CallID, Transcript: h.Transcript, Offset: h.transcriptSize()}
}

// rejected reports whether the person has turned the plan down. "Clear context"
// leaves a refusal in the transcript too, but ends the session in the same moment.
func (q question) rejected() bool {
	const moment = 700 * time.Millisecond
	o := readOutcomes(q.Transcript, q.Offset)[q.CallID] // without a transcript the next prompt cancels the critique
	return o.failed && time.Since(o.at) > moment
}

func cancelOnRejection(ctx context.Context, cancel func(), path string) {
	for ctx.Err() == nil {
		var c critique
		if _, err := load(path, &c); err == nil && c.Asked.rejected() {
			cancel()
		}
		time.Sleep(250 * time.Millisecond)
	}
}

// handover passes a mark from a session to the one that carries out its plan.
type handover struct {
	From string    `json:"from"`
	Plan string    `json:"plan"`
	At   time.Time `json:"at"`
}

// handoverPath is named after the Claude Code process, which runs the hooks of both sessions.
func handoverPath() string {
	return config.Path("challenger", "sessions", "handover-"+strconv.Itoa(os.Getppid())+".json")
}

func (h Hook) handOver() error {
	var next handover
	err := update(critiquePath(h.SessionID), func(c *critique) error {
		if c.Plan == "" || c.Asked.Approved || c.Asked.rejected() {
			return errWithdrawn
		}
		next = handover{From: h.SessionID, Plan: c.Plan, At: time.Now()}
		if edited, err := os.ReadFile(c.Asked.File); err == nil {
			next.Plan = text.Decode(edited)
		}
		c.Asked = question{Approved: true}
		return nil
	})
	if err != nil {
		return errors.Join(ignore(errWithdrawn, err), h.dropCritique())
	}
	return save(handoverPath(), next)
}

func (h Hook) takeOver(ctx context.Context) (Reply, error) {
	var from handover
	if content, err := load(handoverPath(), &from); content == nil {
		return Reply{}, err
	}
	if err := errors.Join(os.Remove(handoverPath()), os.Remove(handoverPath()+".lock")); err != nil || time.Since(from.At) > time.Minute {
		return Reply{}, err
	}
	// The new session keeps the old one's ledgers and waivers.
	var old session
	if _, err := load(sessionPath(from.From), &old); err != nil {
		return Reply{}, err
	}
	h.configure(&old)
	for i := range old.Watches {
		old.Watches[i].Skip(ctx)
	}
	if err := errors.Join(save(sessionPath(h.SessionID), old), announce(ctx, old.bookFor(h.Dir), h.Dir)); err != nil {
		return Reply{}, err
	}
	return h.run(ctx, func(s *session) (Reply, error) {
		reply, err := h.approve(ctx, s, from.Plan, critiquePath(from.From))
		return Reply{Context: s.briefing()}.And(reply), err
	})
}
