package challenger

import (
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"tares/internal/codex"
	"tares/internal/event"
)

func drawItem(t *rapid.T) item {
	verdict := rapid.SampledFrom([]event.Verdict{event.Pass, event.Fail, event.Inconclusive, event.Timeout, event.Error}).Draw(t, "verdict")
	grave := []event.Finding{{ID: fmt.Sprint("f", rapid.Int().Draw(t, "id")), Priority: rapid.IntRange(0, 2).Draw(t, "priority"), Title: "Grave"}}
	e := &entry{Round: rapid.IntRange(1, 10).Draw(t, "round"), Result: &codex.Result{Verdict: verdict}}
	if rapid.Bool().Draw(t, "had findings") {
		e.Prior = grave
	}
	switch {
	case verdict == event.Fail:
		e.Result.Findings = grave
	case !verdict.Reviewed():
		e.Result.Failure = &codex.Failure{Cause: "a cause", Fix: "a fix"}
	}
	it := book{}.item(e, nil)
	it.news = true
	return it
}

func TestDecisions(t *testing.T) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		t.Fatal(err)
	}
	rapid.Check(t, func(t *rapid.T) {
		items := rapid.SliceOfN(rapid.Custom(drawItem), 1, 3).Draw(t, "items")
		r := rules{advise: rapid.Bool().Draw(t, "advise"), turnEnds: rapid.IntRange(0, 6).Draw(t, "turn ends")}
		has := func(wanted func(item) bool) bool { return slices.ContainsFunc(items, wanted) }
		mustBlock := !r.advise && r.turnEnds < 5 && has(func(it item) bool { return it.Result.Verdict == event.Fail && it.Round < 8 })

		reply := r.afterCommits(items)
		atEnd, counts := r.atTurnEnd(items, false)
		if (reply.Block != "") != mustBlock || (atEnd.Block != "") != mustBlock || counts != mustBlock {
			t.Fatalf("must block is %v, but the replies are %+v and %+v", mustBlock, reply, atEnd)
		}
		if mustBlock && (r.beforePush(items).Block == "" || !strings.Contains(reply.Notice, waiveCommand)) {
			t.Fatalf("a block must hold back pushes and show how to waive: %+v", reply)
		}
		if strings.Contains(reply.Context+reply.Notice, "PASS") != has(func(it item) bool { return it.Result.Verdict == event.Pass }) {
			t.Fatalf("only a pass may read as one: %+v", reply)
		}
		if has(func(it item) bool { return !it.reviewed() && len(it.Prior) > 0 && !it.blocked() }) {
			t.Fatal("a review that did not complete closed a finding")
		}
	})
}
