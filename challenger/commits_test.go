package challenger_test

import (
	"path/filepath"
	"strings"
	"testing"

	"tares/internal/rehearsal"
)

func TestEveryWayToCommitIsReviewed(t *testing.T) {
	const side = "git checkout -qb side; commit bug BUG; git checkout -q main"
	for name, c := range map[string]struct{ before, command string }{
		"alias":            {`git config alias.save '!echo BUG > a && git add a && git commit -qm Saved'`, "git save"},
		"cherry-pick":      {side + "; commit a ok", "git cherry-pick side"},
		"revert":           {"commit a BUG; amend b ok; git rm -q a; git commit -qm Remove", "git revert --no-edit HEAD"},
		"plumbing":         {"", "echo BUG > a; git add a; git reset -q $(git commit-tree -p HEAD -m Quiet $(git write-tree))"},
		"old date":         {"", "export GIT_COMMITTER_DATE='2001-01-01 00:00 Z'; commit a BUG"},
		"branch left":      {"", side},
		"other repository": {"git clone -q . ../other", "cd ../other && commit a BUG"},
		"new worktree":     {"", "git worktree add -q ../wt && cd ../wt && commit a BUG"},
		"unnamed worktree": {"", `d=$(mktemp -d ../wt.XXXXXX); git worktree add -q -b fix "$d"; cd "$d"; commit a BUG`},
		"tag left":         {"", "git checkout -q --detach; commit a BUG; git tag -a v1 -m One; git checkout -q main"},
		"script elsewhere": {`git clone -q . ../other; printf 'cd ../other\necho BUG > a\ngit add a\ngit commit -qm Scripted\n' > ../do.sh`, "sh ../do.sh"},
		"submodule":        {"git clone -q . ../lib; git -c protocol.file.allow=always submodule -q add ../lib lib; git commit -qm Lib", "cd $(echo lib) && commit a BUG"},
		"pushed unseen":    {"git clone -q --bare . ../origin; git remote add origin ../origin", "commit a BUG; $(echo git) push -q origin main; git fetch -q"},
	} {
		t.Run(name, func(t *testing.T) {
			s := unmarked(t)
			s.sh(c.before)
			s.mark().bash(c.command).blocks("The total is wrong").shows(`1\. \[P1\] The total is wrong`, "/tares:challenger-waive")
			s.wantRuns(1)
		})
	}
}

func TestEveryKindOfRepository(t *testing.T) {
	const signing = `printf '#!/bin/sh\ncat >/dev/null; printf "\\n[GNUPG:] SIG_CREATED \\n" >&2; printf -- "-----BEGIN PGP SIGNATURE-----\\nx\\n-----END PGP SIGNATURE-----\\n"\n' > ../sign
		chmod +x ../sign; git config gpg.program "$PWD/../sign"; git config commit.gpgSign true; git config log.showSignature true`
	for name, setUp := range map[string]string{
		"first commit":    "git init -q ../work",
		"sha256":          "git init -q --object-format=sha256 ../work; cd ../work; commit start ok",
		"reftable":        "git init -q --ref-format=reftable ../work; cd ../work; commit start ok",
		"linked worktree": "git worktree add -q ../work",
		"submodule":       "git init -q ../outer; cd ../outer; git -c protocol.file.allow=always submodule -q add ../app lib; ln -s outer/lib ../work",
		"odd path":        `git clone -q . '../my "app" é'; ln -s 'my "app" é' ../work`,
		"detached":        "git clone -q . ../work; cd ../work; git checkout -q --detach",
		"no reflog":       "git clone -q -c core.logAllRefUpdates=false . ../work; rm -rf ../work/.git/logs",
		"shallow":         "commit more ok; git clone -q --depth 1 file://$PWD ../work",
		"sparse partial":  "commit far/away ok; git config uploadpack.allowFilter true; git clone -q --sparse --filter=blob:none file://$PWD ../work",
		"signed, hooked":  "git clone -q . ../work; cd ../work; printf '#!/bin/sh\\necho $0 >> ../hooks-ran\\n' > .git/hooks/post-checkout; chmod +x .git/hooks/*; rm .git/hooks/*.sample\n" + signing,
	} {
		t.Run(name, func(t *testing.T) {
			s := unmarked(t)
			if name == "reftable" {
				s.Setenv("PATH", rehearsal.Tool("git", "bin")+":"+s.Getenv("PATH"))
			}
			s.sh(setUp)
			s.dir = filepath.Join(s.Dir, "work")
			s.mark().bash("true").silent()
			s.bash("commit a BUG").blocks("round 1 of 8", "--amend", `\(a:1\)`)
			s.bash("echo ok > a; git commit -qam Fix").tells(`PASS \(round 2\)`) // judged with the first, in a throw-away checkout
			matches(t, "the combined diff", s.lastDiff(), `\+ok`, "!BUG")
			s.stop().silent()
			s.sh("test ! -e ../hooks-ran; test -z \"$(git status --porcelain)\"")
		})
	}
}

