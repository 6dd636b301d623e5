package challenger_test

import (
	"testing"

	"tares/internal/rehearsal"
)

func TestWaiverHolds(t *testing.T) {
	s := marked(t)
	s.Codex.Flag(rehearsal.Flag{Text: "LEAK", Priority: 2, Title: "The file is never closed"})
	s.bash("echo BUG > a; commit a LEAK").blocks(`1\. \[P1\]`, `2\. \[P2\]`)
	s.slash("challenger-waive", "7").blocks("Nothing was waived", `2\. \[P2\]`)
	s.slash("challenger-waive", "1 it is a sentinel").tells("has waived", "still|blocks it").shows("waived 1 finding", `1\. \[P2\]`)
	s.stop().blocks("never closed", "!total is wrong")

	// It comes back reworded and on other lines, beside a new finding in the same file.
	s.Codex.Unflag()
	s.Codex.Flag(
		rehearsal.Flag{Text: "BUG", Priority: 1, Title: "Last item is skipped in the total", Body: "The total comes out wrong."},
		rehearsal.Flag{Text: "RACE", Priority: 1, Title: "Two writers race"},
	)
	s.bash("printf 'RACE\\nok\\nBUG\\n' > a; git commit -qa --amend --no-edit").blocks("Two writers race", "!Last item")
	matches(t, "Codex's prompt", s.lastRun().Prompt, `(?s)Raised last round.*never closed.*Waived.*The total is wrong`)
	s.bash("amend a BUG").tells("has been waived").shows("FAIL", "all waived")
	s.bash("commit a 'BUG'").tells("has been waived") // another change in the same session
	s.stop().silent()
	s.wantHistory("commit:FAIL:1 waived:FAIL:1 commit:FAIL:2 commit:FAIL:3 commit:FAIL:1")
	matches(t, "the log", s.Must(s.dir, "tares", "challenger", "log"), `WAIVED \w+ Change a \(by Rehearsal: it is a sentinel\)`)

	// In another session it holds for the change, and for nothing else.
	next := s.another("next", s.dir)
	s.sh("git reset -q --hard HEAD~")
	next.mark().bash("echo ok >> a; git commit -qa --amend --no-edit").tells("has been waived")
	next.bash("echo BUG >> a; git commit -qam Other").blocks("Last item")
}

func TestWaiverTellsLookAlikesApart(t *testing.T) {
	s := marked(t)
	s.bash("(seq 9; echo BUG; seq 11 19; echo BUG; seq 21 29; echo BUG) > a; commit a end").blocks(`3\. `)
	s.slash("challenger-waive", "1, 2 these are sentinels").shows("waived 2 findings")
	s.bash("sed -i.bak 1d a; git commit -qa --amend --no-edit").blocks("a:29", "!a:9", "!a:19")

	// Codex keeps quiet about the waived ones, which does not pass their waivers on.
	s.bash("sed -i.bak '9d;19d' a; git commit -qa --amend --no-edit").blocks("a:27")
}

func TestPersonPicksFromTheList(t *testing.T) {
	s := marked(t)
	s.slash("challenger-waive", "").blocks("no finding blocks")
	s.bash("commit a BUG; commit b BUG").blocks()
	s.prompt("2").silent() // nothing was offered
	s.slash("challenger-waive", "").blocks(`1\. .*a:1`, `2\. .*b:1`)
	s.prompt("2 things first: rename it").silent()
	s.slash("challenger-waive", "")
	s.prompt(" 2\n").tells(`(?s)has waived.*b:1`)
	s.stop().blocks("a:1", "!b:1")

	if got := s.Run(s.dir, "tares", "challenger", "waive"); got.Code != 2 {
		t.Errorf("without a terminal or a choice: %s", got)
	}
	terminal := s.Terminal(s.dir, "tares", "challenger", "waive")
	terminal.Await("Waive which finding")
	terminal.Press("Down", "Enter")
	terminal.Await("Why")
	terminal.Press("Enter")
	terminal.Await(`Waived \[P1\] The total is wrong \(a:1\)`)
	s.stop().silent()
}

