package challenger

import (
	"path/filepath"
	"slices"
	"strings"

	"tares/challenger/patch"
	"tares/internal/codex"
	"tares/internal/config"
	"tares/internal/event"
	"tares/internal/proc"
)

// owner is whom a ledger belongs to: a session, an assignment or the person's
// reviews by hand. Rounds and waivers are theirs alone.
type owner struct {
	ID        string            `json:"id"`
	SessionID string            `json:"session_id"`
	Workspace string            `json:"workspace,omitempty"` // of an assignment
	Job       string            `json:"job,omitempty"`       // the approved plan or the ticket
	Labels    map[string]string `json:"labels,omitempty"`
	Options   Options           `json:"options"`
}

func (o owner) assigned() bool { return o.Workspace != "" }

// ledger is what one owner has committed in one repository.
type ledger struct {
	Owner   owner    `json:"owner"`
	Home    string   `json:"home"`    // the common git directory where it was last written
	Entries []*entry `json:"entries"` // oldest first
}

// moveTo follows a repository that has been moved or copied, with the checkouts inside it.
func (l *ledger) moveTo(commonDir string) {
	top := func(commonDir string) string {
		top, _, _ := strings.Cut(commonDir+"/", "/.git/") // for a submodule, that of its outermost repository
		return top + "/"
	}
	for _, e := range l.Entries {
		if rest, inside := strings.CutPrefix(e.Dir+"/", top(l.Home)); inside && l.Home != commonDir && l.Home != "" {
			e.Dir = filepath.Join(top(commonDir), rest)
		}
	}
	l.Home = commonDir
}

// entry is one commit and its review. An amend or a rebase adds an entry and
// leaves the old one, which counts again if the old commit comes back.
type entry struct {
	patch.Commit
	ID     string   `json:"id"`
	Dir    string   `json:"dir"` // the checkout where it was made
	Branch string   `json:"branch,omitempty"`
	Own    patch.ID `json:"own"`
	Paths  []string `json:"paths"`

	Change   string          `json:"change"`
	Round    int             `json:"round"`
	Replaces string          `json:"replaces,omitempty"` // the commit that it is a new version of
	Prior    []event.Finding `json:"prior,omitempty"`    // open when it was made, and until its review completes
	BuiltOn  []string        `json:"built_on,omitempty"` // waived commits that it resembles, but has in its history

	// Codex judges the difference from Base. That is the parent, unless the
	// commit is judged together with the earlier ones that it covers.
	Base   string   `json:"base,omitempty"`
	Covers []string `json:"covers,omitempty"`
	Judged patch.ID `json:"judged"`

	Job    proc.ID       `json:"job,omitzero"`
	Waiter proc.ID       `json:"waiter,omitzero"` // the hook that will deliver the result
	Result *codex.Result `json:"result,omitempty"`
	Reused bool          `json:"reused,omitempty"`
	Untold bool          `json:"untold,omitempty"` // the session has yet to hear the result
}

func newEntry(commit patch.Commit, dir, branch string) *entry {
	id := event.NewID()
	return &entry{Commit: commit, ID: id, Dir: dir, Branch: branch, Change: id, Round: 1, Base: commit.Parent, Waiter: proc.Self()}
}

func (e *entry) pending() bool  { return e.Result == nil && e.Job.PID != 0 }
func (e *entry) reviewed() bool { return e.Result != nil && e.Result.Verdict.Reviewed() }

// nextRound is the round of the commit that follows e. A review that did not complete used none.
func (e *entry) nextRound() int {
	if e.reviewed() {
		return e.Round + 1
	}
	return e.Round
}

// findings returns what Codex last held against e's change, with the waived ones marked.
func (e *entry) findings(o owner, waivers []waiver) []event.Finding {
	if e.reviewed() {
		return markWaived(e.Result.Findings, e.waivers(o, waivers))
	}
	return markWaived(e.Prior, e.waivers(o, waivers))
}

// open returns the findings that block e.
func (e *entry) open(o owner, waivers []waiver) []event.Finding {
	return slices.DeleteFunc(e.findings(o, waivers), func(f event.Finding) bool { return !blocks(f) })
}

func blocks(f event.Finding) bool { return f.Priority < codex.Advice && !f.Waived }

func (l *ledger) byID(id string) *entry {
	return l.find(func(e *entry) bool { return e.ID == id })
}

func (l *ledger) bySHA(sha string) *entry {
	return l.find(func(e *entry) bool { return e.SHA == sha })
}

// find returns the latest entry that matches, or nil.
func (l *ledger) find(matches func(*entry) bool) *entry {
	for _, e := range slices.Backward(l.Entries) {
		if matches(e) {
			return e
		}
	}
	return nil
}

func shasOf(entries []*entry) []string {
	shas := make([]string, len(entries))
	for i, e := range entries {
		shas[i] = e.SHA
	}
	return shas
}

// book is where one owner's ledger is kept: in a repository's common git directory.
type book struct {
	commonDir string
	owner     owner
}

func (b book) store() patch.Store { return patch.Open(b.commonDir) }
func (b book) path() string       { return statePath(b.commonDir, "ledgers", fileName(b.owner.ID)) }

func statePath(commonDir string, elem ...string) string {
	return filepath.Join(commonDir, "tares", filepath.Join(elem...))
}

func (b book) read() (*ledger, error) {
	var l ledger
	_, err := load(b.path(), &l)
	b.refresh(&l)
	return &l, err
}

func (b book) update(change func(*ledger) error) error {
	return b.edit(func(l *ledger) error {
		l.Owner = b.owner
		b.refresh(l)
		return change(l)
	})
}

// edit changes the ledger under its lock. A damaged one stays where it is until
// it is restored, since no ledger at all would read as nothing to fix.
func (b book) edit(change func(*ledger) error) error {
	lock, err := lockState(b.path())
	if err != nil {
		return err
	}
	defer lock.Close()
	var l ledger
	if _, err := load(b.path(), &l); err != nil {
		return err
	}
	if err := change(&l); err != nil {
		return err
	}
	return b.write(&l)
}

func (b book) write(l *ledger) error {
	return config.SaveJSONDurably(b.path(), envelope[ledger]{Format: format, State: l})
}

// refresh brings a ledger up to date with what has happened outside it.
func (b book) refresh(l *ledger) {
	l.moveTo(b.commonDir)
	b.adoptVerdicts(l)
}
