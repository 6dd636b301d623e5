package main

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"os/exec"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"tares/internal/rehearsal"
)

func TestDownKeepsWorkThroughAMoveAndALostWorkspace(t *testing.T) {
	s := newSite(t, nil)
	s.standIn("systemd-inhibit", "touch "+s.Dir+"/awake; trap 'rm "+s.Dir+"/awake; exit' TERM; sleep 1000 & wait")
	held := s.gate()
	s.Claude.Script(rehearsal.Builder, commit("echo committed > a.txt"), rehearsal.Bash("echo uncommitted > b.txt"), held.before(endTurn))
	s.add("Keep its workspace", "Lose its workspace")
	s.up()
	s.await("both have worked", func() bool {
		return s.Run(s.Dir, "sh", "-c", "cat awake $TARES_HOME/crews/*/work/T1/b.txt $TARES_HOME/crews/*/work/T2/b.txt").Code == 0
	})
	s.do("crew", "down")
	s.noStrays()
	s.expect(s.sh("git show tares/T1:a.txt tares/T2:a.txt; ls .."), "committed\ncommitted", "!awake")

	s.sh("cd $TARES_HOME/crews/*/work && rm -rf T2 && touch T1/.git/index.lock && printf '{\"format\":1,\"ti' >> ../logs/builder-T1.jsonl && mv " + s.repo + " " + s.repo + "-moved")
	s.repo += "-moved"
	s.Claude.PlayCrew()
	s.work(0)
	s.expect(s.sh("cat a.txt b.txt T1.txt T2.txt"), `\Acommitted\nuncommitted\nT1\nT2\z`)
	s.expect(s.do("crew", "logs", "T1"), "(?s)uncommitted.*was interrupted")
}

func TestKillingAnyProcessAtAnyMomentLosesNothing(t *testing.T) {
	s := newSite(t, nil)
	seed := uint64(time.Now().UnixNano())
	t.Logf("seed %d", seed)
	random := rand.New(rand.NewPCG(seed, 0))
	s.add("One", "Two", "Three")
	s.do("ticket", "add", "Four", "--after", "T1,T2")
	s.do("crew", "tell", "T4", "Remember the milk")
	s.do("crew", "setup", "--yes", "--challenger", "--test", "./test.sh")

	// Of two supervisors, one wins.
	var both sync.WaitGroup
	results := make([]rehearsal.Result, 2)
	for i := range results {
		both.Go(func() { results[i] = s.try("crew", "up") })
	}
	both.Wait()
	for _, result := range results {
		s.expect(result.Stderr, fmt.Sprintf(`up \(supervisor %d\)`, s.board().SupervisorPID))
	}

	for kills := 0; kills < 8 && s.board().Counts["merged"] < 4; kills++ {
		time.Sleep(time.Duration(random.IntN(2500)) * time.Millisecond)
		view := s.board()
		if len(view.Stations) > 0 && kills%2 == 0 {
			_ = syscall.Kill(view.Stations[random.IntN(len(view.Stations))].PID, syscall.SIGKILL) // it may have just left
			continue
		}
		if err := syscall.Kill(view.SupervisorPID, syscall.SIGKILL); view.SupervisorPID == 0 || err != nil {
			t.Fatalf("the supervisor has died by itself: %v", err)
		}
		s.await("the supervisor is gone", func() bool { return s.board().SupervisorPID == 0 })
		s.do("crew", "up")
	}
	s.do("crew", "up", "--until-done")
	s.expect(s.sh("git log --format='%(trailers:key=Tares-Ticket,valueonly,separator=%x2c)' | sort | xargs; git status --short"), `\AT1 T2 T3 T4\z`)
	s.expect(s.Claude.Heard(rehearsal.Builder.On("Four")), "Remember the milk")
	s.noStrays()
}

func TestAStationEndsWithItsKilledSupervisor(t *testing.T) {
	s := newSite(t, nil)
	s.Claude.Handle(rehearsal.Builder, func(r rehearsal.Request) rehearsal.Reply { return rehearsal.Bash(fmt.Sprint("echo ", r.Turn()))(r) })
	s.add("Spend for ever")
	s.up()
	s.await("the builder is at work", func() bool { return len(s.Claude.Requests()) > 2 })
	view := s.board()
	if err := syscall.Kill(view.SupervisorPID, syscall.SIGKILL); err != nil {
		t.Fatal(err)
	}
	s.await("the builder has ended", func() bool {
		state, _ := exec.Command("ps", "-o", "stat=", "-p", fmt.Sprint(view.Stations[0].PID)).Output()
		return len(state) == 0 || state[0] == 'Z'
	})
	s.expect(s.do("doctor"), `warn +leftovers .*a supervisor`)
	s.expect(s.do("tidy"), "cleared away a supervisor")
	s.noStrays()
}

