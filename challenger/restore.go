package challenger

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"os"
	"slices"
	"strconv"
	"time"

	"tares/challenger/patch"
	"tares/challenger/witness"
	"tares/internal/codex"
	"tares/internal/event"
)

// trace is what is known of one of the owner's commits without the ledger.
type trace struct {
	at      time.Time // when it was taken in
	branch  string
	round   int
	verdict event.Verdict // of its last completed review, if there was one
	review  event.Challenge
}

// restore rebuilds the ledger if it is damaged, and starts the reviews that it
// then lacks. The damaged file goes only when the whole new one takes its place.
func (b book) restore(ctx context.Context, watches []witness.Watch, joins bool) error {
	lock, err := lockState(b.path())
	if err != nil {
		return err
	}
	defer lock.Close()
	if _, err := b.read(); !errors.Is(err, errDamaged) {
		return err
	}
	l, err := b.retrace(ctx, watches, joins)
	if err != nil {
		return err
	}
	r, err := b.survey(ctx, l.Entries)
	if err != nil {
		return err
	}
	items, err := b.items(ctx, l, r)
	if err != nil {
		return err
	}
	for _, it := range keepIf(items, func(it item) bool { return it.Result == nil }) {
		it.Untold = true
		if err := b.launch(it.entry); err != nil {
			return err
		}
	}
	return b.write(l)
}

// retrace makes a ledger from the owner's claims and the history.
func (b book) retrace(ctx context.Context, watches []witness.Watch, joins bool) (*ledger, error) {
	traces, err := b.traces()
	if err != nil {
		return nil, err
	}
	waivers, err := readWaivers(b.commonDir)
	if err != nil {
		return nil, err
	}
	shas := slices.SortedFunc(maps.Keys(traces), func(x, y string) int { return traces[x].at.Compare(traces[y].at) })
	if shas, err = b.store().Walk(ctx, shas, nil, "--no-walk=unsorted"); err != nil { // git may have pruned some
		return nil, err
	}
	commits, err := b.store().Commits(ctx, shas...)
	if err != nil {
		return nil, err
	}
	dirs, err := b.checkoutsOf(ctx, shas, watches)
	if err != nil {
		return nil, err
	}
	l := &ledger{Owner: b.owner, Home: b.commonDir}
	for _, commit := range parentsFirst(commits) {
		t := traces[commit.SHA]
		e := newEntry(commit, cmp.Or(b.owner.Workspace, dirs[commit.SHA]), t.branch)
		if err := b.relate(ctx, l, e, waivers, joins && (t.verdict == "" || len(t.review.Covers) > 0)); err != nil {
			return nil, err
		}
		if t.verdict != "" {
			t.recall(e)
		}
		if e.Result == nil {
			e.Result = b.verdictOf(e.Judged)
		}
		l.Entries = append(l.Entries, e)
	}
	return l, nil
}

// recall gives e its recorded verdict. If e is now judged with other commits, the findings stand until that review completes.
func (t trace) recall(e *entry) {
	findings := t.review.Findings
	for i := range findings {
		findings[i].Waived = false // the waivers say so
	}
	if e.Round = t.round; slices.Equal(e.Covers, t.review.Covers) {
		e.Result = &codex.Result{Verdict: t.verdict, Findings: findings, Explanation: t.review.Explanation, Model: t.review.Model, Tokens: t.review.Tokens}
	} else {
		e.Prior = append(e.Prior, findings...)
	}
}

// traces returns the owner's commits by id. A claim is there before the review, and the history outlasts it.
func (b book) traces() (map[string]trace, error) {
	traces := map[string]trace{}
	claims, err := os.ReadDir(statePath(b.commonDir, "claims"))
	if err = ignore(os.ErrNotExist, err); err != nil {
		return nil, err
	}
	for _, file := range claims {
		if info, err := file.Info(); err == nil && claimant(b.commonDir, file.Name()) == b.owner.ID {
			traces[file.Name()] = trace{at: info.ModTime()}
		}
	}
	_, err = History(b.commonDir, 0, func(e event.Event) {
		if e.Type != event.ChallengeCommit || e.SessionID != b.owner.SessionID && e.SessionID != b.owner.ID {
			return
		}
		sha := e.Labels[event.LabelCommit]
		t := traces[sha]
		t.at, t.branch = cmp.Or(t.at, e.Time), e.Labels[event.LabelBranch]
		var review event.Challenge
		if verdict := event.Verdict(e.Labels[event.LabelVerdict]); verdict.Reviewed() && json.Unmarshal(e.Data, &review) == nil {
			t.verdict, t.review = verdict, review
			t.round, _ = strconv.Atoi(e.Labels[event.LabelRound]) // record wrote a number
		}
		traces[sha] = t
	})
	return traces, err
}

// checkoutsOf returns, by commit, the first watched checkout that has it in its history, or else the first of the repository.
func (b book) checkoutsOf(ctx context.Context, shas []string, watches []witness.Watch) (map[string]string, error) {
	dirs, first := map[string]string{}, ""
	for _, w := range slices.Backward(watches) {
		if w.CommonDir != b.commonDir {
			continue
		}
		held, err := b.store().Reachable(ctx, shas, []string{w.Head}, false)
		if err != nil {
			return nil, err
		}
		for sha := range held {
			dirs[sha] = w.Dir
		}
		first = w.Dir
	}
	for _, sha := range shas {
		dirs[sha] = cmp.Or(dirs[sha], first)
	}
	return dirs, nil
}

// parentsFirst keeps the order of commits, except that each comes after its parent.
func parentsFirst(commits []patch.Commit) (ordered []patch.Commit) {
	waiting := map[string]patch.Commit{}
	for _, c := range commits {
		waiting[c.SHA] = c
	}
	var place func(sha string)
	place = func(sha string) {
		if c, waits := waiting[sha]; waits {
			delete(waiting, sha)
			place(c.Parent)
			ordered = append(ordered, c)
		}
	}
	for _, c := range commits {
		place(c.SHA)
	}
	return ordered
}
