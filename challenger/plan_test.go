package challenger_test

import (
	"fmt"
	"testing"

	"tares/internal/rehearsal"
)

func (s *session) propose(plan string) {
	s.t.Helper()
	s.hook("PreToolUse", fields{"tool_name": "ExitPlanMode", "tool_use_id": "call-1", "tool_input": fields{"plan": plan}}).silent()
}

func (s *session) approve(plan string) answer {
	s.t.Helper()
	return s.hook("PostToolUse", fields{"tool_name": "ExitPlanMode", "tool_response": fields{"plan": plan}})
}

func TestPlanIsCritiquedWhileItIsRead(t *testing.T) {
	s := marked(t)
	s.Codex.Flag(rehearsal.Flag{Text: "HASTY", Priority: 2, Title: "No test is planned"})
	s.propose("A BUG plan")
	s.awaitRuns(1)
	s.wantHistory("")
	s.approve("A BUG plan").tells("FAIL", `\[P1\] The total is wrong`, "why you disagree")
	s.wantRuns(1)

	s.propose("Another BUG plan")
	s.awaitRuns(2)
	s.approve("A HASTY plan, as edited").tells("PASS", `\[P2\] No test`, "!total is wrong")
	s.wantHistory("plan:FAIL plan:PASS")

	s.Codex.Handle(func(rehearsal.CodexRequest) rehearsal.CodexReply { return rehearsal.CodexReply{Text: "Looks fine."} })
	s.approve("A third plan").tells("INCONCLUSIVE").shows("unreviewed")
	s.stop().silent()
}

func TestRejectedPlanIsCancelled(t *testing.T) {
	s := marked(t)
	defer s.hold()()
	for i, reject := range []func(){
		func() { s.hook("PostToolBatch", fields{"tool_calls": []fields{{"tool_name": "ExitPlanMode"}}}) },
		func() { // Escape
			s.Write(s.Dir, rehearsal.Files{"first.jsonl": `{"timestamp":"2020-01-01T00:00:00Z","message":{"content":[{"tool_use_id":"call-1","is_error":true}]}}` + "\n"})
		},
	} {
		s.propose(fmt.Sprint("Plan ", i))
		s.awaitRuns(i + 1)
		reject()
		s.awaitNoCodex()
	}
	s.wantHistory("")

	// /clear after a rejection starts a session that is not marked.
	s.hook("SessionEnd", fields{"reason": "clear"})
	next := s.another("next", s.dir)
	next.hook("SessionStart", fields{"source": "clear"}).silent()
	next.propose("Plan 3")
	next.bash("commit a BUG").silent()
	s.wantRuns(2)
}

func TestInterruptedCritiqueComesWithTheNextPrompt(t *testing.T) {
	s := marked(t)
	release := s.hold()
	s.interrupt(s.payload("PostToolUse", fields{"tool_name": "ExitPlanMode", "tool_response": fields{"plan": "A BUG plan"}}))
	release()
	s.prompt("go on").tells("The total is wrong")
	s.wantHistory("plan:FAIL")
}

func TestCritiqueKnowsTheGuidelinesOfItsFolder(t *testing.T) {
	s := unmarked(t)
	s.sh("commit AGENTS.md 'Rule one.'; commit web/CLAUDE.md 'Rule two.'; commit api/AGENTS.md Unrelated")
	s.another("web", s.dir+"/web").mark().approve("Add a cart.").tells("PASS")
	matches(t, "Codex's prompt", s.lastRun().Prompt, "Rule one", "Rule two", "!Unrelated")
}
