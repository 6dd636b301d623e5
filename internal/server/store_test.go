package server_test

import (
	"bytes"
	"database/sql"
	"math"
	"math/rand/v2"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"tares/internal/api"
	"tares/internal/event"
	"tares/internal/rehearsal"
	"tares/internal/server/store"
)

// record is a store that a test uses directly.
type record struct {
	*store.Store
	t testing.TB
}

func openRecord(t testing.TB, address string) record {
	r := record{must(store.Open(t.Context(), address)), t}
	t.Cleanup(func() { r.Close() })
	return r
}

func (r record) add(sender string, events ...event.Event) (receipt api.Receipt) {
	batch := r.NewBatch(&receipt)
	for _, e := range events {
		check(batch.Add(r.t.Context(), api.Event{Event: e, Sender: sender}))
	}
	check(batch.Flush(r.t.Context()))
	return receipt
}

func (r record) export() string {
	var out bytes.Buffer
	check(r.Export(r.t.Context(), &out))
	return out.String()
}

func (r record) found(q api.SessionQuery) (ids []string) {
	for _, s := range must(r.Sessions(r.t.Context(), q)).Items {
		ids = append(ids, s.ID)
	}
	return ids
}

// propose finishes a session's summary with proposals.
func (r record) propose(session string, wordings ...string) []api.Memory {
	ctx := r.t.Context()
	var proposals []api.Memory
	for _, wording := range wordings {
		proposals = append(proposals, api.Memory{Text: wording, Repository: must(r.Session(ctx, session, nil)).Repository})
	}
	check(r.Finish(ctx, store.Job{Summary: session}, api.Summary{ID: session, Session: session, State: api.SummaryWritten, Text: "Written."}, proposals))
	return must(r.Memories(ctx, api.MemoryQuery{Summary: session})).Items
}

// TestStore is one suite for both databases.
func TestStore(t *testing.T) {
	t.Parallel()
	newDatabase := rehearsal.Postgres(t)
	for name, test := range map[string]func(*testing.T, record){
		"repeats": testRepeats, "queries": testQueries, "search": testSearch, "odd events": testOddEvents, "clock": testClock,
		"memory": testMemory, "crews": testCrews, "retention": testRetention, "transfer": testTransfer,
	} {
		t.Run("SQLite/"+name, func(t *testing.T) { test(t, openRecord(t, filepath.Join(t.TempDir(), "record.db"))) })
		t.Run("PostgreSQL/"+name, func(t *testing.T) { test(t, openRecord(t, newDatabase())) })
	}
	t.Run("PostgreSQL/dropped connections", func(t *testing.T) { testDroppedConnections(t, newDatabase()) })
}

func testDroppedConnections(t *testing.T, address string) {
	writer, reader := openRecord(t, address), openRecord(t, address)
	admin := must(sql.Open("pgx", address))
	defer admin.Close()
	awaitNews := func() {
		changed := reader.Changed(store.Pages)
		rehearsal.Eventually(t, "the other replica hears of a change", func() bool {
			_ = writer.SaveSettings(t.Context(), store.Settings{}) // a dropped connection fails once
			select {
			case <-changed:
				return true
			default:
				return false
			}
		})
	}
	awaitNews()
	must(admin.Exec(`SELECT pg_terminate_backend(pid, 10000) FROM pg_stat_activity WHERE datname = current_database() AND pid <> pg_backend_pid()`))
	awaitNews()
	awaitNews() // the first may only have been word of the reconnection
}

