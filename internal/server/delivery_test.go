package server_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"tares/internal/api"
	"tares/internal/event"
	"tares/internal/rehearsal"
	"tares/internal/transcript"
)

// writer stands in for a Claude Code session where a test needs one to be huge
// or damaged. The hook, the shipper and the server are real.
type writer struct {
	*rehearsal.Stage
	id, dir string
	turns   int
}

func newWriter(on *rehearsal.Stage, id string) *writer {
	return &writer{Stage: on, id: id, dir: on.Dir}
}

func (w *writer) path() string { return filepath.Join(w.Dir, w.id+".jsonl") }

func (w *writer) payload(name string) string {
	return fmt.Sprintf(`{"hook_event_name":%q,"session_id":%q,"cwd":%q,"transcript_path":%q,"reason":"other"}`, name, w.id, w.dir, w.path())
}

func (w *writer) hook(name string) {
	cmd := w.Command(w.dir, "tares-hook")
	cmd.Stdin = strings.NewReader(w.payload(name))
	must(cmd.Output())
}

func appendTo(path, content string) {
	file := must(os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600))
	must(file.WriteString(content))
	check(file.Close())
}

func (w *writer) write(turns int, output string) *writer {
	appendTo(w.path(), rehearsal.Transcript(w.id, w.turns, turns, output))
	w.turns += turns
	return w
}

// outbox returns the one that the writer's hooks have used.
func (w *writer) outbox() event.Outbox {
	return event.Outbox(must(filepath.Glob(filepath.Join(w.Getenv("TARES_HOME"), "outbox", "*")))[0])
}

func (w *writer) killShipper() {
	for _, p := range w.Processes() {
		if args, _ := p.CmdlineSlice(); slices.Contains(args, "ship") {
			_ = p.Kill() // it may have just exited
		}
	}
}

func (s *served) await(id string, holds func(api.Session) bool) (session api.Session) {
	s.t.Helper()
	rehearsal.Eventually(s.t, "session "+id+" has arrived", func() bool {
		timeline, _ := s.client(s.admin).Timeline(s.t.Context(), api.TimelineQuery{Session: id, Paging: api.Paging{Limit: 1}})
		session = timeline.Session
		return holds(session)
	})
	return session
}

// finish ends the session, and checks that the record has each turn once and in order.
func (w *writer) finish(s *served) {
	s.t.Helper()
	w.hook("SessionEnd")
	session := s.await(w.id, func(s api.Session) bool { return !s.Ended.IsZero() })
	equal(s.t, "prompts, calls and tokens", []int{session.Prompts, session.ToolCalls, int(session.Tokens.Total())}, []int{w.turns, w.turns, 1100 * w.turns})
	prompts := allEvents(s.t, s.client(s.admin), api.EventQuery{Session: w.id, Type: event.UserMessage, Paging: api.Paging{Limit: api.MaxLimit}})
	equal(s.t, "prompts", len(prompts), w.turns)
	for i, e := range prompts {
		if want := fmt.Sprint("Prompt ", w.turns-1-i); e.Gist() != want {
			s.t.Fatalf("got %q where %q belongs", e.Gist(), want)
		}
	}
}

func (s *served) problems() (told string) {
	for _, e := range allEvents(s.t, s.client(s.admin), api.EventQuery{Type: event.RecordProblem}) {
		told += string(e.Data)
	}
	return told
}

func TestKillsLoseAndRepeatNothing(t *testing.T) {
	t.Parallel()
	s, random := serve(t), rand.New(rand.NewPCG(3, 4))
	w, reviews := newWriter(s.Stage, "long"), newScript("reviews", "shop", "main", time.Hour)
	for round := range 10 {
		w.write(500, "ok").hook("Stop")
		check(w.outbox().Append(reviews.review(strconv.Itoa(round), 1).events[round+1]))
		// The pause only chooses the moment; any must do.
		if time.Sleep(time.Duration(random.IntN(400)) * time.Millisecond); round%2 == 0 {
			w.killShipper()
		} else {
			s.kill()
			s.up()
		}
	}
	w.finish(s)
	var order string
	for _, review := range s.await("reviews", func(s api.Session) bool { return s.ID != "" }).Reviews {
		order += review.Subject
	}
	equal(t, "the reviews", order, "0123456789")
	equal(t, "problems", s.problems(), "")
}

