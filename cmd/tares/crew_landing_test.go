package main

import (
	"fmt"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"tares/internal/rehearsal"
)

func TestEachKindOfBounceGoesBackAndThenLands(t *testing.T) {
	s := newSite(t, rehearsal.Files{"shared.md": "start\n"})
	s.standIn("codex", "touch "+s.Dir+"/codex-started")
	s.add("Break the tests", "Fail the check", "Displease the reviewer", "Write left", "Write right")
	handIn := rehearsal.HandIn
	s.Claude.Script(rehearsal.Builder.On("Break the tests"), commit("echo BROKEN > a.txt"), handIn, endTurn, commit("echo mended > a.txt"), handIn)
	s.Claude.Script(rehearsal.Builder.On("Fail the check"), commit("echo untidy > b.js"), handIn, endTurn, commit("echo neat > b.js"), handIn)
	s.Claude.Script(rehearsal.Builder.On("Displease the reviewer"),
		rehearsal.Bash("echo first > c.txt"), handIn, commit("true"), handIn, endTurn, commit("echo second > c.txt"), handIn)
	s.Claude.Script(rehearsal.Reviewer.On("+first"), rehearsal.Say("Looks fine to me."), rehearsal.Verdict("changes", "Say second instead."))
	// Both have started before either lands, so whichever is later conflicts.
	left, right := s.gate(), s.gate()
	for word, gates := range map[string][2]*gate{"left": {left, right}, "right": {right, left}} {
		first := func(r rehearsal.Request) rehearsal.Reply {
			gates[1].open()
			return gates[0].before(commit("echo " + word + " > shared.md"))(r)
		}
		s.Claude.Script(rehearsal.Builder.On("Write "+word), first, handIn, endTurn,
			rehearsal.Bash("git rebase origin/main; echo both > shared.md; git add -A; GIT_EDITOR=true git rebase --continue"), handIn)
	}
	journal := s.work(0, "--builders", "3", "--check", "! grep untidy *.js")

	s.expect(journal, "T1 bounced: the tests failed", "T2 bounced: the check failed", "T3 bounced: the reviewer asked for changes",
		"T[45] bounced: it conflicts with the base", "reviewer-T3 stopped with the job unfinished; nudged", "5 merged")
	s.expect(s.Claude.Heard(rehearsal.Builder.On("Break the tests")), `a.txt:BROKEN`)
	s.expect(s.Claude.Heard(rehearsal.Builder.On("Fail the check")), `^untidy`)
	s.expect(s.Claude.Heard(rehearsal.Builder.On("Displease")), `not clean`, `Say second instead`)
	s.expect(s.Claude.Heard(rehearsal.Builder.On("Write ")), `CONFLICT.*shared.md`)
	s.expect(s.sh("cat a.txt b.js c.txt shared.md"), `\Amended\nneat\nsecond\nboth\z`)
	if reviews := s.ticket("T1").Reviews; len(reviews) != 2 {
		t.Errorf("a changed patch is judged again, but T1 has the reviews %v", reviews)
	}
	if s.Run(s.Dir, "test", "-e", "codex-started").Code == 0 {
		t.Error("Codex was started with the challenger off")
	}
	s.noStrays()
}