func testRepeats(t *testing.T, r record) {
	events := sampleSession("s")
	r.add("alpha", events[:5]...)
	equal(t, "the receipt", r.add("alpha", slices.Concat(events, events)...), api.Receipt{Stored: len(events) - 5, Duplicates: len(events) + 5})
	s := must(r.Session(t.Context(), "s", nil))
	var badges []string
	for _, review := range s.Reviews {
		badges = append(badges, review.Badge())
	}
	equal(t, "the badges", badges, []string{"Findings (1)", "Pass", "Waived (1)", "Unreviewed"})
	equal(t, "the totals", []any{s.Prompts, s.ToolCalls, s.Tokens.Total(), s.CostUSD, s.Project}, []any{1, 3, int64(83800), 1.84, api.ChallengerProject})
	tallies := map[store.Tally]int64{}
	for _, day := range must(r.Days(t.Context(), store.RepoScope("shop"), 2)) {
		for name, amount := range day.Tallies {
			tallies[name] += amount
		}
	}
	equal(t, "the tallies", []int64{tallies[store.FirstRounds], tallies[store.PassesByRound[1]], tallies[store.Waivers], tallies[store.MicroUSD]}, []int64{2, 1, 1, 1_840_000})
}

// testQueries compares random queries, read a page at a time, with a plain filter of the same events.
func testQueries(t *testing.T, r record) {
	events, random := sampleMonth(), rand.New(rand.NewPCG(1, 2))
	r.add("alpha", events...)
	slices.SortStableFunc(events, func(a, b event.Event) int { return b.Time.Compare(a.Time) })
	pick := func() event.Event { return events[random.IntN(len(events))] }
	for range 60 {
		q, wanted := api.EventQuery{Paging: api.Paging{Limit: 5 + random.IntN(60)}}, slices.Clone(events)
		keep := func(holds func(event.Event) bool) {
			wanted = slices.DeleteFunc(wanted, func(e event.Event) bool { return !holds(e) })
		}
		if random.IntN(2) == 0 {
			q.Type = pick().Type
			keep(func(e event.Event) bool { return e.Type == q.Type })
		}
		for _, name := range []string{event.LabelRepo, event.LabelBranch, event.LabelVerdict} {
			if value := pick().Labels[name]; value != "" && random.IntN(2) == 0 {
				q.Labels = append(q.Labels, name+"="+value)
				keep(func(e event.Event) bool { return e.Labels[name] == value })
			}
		}
		switch e := pick(); random.IntN(4) {
		case 0:
			q.Session = e.SessionID
			keep(func(other event.Event) bool { return other.SessionID == e.SessionID })
		case 1:
			q.Within = &event.Repo{Remote: "example.com/" + e.Labels[event.LabelRepo]}
			keep(func(other event.Event) bool { return other.Labels[event.LabelRepo] == e.Labels[event.LabelRepo] })
		}
		got := allEvents(t, r, q)
		if !slices.EqualFunc(got, wanted, func(a api.Event, b event.Event) bool { return a.ID == b.ID }) {
			t.Fatalf("%+v found %d events, want %d", q, len(got), len(wanted))
		}
	}
}

func testSearch(t *testing.T, r record) {
	r.add("alpha", slices.Concat(sampleSession("aaaa-1"), newScript("aaaa-2", "docs", "main", time.Minute).ask("Émigré 割引を追加 100%").events)...)
	for search, want := range map[string][]string{
		"": {"aaaa-2", "aaaa-1"}, "d": {"aaaa-2", "aaaa-1"}, "DI": {"aaaa-1"}, "coup depre": {"aaaa-1"}, "coupon émigré": nil,
		"é": {"aaaa-2"}, "ém": {"aaaa-2"}, "è": nil, "割引": {"aaaa-2"}, "100%": {"aaaa-2"}, "'; --x": nil,
	} {
		equal(t, "a search for "+search, r.found(api.SessionQuery{Search: search}), want)
	}
	equal(t, "waived", r.found(api.SessionQuery{Outcome: api.Waived, Repo: "shop", Project: api.ChallengerProject}), []string{"aaaa-1"})
	docs := &event.Repo{Remote: "example.com/docs"}
	equal(t, "within a repository", r.found(api.SessionQuery{Within: docs}), []string{"aaaa-2"})
	_, err := r.Session(t.Context(), "aaaa", nil)
	refused(t, err, http.StatusBadRequest)
	_, err = r.Timeline(t.Context(), api.TimelineQuery{Session: "aaaa-1", Within: docs})
	refused(t, err, http.StatusNotFound)
}

