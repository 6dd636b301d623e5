package challenger_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"tares/internal/rehearsal"
)

func TestBadInputAndDamagedState(t *testing.T) {
	s := marked(t)
	for _, input := range []string{"", "{", "[]", `{"hook_event_name": "Stop"}`, `{"session_id": 7}`} {
		s.fire(input).tells().shows("hook failed")
	}
	s.hook("SomethingNew", nil).silent()
	s.another("../../escape", s.Dir).mark().bash("true").silent() // and outside any repository
	s.sh(`test ! -e "$TARES_HOME/escape.json"`)

	s.bash("commit a ok").tells("PASS")
	s.sh(`echo '{"form' | tee .git/tares/ledgers/first.json .git/tares/verdicts/* >> .git/tares-challenger-reviews.jsonl`)
	s.bash("commit b BUG").blocks("b:1").shows("damaged")
	s.sh(`echo nonsense > "$TARES_HOME/challenger/sessions/first.json"`)
	s.stop().blocks("b:1").shows("damaged")
	s.wantHistory("commit:PASS:1 commit:FAIL:1")

	s.option("challenger_mode", "lenient")
	s.hook("SessionStart", fields{"source": "resume"}).shows(`challenger_mode is "lenient"`)
	s.stop().blocks()
}

func TestDamagedLedgerClosesNoFinding(t *testing.T) {
	s := marked(t)
	s.bash(withRemote + "; commit a BUG; commit b BUG").blocks()
	s.bash("amend b ok").blocks("a:1")
	runs := len(s.Codex.Runs())
	const damage = "head -c 100 .git/tares/ledgers/first.json > ../torn; cp ../torn .git/tares/ledgers/first.json; "
	s.sh(damage + "rm -r .git/tares/verdicts")
	matches(t, "the status", s.Run(s.dir, "tares", "challenger", "status").String(), "exit status 1", "resume its session")

	// While it cannot be restored, nothing is pushed.
	s.under = []string{"sh", "-c", `ulimit -f 0; exec "$0"`}
	s.fire(s.payload("PreToolUse", bashCall("git push"))).blocks("may not have been reviewed")
	s.under = nil
	s.hook("SessionStart", fields{"source": "resume"}).tells("a:1", "!b:1").shows("damaged")
	s.bash("git push").blocks("a:1", "!b:1")
	s.wantRuns(runs)

	// Without the history and the verdicts, the claims have the commits reviewed again.
	s.sh(damage + "rm .git/tares-challenger-reviews.jsonl")
	s.bash("git push").blocks("still reviewing|a:1")
	s.bash("git status").blocks("a:1", "!b:1")
}

func TestStateThatCannotBeWritten(t *testing.T) {
	for cause, under := range map[string][]string{
		"file too large":        {"sh", "-c", `ulimit -f 0; exec "$0"`}, // as on a full disk, files can be created and not filled
		"read-only file system": {"sh", "-c", `exec bwrap --dev-bind / / --ro-bind "$PWD/.git" "$PWD/.git" "$0"`},
	} {
		t.Run(cause, func(t *testing.T) {
			s := marked(t)
			s.bash(withRemote + "; commit a BUG").blocks()

			// What blocked goes on blocking, and what cannot be reviewed is said.
			s.under = under
			s.fire(s.payload("PreToolUse", bashCall("git push"))).blocks("nothing may be pushed")
			s.sh("amend a ok; commit b BUG")
			for _, name := range []string{"PostToolUse", "Stop", "UserPromptSubmit", "Stop"} {
				s.fire(s.payload(name, bashCall("git commit"))).tells("!PASS").shows("may be unreviewed", cause)
			}
			s.wantRuns(1)

			// Once there is room, the commits are not taken for the person's.
			s.under = nil
			s.prompt("try again")
			s.stop().blocks("b:1", "!a:1")
			s.wantRuns(3)
		})
	}
}

func TestCommitThatWasNotTakenInIsNoAllClear(t *testing.T) {
	s := marked(t)
	s.bash(withRemote)
	s.under = []string{"sh", "-c", `exec bwrap --dev-bind / / --ro-bind "$PWD/.git" "$PWD/.git" "$0"`}
	s.sh("commit a BUG")
	s.fire(s.payload("PostToolUse", bashCall("git commit"))).shows("may be unreviewed", "Make that folder writable")
	status := func() string { return s.Must(s.dir, "tares", "challenger", "status") }
	matches(t, "the status", status(), `ERROR \w+ Change a`, "a hook failed", "!Nothing blocks")
	s.fire(s.payload("PreToolUse", bashCall("git push"))).blocks("may not have been reviewed")

	s.under = nil
	s.bash("git push").blocks("still reviewing|nothing may be pushed")
	s.bash("true").blocks("a:1")
	matches(t, "the status", status(), "a:1", "!a hook failed")
}