func TestACrewStopsSpendingWhenItIsUprooted(t *testing.T) {
	t.Parallel()
	for uproot, says := range map[string]string{"rm -r installed": "programs have been removed", "mv app moved": "app is no longer at"} {
		t.Run(says, func(t *testing.T) {
			s := newSite(t, nil)
			s.Claude.Handle(rehearsal.Builder, func(r rehearsal.Request) rehearsal.Reply { return rehearsal.Bash(fmt.Sprint("echo ", r.Turn()))(r) })
			s.add("Spend for ever")
			s.sh("mkdir ../installed; cp $(command -v tares) $(command -v tares-hook) ../installed; ../installed/tares factory " + strings.Join(upCommand(), " "))
			s.await("the builder is at work", func() bool { return len(s.Claude.Requests()) > 2 })
			s.repo = s.Sh(s.Dir, uproot+"; dirname $PWD/*/test.sh")
			s.await("the supervisor has said why it left", func() bool { return strings.Contains(s.do("crew", "status"), says) })
			s.noStrays()
		})
	}
}

func TestStalledStationsAreNudgedRestartedAndGivenUp(t *testing.T) {
	s := newSite(t, nil)
	s.Claude.Handle(rehearsal.Builder.On("Idle"), rehearsal.Say("I think it is done."))
	s.Claude.Handle(rehearsal.Builder.On("Loop"), func(r rehearsal.Request) rehearsal.Reply {
		if strings.Contains(r.Heard(), "kept repeating") {
			return rehearsal.Build("touch loop.txt")(r)
		}
		return rehearsal.Call("Glob", `{"pattern": "*.md"}`)(r)
	})
	s.add("Idle", "Loop")
	s.expect(s.work(3), "(?s)T1 stopped.*nudged.*nudged.*T1 stopped with the job unfinished; restarted.*even after a restart", "builder-T2 kept repeating the same calls; nudged", "T2 +merged")
	s.expect(s.awaitDesk("stuck").Detail, "I think it is done")

	var hung atomic.Value
	s.Claude.Handle(rehearsal.Builder, func(r rehearsal.Request) rehearsal.Reply {
		if hung.CompareAndSwap(nil, r.SessionID); hung.Load() == r.SessionID {
			return rehearsal.Reply{Text: "Too late.", Delay: time.Hour}
		}
		return rehearsal.Build("touch woke.txt")(r)
	})
	s.answer("stuck", "retry")
	s.up("--set", "timing.stall=2s")
	s.await("it is restarted", func() bool { return strings.Contains(s.do("ticket", "show", "T1"), "went silent; restarted") })
	s.up()
	s.awaitMerged("T1")
}

func TestALimitPausesTheCrewAtNoCostInRetries(t *testing.T) {
	s := newSite(t, nil)
	var refusals atomic.Int32
	s.Claude.Handle(rehearsal.Builder, func(r rehearsal.Request) rehearsal.Reply {
		if refusals.Add(1) <= 5 {
			return rehearsal.Reply{Fault: &rehearsal.Fault{Status: 429, Type: "rate_limit_error", Message: "Slow down."}}
		}
		return rehearsal.Build("touch a.txt")(r)
	})
	s.add("Patient")
	s.up("--set", "timing.pause=1h")
	s.await("the crew is paused", func() bool { return time.Until(s.board().PausedUntil) > 50*time.Minute })
	s.expect(s.do("crew", "status"), `Paused until \w+ [\d:]+: .*Slow down`)
	s.up("--set", "timing.pause=10ms")
	s.do("crew", "resume")
	s.awaitMerged("T1")
	s.expect(s.do("ticket", "show", "T1"), "!failed|nudged|bounced")
}