func testOddEvents(t *testing.T, r record) {
	s := newScript("odd", "a\x00b", strings.Repeat("長", 3000), time.Hour).ask("nul \x00 here").add("from_the_future", nil, []int{1}).add(event.ChallengeCommit, nil, "no object")
	receipt := r.add("alpha", append([]event.Event{{ID: "timeless", Type: "t", Source: "s"}, {Time: time.Now()}}, s.events...)...)
	equal(t, "stored and refused", []int{receipt.Stored, receipt.Refused}, []int{4, 2})
	timeline := must(r.Timeline(t.Context(), api.TimelineQuery{Session: "odd"}))
	equal(t, "an unknown event's data", string(timeline.Events[2].Data), "[1]")
	equal(t, "a review without a verdict", timeline.Session.Reviews[0].Badge(), "Unreviewed")

	// A count beyond reason must not overflow a tally that every session adds to.
	for id, used := range map[string]int64{"absurd": math.MaxInt64, "usual": 7} {
		r.add("alpha", newScript(id, "shop", "main", time.Hour).add(event.ModelUsage, nil, event.Entry{Tokens: event.Tokens{Input: used}}).events...)
	}
	var total int64
	for _, day := range must(r.Days(t.Context(), store.ScopeAll, 2)) {
		total += day.Tallies[store.ClaudeTokens]
	}
	equal(t, "the tokens", total, 7)
}

func testClock(t *testing.T, r record) {
	s := newScript("s", "shop", "main", time.Hour).challenge(event.ChallengePlan, event.Pass, 0, event.Challenge{}).review("Change", 1)
	s.at = s.at.Add(-48 * time.Hour)
	r.add("alpha", s.challenge(event.ChallengePlan, event.Timeout, 0, event.Challenge{}).review("Change", 2, negativeTotal).end(1)...)
	session := must(r.Session(t.Context(), "s", nil))
	equal(t, "the latest word", []string{session.Plan.Badge(), session.Reviews[1].Badge()}, []string{"Unreviewed", "Findings (1)"})
	equal(t, "the sessions", r.found(api.SessionQuery{}), []string{"s"})
}

func testMemory(t *testing.T, r record) {
	ctx := t.Context()
	r.add("alpha", slices.Concat(sampleSession("one"), sampleSession("two"))...)
	first := r.propose("one", "Use cents.", "Use tabs.", "Undecided.")
	must(r.Decide(ctx, strings.ToUpper(first[0].ID), api.Decision{State: api.Accepted, Text: "Use\r\nwhole cents."}, "alpha"))
	must(r.Decide(ctx, first[1].ID, api.Decision{State: api.Rejected}, "alpha"))
	equal(t, "proposals that repeat a rejected one", len(r.propose("two", "use tabs.")), 0)
	equal(t, "what outlives a second summary", len(r.propose("one")), 2)
	accepted := must(r.Memories(ctx, api.MemoryQuery{State: api.Accepted, Within: &event.Repo{Root: "shop"}})).Items
	equal(t, "the accepted memory", []any{len(accepted), accepted[0].Text, accepted[0].DecidedBy}, []any{1, "Use whole cents.", "alpha"})
	equal(t, "a fork's memory", len(must(r.Memories(ctx, api.MemoryQuery{Within: &event.Repo{Root: "shop", Remote: "example.com/fork"}})).Items), 0)
	_, err := r.Decide(ctx, first[0].ID, api.Decision{State: api.Accepted, Text: strings.Repeat("x", api.MaxMemory+1)}, "alpha")
	refused(t, err, http.StatusBadRequest)
}

