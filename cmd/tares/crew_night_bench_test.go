package main

import (
	"bufio"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"tares/crew"
	"tares/internal/rehearsal"
)

// night is a crew's whole way from a goal to a release, which calls every station's
// tools and the commands that BenchmarkCrewCommands does not.
type night struct {
	*site
	tickets int
	took    map[string][]time.Duration
}

const bareClaude = "bare Claude Code"

func BenchmarkCrewAtTenTimes(b *testing.B) {
	usual, large := spendNight(b, 1), spendNight(b, 10)
	for _, what := range slices.Sorted(maps.Keys(usual.took)) {
		if what == bareClaude {
			continue
		}
		rehearsal.Ratio("crew: "+what+", at ten times the size", large.median(what), usual.median(what), 10)
	}
	for _, what := range []string{"`spec`", "`crew attach`"} {
		rehearsal.Ratio("crew: "+what+" to its first screen, against bare Claude Code", usual.median(what), usual.median(bareClaude), 0)
	}
	rehearsal.Ratio("crew: `crew up`, against the doctor's checks that it runs", usual.median("`crew up`"), usual.median("`doctor`"), 0)
}

// spendNight works on scale times 1,000 files, 10 tickets and 1,000 lines of log.
func spendNight(b *testing.B, scale int) *night {
	files := rehearsal.Files{}
	for i := range 1000 * scale {
		files[fmt.Sprintf("src/%d/%d.md", i%100, i)] = strconv.Itoa(i)
	}
	n := &night{site: newSite(b, files), tickets: 10 * scale, took: map[string][]time.Duration{}}
	n.script()
	n.up("Sell tea", "--challenger", "--merge", "approve", "--set", "release=true")
	n.timeAnswer("question", "Yes")
	n.timeAnswer("dispute", "waive")
	n.awaitDesk("merge")
	for id := 2; id <= n.tickets; id++ {
		n.try("ticket", "cancel", fmt.Sprint("T", id)) // the orchestrator has cancelled one
	}
	n.timeAnswer("merge", "approve")
	n.timeAnswer("release", "release")
	n.await("the goal is over", func() bool { return len(n.board().Goals)+len(n.board().Stations) == 0 })
	n.timeTools("orchestrator", "builder-T1", "reviewer-T1", "releaser-G1")

	n.sh(fmt.Sprintf(`cd $TARES_HOME/crews/*/logs; yes "$(tail -1 builder-T1.jsonl)" | head -%d >> builder-T1.jsonl`, 1000*scale))
	for range 5 {
		n.timeCommand("crew logs", "T1")
		n.timeCommand("crew setup", "--builders", "3")
		n.timeWatch()
		n.timeCommand("crew down")
		n.timeCommand("ticket retry", "T2")
		n.timeCommand("ticket cancel", "T2")
		reverted := n.timeCommand("ticket revert", "T1")
		n.do("ticket", "cancel", strings.TrimSpace(reverted))
		n.timeFirstScreen(bareClaude, "claude")
		n.timeFirstScreen("`spec`", "tares", "factory", "spec")
		n.timeFirstScreen("`crew attach`", "tares", "factory", "crew", "attach", "orchestrator")
		n.timeCommand("crew halt")
		n.timeCommand("doctor")
		n.timeCommand("crew up")
		n.timeCommand("crew resume")
	}
	n.do("crew", "down")
	return n
}

func (n *night) script() {
	tickets := []string{planned("1", "Weigh tea")}
	for key := 2; key <= n.tickets; key++ {
		tickets = append(tickets, planned(strconv.Itoa(key), "Sell more tea", strconv.Itoa(key-1)))
	}
	ask := rehearsal.Call("ask", `{"question": "By the gram?"}`)
	n.Codex.Flag(rehearsal.Flag{Text: "eval", Priority: 1, Title: "It runs its input"})
	n.Claude.Script(rehearsal.Orchestrator, plan(tickets...), endTurn,
		rehearsal.Call("revise_ticket", `{"ticket": "T2", "body": "In grams."}`), rehearsal.Call("cancel_ticket", fmt.Sprintf(`{"ticket": "T%d"}`, n.tickets)),
		rehearsal.Call("answer", `{"answer": "Yes."}`), endTurn, rehearsal.Call("escalate", `{"question": "By the gram?"}`))
	n.Claude.Script(rehearsal.Builder, ask, endTurn, ask, endTurn, commit("echo eval > a.txt"), rehearsal.Call("run_tests", `{}`),
		rehearsal.Call("dispute", `{"evidence": "It is a constant."}`), endTurn, rehearsal.HandIn)
	n.Claude.Script(rehearsal.Releaser, rehearsal.Call("propose_release", `{"version": "1.1.0", "notes": "Tea."}`))
}

func (n *night) since(what string, began time.Time) {
	n.took[what] = append(n.took[what], time.Since(began))
}

func (n *night) median(what string) time.Duration {
	return slices.Sorted(slices.Values(n.took[what]))[len(n.took[what])/2]
}

func (n *night) timeCommand(command string, args ...string) (stdout string) {
	defer n.since("`"+command+"`", time.Now())
	return n.Must(n.repo, "tares", slices.Concat([]string{"factory"}, strings.Fields(command), args)...)
}

func (n *night) timeAnswer(kind, answer string) {
	n.timeCommand("desk answer", n.awaitDesk(kind).ID, answer)
}

// timeTools reads from the stations' logs how long each call took to be answered.
func (n *night) timeTools(stations ...string) {
	for _, station := range stations {
		var log []crew.Remark
		n.decode(&log, "crew", "logs", station)
		for i, call := range log {
			if call.Speaker != crew.ToolCall || call.Tool == "Bash" {
				continue
			}
			if log[i+1].Speaker != crew.ToolResult {
				n.t.Fatalf("%s was answered with %+v", call.Tool, log[i+1])
			}
			n.took["the tool "+call.Tool] = append(n.took["the tool "+call.Tool], log[i+1].Time.Sub(call.Time))
		}
	}
}

func (n *night) timeWatch() {
	watch, began := n.Command(n.repo, "tares", "factory", "crew", "watch"), time.Now()
	out, err := watch.StdoutPipe()
	if err != nil || watch.Start() != nil || !bufio.NewScanner(out).Scan() {
		n.t.Fatal("`crew watch` shows nothing")
	}
	n.since("`crew watch` to its first line", began)
	_, _ = watch.Process.Kill(), watch.Wait() // it would go on for ever
}

// timeFirstScreen times a command that opens Claude Code, which first asks whether to trust the folder.
func (n *night) timeFirstScreen(what string, command ...string) {
	began := time.Now()
	term := n.Terminal(n.repo, command...)
	term.Await("trust this folder")
	n.since(what, began)
	n.await("it has left", func() bool {
		term.Press("Escape")
		time.Sleep(300 * time.Millisecond)
		return strings.Contains(term.Screen(), "[exit status")
	})
}
