package server_test

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/shirou/gopsutil/v4/process"

	"tares/internal/api"
	"tares/internal/event"
	"tares/internal/rehearsal"
)

// source is real code, as tool output mostly is.
var source = sync.OnceValue(func() (code string) {
	for _, path := range must(filepath.Glob("store/*.go")) {
		code += string(must(os.ReadFile(path)))
	}
	return code
})

func usualID(n int) string { return fmt.Sprintf("%08x-%d", uint32(n)*2654435761, n) }

// usualSession returns the nth of a record's sessions, of 100 events.
func usualSession(n int, age time.Duration) []event.Event {
	random := rand.New(rand.NewPCG(uint64(n), 5))
	excerpt := func(length int) string { return source()[random.IntN(len(source())-length):][:length] }
	s := newScript(usualID(n), fmt.Sprint("repo", n%3), fmt.Sprint("branch", n%3), age)
	s.ask(fmt.Sprint("Add feature ", n, " to the cart"))
	for turn := range 23 {
		if s.say(excerpt(120)).call("Read", "src/cart.ts", excerpt(600)); turn%11 == 10 {
			s.review("Change the cart", 1, negativeTotal).review("Change the cart", 2)
		}
	}
	s.challenge(event.ChallengePlan, event.Pass, 0, event.Challenge{}).add(event.SessionCost, nil, event.Entry{CostUSD: 1})
	return s.events
}

// peakMemory watches processes until its result is called, which returns the most that any took, in MB.
func peakMemory(watched func() []*process.Process) func() float64 {
	ctx, stop := context.WithCancel(context.Background())
	result := make(chan float64)
	go func() {
		peak := 0.0
		for ; ctx.Err() == nil; time.Sleep(100 * time.Millisecond) {
			for _, p := range watched() {
				if used, err := p.MemoryInfo(); err == nil {
					peak = max(peak, float64(used.RSS)/1e6)
				}
			}
		}
		result <- peak
	}()
	return func() float64 { stop(); return <-result }
}

func (s *served) peakMemory() func() float64 {
	watched := []*process.Process{must(process.NewProcess(int32(s.PID)))}
	return peakMemory(func() []*process.Process { return watched })
}

func timed(task func()) time.Duration { return rehearsal.Medians(1, task)[0] }

func (s *served) get(path string) {
	if status, answer := s.request(s.admin, http.MethodGet, path, ""); status != http.StatusOK {
		s.t.Fatal(path, answer)
	}
}

// filled returns a server with that many usual sessions, a crew, a failed summary for every fourth session,
// and a memory for each. Of the first 100 memories, the even ones are proposed and the odd ones accepted.
func filled(b *testing.B, sessions int) (s *served, peak func() float64) {
	s = serve(b)
	peak = s.peakMemory()
	reader, writer := io.Pipe()
	go func() {
		out := func(kind string, value any) { check(json.NewEncoder(writer).Encode(map[string]any{kind: value})) }
		out("tares_export", 1)
		for n := range sessions {
			for _, e := range usualSession(n, time.Hour+90*24*time.Hour/time.Duration(sessions)*time.Duration(sessions-n)) {
				out("event", api.Event{Event: e, Sender: "alpha"})
			}
		}
		for n := range sessions {
			state := api.Rejected
			if n < 100 || n%2 == 0 {
				state = api.MemoryStates[n%2]
			}
			out("memory", api.Memory{ID: fmt.Sprint("m", n), Text: "Use cents.", State: state, Created: time.Now(), Repository: event.Repo{Remote: fmt.Sprint("example.com/repo", n%3)}})
		}
		for n := 0; n < sessions; n += 4 {
			out("summary", api.Summary{ID: usualID(n), Session: usualID(n), Time: time.Now(), State: api.SummaryFailed})
		}
		out("end", true)
		writer.Close()
	}()
	must(s.client(s.admin).Import(b.Context(), reader))
	s.ship(s.plugin, sampleCrew()...)
	return s, peak
}

// comparison times each of names on two servers. It prints every ratio to the log, and the worst as a row.
type comparison func(what string, rounds int, run func(s *served, name string), names ...string)

func comparer(large, small *served, sizes string, goal float64) comparison {
	return func(what string, rounds int, run func(s *served, name string), names ...string) {
		worst, detail := 0.0, ""
		for _, name := range names {
			times := rehearsal.Medians(rounds, func() { run(large, name) }, func() { run(small, name) })
			ratio, line := float64(times[0])/float64(times[1]), fmt.Sprintf("%s: %v against %v", name, times[0].Round(10*time.Microsecond), times[1].Round(10*time.Microsecond))
			if fmt.Printf("%.2f %s\n", ratio, line); ratio > worst {
				worst, detail = ratio, line
			}
		}
		rehearsal.Figure(fmt.Sprintf("Worst of %d %s, %s", len(names), what, sizes), worst, goal, "×", detail)
	}
}

