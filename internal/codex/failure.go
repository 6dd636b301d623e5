package codex

import (
	"strings"
	"time"

	"tares/internal/text"
)

// Kind tells apart the failures that callers treat differently.
type Kind string

// Any other failure has no kind.
const (
	Missing       Kind = "missing"
	BrokenSandbox Kind = "sandbox"
	LoggedOut     Kind = "login"
	UsageLimit    Kind = "limit"
)

// Failure says why Codex gave no judgement, and what the person can do about it.
type Failure struct {
	Kind    Kind      `json:"kind,omitempty"`
	Cause   string    `json:"cause"`
	Fix     string    `json:"fix"`
	RetryAt time.Time `json:"retry_at,omitzero"` // when trying again makes sense; zero for at once
}

func (f *Failure) Error() string { return f.Cause + "; " + f.Fix }

const runDoctor = "run `tares factory doctor`"

// pause is how long Codex is left alone when it does not say when it will work again.
const pause = 10 * time.Minute

// turnFailure explains the message of a failed turn. A critique keeps no
// rollout, so the message is all that both kinds of run have.
func turnFailure(message string, now time.Time) *Failure {
	lower, said := strings.ToLower(message), lastWords(message)
	switch {
	case strings.Contains(lower, "usage limit"), strings.Contains(lower, "quota"), strings.Contains(lower, "out of credits"):
		return &Failure{
			Kind: UsageLimit, RetryAt: limitEnd(message, now),
			Cause: "Codex is at its usage limit: " + said,
			Fix:   "wait for the limit to lift, or add credit to the OpenAI account",
		}
	case strings.Contains(lower, "401 unauthorized"), strings.Contains(lower, "sign in again"):
		return &Failure{Kind: LoggedOut, RetryAt: now.Add(pause), Cause: "Codex is not logged in: " + said, Fix: "run `codex login`"}
	}
	return &Failure{Cause: "Codex failed: " + said, Fix: "check the network and OpenAI's status, or " + runDoctor}
}

// limitEnd reads "try again at 4:37 AM." or "try again at Jan 3rd, 2027 4:37 AM.", in local time.
func limitEnd(message string, now time.Time) time.Time {
	_, when, _ := strings.Cut(strings.ToLower(message), "try again at ")
	when = strings.NewReplacer("st,", ",", "nd,", ",", "rd,", ",", "th,", ",", ".", "").Replace(strings.TrimSpace(when))
	end, err := time.ParseInLocation("Jan 2, 2006 3:04 pm", when, now.Location())
	if err != nil {
		end, _ = time.ParseInLocation("2006-01-02 3:04 pm", now.Format("2006-01-02 ")+when, now.Location())
	}
	// The message leaves out the seconds.
	if end = end.Add(time.Minute); end.After(now) {
		return end
	}
	return now.Add(pause)
}

// lastWords shortens what a program printed to one line for the person.
func lastWords(output string) string { return text.Tail(text.Line(output), 400) }
