package challenger_test

import (
	"strings"
	"testing"

	"tares/internal/rehearsal"
)

func (s *session) failWith(fault rehearsal.Fault) {
	s.Codex.Handle(func(rehearsal.CodexRequest) rehearsal.CodexReply { return rehearsal.CodexReply{Fault: &fault} })
}

func TestUnreviewedFixClosesNothing(t *testing.T) {
	s := marked(t)
	s.bash(withRemote + "; commit a BUG").blocks()
	s.option("review_timeout", "0.5")
	release := s.hold()
	s.bash("amend a ok").tells("UNREVIEWED", "TIMEOUT", "stay open", "!PASS").shows("unreviewed", "review_timeout", `1\. \[P1\]`)
	s.awaitNoCodex()
	s.stop().tells().shows("The total is wrong")
	s.bash("git push").blocks("has not been reviewed")

	release()
	s.option("review_timeout", "")
	s.bash("git push -q").tells()
	s.wantHistory("commit:FAIL:1 commit:TIMEOUT:2 commit:TIMEOUT:2 commit:PASS:2")
}

func TestOutageIsNotWaitedOutTwice(t *testing.T) {
	for name, c := range map[string]struct {
		fault rehearsal.Fault
		fix   string
	}{
		"login": {rehearsal.Fault{Status: 401, Type: "invalid_request_error", Message: "No key"}, "codex login"},
		"limit": {rehearsal.Fault{Status: 429, Type: "usage_limit_reached", Message: "Limit"}, "usage limit"},
	} {
		t.Run(name, func(t *testing.T) {
			s := marked(t)
			s.failWith(c.fault)
			s.bash("commit a BUG").tells("UNREVIEWED").shows("ERROR", c.fix)
			requests := len(s.Codex.Requests())
			s.bash("commit b ok").tells("UNREVIEWED").shows(c.fix)
			if len(s.Codex.Requests()) != requests {
				t.Error("Codex was tried again")
			}
			s.stop().silent()

			matches(t, "the status", s.Run(s.dir, "tares", "challenger", "status").String(), "Reviews are paused", "Unreviewed")

			// A review by hand tries again, and its verdict reaches the session.
			s.Codex.Handle(s.Codex.Judge)
			matches(t, "the review", s.Run(s.dir, "tares", "challenger", "review", "HEAD~").String(), "exit status 1")
			s.stop().blocks("a:1")
			s.bash("echo ok > a; git commit -qam Fix").tells(`PASS \(round 2\)`)
			s.stop().silent()
		})
	}
}

func TestCodexBin(t *testing.T) {
	s := marked(t)
	s.option("codex_bin", "/nowhere/codex")
	s.bash("commit a ok").tells("UNREVIEWED").shows("cannot be started", "codex_bin")
	s.sh(`ln -s "$(command -v codex)" ~/my-codex`)
	s.option("codex_bin", "~/my-codex")
	s.bash("git commit -q --amend -m Again").tells(`PASS \(round 1\)`)
}

func TestKilledJobIsAnError(t *testing.T) {
	s := marked(t)
	defer s.hold()()
	s.hook("PreToolUse", bashCall("git commit"))
	s.sh("commit a ok")
	s.prompt("interrupted")
	s.awaitRuns(1)
	for _, p := range s.Processes() {
		if line, _ := p.Cmdline(); strings.Contains(line, "tares-hook review") {
			_ = p.Kill()
		}
	}
	s.awaitNoCodex()
	s.bash("true").tells("UNREVIEWED", "ended without a result")
}
