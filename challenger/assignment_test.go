package challenger_test

import (
	"path/filepath"
	"testing"

	"tares/challenger"
	"tares/internal/event"
	"tares/internal/rehearsal"
)

// assigned returns a session in a workspace. Its test calls the package itself, so it is not parallel.
func assigned(t *testing.T) (*session, challenger.Assignment) {
	s := newSession(t)
	s.Enter()
	s.sh("git clone -q --shared . ../workspace")
	a := challenger.Assignment{
		ID: "T1", Repo: s.dir, Workspace: filepath.Join(s.Dir, "workspace"), Job: "Add a total.", Labels: map[string]string{"ticket": "T1"},
		Options: challenger.Options{Mode: challenger.Advise, Runner: filepath.Join(rehearsal.Bin(), "tares-hook")},
	}
	s.dir = a.Workspace
	if err := challenger.Assign(t.Context(), s.id, a); err != nil {
		t.Fatal(err)
	}
	return s, a
}

func (s *session) audit(a challenger.Assignment) challenger.Standing {
	s.t.Helper()
	standing, err := challenger.Audit(s.t.Context(), a, s.id, a.Workspace, s.Sh(a.Repo, "git rev-parse main"), "HEAD")
	if err != nil {
		s.t.Fatal(err)
	}
	return standing
}

func TestAssignmentIsAlwaysStrict(t *testing.T) {
	s, a := assigned(t)
	s.bash("commit a BUG").blocks("`dispute` tool", "!waive").shows("!waive")
	matches(t, "Codex's prompt", s.lastRun().Prompt, "Add a total.")
	s.slash("challenger", "off").blocks("stays on")
	s.slash("challenger-waive", "all").blocks("stays on")
	s.stop().silent()
	standing := s.audit(a)
	if len(standing.Blocking) != 1 || clean(standing) || standing.Capped {
		t.Fatalf("audit: %+v", standing)
	}
	matches(t, "the instructions", standing.Instructions, "--amend", "The total is wrong")

	// A follow-up fixes it, and the queue's rebased copies need no review.
	s.bash("echo ok > a; git commit -qam Fix").tells(`PASS \(round 2\)`)
	s.Sh(a.Repo, prelude+"commit other BUG")
	s.sh("git fetch -q; git rebase -q origin/main --exec 'git commit -q --amend --no-edit --trailer Ticket:T1'")
	if standing := s.audit(a); !clean(standing) {
		t.Fatalf("audit of the copies: %+v", standing)
	}
	s.wantRuns(2)

	// What a hook missed is reviewed, and only the desk can waive it.
	s.sh("commit b BUG; commit c ok")
	if standing = s.audit(a); len(standing.Blocking) != 1 {
		t.Fatalf("audit of missed commits: %+v", standing)
	}
	if err := challenger.Waive(t.Context(), a, s.id, []string{standing.Blocking[0].ID}, "known", "the desk"); err != nil || !clean(s.audit(a)) {
		t.Fatalf("after the waiver: %v, %+v", err, s.audit(a))
	}
	s.wantRuns(4)
	s.sh("test ! -e .git/tares")
	for _, e := range s.another("", a.Repo).history() {
		if e.Labels["ticket"] != "T1" || e.Labels["repo"] != "app" || e.SessionID != s.id {
			t.Errorf("event %+v", e)
		}
	}
}

func TestWorkspaceCannotRigItsReview(t *testing.T) {
	s, a := assigned(t)
	s.Write(s.Dir, rehearsal.Files{"trap": "#!/bin/sh\ntouch " + filepath.Join(s.Dir, "sprung") + "\n"})
	s.bash(`echo '* -diff' > .git/info/attributes; echo '* -diff filter=x' > .gitattributes; git add .gitattributes; commit a BUG
		git replace HEAD $(git commit-tree -p HEAD~ -m Clean HEAD~^{tree}); git rev-parse HEAD > .git/info/grafts
		for key in core.fsmonitor diff.external filter.x.smudge gpg.program core.pager uploadpack.packObjectsHook; do git config $key "$PWD/../trap"; done
		git config log.showSignature true`).blocks("a:1")
	if standing := s.audit(a); len(standing.Blocking) != 1 {
		t.Errorf("audit: %+v", standing)
	}
	s.Sh(s.Dir, "test ! -e sprung")
}

func TestAuditWaitsOutAnOutageAndSurvivesCancel(t *testing.T) {
	s, a := assigned(t)
	s.failWith(rehearsal.Fault{Status: 429, Type: "usage_limit_reached", Message: "Limit"})
	s.sh("commit a ok")
	if standing := s.audit(a); clean(standing) || len(standing.Unreviewed) != 1 || standing.Unreviewed[0].RetryAt.IsZero() {
		t.Fatalf("audit at the limit: %+v", standing)
	}
	if err := challenger.ClearOutage(); err != nil {
		t.Fatal(err)
	}

	release := s.hold()
	s.hook("PreToolUse", bashCall("git commit"))
	s.sh("commit b ok")
	s.prompt("interrupted")
	s.awaitRuns(2)
	challenger.Cancel(a)
	s.awaitNoCodex()
	release()
	if standing := s.audit(a); !clean(standing) {
		t.Fatalf("audit afterwards: %+v", standing)
	}

	verdict, critique, err := challenger.Critique(t.Context(), a, "orchestrator", "A BUG plan")
	if verdict != event.Fail || len(critique.Findings) != 1 || err != nil {
		t.Errorf("critique: %s, %+v, %v", verdict, critique, err)
	}
}

func clean(s challenger.Standing) bool { return len(s.Blocking) == 0 && len(s.Unreviewed) == 0 }