func TestCommitsThatOnlyArriveAreNotReviewed(t *testing.T) {
	s := marked(t)
	s.stop()
	s.sh("git clone -q . ../upstream; git remote add origin ../upstream; git checkout -qb theirs; commit theirs BUG; git checkout -q main; commit mine BUG")
	s.prompt("go on")
	s.bash("git checkout -q theirs && git checkout -q main").silent()
	s.bash("git reset -q --hard theirs && git reset -q --hard @{1}").silent()
	s.Sh(filepath.Join(s.Dir, "upstream"), prelude+"commit up BUG")
	s.bash("git pull -q --rebase origin main").silent() // and copies the person's commit
	s.Sh(filepath.Join(s.Dir, "upstream"), prelude+"git checkout -q --detach; commit released BUG; git tag -a v1 -m One")
	s.bash("git fetch -q --tags; git checkout -q v1; git checkout -q main").silent()
	s.bash("git clone -q ../upstream ../copy && cd ../copy").silent()
	s.bash("echo more >> README.md && git stash -q").silent()
	s.stop().silent()
	s.wantRuns(0)
}

func TestRebaseThatStopsReviewsOnlyWhatWasResolved(t *testing.T) {
	s := unmarked(t)
	s.sh("git branch feature; commit a ours; git checkout -q feature; commit a theirs; commit b BUG")
	s.mark().bash("git rebase main || true").silent()
	s.bash("echo both > a; git add a; GIT_EDITOR=true git rebase --continue").tells("Change a.*PASS")
	s.wantRuns(1)
}

func TestSeveralCommitsAreReviewedSideBySide(t *testing.T) {
	s := marked(t)
	release := s.hold()
	go func() {
		defer release()
		for len(s.Codex.Runs()) < 3 && t.Context().Err() == nil {
			s.Run(s.dir, "sleep", "0.05")
		}
	}()
	block := s.bash("commit a BUG; commit b ok; commit c ok").blocks("below HEAD").block
	for _, run := range s.Codex.Runs() {
		if inPlace := run.Dir == s.dir; inPlace != (run.Commit == s.sh("git rev-parse HEAD")) {
			t.Errorf("%s was reviewed in %s", run.Commit, run.Dir)
		}
	}

	// The block's own command fixes the right commit, and only that one is reviewed again.
	_, fixup, _ := strings.Cut(block, "then run `")
	fixup, _, _ = strings.Cut(fixup, "`")
	s.bash("echo ok > a; git add a; " + fixup).tells(`PASS \(round 2\)`)
	s.wantRuns(4)
	s.stop().silent()
	s.sh(`test -z "$(ls "$TARES_HOME/challenger/checkouts")"`)
}

func TestEditedTreeIsNotWhatCodexReads(t *testing.T) {
	s := marked(t)
	s.bash("commit a BUG; echo ok > a").blocks()
	if s.lastRun().Dir == s.dir {
		t.Error("the review ran in a tree that differs from the commit")
	}
}

func TestMergeIsItsDifferenceFromTheFirstParent(t *testing.T) {
	s := unmarked(t)
	s.sh("git checkout -qb side; commit theirs BUG; git checkout -q main; commit ours ok")
	s.mark().bash("git merge -q --no-edit side").blocks(`theirs:1`)
	matches(t, "the diff", s.lastDiff(), "theirs", "!ours")
	s.wantRuns(1)
}