func TestDamagedLinesAreReportedAndHoldUpNothing(t *testing.T) {
	t.Parallel()
	s := serve(t)
	w, bad := newWriter(s.Stage, "torn"), "not JSON\n"+strings.Repeat("x", transcript.MaxLine+1)+"\n"
	appendTo(w.write(1, "ok").path(), bad)

	// Half a line waits for its other half while the session lives.
	turn := rehearsal.Transcript(w.id, 1, 1, "ok")
	appendTo(w.path(), turn[:40])
	w.hook("Stop")
	s.await(w.id, func(s api.Session) bool { return s.Prompts == 1 })
	appendTo(w.path(), turn[40:])
	w.turns++
	appendTo(w.write(1, "ok").path(), turn[:40])

	check(w.outbox().Exclusively(func() error { appendTo(w.outbox().Path("events.jsonl"), `{"id":"to`); return nil }))
	check(w.outbox().Append(newScript(w.id, "shop", "main", time.Minute).review("After the tear", 1).events[1]))
	w.finish(s)
	equal(t, "reviews", s.await(w.id, func(api.Session) bool { return true }).Codex.Passed, 1)
	told := s.problems()
	contains(t, "the problems", told, "longer than 16 MB", "An event in the outbox was left out")
	equal(t, "lines that were no JSON", strings.Count(told, "not a JSON object"), 2)

	var receipt api.Receipt
	for range 2 {
		_, answer := s.request(s.plugin, http.MethodPost, "/ingest/claude_code", bad+rehearsal.Transcript("posted", 0, 1, "PASSWORD=hunter22"))
		check(json.Unmarshal([]byte(answer), &receipt))
	}
	equal(t, "the second receipt", receipt, api.Receipt{Duplicates: rehearsal.EventsPerTurn, Refused: 2, Problems: []string{"line 1: it is not a JSON object", "line 2: it is longer than 16 MB"}})
	contains(t, "a posted secret", s.Must(s.Dir, "tares", "events", "--session", "posted"), "PASSWORD=[masked]")
}

func TestEventsFromANewerTaresWaitForANewerServer(t *testing.T) {
	t.Parallel()
	s := serve(t)
	w := newWriter(s.Stage, "s")
	w.hook("SessionStart")
	newer := event.NewProblem("id", "", "")
	newer.Format++
	check(w.outbox().Append(newer))
	w.hook("Stop")
	rehearsal.Eventually(t, "the shipper says why", func() bool { return strings.Contains(s.file("outbox", "local", "shipper.log"), "install that version") })
	equal(t, "the outbox is empty", w.outbox().Empty(), false)
}

func TestAFullDiskLosesNothing(t *testing.T) {
	t.Parallel()
	s := serve(t)
	s.Must(s.Dir, "tares", "down")
	s.Sh(s.Dir, "ulimit -f 2000; tares up --detach") // no file of the server's can grow past a megabyte or two
	w := newWriter(s.Stage, "large").write(400, strings.Repeat("output ", 1500))
	s.Write(s.Dir, rehearsal.Files{"payload": w.payload("Stop")})
	contains(t, "a hook that cannot write", s.Sh(s.Dir, "ulimit -f 0; tares-hook < payload"), "cannot record this session", "doctor")
	w.hook("Stop")
	rehearsal.Eventually(t, "the shipper says why", func() bool { return strings.Contains(s.file("outbox", "local", "shipper.log"), "disk is full") })
	s.Must(s.Dir, "tares", "sessions", "list")
	s.Must(s.Dir, "tares", "down")
	s.up()
	w.finish(s)
}

func TestADamagedDatabaseIsNamedAndLeftAlone(t *testing.T) {
	t.Parallel()
	s := serve(t)
	s.ship(s.plugin, sampleMonth()...)
	s.Must(s.Dir, "tares", "down")
	path, sound := filepath.Join(s.Getenv("TARES_HOME"), "server", "record.db"), s.file("server", "record.db")
	for _, from := range []int{0, len(sound) / 2} {
		damaged := sound[:from] + strings.Repeat("?", len(sound)-from)
		check(os.WriteFile(path, []byte(damaged), 0o600))
		result := s.Run(s.Dir, "sh", "-c", "tares up --detach && tares events --limit 1000; status=$?; tares down; exit $status")
		contains(t, "the error", result.String(), "exit status 1", "database is damaged", "move it away")
		equal(t, "the file is as it was", s.file("server", "record.db") == damaged, true)
	}
	check(os.Rename(path, path+".damaged"))
	s.up()
	equal(t, "a fresh record", s.Must(s.Dir, "tares", "sessions", "list", "--json"), "[]")
}