// callOverStdio starts the plugin's MCP server in the repository "app", and makes one call.
func (s *served) callOverStdio(call string) {
	name, arguments, _ := strings.Cut(call, " ")
	cmd := s.Command(filepath.Join(s.Dir, "app"), "tares", "mcp")
	in, out := must(cmd.StdinPipe()), must(cmd.StdoutPipe())
	check(cmd.Start())
	must(fmt.Fprintf(in, `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":%q,"arguments":%s}}`+"\n", name, arguments))
	answer := must(bufio.NewReader(out).ReadString('\n'))
	check(errors.Join(in.Close(), cmd.Wait()))
	if !strings.Contains(answer, `items\":[{`) && name != "set_session_flow" || !strings.Contains(answer, `"result"`) {
		s.t.Fatal(call, answer)
	}
}

// browserSends makes a request as a browser with cookie does, and returns the head of the answer as soon as that has come.
func (s *served) browserSends(method, path, fields, cookie string) http.Header {
	r := must(http.NewRequest(method, s.URL+path, strings.NewReader(fields)))
	r.Header = http.Header{"Content-Type": {"application/x-www-form-urlencoded"}, "Cookie": {cookie}}
	response, err := direct.Do(r)
	check(err)
	defer response.Body.Close()
	if response.StatusCode >= http.StatusBadRequest {
		s.t.Fatal(path, response.Status)
	}
	return response.Header
}

// stock holds things that can be done only once, so that no round repeats another's.
type stock map[*served][]string

func newStock(count int, item func(s *served, n int) string, servers ...*served) stock {
	made := stock{}
	for _, s := range servers {
		for n := range count {
			made[s] = append(made[s], item(s, n))
		}
	}
	return made
}

// fill puts the next item in place of mark, if line has one.
func (k stock) fill(s *served, line, mark string) string {
	if strings.Contains(line, mark) {
		line, k[s] = strings.Replace(line, mark, k[s][0], 1), k[s][1:]
	}
	return line
}

// compareConsoleActions times what a person does in the console, other than reading.
func compareConsoleActions(compare comparison, proposals stock, servers ...*served) {
	const rounds = 21
	keys := newStock(rounds, func(s *served, _ int) string {
		return must(s.client(s.admin).CreateKey(s.t.Context(), "alpha", []api.Scope{api.Read})).ID
	}, servers...)
	links := newStock(rounds, func(s *served, _ int) string {
		_, code := s.request(s.admin, http.MethodPost, "/api/signin", "")
		return strings.Trim(code, "\"\n")
	}, servers...)
	cookies := newStock(rounds+1, func(s *served, _ int) string {
		cookie, _, _ := strings.Cut(s.browserSends(http.MethodPost, "/signin", "key="+s.admin, "").Get("Set-Cookie"), ";")
		return cookie
	}, servers...)
	summaries := newStock(rounds, func(_ *served, n int) string { return usualID(4 * n) }, servers...)

	compare("sign-in and live routes", rounds, func(s *served, name string) {
		switch name {
		case "/live, to its first byte":
			s.browserSends(http.MethodGet, "/live", "", cookies[s][0])
		case "sign in by link":
			s.browserSends(http.MethodGet, links.fill(s, "/signin?code=LINK", "LINK"), "", "")
		case "sign in by key":
			s.browserSends(http.MethodPost, "/signin", "key="+s.admin, "")
		case "sign out":
			s.browserSends(http.MethodPost, "/signout", "", cookies.fill(s, "COOKIE", "COOKIE"))
		}
	}, "/live, to its first byte", "sign in by link", "sign in by key", "sign out")
	compare("forms", rounds, func(s *served, form string) {
		path, fields, _ := strings.Cut(proposals.fill(s, keys.fill(s, summaries.fill(s, form, "FAILED"), "KEY"), "PROPOSED"), " ")
		s.browserSends(http.MethodPost, path, fields, cookies[s][0])
	}, "/memory/PROPOSED state=rejected", "/crews/shop-1/commands action=halt", "/settings/provider model=", "/settings/retention days=",
		"/settings/keys name=alpha&scope=read", "/settings/keys/KEY/revoke", "/summaries/retry id=FAILED")
}

