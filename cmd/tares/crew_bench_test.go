package main

import (
	"errors"
	"fmt"
	"io/fs"
	"math"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/shirou/gopsutil/v4/process"

	"tares/crew"
	"tares/crew/board"
	"tares/crew/store"
	"tares/internal/rehearsal"
)

// graph gives each ticket's dependencies, and how many seconds its builder thinks.
var graph = []struct {
	after   []int
	thought int
}{
	{nil, 9}, {nil, 14}, {nil, 6}, {nil, 11}, {nil, 12}, {[]int{4}, 10},
	{[]int{0}, 8}, {[]int{2}, 13}, {[]int{5}, 9}, {[]int{1, 6}, 7}, {[]int{3}, 10}, {[]int{8, 7}, 8},
}

func BenchmarkCrewSchedule(b *testing.B) {
	const builders = 4
	s := newSite(b, nil)
	for i, node := range graph {
		var after []string
		for _, before := range node.after {
			after = append(after, fmt.Sprint("T", before+1))
		}
		s.do("ticket", "add", fmt.Sprintf("Node %d.", i), "--after", strings.Join(after, ","))
		s.Claude.Script(rehearsal.Builder.On(fmt.Sprintf("Node %d.", i)),
			rehearsal.After(time.Duration(node.thought)*time.Second, commit(fmt.Sprintf("touch %d.txt", i))), rehearsal.HandIn)
	}
	s.Claude.Script(rehearsal.Reviewer, rehearsal.After(2*time.Second, rehearsal.Pass))
	s.up("--challenger", "--builders", strconv.Itoa(builders))
	supervisor := &process.Process{Pid: int32(s.board().SupervisorPID)}
	var memory uint64
	for s.board().Counts["merged"] < len(graph) {
		if info, err := supervisor.MemoryInfo(); err == nil {
			memory = max(memory, info.RSS)
		}
		time.Sleep(2 * time.Second)
	}

	var steps []timedSteps
	var begun, ended time.Time
	var handovers []time.Duration
	for i, node := range graph {
		steps = append(steps, s.timeSteps(fmt.Sprint("T", i+1)))
		if begun.IsZero() || steps[i].started.Before(begun) {
			begun = steps[i].started
		}
		var freed time.Time
		for _, before := range node.after {
			freed = slices.MaxFunc([]time.Time{freed, steps[before].merged}, time.Time.Compare)
		}
		if !freed.IsZero() {
			handovers = append(handovers, steps[i].started.Sub(freed))
		}
		ended = slices.MaxFunc([]time.Time{ended, steps[i].merged}, time.Time.Compare)
	}
	slices.Sort(handovers)
	rehearsal.Ratio("crew: 12 tickets on 4 builders, against the best schedule", ended.Sub(begun), bestSchedule(steps, builders), 1.1)
	rehearsal.Figure("crew: from a merge to its dependant's process", handovers[len(handovers)/2].Seconds()*1000, 50, " ms", fmt.Sprintf("median of %d", len(handovers)))
	rehearsal.Figure("crew: the supervisor's memory at work", float64(memory)/1e6, 50, " MB", "peak resident")

	s.await("every station has left", func() bool { return len(s.board().Stations) == 0 })
	s.await("the server has asked for the board's one summary", func() bool {
		return slices.ContainsFunc(s.Claude.Requests(), func(r rehearsal.Request) bool { return len(r.Tools) == 0 })
	})
	before := len(s.Claude.Requests()) + len(s.Codex.Requests())
	time.Sleep(10 * time.Second)
	requests := len(s.Claude.Requests()) + len(s.Codex.Requests()) - before
	rehearsal.Figure("crew: model requests while it waits", float64(requests), 0, "", "in 10 s; the goal is none")
}

// timedSteps is how long each step of a ticket took, without any wait for its turn.
type timedSteps struct {
	started, merged time.Time
	build, rest     time.Duration // with a builder's place, and then without
}

func (s *site) timeSteps(id string) (steps timedSteps) {
	for _, span := range s.ticket(id).Spans {
		switch took := span.End.Sub(span.Start); span.Work {
		case "builder":
			steps.started, steps.build = span.Start, took
		case "reviewer", "tests":
			steps.rest += took
		case "queue":
			steps.merged = span.End
		}
	}
	return steps
}

