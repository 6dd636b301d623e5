package challenger

import (
	"slices"
	"strings"
)

// Reply is what a hook answers. The zero value says nothing.
type Reply struct {
	Block   string // refuses the step, and tells the model why
	Context string // tells the model
	Notice  string // tells the person
}

// And returns both replies as one.
func (r Reply) And(other Reply) Reply {
	return Reply{paragraphs(r.Block, other.Block), paragraphs(r.Context, other.Context), paragraphs(r.Notice, other.Notice)}
}

func paragraphs(texts ...string) string {
	return strings.Join(slices.DeleteFunc(texts, func(text string) bool { return text == "" }), "\n\n")
}

// rules are what a session's verdicts are held against.
type rules struct {
	advise, assigned bool
	turnEnds         int // refused so far
}

// enforced reports whether findings block at all.
func (r rules) enforced() bool { return r.assigned || !r.advise && r.turnEnds < MaxTurnEnds }

// holds reports whether an item keeps the session from moving on.
func (r rules) holds(it item) bool { return r.enforced() && it.blocked() && !it.capped() }

// sendsBack reports whether the model has to fix an item. It has answered the
// findings of one that went unreviewed; they stay open, but it can do no more.
func (r rules) sendsBack(it item) bool { return r.holds(it) && it.reviewed() }

// afterCommits decides what the results that have just come in mean.
func (r rules) afterCommits(items []item) (reply Reply) {
	news := keepIf(items, func(it item) bool { return it.news })
	if back := keepIf(news, r.sendsBack); len(back) > 0 {
		reply.Block = demand(items, back, r.assigned)
	}
	var notices []string
	for _, it := range news {
		reply.Context = paragraphs(reply.Context, r.account(items, it))
		notices = append(notices, headline(it))
	}
	reply.Notice = strings.Join(notices, "\n")
	if slices.ContainsFunc(news, item.blocked) {
		reply.Notice += "\n" + r.openList(items)
	}
	return reply
}

// atTurnEnd decides whether the model may stop. counts says that a refusal uses up one of MaxTurnEnds.
func (r rules) atTurnEnd(items []item, disputed bool) (reply Reply, counts bool) {
	reply = r.afterCommits(items)
	if r.assigned {
		return reply, false // whoever assigned the work audits it, and must get the turn's end to do so
	}
	hasNews := reply.Block != ""
	if back := keepIf(items, r.sendsBack); len(back) > 0 && (hasNews || !disputed) {
		reply.Block = demand(items, back, false)
	}
	if slices.ContainsFunc(items, item.blocked) && !strings.Contains(reply.Notice, waiveCommand) && !r.advise {
		reply.Notice = paragraphs(reply.Notice, r.openList(items))
	}
	return reply, reply.Block != ""
}

// beforePush decides whether the model may push.
func (r rules) beforePush(items []item) Reply {
	if held := keepIf(items, r.holds); slices.ContainsFunc(held, func(it item) bool { return !it.pending() }) {
		return Reply{Block: paragraphs(pushBlocked, demand(items, held, r.assigned)), Notice: "Tares refused a push.\n" + r.openList(items)}
	}
	if r.enforced() && slices.ContainsFunc(items, func(it item) bool { return it.pending() }) {
		return Reply{Block: pushPending}
	}
	return Reply{}
}

// disputes reports whether the model's last message takes a finding to the person.
func disputes(message string) bool {
	for line := range strings.Lines(message) {
		if strings.HasPrefix(strings.ToLower(strings.TrimLeft(line, " *#_>-")), strings.ToLower(disputeMark)) {
			return true
		}
	}
	return false
}