func TestASubscriptionsLimitsAreHeeded(t *testing.T) {
	s := newSite(t, nil)
	s.Setenv("CLAUDE_CODE_OAUTH_TOKEN", "rehearsal-dummy-login")
	limit := func(status, claim string, reset time.Time) http.Header {
		const prefix = "Anthropic-Ratelimit-Unified-"
		at := []string{fmt.Sprint(reset.Unix())}
		return http.Header{
			prefix + "Status": {status}, prefix + "Representative-Claim": {claim}, prefix + "Reset": at,
			prefix + "7d-Utilization": {"0.95"}, prefix + "7d-Reset": at, prefix + "7d-Surpassed-Threshold": {"0.75"},
		}
	}
	reset := time.Now().Add(3 * time.Hour).Truncate(time.Second)
	s.Claude.Handle(rehearsal.Builder, func(rehearsal.Request) rehearsal.Reply {
		return rehearsal.Reply{Header: limit("rejected", "five_hour", reset), Fault: &rehearsal.Fault{Status: 429, Type: "rate_limit_error", Message: "Limit reached."}}
	})
	s.add("Begun", "Not begun")
	s.up("--builders", "1")
	s.await("the crew pauses until the limit resets", func() bool { return s.board().PausedUntil.Equal(reset) })

	s.Claude.Handle(rehearsal.Builder, func(r rehearsal.Request) rehearsal.Reply {
		reply := rehearsal.Build("touch a.txt")(r)
		reply.Header = limit("allowed_warning", "seven_day", reset.Add(48*time.Hour))
		return reply
	})
	s.do("crew", "resume")
	s.expect(s.exits(3, "crew", "up", "--until-done"), "The weekly limit is near", "T1 +merged", "T2 +ready")
}

// requestCost is what Claude Code makes of the scripted usage.
const requestCost = 0.006

func TestBudgetsBoundSpending(t *testing.T) {
	s := newSite(t, nil)
	s.Claude.Handle(rehearsal.Builder, func(r rehearsal.Request) rehearsal.Reply {
		return rehearsal.After(100*time.Millisecond, rehearsal.Call("Glob", fmt.Sprintf(`{"pattern": "%d"}`, r.Turn())))(r)
	})
	s.add("Spend for ever")
	s.expect(s.work(3, "--budget", "0.05", "--set", "ticket_budget=0.08"), `This run has spent \$0.0[56] of its \$0.05`)
	s.up("--budget", "0.01")
	s.answer("budget", "raise", "5")
	s.await("the ticket reaches its cap", func() bool {
		view := s.board()
		return len(view.Desk) == 1 && view.Desk[0].Ticket == "T1" && len(view.Stations) == 0
	})
	// Each request costs the same, and a resumed session's earlier ones are not counted again.
	spent, requests := s.ticket("T1").Cost, float64(len(s.Claude.Requests()))
	if spent < 0.08 || spent > 0.11 || spent > requests*requestCost+0.001 {
		t.Errorf("%v requests cost $%v", requests, spent)
	}
}

func TestADamagedBoardIsAClearErrorAndItsWorkIsKept(t *testing.T) {
	s := newSite(t, nil)
	held := s.gate()
	s.Claude.Script(rehearsal.Builder.On("Old"), commit("touch committed.txt"), rehearsal.Bash("touch uncommitted.txt"), held.before(endTurn))
	s.add("Old")
	s.up()
	s.awaitGate(held)
	s.do("crew", "down")
	s.sh("cd $TARES_HOME/crews/app-*; rm -f state.db-*; head -c 8000 /dev/urandom > state.db")
	s.expect(s.exits(1, "crew", "status"), "state.db cannot be used", "move it aside")
	s.sh("cd $TARES_HOME/crews/app-*; mv state.db damaged.db")
	s.expect(s.do("ticket", "add", "New"), "^T1$")
	s.expect(s.work(0), "the work of an earlier T1 is saved as refs/tares/saved/")
	s.expect(s.sh("ls"), `\AT1.txt\ntest.sh\z`)
	s.expect(s.sh("git log --glob=refs/tares/saved --name-only --format="), "^committed.txt", "^uncommitted.txt")
}

func TestARenamedRepositoryOrphansNoTicket(t *testing.T) {
	s := newSite(t, nil)
	s.add("One")
	s.sh(`sed -i.old "s/name = 'app'/name = 'shop'/" $TARES_HOME/crews/app-*/settings.toml`)
	s.expect(s.exits(1, "ticket", "add", "Two"), `no \[\[repo\]\] named "app"`)
}

func TestALargeLockfileLandsOnceGitCanBeWritten(t *testing.T) {
	s := newSite(t, nil)
	s.Claude.Handle(rehearsal.Builder, rehearsal.Build("seq 450000 > deps.lock"))
	s.add("Lock")
	if runtime.GOOS == "linux" { // where a read-only mount binds root too
		readOnly := []string{"--dev-bind", "/", "/", "--ro-bind", s.repo + "/.git", s.repo + "/.git", "tares", "factory"}
		s.expect(s.Run(s.repo, "bwrap", append(readOnly, upCommand()...)...).String(), "exit status 1", "a crew has to write to .*read-only")
	}
	s.expect(s.work(0, "--challenger"), "T1 +merged +Lock +PASS")
}