func BenchmarkLargeRecord(b *testing.B) {
	small, _ := filled(b, 100)
	large, peak := filled(b, 10_000)
	compare := comparer(large, small, "1,000,000 events / 10,000", 2)
	const first = "00000000-0"
	compare("pages", 41, (*served).get, "/", "/projects/challenger", "/sessions", "/sessions?repo=repo1&outcome=findings", "/sessions?outcome=waived", "/sessions?q=a",
		"/sessions?q=cart+add", "/sessions?q=absent", "/sessions?q=feature+"+first[:8], "/sessions/"+first, "/events", "/events?type=challenge_commit", "/events?label=verdict=FAIL,branch=branch1",
		"/events?label=repo=repo1,branch=tares/T1", "/events?label=repo=shop,branch=branch1", "/events?label=repo=repo0,branch=branch1", "/events?label=repo=shop,verdict=FAIL", "/events?session="+first, "/insights?days=90", "/memory", "/memory?state=accepted", "/settings",
		"/crews/shop-1", "/crews/shop-1?tab=graph", "/crews/shop-1?tab=timeline", "/crews/shop-1?tab=summaries", "/crews/shop-1/tickets/T1")
	calls := []string{"list_sessions {}", `list_sessions {"search":"cart"}`, `read_timeline {"session_id":"` + first + `"}`, "query_events {}", `query_events {"labels":["verdict=FAIL"]}`, "recall_memory {}"}
	compare("MCP calls", 41, func(s *served, call string) {
		name, arguments, _ := strings.Cut(call, " ")
		if answer := s.callTool(s.plugin, name, json.RawMessage(arguments)); !strings.Contains(answer, "items") {
			b.Fatal(call, answer)
		}
	}, calls...)
	for _, s := range []*served{large, small} {
		s.Sh(s.Repo("app", nil), "git remote add origin git@example.com:repo0")
	}
	compare("MCP calls through the plugin", 11, (*served).callOverStdio, append(calls, `set_session_flow {"flow":"challenger"}`)...)
	proposals := newStock(50, func(_ *served, n int) string { return fmt.Sprint("m", 2*n) }, large, small)
	compare("commands", 11, func(s *served, line string) { s.Sh(s.Dir, "tares "+proposals.fill(s, line, "PROPOSED")) },
		"sessions list", "sessions show "+first, "events", "events --type challenge_commit --json", "memory list", "memory accept PROPOSED", "memory reject PROPOSED",
		"key create", "key list", `key revoke $(tares key create 2>&1 | awk '/^Key/ {print $2}')`, "open --print", "mcp --transport streamable-http", "__complete sessions show 0")

	short, long := newWriter(large.Stage, "short").write(25, "ok"), newWriter(large.Stage, "long").write(10_000, "ok")
	short.finish(large)
	long.finish(large)
	times := rehearsal.Medians(101, func() { large.get("/sessions/long") }, func() { large.get("/sessions/short") })
	rehearsal.Ratio("A session's page, 10,000 turns / 25", times[0], times[1], 1.2)
	rehearsal.Figure("The server's peak memory, importing and serving 1,000,000 events", peak(), 150, "MB", "")

	restart := func(s *served) func() { return func() { s.Sh(s.Dir, "tares down; tares up --detach") } }
	times = rehearsal.Medians(5, restart(large), restart(small))
	rehearsal.Ratio("tares down and up, 1,000,000 events / 10,000", times[0], times[1], 2)
	compareConsoleActions(compare, proposals, large, small) // last, since retried summaries keep the servers busy
}

func BenchmarkLargeCrew(b *testing.B) {
	// Each ticket has been reviewed twice, and follows another.
	reported := func(tickets int) *served {
		s, board := serve(b), event.Board{Crew: "shop-1", SupervisorPID: 1, Counts: map[string]int{}}
		for n := range tickets {
			ticket := event.Ticket{
				ID: fmt.Sprint("T", n), Title: "Add a feature", State: []string{"building", "waiting", "reviewing", "merged"}[n%4],
				After: []string{fmt.Sprint("T", n/2)}, Spans: []event.Span{{Work: "builder", Start: time.Now()}},
			}
			board.Tickets = append(board.Tickets, ticket)
			board.Counts[ticket.State]++
			station := newScript("builder-"+ticket.ID, "shop", "tares/"+ticket.ID, time.Hour)
			station.labels = map[string]string{event.LabelCrew: board.Crew, event.LabelTicket: ticket.ID}
			s.ship(s.plugin, station.review("Add it", 1, negativeTotal).review("Add it", 2).events...)
		}
		diff := "diff --git a/a b/a\n@@\n" + strings.Repeat("+const total = 0;\n", 10*tickets)
		s.ship(s.plugin, crewEvent(event.CrewBoard, board), crewEvent(event.CrewTicket, event.TicketRecord{Ticket: board.Tickets[0], Diff: diff}))
		return s
	}
	comparer(reported(200), reported(20), "200 tickets and 2,000 lines of diff / a tenth", 10)("pages of a crew", 21, (*served).get,
		"/", "/crews/shop-1", "/crews/shop-1?tab=graph", "/crews/shop-1?tab=timeline", "/crews/shop-1/tickets/T0")
}

