package challenger

import (
	"tares/challenger/patch"
	"tares/internal/codex"
)

// keptVerdict is a completed review, filed under its patch so that it is not paid for twice.
type keptVerdict struct {
	Patch  patch.ID     `json:"patch"`
	Result codex.Result `json:"result"`
}

// verdictPath is shared by all of the person's sessions, unless the verdict is
// private: given for an assignment's job, or by a Codex that was told of waivers.
func (b book) verdictPath(id patch.ID, private bool) string {
	name := id.Hash
	if private || b.owner.assigned() {
		name += "-" + b.owner.ID
	}
	return statePath(b.commonDir, "verdicts", fileName(name))
}

func (b book) keepVerdict(id patch.ID, result codex.Result, private bool) error {
	return save(b.verdictPath(id, private), keptVerdict{Patch: id, Result: result})
}

// verdictOf returns the PASS or FAIL that a patch already has, or nil.
func (b book) verdictOf(id patch.ID) *codex.Result {
	for _, private := range []bool{true, false} {
		var kept keptVerdict
		// A file that cannot be read costs one more review.
		if _, err := load(b.verdictPath(id, private), &kept); err == nil && kept.Patch.Same(id) && kept.Result.Verdict.Reviewed() {
			return &kept.Result
		}
	}
	return nil
}

// adoptVerdicts gives unreviewed entries the verdict that their patch has had since, by hand or in another session.
func (b book) adoptVerdicts(l *ledger) {
	for _, e := range l.Entries {
		if e.Result != nil && !e.reviewed() {
			if verdict := b.verdictOf(e.Judged); verdict != nil {
				e.Result, e.Reused = verdict, true
			}
		}
	}
}
