// Package challenger has Codex review the plans and commits of Claude Code
// sessions, and decides what each verdict means for the session.
//
// A session's hooks (session.go) learn from package witness what was committed.
// Each commit becomes an entry in a ledger (ledger.go), tied to the earlier
// rounds of its change (admit.go), and a detached job reviews it (job.go). What
// stands open is never stored: it follows from the entries that git can still
// reach (standing.go), and a pure function turns that into a reply (decide.go).
package challenger

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"tares/internal/codex"
	"tares/internal/text"
)

// The modes of a session.
const (
	Strict = "strict" // findings block
	Advise = "advise" // findings are context
)

// The caps on the fix loop.
const (
	MaxRounds   = 8 // of one change
	MaxTurnEnds = 5 // refused in one session
)

// DefaultTimeout is how long a review may take unless an option says otherwise.
const DefaultTimeout = 10 * time.Minute

const maxTimeout = time.Hour

// Options say how to review. The zero value means the defaults.
type Options struct {
	Mode     string        `json:"mode,omitempty"` // Strict or Advise
	CodexBin string        `json:"codex_bin,omitempty"`
	Sandbox  string        `json:"sandbox,omitempty"`
	Model    string        `json:"model,omitempty"`
	Effort   string        `json:"effort,omitempty"`
	Timeout  time.Duration `json:"timeout,omitempty"` // of one review
	Runner   string        `json:"runner,omitempty"`  // the tares-hook that runs reviews; beside this program when empty
}

// ParseOptions reads the plugin's options from lookUp. A value that makes no
// sense is left at its default and named in the error.
func ParseOptions(lookUp func(name string) string) (Options, error) {
	var problems []error
	choose := func(name string, choices ...string) string {
		value := strings.ToLower(lookUp(name))
		if value != "" && !slices.Contains(choices, value) {
			problems = append(problems, fmt.Errorf("%s is %q, but must be %s; the nearest is %q", name, lookUp(name), strings.Join(choices, " or "), text.Nearest(value, choices)))
			return ""
		}
		return value
	}
	o := Options{
		Mode:     choose("challenger_mode", Strict, Advise),
		Sandbox:  choose("codex_sandbox", codex.ReadOnly, codex.WorkspaceWrite, codex.FullAccess),
		Effort:   choose("codex_effort", codex.Efforts...),
		CodexBin: lookUp("codex_bin"), Model: lookUp("codex_model"),
	}
	if rest, inHome := strings.CutPrefix(o.CodexBin, "~/"); inHome {
		o.CodexBin = filepath.Join(os.Getenv("HOME"), rest)
	}
	if value := lookUp("review_timeout"); value != "" {
		if seconds, err := strconv.ParseFloat(value, 64); err == nil && time.Millisecond.Seconds() <= seconds && seconds <= maxTimeout.Seconds() {
			o.Timeout = time.Duration(seconds * float64(time.Second))
		} else {
			problems = append(problems, fmt.Errorf("review_timeout is %q, but must be a number of seconds up to %.0f", value, maxTimeout.Seconds()))
		}
	}
	return o, errors.Join(problems...)
}

// Codex returns the CLI that o describes.
func (o Options) Codex() codex.CLI {
	return codex.CLI{Bin: o.CodexBin, Sandbox: o.Sandbox, Model: o.Model, Effort: o.Effort}
}

func (o Options) timeout() time.Duration { return cmp.Or(o.Timeout, DefaultTimeout) }