// bestSchedule tries every order of starting the graph's tickets, and lets reviews and tests never wait.
func bestSchedule(steps []timedSteps, builders int) time.Duration {
	best, merged := time.Duration(math.MaxInt64), make([]time.Duration, len(graph))
	var place func(free []time.Duration, placed int, last, end time.Duration)
	place = func(free []time.Duration, placed int, last, end time.Duration) {
		if placed == len(graph) {
			best = end
		}
		for i, node := range graph {
			start := free[0]
			for _, before := range node.after {
				start = max(start, merged[before])
			}
			waits := slices.ContainsFunc(node.after, func(before int) bool { return merged[before] == 0 })
			if done := start + steps[i].build + steps[i].rest; merged[i] == 0 && !waits && start >= last && max(end, done) < best {
				merged[i] = done
				place(slices.Sorted(slices.Values(append([]time.Duration{start + steps[i].build}, free[1:]...))), placed+1, start, max(end, done))
				merged[i] = 0
			}
		}
	}
	place(make([]time.Duration, builders), 0, 0, 0)
	return best
}

func BenchmarkCrewBatch(b *testing.B) {
	s := newSite(b, rehearsal.Files{"test.sh": "#!/bin/sh\necho >> ~/runs\n"})
	s.add(strings.Fields("A B C D E F G H")...)
	s.work(3, "--builders", "4", "--merge", "approve", "--trust-tests")
	for _, item := range s.board().Desk {
		s.do("desk", "answer", item.ID, "approve")
	}
	s.work(0)
	rehearsal.Figure("crew: test runs for 8 green branches that are ready together", float64(len(s.read("home/runs"))), 2, "", "")
}

// fill gives the crew merged tickets, each with a branch and a diff, as many nights of work would.
func (s *site) fill(tickets int) {
	commits := strings.Fields(s.sh(fmt.Sprintf(`seq 200 > cart.txt; git add -A; git commit -qm Cart; git rev-parse HEAD~ HEAD
		seq -f "create refs/heads/tares/T%%g HEAD" %d | git update-ref --stdin`, tickets)))
	landed := board.Range{From: commits[0], To: commits[1]}
	s.addMany(tickets, func(b *board.Board, spec board.Spec) error {
		t, err := b.AddBuilt(spec, board.HandIn{Range: landed})
		if err == nil {
			b.Merged(t, landed)
			b.Loose = nil
		}
		return err
	})
}

func (s *site) addMany(tickets int, add func(*board.Board, board.Spec) error) {
	files, _ := filepath.Glob(s.Getenv("TARES_HOME") + "/crews/*/state.db")
	state, err := store.Open(files[0])
	for done := 0; err == nil && done < tickets; done += 500 {
		_, err = state.Update(func(b *board.Board) (err error) {
			for range min(500, tickets-done) {
				err = errors.Join(err, add(b, board.Spec{Title: "Add a cart total", Body: strings.Repeat("Sum the prices. ", 60)}))
			}
			return err
		})
	}
	if err != nil {
		s.t.Fatal(err)
	}
	state.Close()
}

// BenchmarkCrewBacklog times a halted crew with nearly as many open tickets as it takes.
func BenchmarkCrewBacklog(b *testing.B) {
	var sites []*site
	for _, size := range []int{1900, 190} {
		s := newSite(b, nil)
		s.up()
		s.do("crew", "halt")
		s.addMany(size, func(b *board.Board, spec board.Spec) error {
			_, err := b.Add(spec)
			return err
		})
		sites = append(sites, s)
	}
	for _, command := range []string{"crew status", "ticket show T3", "desk", "ticket add Later --after T1"} {
		times := rehearsal.Medians(11, func() { sites[0].do(strings.Fields(command)...) }, func() { sites[1].do(strings.Fields(command)...) })
		rehearsal.Ratio("`"+command+"` at 1,900 open tickets, against 190", times[0], times[1], 10)
	}
}