func BenchmarkPostedTranscript(b *testing.B) {
	s := serve(b)
	post := func(turns int) func() {
		lines := rehearsal.Transcript("SESSION", 0, turns, source()[:8000])
		return func() {
			if _, answer := s.request(s.plugin, http.MethodPost, "/ingest/claude_code", strings.ReplaceAll(lines, "SESSION", event.NewID())); !strings.Contains(answer, `"refused":0`) {
				b.Fatal(answer)
			}
		}
	}
	times := rehearsal.Medians(5, post(1000), post(100))
	rehearsal.Ratio("POST /ingest/claude_code, 1,000 turns / 100", times[0], times[1], 12)
}

func BenchmarkTransfer(b *testing.B) {
	var exports, imports [2]time.Duration
	for i, sessions := range []int{1000, 100} {
		from, stop := filled(b, sessions)
		stop()
		to := serve(b)
		exports[i] = timed(func() { from.Must(to.Dir, "tares", "export", "record.jsonl") })
		imports[i] = timed(func() { to.Must(to.Dir, "tares", "import", "record.jsonl") })
	}
	rehearsal.Ratio("Export, 100,000 events / 10,000", exports[0], exports[1], 12)
	rehearsal.Ratio("Import, 100,000 events / 10,000", imports[0], imports[1], 12)
}

func BenchmarkMemory(b *testing.B) {
	var rejects, accepts, starts []func()
	for _, count := range []int{500, 50} {
		s, export := serve(b), `{"tares_export":1}`+"\n"
		w := newWriter(s.Stage, "s")
		w.dir = s.Repo("app", nil)
		root := s.Sh(w.dir, "git rev-parse HEAD")
		for n := range count {
			export += fmt.Sprintf(`{"memory":{"id":"m%d","state":"accepted","text":%q,"repository":{"root":%q}}}`+"\n", n, strings.Repeat("Use cents. ", 10), root)
		}
		must(s.client(s.admin).Import(b.Context(), strings.NewReader(export+`{"end":true}`)))
		rejects = append(rejects, func() { s.Must(s.Dir, "tares", "memory", "reject", "m0") }) // so that each accept changes something
		accepts, starts = append(accepts, func() { s.Must(s.Dir, "tares", "memory", "accept", "m0") }), append(starts, func() { w.hook("SessionStart") })
	}
	times := rehearsal.Medians(21, slices.Concat(rejects, accepts, starts)...)
	rehearsal.Ratio("tares memory accept, 500 accepted / 50", times[2], times[3], 2)
	rehearsal.Ratio("SessionStart hook, 500 accepted memories / 50", times[4], times[5], 2)
}

func BenchmarkLargeTranscript(b *testing.B) {
	s := serve(b)
	peak := peakMemory(s.Processes)
	var times []time.Duration
	for _, megabytes := range []int{100, 10} {
		w := newWriter(s.Stage, fmt.Sprint("mb", megabytes))
		for size := 0; size < megabytes*1e6; size = int(must(os.Stat(w.path())).Size()) {
			w.write(20, source()[w.turns%40_000:][:8000])
		}
		times = append(times, timed(func() {
			w.hook("Stop")
			s.await(w.id, func(s api.Session) bool { return s.Prompts == w.turns })
		}))
	}
	rehearsal.Ratio("Shipping a transcript, 100 MB / 10 MB", times[0], times[1], 12)
	rehearsal.Figure("Peak memory of the server or the shipper meanwhile", peak(), 150, "MB", "")
}

func BenchmarkStreamingHook(b *testing.B) {
	s := serve(b)
	s.Write(s.Dir, rehearsal.Files{"main.go": "package main\nfunc main() {}\n"})
	build := exec.Command("go", "build", "-o", "empty", "main.go")
	build.Dir = s.Dir
	must(build.Output())
	w := newWriter(s.Stage, "streaming")
	w.dir = s.Repo("app", nil)
	launch := func(program, name string) func() {
		s.Write(s.Dir, rehearsal.Files{name: w.payload(name)})
		return func() {
			cmd := s.Command(w.dir, program)
			input := must(os.Open(filepath.Join(s.Dir, name)))
			defer input.Close()
			cmd.Stdin = input
			check(cmd.Run())
		}
	}
	hook := filepath.Join(rehearsal.Bin(), "tares-hook")
	times := rehearsal.Medians(500, launch(filepath.Join(s.Dir, "empty"), "nothing"), launch(hook, "PostToolBatch"), func() { w.write(1, "ok") })
	w.finish(s)
	rehearsal.Ratio("Idle PostToolBatch hook while streaming / empty Go program", times[1], times[0], 2)
}