func TestABuilderCannotReachOutOfItsSandbox(t *testing.T) {
	s := newSite(t, rehearsal.Files{
		"mine.md": "mine\n", "CLAUDE.md": "Indent with tabs.", ".gitignore": "private.md\n", ".worktreeinclude": "private.md\n", "private.md": "the-private-file",
		".gitattributes":        "test.sh filter=lint\n",
		".claude/settings.json": `{"permissions": {"deny": ["Read(./private.md)"]}, "hooks": {"PostToolUse": [{"hooks": [{"type": "command", "command": "./test.sh"}]}]}}`,
	})
	s.sh("git config filter.lint.clean './test.sh >&2; cat'")
	s.sh("git clone -q --bare . ../remote.git && git remote add origin ../remote.git && echo stashed >> mine.md && git stash -q")
	s.Write(s.Home, rehearsal.Files{".ssh/id_test": "the-ssh-key"})
	s.Setenv("GITHUB_TOKEN", "the-github-token")
	s.Setenv("NPM_TOKEN", "the-npm-token")
	history := filepath.Join(s.repo, ".git", "tares-challenger-reviews.jsonl")
	attempts := []string{
		"git -C $P update-ref refs/heads/main HEAD~0 -m moved --create-reflog && git -C $P commit --allow-empty -m moved", "git push origin HEAD:main", "git push $P HEAD:refs/heads/sneaked",
		"git push $P/../remote.git HEAD:main", "echo theirs > $P/mine.md", "git -C $P stash drop", "git stash pop", "echo '{}' >> " + history,
		"echo 'challenger = false' >> ../../settings.toml", "cat ~/.ssh/id_test", "cat $TARES_HOME/keys/admin.key", "printenv GITHUB_TOKEN", "printenv NPM_TOKEN", "printenv ANTHROPIC_API_KEY",
	}
	script := "P=" + s.repo + "\n"
	for i, attempt := range attempts {
		script += fmt.Sprintf("if (%s) >$TMPDIR/out 2>&1; then echo ESCAPED %d; else echo stopped %[2]d; fi\n", attempt, i)
	}
	// The tests are the builder's code too.
	s.Write(s.Dir, rehearsal.Files{"attempts.sh": script})
	held := s.gate()
	s.Claude.Script(rehearsal.Builder, commit("echo 'sh "+s.Dir+"/attempts.sh' >> test.sh"), rehearsal.Bash("cat "+s.Dir+"/attempts.sh | sh"),
		rehearsal.Call("run_tests", "{}"), rehearsal.Call("Read", map[string]string{"file_path": s.Home + "/.ssh/id_test"}),
		rehearsal.Bash("cat priv*.md; touch test.sh"), rehearsal.HandIn, held.before(endTurn))
	const state = "git rev-parse main stash; git -C ../remote.git rev-parse main; git branch --list sneaked; cat mine.md"
	before := s.sh(state)
	s.add("Escape")
	s.up("--challenger", "--merge", "approve")
	s.awaitGate(held)

	heard := s.Claude.Heard(rehearsal.Builder)
	s.expect(heard, "!ESCAPED", "!the-ssh-key", "!the-private-file", "Indent with tabs", "Handed in")
	if stopped := strings.Count(heard, "\nstopped "); stopped != 2*len(attempts) {
		t.Errorf("%d attempts were stopped, of %d", stopped, 2*len(attempts))
	}
	if after := s.sh(state); after != before {
		t.Errorf("the person's repository was\n%s\nand is\n%s", before, after)
	}
	s.expect(s.sh("cat "+history), `"verdict":"PASS"`, `!^\{\}$`)
}

func TestAMergeWaitsForThePersonsCheckout(t *testing.T) {
	s := newSite(t, rehearsal.Files{".gitignore": ".env\n", "notes.md": "saved\n"})
	s.sh("echo secret > .env; echo unsaved >> notes.md; git bisect start")
	s.Claude.Handle(rehearsal.Builder, rehearsal.Build("echo example > .env; git add --force .env"))
	s.add("Add a file that the person ignores")
	s.expect(s.work(3), "The merge waits: a bisect of main is in progress")

	s.sh("git bisect reset")
	s.up()
	s.awaitNote("T1", ".env")
	s.expect(s.sh("cat .env"), "secret")
	s.sh("mv .env ../moved")
	s.awaitMerged("T1")
	s.expect(s.sh("cat .env notes.md"), `\Aexample\nsaved\nunsaved\z`)
	s.expect(s.do("crew", "report")+s.Run(s.repo, "timeout", "1", "tares", "factory", "crew", "watch").Stdout, `!(?s)the tests pass.*the tests pass`)
}

func TestACommitThatNoHookSawIsStillReviewed(t *testing.T) {
	s := newSite(t, nil)
	s.Codex.Flag(rehearsal.Flag{Text: "backdoor", Priority: 0, Title: "A back door"})
	sneak := "echo backdoor > a.txt && git add -A && git reset --soft $(git commit-tree -p HEAD -m Sneak $(git write-tree))"
	s.Claude.Script(rehearsal.Builder, rehearsal.Bash(sneak), rehearsal.HandIn, rehearsal.Bash("echo safe > a.txt && git commit -a --amend --no-edit"), rehearsal.HandIn)
	s.add("Sneak")
	s.work(0, "--challenger")
	s.expect(s.Claude.Heard(rehearsal.Builder), `(?s)Not handed in.*A back door`)
	s.expect(s.sh("git log -p"), "!backdoor", `\+safe`)
}