func BenchmarkCrewCommands(b *testing.B) {
	sites := map[int]*site{}
	for _, size := range []int{5, 50, 500, 5000} {
		sites[size] = newSite(b, nil)
		sites[size].up()
		sites[size].fill(size)
		sites[size].do("crew", "resume") // so that the supervisor reads the board
	}
	run := func(size int, command string) func() {
		words := strings.Fields(strings.Replace(command, "T5001", fmt.Sprint("T", size+1), 1))
		return func() { sites[size].do(words...) }
	}
	for _, command := range []string{"crew status", "crew status --json", "ticket show T3", "desk", "crew halt", "ticket add Later --after T1", "ticket edit T5001 --body More", "crew tell orchestrator Hello"} {
		times := rehearsal.Medians(21, run(5000, command), run(5, command))
		rehearsal.Ratio("`"+command+"` at 5,000 finished tickets, against 5", times[0], times[1], 2)
	}
	times := rehearsal.Medians(5, run(5000, "ticket list"), run(500, "ticket list"), run(500, "crew report"), run(50, "crew report"))
	rehearsal.Ratio("`ticket list` of 5,000 tickets, against 500", times[0], times[1], 10)
	rehearsal.Ratio("`crew report` of 500 tickets, against 50", times[2], times[3], 10)
	times = rehearsal.Medians(1, run(500, "tidy"), run(50, "tidy")) // there is something to remove only once
	rehearsal.Ratio("`tidy` of 500 tickets, against 50", times[0], times[1], 12)
	info, err := (&process.Process{Pid: int32(sites[5000].board().SupervisorPID)}).MemoryInfo()
	if err != nil {
		b.Fatal(err)
	}
	rehearsal.Figure("crew: the supervisor's memory at 5,000 finished tickets", float64(info.RSS)/1e6, 50, " MB", fmt.Sprintf("a status lists the latest %d", crew.Recent))
}

// BenchmarkCrewSoak compares a crew at rest after 40 tickets and after 200.
func BenchmarkCrewSoak(b *testing.B) {
	s := newSite(b, nil)
	s.up("--challenger", "--builders", "3")
	supervisor := &process.Process{Pid: int32(s.board().SupervisorPID)}
	measure := func(tickets int) map[string]float64 {
		for s.board().Counts["merged"] < tickets {
			s.add(slices.Repeat([]string{"Soak"}, 10)...)
			s.await("ten more are merged", func() bool {
				time.Sleep(time.Second)
				view := s.board()
				return len(view.Stations) == 0 && !regexp.MustCompile("ready|building|reviewing|merging|blocked").MatchString(tally(view.Counts))
			})
		}
		time.Sleep(5 * time.Second) // the last workspace is cleared, and the shipper leaves
		memory, memoryErr := supervisor.MemoryInfo()
		descriptors, err := supervisor.NumFDs()
		if memoryErr != nil || err != nil {
			b.Fatal(memoryErr, err)
		}
		crews := s.Getenv("TARES_HOME") + "/crews"
		work, _ := filepath.Glob(crews + "/*/work")
		return map[string]float64{
			"processes": float64(len(s.Processes())), "descriptors": float64(descriptors), "memory": float64(memory.RSS), "workspace disk": diskUsed(work[0]),
			"kept": diskUsed(s.Getenv("TARES_HOME")) + diskUsed(s.repo+"/.git/tares") - diskUsed(work[0]),
		}
	}
	early, late := measure(40), measure(200)
	for _, what := range []string{"processes", "descriptors", "memory", "workspace disk"} {
		rehearsal.Figure("soak: "+what+" after 200 tickets, against 40", late[what]/early[what], 1.25, "×", fmt.Sprintf("%.0f against %.0f", late[what], early[what]))
	}
	rehearsal.Figure("soak: logs, reviews and record kept for each ticket", (late["kept"]-early["kept"])/160/1e3, 0, " kB", "")
}

// diskUsed leaves out the tickets' own files and git's index of them, which are the project growing.
func diskUsed(dir string) (bytes float64) {
	_ = filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && entry.Name() != "index" && filepath.Ext(entry.Name()) != ".txt" {
			if info, err := entry.Info(); err == nil {
				bytes += float64(info.Size())
			}
		}
		return nil // a file may go while it is being counted
	})
	return bytes
}