func TestTornLogsAndStaleLocks(t *testing.T) {
	s := marked(t)
	s.bash("commit a BUG; commit b BUG").blocks()
	s.slash("challenger-waive", "1")
	s.sh(`for log in $(find .git "$TARES_HOME" -name '*.jsonl'); do printf '{"format":1,"fin' >> $log; done`)
	s.slash("challenger-waive", "1").shows("waived 1 finding")
	s.stop().silent()

	s.bash("commit c BUG; touch .git/index.lock .git/HEAD.lock .git/config.lock .git/packed-refs.lock .git/refs/heads/main.lock").blocks("c:1", "!a:1", "!b:1")
	matches(t, "the review", s.Run(s.dir, "tares", "challenger", "review", "--base", "HEAD~2").String(), "exit status 1", "c:1")
	s.wantHistory("commit:FAIL:1 commit:FAIL:1 waived:FAIL:1 waived:FAIL:1 commit:FAIL:1 commit:FAIL:1")
	s.sh("test -e .git/index.lock")
}

func TestClockThatJumps(t *testing.T) {
	// After a jump back, what was written before seems to be of the future, and what is written now of the past.
	const date = `date() { touch -t $1 .git/objects/$(git rev-parse HEAD | sed 's|..|&/|'); }; `
	s := unmarked(t)
	s.sh(date + "git checkout -qb theirs; commit theirs BUG; date 209901010000; git checkout -q main")
	s.mark().bash("git checkout -q theirs").silent()
	s.bash(date + "git checkout -q main; commit a BUG; date 200101010000").blocks("a:1")

	// An outage that seems not to have begun yet would last for ever.
	s.failWith(rehearsal.Fault{Status: 401})
	s.bash("amend a better").tells("UNREVIEWED")
	s.sh(`sed -i.bak 's/:"20[0-9][0-9]-/:"2099-/g' "$TARES_HOME/challenger/outage.json"`)
	s.Codex.Handle(s.Codex.Judge)
	s.bash(date + "amend a ok; date 209901010000").tells(`PASS \(round 2\)`)
	s.wantRuns(3)
}

func TestMovedRepositoryKeepsItsFindings(t *testing.T) {
	s := marked(t)
	s.bash(withRemote + "; commit a BUG").blocks()
	s.hook("SessionEnd", nil)
	s.sh("mv ../app ../moved")
	s.dir = filepath.Join(s.Dir, "moved")
	s.hook("SessionStart", fields{"source": "resume"}).tells("a:1", "--amend` in "+s.dir)
	s.prompt("go on")
	s.bash("git push").blocks("nothing may be pushed")
	s.bash("amend a ok").tells(`PASS \(round 2\)`)
	s.stop().silent()
}

func TestLargeLockfileAndTranscript(t *testing.T) {
	s := unmarked(t)
	lockfile := func(version string) rehearsal.Files {
		var packages strings.Builder
		for i := range 20_000 {
			fmt.Fprintf(&packages, ",\n\"node_modules/p%d\": {\n\"version\": %q,\n\"integrity\": \"%0100d\"\n}", i, version, i)
		}
		manifest := `{"dependencies": {"p1": "^` + version + `"}}`
		return rehearsal.Files{"package.json": manifest, "package-lock.json": `{"packages": {"": ` + manifest + packages.String() + "}}"}
	}
	s.Write(s.dir, lockfile("1.0.0"))
	s.sh("git add -A; git commit -qm Lock")
	s.Write(s.Dir, rehearsal.Files{"first.jsonl": ""})
	if err := os.Truncate(filepath.Join(s.Dir, "first.jsonl"), 100<<20); err != nil {
		t.Fatal(err)
	}
	s.mark().propose("Upgrade p1.")
	s.approve("Upgrade p1.").tells("PASS")
	s.Write(s.dir, lockfile("2.0.0"))
	s.bash("git commit -qam Upgrade").tells("PASS")
	matches(t, "Codex's prompt", s.lastRun().Prompt, `p1 \^1.0.0 → \^2.0.0 \(major\)`, "!disagrees")
}

func TestNewerPrograms(t *testing.T) {
	s := marked(t)
	s.Write(s.Dir, rehearsal.Files{"newer": `#!/bin/sh
[ $1 = exec ] && echo '{"type":"turn.paused","error":"none","item":7}' && echo 'A notice.'
exec codex "$@"`})
	s.option("codex_bin", filepath.Join(s.Dir, "newer"))
	s.sh("commit a BUG")
	s.hook("PostToolUse", fields{"tool_name": "Bash", "mood": []int{1}, "source": fields{"kind": "tool"}, "duration_ms": "1s"}).blocks("a:1")
	s.hook("Stop", fields{"background_tasks": fields{"count": 0}}).blocks("a:1")

	// The state of a newer Tares is left for it.
	s.sh(`echo '{"format": 2, "state": []}' | tee ../newer.json > .git/tares/ledgers/first.json`)
	s.fire(s.payload("Stop", nil)).shows("newer Tares")
	s.sh("cmp ../newer.json .git/tares/ledgers/first.json")
}
