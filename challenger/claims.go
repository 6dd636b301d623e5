package challenger

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"time"

	"tares/challenger/witness"
)

// Git does not say which of two sessions in one checkout made a commit, so they
// tell each other: a commit is claimed once its session has seen it, and
// expected while a command that visibly commits is running.

func claim(commonDir, sha, ownerID string) error {
	return leaveNote(statePath(commonDir, "claims", sha), ownerID)
}

func claimant(commonDir, sha string) (ownerID string) {
	content, _ := os.ReadFile(statePath(commonDir, "claims", sha)) // a full disk leaves it empty
	return string(content)
}

func claimedByOther(commonDir, sha, ownerID string) bool {
	other := claimant(commonDir, sha)
	return other != "" && other != ownerID
}

func leaveNote(path, note string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return os.WriteFile(path, []byte(note), 0o600)
}

// maxExpected is how long an expectation holds. A command that is refused or interrupted never withdraws it.
const maxExpected = 15 * time.Minute

// sharedCheckout returns the session's checkout if a marked session has been in its repository.
func (h Hook) sharedCheckout(since time.Time) (w witness.Watch, shared bool) {
	w, found := witness.Find(h.Dir, since)
	_, err := os.Stat(statePath(w.CommonDir))
	return w, found && err == nil
}

// expectCommits says that a call of this session's is about to commit, or no longer is.
func (h Hook) expectCommits(expected bool) {
	w, shared := h.sharedCheckout(time.Now())
	// Without the note, the worst is that another session has the commit reviewed too.
	if path := statePath(w.CommonDir, "expected", fileName(h.SessionID)); shared && expected {
		_ = leaveNote(path, w.Dir)
	} else if shared {
		_ = os.Remove(path)
	}
}

// expectedByOther reports whether only other sessions expected a commit when it was written.
func expectedByOther(w witness.Watch, written time.Time, sessionID string) (other bool) {
	notes, _ := os.ReadDir(statePath(w.CommonDir, "expected")) // most repositories have none
	for _, note := range notes {
		dir, _ := os.ReadFile(statePath(w.CommonDir, "expected", note.Name()))
		info, err := note.Info()
		if err != nil || string(dir) != w.Dir || written.Before(info.ModTime()) || written.Sub(info.ModTime()) > maxExpected {
			continue
		}
		if other = note.Name() != fileName(sessionID); !other {
			break
		}
	}
	return other
}

// activity is what a session knows of its own part in the commits that it finds.
type activity struct {
	since   time.Time // before this it ran nothing; zero if it may have
	commits bool      // what it has run since then visibly commits
}

// owns reports whether a commit is the session's. In doubt it is.
func (s *session) owns(w witness.Watch, made witness.Commit, a activity) bool {
	idle := made.Written.Before(a.since)
	switch {
	case s.Owner.assigned(), a.commits && !idle:
		return true
	case claimedByOther(w.CommonDir, made.SHA, s.Owner.ID):
		return false
	}
	return !idle || s.Busy || s.Detached || !expectedByOther(w, made.Written, s.Owner.SessionID)
}

// visiblyCommits is for unmarked sessions, where most commands are not worth parsing.
func (h Hook) visiblyCommits(ctx context.Context, c Call) bool {
	if !strings.Contains(c.Command, "git") {
		return false
	}
	_, shared := h.sharedCheckout(time.Now())
	return shared && h.intent(ctx, c).Commits
}

// claimCommits claims what a call of an unmarked session has committed.
func (h Hook) claimCommits(ctx context.Context, c Call) error {
	defer h.expectCommits(false)
	w, _ := h.sharedCheckout(time.Now().Add(-c.Took - time.Second))
	seen, err := w.Look(ctx)
	for _, made := range seen.Made {
		if !claimedByOther(w.CommonDir, made.SHA, h.SessionID) {
			err = errors.Join(err, claim(w.CommonDir, made.SHA, h.SessionID))
		}
	}
	return err
}