func TestCommitOutsideAnyCall(t *testing.T) {
	s := marked(t)
	s.sh("commit a BUG") // by something that the turn left running
	s.stop().blocks("The total is wrong")
	s.bash("git reset -q --hard HEAD~")

	// A background command may commit after the turn has ended.
	s.hook("PreToolUse", fields{"tool_name": "Bash", "tool_input": fields{"command": "sleep 9; git commit -am Later", "run_in_background": true}})
	s.hook("Stop", fields{"background_tasks": []fields{{"type": "shell"}}}).silent()
	s.sh("commit b BUG")
	s.prompt("how is it going?")
	s.bash("true").blocks(`b:1`)
	s.bash("git reset -q --hard HEAD~")

	// Once it has ended, a commit between turns is the person's again.
	s.stop().silent()
	s.sh("commit c BUG")
	s.prompt("go on")
	s.stop().silent()
}

func TestInterruptedHookIsMadeUpForByTheNext(t *testing.T) {
	s := marked(t)
	release := s.hold()
	s.hook("PreToolUse", bashCall("git commit"))
	s.sh("commit a BUG")
	s.interrupt(s.payload("PostToolUse", bashCall("git commit")))

	s.prompt("push it")
	s.bash("git push").blocks("still reviewing")
	matches(t, "the status", s.Must(s.dir, "tares", "challenger", "status"), "PENDING")
	release()
	s.bash("git status").blocks("The total is wrong")
	s.wantRuns(1)
}

func TestTwoSessionsInOneCheckout(t *testing.T) {
	first := marked(t)
	second := first.another("second", first.dir).mark()
	plain := first.another("plain", first.dir)
	first.bash("commit a BUG").blocks()
	second.bash("true").silent()
	plain.bash("echo BUG > b; git add b; git commit -qm Plain").silent()
	second.bash("commit c ok").tells(`PASS \(round 1\)`, "!Plain")
	second.stop().silent()
	first.stop().blocks(`a:1`, "below HEAD", "!b:1")
	first.wantRuns(2)
}

func TestOthersCommitsStayTheirsThroughATurn(t *testing.T) {
	s := unmarked(t)
	s.sh("git clone -q . ../upstream; git clone -q . ../fork; git remote add origin ../upstream; commit mine BUG")
	s.Sh(s.Dir, prelude+"cd upstream; commit up ok; cd ../fork; commit theirs BUG")
	s.mark().bash("git pull -q --rebase origin main").silent()
	s.bash("git fetch -q ../fork main:proposal").silent()
	s.bash("git fetch -q origin; git checkout -qb feature origin/main").silent()
	s.bash("commit a ok").tells("PASS")
	s.bash("git checkout -q proposal; git checkout -q main").silent()
	s.wantRuns(1)
}

func TestAnotherSessionsCommandKeepsItsCommit(t *testing.T) {
	first := marked(t)
	second := first.another("second", first.dir).mark()
	for _, other := range []*session{second, first.another("plain", first.dir)} {
		call := bashCall("git commit -am Total && npm test")
		other.hook("PreToolUse", call)
		other.sh("commit " + other.id + " BUG")
		first.bash("true").silent() // while the other's tests run
		first.stop().silent()
		call["duration_ms"] = 1
		if answer := other.hook("PostToolUse", call); other == second {
			answer.blocks("second:1")
		}
	}
	first.bash("commit mine BUG").blocks("mine:1")
	first.wantRuns(2)
}

func TestProjectsOwnHooksDecideWhatIsCommitted(t *testing.T) {
	s := unmarked(t)
	s.Write(s.dir, rehearsal.Files{".hooks/pre-commit": "#!/bin/sh\n[ -e refused ] && exit 1\necho BUG > generated; git add generated\n"})
	s.sh("git add -A; git commit -qm Hooks; git config core.hooksPath .hooks; cp .git/config ../config")
	s.mark().bash("touch refused; commit a ok || true; rm refused").silent()
	s.bash("commit a ok").blocks("generated:1")
	s.sh("cmp .git/config ../config; git diff --quiet HEAD; test $(git for-each-ref | wc -l) = 1")
}