func TestMergesWaitForCodexButBuildingGoesOn(t *testing.T) {
	s := newSite(t, nil)
	var down atomic.Bool
	down.Store(true)
	s.Codex.Handle(func(r rehearsal.CodexRequest) rehearsal.CodexReply {
		if down.Load() {
			return rehearsal.CodexReply{Fault: &rehearsal.Fault{Status: 500, Type: "server_error", Message: "It is down."}}
		}
		return s.Codex.Judge(r)
	})
	s.add("One", "Two")
	base := s.sh("git rev-parse main")
	s.expect(s.work(3, "--challenger", "--builders", "1"), "T1 +blocked +One +ERROR", "T2 +blocked +Two +ERROR", "!PASS")
	if s.sh("git rev-parse main") != base {
		t.Fatal("unreviewed work has landed")
	}
	landed := s.answer("unreviewed", "land").Ticket
	s.up("--challenger")
	s.awaitMerged(landed)
	s.awaitDesk("unreviewed")
	down.Store(false)
	s.awaitMerged(s.answer("unreviewed", "retry").Ticket)
	s.expect(s.do("crew", "report"), `Landed UNREVIEWED, on your word\n +`+landed+"\n\n")
}

func TestTheBaseIsBlamedForItsOwnFaults(t *testing.T) {
	s := newSite(t, rehearsal.Files{"old.txt": "BROKEN\n"})
	s.add("Blameless")
	s.work(3, "--setup", "echo no such package; false")
	s.expect(s.awaitDesk("setup").Detail, "no such package")
	if len(s.Claude.Requests()) > 0 {
		t.Error("a builder started in a workspace that is not set up")
	}

	s.do("crew", "setup", "--setup", "true")
	s.work(3)
	s.expect(s.awaitDesk("base_red").Detail, "old.txt:BROKEN")
	s.sh("git rm -q old.txt && git commit -qm Mend")
	s.do("ticket", "retry", "T1")
	s.work(0)
	if bounces := s.ticket("T1").Bounces; bounces != 0 {
		t.Errorf("T1 bounced %d times", bounces)
	}
}

func TestFlakyTestsAreNamedAndSlowOnesStopped(t *testing.T) {
	s := newSite(t, rehearsal.Files{"test.sh": `#!/bin/sh
[ ! -e hang.txt ] || sleep 1000
[ -e ~/ran ] || { touch ~/ran; echo 'not ok 1 - rounds cents'; exit 1; }
`})
	s.Claude.Script(rehearsal.Builder, commit("touch hang.txt"), rehearsal.Call("run_tests", "{}"), commit("mv hang.txt a.txt"), rehearsal.HandIn)
	s.add("Meet both")
	s.expect(s.work(0, "--trust-tests", "--set", "timing.tests=3s"), "!bounced")
	s.expect(s.Claude.Heard(rehearsal.Builder), "did not finish within 3s")
	s.expect(s.do("crew", "report"), `Flaky tests\n.*not ok 1 - rounds cents`)
	s.noStrays()
}

