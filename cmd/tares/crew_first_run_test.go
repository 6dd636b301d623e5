package main

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"tares/internal/rehearsal"
)

func TestFirstRunAsksInATerminal(t *testing.T) {
	s := newSite(t, rehearsal.Files{"package.json": `{"scripts": {"test": "./test.sh"}}`})
	s.sh("git clone -q --bare . ../remote.git && git remote add origin ../remote.git && git fetch -q && git branch -q -u origin/main")
	s.Setenv("CLAUDE_CODE_OAUTH_TOKEN", "rehearsal-dummy-login")
	term := s.Terminal(s.repo, "tares", "factory", "crew", "up")
	for _, exchange := range [][2]string{
		{`second model \(Codex\) check every commit\? \(Y/n\)`, ""},
		{`How many builders\? \(2\)`, "many"}, {`reply was invalid`, "3"},
		{`would override your subscription`, ""},
		{`(?s)Base +tares/work.*Set-up +npm install.*Tests +npm test.*\$50 a run.*your Claude subscription.*Is that right`, "n"},
		{`Base branch`, ""}, {`Set-up command`, ""}, {`Test command`, ""},
		{`Budget for each run`, "0"}, {`must be above 0`, "unlimited"},
		{`(?s)unlimited a run.*Is that right`, ""},
	} {
		term.Await(exchange[0])
		term.Type(exchange[1])
		term.Press("Enter")
	}
	term.Await(`(?s)The crew is up.*\[exit status 0\]`)
	if s.sh("git rev-parse tares/work") != s.sh("git rev-parse main") || s.sh("git branch --show-current") != "main" {
		t.Error("tares/work should start from main, and leave the person there")
	}

	// The answers are saved, and a flag holds only for its run.
	s.do("crew", "down")
	s.do("crew", "up", "--budget", "7")
	if budget := s.board().Budget; budget != 7 {
		t.Errorf("the run's budget is %v", budget)
	}
	s.do("crew", "down")
	saved, err := os.ReadFile(strings.TrimSpace(s.try("crew", "setup").Stdout))
	if err != nil {
		t.Fatal(err)
	}
	s.expect(string(saved), "^challenger = true", "^builders = 3", "^budget = inf", "^account = 'subscription'", "^test = 'npm test'")
	if n := len(s.Claude.Requests()); n > 0 {
		t.Errorf("a crew with no work made %d requests", n)
	}
}

func TestFirstRunRefusesWhatCannotWork(t *testing.T) {
	s := newSite(t, nil)
	s.expect(s.exits(2, "crew", "up"), "--yes", "--challenger", "--builders", "--test")
	s.expect(s.exits(2, "crew", "up", "--yes", "--challenger=false"), "invents none; add --test")
	s.expect(s.exits(2, "crew", "up", "--budget", "0"), "above 0")
	s.expect(s.exits(2, "crew", "up", "--set", "bilder.model=opus"), `nearest is "builder.model"`)
	s.expect(s.exits(2, "crew", "up", "--spec", "nowhere.md"), "tares factory spec")
	s.expect(s.exits(1, upCommand("--base", "--force")...), "cannot be the base")

	s.standIn("codex", "echo 'no such file' >&2; exit 127")
	s.expect(s.exits(1, upCommand("--challenger")...), "fail +codex", "fix: npm install")
	if runtime.GOOS == "linux" { // macOS needs no packages
		s.Setenv("PATH", strings.ReplaceAll(strings.ReplaceAll(s.Getenv("PATH"), ":/usr/bin", ""), ":/bin", ""))
		s.expect(s.exits(1, upCommand()...), "fail +sandbox", "install bubblewrap socat")
	}
	if view := s.board(); view.SupervisorPID != 0 {
		t.Error("a supervisor has started")
	}
}

func TestModelsCannotOverrideThePerson(t *testing.T) {
	s := newSite(t, nil)
	s.do("crew", "setup", "--yes", "--test", "true", "--challenger")
	s.Setenv("CLAUDECODE", "1")
	s.expect(s.exits(1, "desk", "answer", "D1", "approve"), "only the person")
	s.expect(s.exits(1, "crew", "setup", "--challenger=false"), "only the person")
	s.expect(s.exits(1, "crew", "up", "--sandbox=false"), "only the person")
	s.do("ticket", "add", "The person's own session may add one")
	s.Setenv("TARES_STATION", "builder-T1")
	s.expect(s.exits(1, "ticket", "add", "A station may not"), "cannot steer")
}

func TestTrialDoesWhatAStationWould(t *testing.T) {
	s := newSite(t, nil)
	s.Write(s.repo, rehearsal.Files{".git/hooks/pre-commit": "#!/bin/sh\necho 'the hook refuses' >&2; exit 1\n"})
	outside := filepath.Join(s.Dir, "database")
	s.do("crew", "setup", "--yes", "--challenger", "--setup", "echo set up", "--test", "touch "+outside)
	s.expect(s.exits(1, "doctor", "--trial"), "ok +trial.setup", `(?s)fail +trial.commit.*the hook refuses`,
		`(?s)fail +trial.tests +the tests pass only outside the sandbox.*fix: tares factory crew setup --trust-tests`)

	s.sh("rm .git/hooks/pre-commit")
	s.do("crew", "setup", "--trust-tests")
	s.expect(s.do("doctor", "--trial"), "ok +trial.commit", "ok +trial.review +Codex reviewed", "ok +trial.tests")
	s.expect(s.sh("git status --porcelain; git log --oneline --all"), `\A\w+ Start\z`)
	if runs := len(s.Codex.Runs()); runs != 1 {
		t.Errorf("Codex ran %d times", runs)
	}
}

func TestARunKeepsItsFlagsUntilItIsTakenDown(t *testing.T) {
	s := newSite(t, nil)
	s.do("crew", "setup", "--yes", "--challenger=false", "--test", "./test.sh")
	s.expect(s.exits(1, "crew", "up", "--test", ""), "nothing lands untested")
	s.do("crew", "up", "--budget", "5")
	s.do("crew", "setup")
	s.do("crew", "setup", "--builders", "3")
	s.do("crew", "up", "--builders", "1")
	if err := syscall.Kill(s.board().SupervisorPID, syscall.SIGKILL); err != nil {
		t.Fatal(err)
	}
	s.await("the supervisor is gone", func() bool { return s.board().SupervisorPID == 0 })
	s.expect(s.do("crew", "up")+s.do("crew", "status"), "its flags still hold", `of \$5.00`)
	s.do("crew", "down")
	s.expect(s.do("crew", "up", "--until-done"), `of \$50.00`)
}

func TestUntilDoneTakesTheCrewDownWithItsTerminal(t *testing.T) {
	s := newSite(t, nil)
	s.Claude.Handle(rehearsal.Builder, s.gate().before(endTurn))
	s.add("Slow")
	foreground := s.Command(s.repo, "tares", append([]string{"factory"}, upCommand("--until-done")...)...)
	if err := foreground.Start(); err != nil {
		t.Fatal(err)
	}
	s.awaitHeard(rehearsal.Builder, "Slow")
	if err := foreground.Process.Signal(syscall.SIGHUP); err != nil || foreground.Wait() == nil {
		t.Fatal("it should end at a hang-up: ", err)
	}
	s.await("the crew is down", func() bool { return s.board().SupervisorPID == 0 })
}
