package challenger

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"time"

	"tares/challenger/witness"
	"tares/internal/config"
	"tares/internal/event"
	"tares/internal/text"
)

// session is the state of a marked session. Its file is the mark.
type session struct {
	Owner   owner           `json:"owner"`
	Home    string          `json:"home,omitempty"` // of an assignment: the common git directory that keeps its ledger
	Watches []witness.Watch `json:"watches"`
	Books   []string        `json:"books,omitempty"`  // the common git directories where it has a ledger
	Untold  bool            `json:"untold,omitempty"` // a ledger may hold a result that it has not heard

	TurnEnds int      `json:"turn_ends,omitempty"`
	Detached bool     `json:"detached,omitempty"` // this turn left a command that commits running behind Claude Code's back
	Busy     bool     `json:"busy,omitempty"`     // a background task that may commit is running
	Offered  []string `json:"offered,omitempty"`  // the findings that the person was just asked to pick from
}

func sessionPath(id string) string { return config.Path("challenger", "sessions", fileName(id)) }

// Marked reports whether a session is a challenger session.
func Marked(sessionID string) bool {
	_, err := os.Stat(sessionPath(sessionID))
	return err == nil
}

// Hook is one call of a hook in a Claude Code session. In a session that is not
// marked, its methods do next to nothing.
type Hook struct {
	SessionID  string
	Dir        string
	Transcript string
	Options    Options // from the plugin; an assignment has its own
}

var errUnmarked = errors.New("the session is not marked")

// run gives a marked session to handle. It gets past damaged state, and says so.
func (h Hook) run(ctx context.Context, handle func(*session) (Reply, error)) (Reply, error) {
	var notice Reply
	for attempt := 0; ; attempt++ {
		s := new(session)
		content, err := load(sessionPath(h.SessionID), s)
		if err == nil && content == nil {
			return notice, nil
		}
		var reply Reply
		if err == nil {
			h.configure(s)
			reply, err = handle(s)
		}
		if errors.Is(err, errUnmarked) {
			return notice, nil
		}
		if !errors.Is(err, errDamaged) || attempt == 2 {
			if ignore(errTooMany, err) != nil {
				_ = note(h.doubtMark(), "") // the person hears of the failure itself
			}
			return notice.And(reply), err
		}
		if failure := h.repair(ctx, s); failure != nil {
			_ = note(h.doubtMark(), "") // as above
			return Reply{Block: reply.Block}, errors.Join(err, failure)
		}
		notice.Notice = "Tares: " + text.Line(err.Error()) + ". The challenger has restored what it could and goes on; `tares challenger status` shows where things stand."
	}
}

// repair replaces damaged files.
func (h Hook) repair(ctx context.Context, s *session) error {
	for _, b := range s.books() {
		if err := b.restore(ctx, s.Watches, s.rules().enforced()); err != nil {
			return err
		}
	}
	switch _, err := load(sessionPath(h.SessionID), new(session)); {
	case err == nil: // a restored ledger may have started reviews
		return ignore(errUnmarked, h.change(s, func(s *session) error { s.Untold = true; return nil }))
	case !errors.Is(err, errDamaged):
		return err
	}
	if _, station := config.CurrentStation(); station {
		return errors.New("the session's assignment is lost, so its commits are reviewed only when the work is audited")
	}
	fresh := session{Owner: owner{ID: h.SessionID}, Untold: true}
	fresh.watch(ctx, h.Dir, h.callStart(0))
	return save(sessionPath(h.SessionID), fresh)
}

// configure lets changes to the plugin's options take effect at once.
func (h Hook) configure(s *session) {
	if !s.Owner.assigned() {
		s.Owner.SessionID, s.Owner.Options = h.SessionID, h.Options
	}
}

// change changes the session under its lock, and leaves the outcome in s.
func (h Hook) change(s *session, edit func(*session) error) error {
	return update(sessionPath(h.SessionID), func(latest *session) error {
		if latest.Owner.ID == "" {
			return errUnmarked
		}
		h.configure(latest)
		err := edit(latest)
		*s = *latest
		return err
	})
}

func (s *session) rules() rules {
	return rules{advise: s.Owner.Options.Mode == Advise, assigned: s.Owner.assigned(), turnEnds: s.TurnEnds}
}

// books returns the session's ledgers, in the repositories that still exist.
func (s *session) books() (books []book) {
	for _, commonDir := range s.Books {
		if _, err := os.Stat(filepath.Join(commonDir, "objects")); err == nil {
			books = append(books, book{commonDir, s.Owner})
		}
	}
	return books
}

func (s *session) addBook(commonDir string) {
	if !slices.Contains(s.Books, commonDir) {
		s.Books = append(s.Books, commonDir)
	}
}

// current returns the items of all the session's ledgers.
func (s *session) current(ctx context.Context) (all []item, err error) {
	for _, b := range s.books() {
		items, err := b.current(ctx)
		if err != nil {
			return nil, err
		}
		all = append(all, items...)
	}
	return all, nil
}

// Mark makes the session a challenger session. In one that is already, it starts the count of turn ends again.
func (h Hook) Mark(ctx context.Context) (Reply, error) {
	first := !Marked(h.SessionID)
	var s session
	mark := func(latest *session) error {
		if latest.Owner.ID == "" {
			latest.Owner.ID = h.SessionID
			latest.watch(ctx, h.Dir, time.Time{})
		}
		h.configure(latest)
		latest.TurnEnds = 0
		s = *latest
		return nil
	}
	err := renew(sessionPath(h.SessionID), mark)
	if err != nil {
		return Reply{}, err
	}
	reply := Reply{Context: s.briefing(), Notice: "Tares: the challenger is on. Codex reviews this session's plans and commits."}
	if !first {
		return reply, nil
	}
	b := s.bookFor(h.Dir)
	if b.commonDir != "" {
		for _, folder := range []string{"ledgers", "verdicts", "claims", "expected"} {
			prune(statePath(b.commonDir, folder))
		}
		err = os.MkdirAll(statePath(b.commonDir), 0o700) // tells other sessions to claim their commits
	}
	prune(filepath.Dir(sessionPath(h.SessionID)))
	return reply, errors.Join(err, announce(ctx, b, h.Dir))
}

// bookFor returns where to record what happens in dir. Outside a repository it has no common directory.
func (s *session) bookFor(dir string) book {
	if s.Owner.assigned() {
		return book{s.Home, s.Owner}
	}
	w, _ := witness.Find(dir, time.Now())
	return book{w.CommonDir, s.Owner}
}

func announce(ctx context.Context, b book, dir string) error {
	e, err := b.newEvent(event.SessionMarked, map[string]string{event.LabelBranch: branchOf(ctx, dir)}, struct{}{})
	if err != nil {
		return err
	}
	return event.Enqueue(e)
}

func branchOf(ctx context.Context, dir string) string {
	branch, _ := witness.Repo(dir).Branch(ctx) // outside a repository there is none
	return branch
}

// briefing tells the model what to expect.
func (s *session) briefing() string {
	const opening = "Tares: this is a challenger session. Codex, a second model, critiques each approved plan and reviews each commit you make; " +
		"its verdict comes with the result of the command that committed, so do not run it yourself. "
	if s.rules().advise {
		return opening + "Its findings are advice."
	}
	return opening + "P0 to P2 findings block until you fix them in that commit. Commit and push in separate commands."
}