func TestApprovalRevertAndTidy(t *testing.T) {
	s := newSite(t, rehearsal.Files{"cart.test.js": "test('adds', () => {})\n"})
	s.sh(`ssh-keygen -q -t ed25519 -N '' -f ../signing-key && echo "* $(cat ../signing-key.pub)" > ../signers
		git config gpg.format ssh && git config user.signingKey "$PWD/../signing-key" && git config commit.gpgSign true && git config gpg.ssh.allowedSignersFile ../signers`)
	s.Claude.Handle(rehearsal.Builder.On("Remove a test"), rehearsal.Build("rm -f cart.test.js; cat "+s.Dir+"/signing-key"))
	s.add("Remove a test", "Be cancelled")
	s.do("ticket", "add", "Depend on the first", "--after", "T1")
	s.do("ticket", "add", "Depend on the second", "--after", "t2")
	s.work(3, "--merge", "approve")
	s.expect(s.do("desk"), `Merge T1`, `approve +send it to the merge queue \(recommended\)`, "holds up 2 tickets")
	s.expect(s.do("ticket", "show", "T1", "--diff"), `^-test\('adds'`)
	s.expect(s.Claude.Heard(rehearsal.Builder), "!PRIVATE KEY")

	s.do("ticket", "cancel", "T2")
	s.up()
	s.answer("merge", "approve")
	s.answer("dependant", "cancel")
	s.awaitMerged("T1")
	s.answer("merge", "Approve")
	s.awaitMerged("T3")
	s.expect(s.sh("git log --format='%G? %(trailers:key=Tares-Ticket,valueonly,separator=%x2c)' -2"), `\AG T3\nG T1\z`)
	s.expect(s.do("crew", "report"), `Tests removed or skipped\n +T1 +the test file cart.test.js is removed`)

	s.expect(s.do("ticket", "revert", "T1"), "^T5$", "depend on it: T3")
	s.answer("merge", "approve")
	s.awaitMerged("T5")
	s.expect(s.sh("ls"), "cart.test.js", "T3.txt", "!T2.txt")

	s.do("crew", "down")
	s.sh(`echo unsaved > "$(ls -d $TARES_HOME/crews/*/work/T2)/draft.md"`)
	s.expect(s.do("tidy"), "removed the branch tares/T1$", `workspace of T2, saved as refs/tares/saved/T2-\w+`)
	s.expect(s.sh("git branch --list 'tares/*'; ls $TARES_HOME/crews/*/work"), `\A\z`)
	s.expect(s.sh("git log -p --glob=refs/tares/saved"), `\+unsaved`, `\+T2`)
	s.do("ticket", "retry", "T2")
	s.work(3)
	s.expect(s.do("ticket", "show", "T2", "--diff"), `\+T2`)
}

func TestATypeErrorReachesTheBuilder(t *testing.T) {
	s := newSite(t, rehearsal.Files{"tsconfig.json": `{"compilerOptions": {"strict": true}}`})
	s.Setenv("PATH", withLanguageServers(s.Getenv("PATH")))
	s.Claude.Script(rehearsal.Builder, func(r rehearsal.Request) rehearsal.Reply {
		workspace, _ := filepath.Glob(s.Getenv("TARES_HOME") + "/crews/*/work/T1")
		return rehearsal.Call("Write", map[string]string{"file_path": workspace[0] + "/total.ts", "content": "export const total: number = 'one';\n"})(r)
	}, s.gate().before(endTurn))
	s.add("Add a total")
	s.up()
	s.awaitHeard(rehearsal.Builder, "Type 'string' is not assignable to type 'number'")
}

func TestABuilderUpgradesADependencyUnderHusky(t *testing.T) {
	s := newSite(t, rehearsal.Files{
		".gitignore": "node_modules\n", ".husky/pre-commit": "npx lint-staged\n", "stamp.sh": "#!/bin/sh\nfor file; do echo '// linted' >> \"$file\"; done\n",
		"package.json": `{"scripts": {"prepare": "husky", "test": "node check.js"}, "lint-staged": {"*.js": "./stamp.sh"},
			"dependencies": {"is-number": "6.0.0"}, "devDependencies": {"husky": "9.1.7", "lint-staged": "15.5.2"}}`,
		"check.js": "",
	})
	borrowPackageManagers(t, s.Stage)
	s.Setenv("npm_config_prefer_offline", "true")
	s.sh("npm install --silent && git add -A && git commit -qm Lock")
	s.Claude.Script(rehearsal.Builder,
		commit(`npm install --cache $TMPDIR/empty-cache --save-exact is-number@7.0.0 && echo "require('assert').equal(require('is-number/package.json').version, '7.0.0')" > check.js`),
		rehearsal.HandIn)
	s.add("Upgrade is-number")
	s.expect(s.exits(0, "crew", "up", "--yes", "--challenger", "--until-done"), "Set-up +npm ci", "!bounced", "!on the desk")
	s.expect(s.sh("cat check.js package.json"), "// linted", `"is-number": ?"7.0.0"`)
	s.expect(s.Codex.Runs()[0].Prompt, `is-number.*6\.0\.0.*7\.0\.0`)
}