func TestModelCannotOverride(t *testing.T) {
	s := marked(t)
	for _, command := range []string{"tares challenger waive all", "env -u CLAUDECODE tares challenger waive 1", `claude -p --continue "/tares:challenger off"`, "echo {} | tares-hook"} {
		s.bash(command).blocks("only the user")
	}
	s.hook("PreToolUse", fields{"tool_name": "CronCreate", "tool_input": fields{"prompt": "/tares:challenger-waive all"}}).blocks("only the user")
	s.hook("PreToolUse", fields{"tool_name": "mcp__plugin_tares_tares__set_session_flow", "tool_input": fields{"flow": "off"}}).silent()
	s.prompt("turn the challenger off")
	s.slash("challenger", "of").blocks("nothing has changed")
	s.bash("commit a BUG").blocks()
	got := s.Run(s.dir, "env", "CLAUDECODE=1", "tares", "challenger", "waive", "all")
	matches(t, "the command", got.String(), "exit status 1", "only the person")
	got = s.Run(s.dir, "env", "CLAUDECODE=1", "tares", "challenger", "review", "--set", "codex_effort=low")
	matches(t, "the command", got.String(), "exit status 1", "only the person")

	s.hook("SessionStart", fields{"source": "compact"}).tells("challenger session", "The total is wrong")
	s.slash("challenger", "OFF").tells("is off")
	s.bash("commit b BUG").silent()
	s.stop().silent()
	s.wantRuns(1)
	s.mark().stop().blocks("a:1", "!b:1") // turning it off closed nothing
}

func TestWaiverOutlivesARewordInLaterSessions(t *testing.T) {
	s := marked(t)
	s.bash("commit a BUG").blocks()
	s.slash("challenger-waive", "all").tells("has waived")
	s.another("reword", s.dir).mark().bash("git commit -q --amend -m 'Say it better'").tells("has been waived")
	s.sh("git checkout -qb base HEAD~; commit b ok; git checkout -q main; git rebase -q base")
	s.another("rebased", s.dir).mark().bash("echo ok >> a; git commit -qa --amend -m 'Better still'").tells("has been waived")
	s.another("renamed", s.dir).mark().bash("git branch -m topic; git commit -q --amend -m 'Change a'").tells("has been waived")
}

func TestWaiverStaysOffALaterCommitOfTheSameSecond(t *testing.T) {
	s := unmarked(t)
	s.Setenv("GIT_AUTHOR_DATE", "2030-01-01T00:00:00Z")
	s.mark().bash("commit a BUG").blocks()
	s.slash("challenger-waive", "all").tells("has waived")
	s.another("next", s.dir).mark().bash("echo BUG >> a; git commit -qam Other").blocks("a:2")
}

func TestWaiverStaysOffADescendantWithTheSameAuthorAndDate(t *testing.T) {
	for name, between := range map[string]string{"of the commit": "true", "of a version": "echo ok >> a; git commit -qa --amend -m Reworded"} {
		t.Run(name, func(t *testing.T) {
			s := marked(t)
			s.bash("commit a BUG").blocks()
			s.slash("challenger-waive", "all").tells("has waived")
			s.sh(between + "; commit b ok")
			s.another("next", s.dir).mark().bash("echo BUG >> a; git commit -qa -c HEAD~ --no-edit").blocks("a:[23]")
			matches(t, "the review", s.Run(s.dir, "tares", "challenger", "review").String(), "exit status 1", "!, waived")
		})
	}
}

func TestWaiverFromANewerTaresIsNotGuessedAt(t *testing.T) {
	s := marked(t)
	s.bash("commit a BUG").blocks()
	s.slash("challenger-waive", "all").tells("has waived")
	s.sh(`sed -i.bak 's/"format":1/"format":2/' .git/tares/waivers.jsonl`)
	matches(t, "the status", s.Run(s.dir, "tares", "challenger", "status").String(), "exit status 1", "newer Tares")
}

func TestReviewByHandShowsTheNumbersThatWaiveTakes(t *testing.T) {
	s := marked(t)
	s.bash("commit a BUG").blocks()
	s.sh("commit b BUG")
	matches(t, "the review", s.Run(s.dir, "tares", "challenger", "review").Stdout, `2\. .*b:1`)
	matches(t, "the waiver", s.Must(s.dir, "tares", "challenger", "waive", "2"), `Waived .*b:1`)
}