func testCrews(t *testing.T, r record) {
	ctx, halt := t.Context(), api.CrewCommand{Action: api.CrewHalt}
	r.add("alpha", sampleCrew()...)
	equal(t, "another's boards refused", r.add("beta", crewEvent(event.CrewBoard, event.Board{})).Refused, 1)
	refused(t, r.SendCommand(ctx, "shop-1", halt, api.Key{Name: "beta", Scopes: []api.Scope{api.Admin}}), http.StatusForbidden)
	refused(t, r.SendCommand(ctx, "shop-1", halt, api.Key{Name: "alpha", Scopes: []api.Scope{api.Read, api.Ingest}}), http.StatusForbidden)
	check(r.SendCommand(ctx, "shop-1", halt, api.Key{Name: "alpha", Scopes: []api.Scope{api.Admin}}))
	waiting := must(r.WaitingCommands(ctx, "shop-1", "alpha"))
	equal(t, "the commands", []any{len(waiting), waiting[0].By, len(must(r.WaitingCommands(ctx, "shop-1", "beta")))}, []any{1, "alpha", 0})
	refused(t, r.AckCommand(ctx, "shop-1", "beta", waiting[0].ID, api.CommandOutcome{}), http.StatusNotFound)
	check(r.AckCommand(ctx, "shop-1", "alpha", waiting[0].ID, api.CommandOutcome{}))
	equal(t, "commands left", len(must(r.WaitingCommands(ctx, "shop-1", "alpha"))), 0)
	stale := crewEvent(event.CrewBoard, event.Board{SupervisorPID: 1})
	stale.Time = stale.Time.Add(-time.Hour)
	r.add("alpha", stale)
	for _, asker := range []string{"beta", "alpha"} {
		check(r.Hear(ctx, "shop-1", asker))
		equal(t, "running, once "+asker+" asks for commands", must(r.Crew(ctx, "shop-1")).Running(), asker == "alpha")
	}
	equal(t, "a ticket's reviews", len(must(r.CrewReviews(ctx, "shop-1", event.LabelTicket, "T1"))), 2)
}

func testRetention(t *testing.T, r record) {
	ctx := t.Context()
	r.add("alpha", slices.Concat(sampleSession("new"), newScript("old", "attic", "main", 100*time.Hour).ask("Forgotten words").review("Dust", 1).end(1))...)
	r.propose("old", "Kept.")
	check(r.Prune(ctx, time.Now().AddDate(10, 0, 0)))
	equal(t, "without a retention", r.found(api.SessionQuery{}), []string{"new", "old"})
	check(r.SaveSettings(ctx, store.Settings{RetentionDays: 2}))
	check(r.Prune(ctx, time.Now()))
	equal(t, "with one", []any{r.found(api.SessionQuery{}), must(r.RepoNames(ctx))}, []any{[]string{"new"}, []string{"shop"}})
	if left := r.export(); strings.Contains(left, "Forgotten") || strings.Contains(left, "Written.") || !strings.Contains(left, "Kept.") {
		t.Errorf("want the old session and its summary gone, and its memory kept:\n%s", left)
	}
}

func testTransfer(t *testing.T, r record) {
	ctx, from := t.Context(), openRecord(t, filepath.Join(t.TempDir(), "from.db"))
	from.add("alpha", slices.Concat(sampleMonth(), sampleSession("s"), sampleCrew(), []event.Event{crewEvent(event.CrewDrained, event.Drained{Tickets: []string{"T1"}})})...)
	must(from.Decide(ctx, from.propose("s", "Use cents.")[0].ID, api.Decision{State: api.Accepted}, "alpha"))
	whole := from.export()
	_, err := r.Import(ctx, strings.NewReader(whole[:len(whole)/2]))
	refused(t, err, http.StatusBadRequest)
	must(r.Import(ctx, strings.NewReader("\ufeff"+strings.ReplaceAll(whole, "\n", "\r\n\r\n"))))
	equal(t, "the export of an import", r.export(), whole)
	equal(t, "the sessions", must(r.Sessions(ctx, api.SessionQuery{})), must(from.Sessions(ctx, api.SessionQuery{})))
	equal(t, "new items in a second import", must(r.Import(ctx, strings.NewReader(whole))).Stored, 0)
	for _, other := range []string{"", `{"type":"user"}`, `{"tares_export":2}`} {
		_, err := r.Import(ctx, strings.NewReader(other))
		refused(t, err, http.StatusBadRequest)
	}
}
