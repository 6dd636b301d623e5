package server_test

import (
	"database/sql"
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"tares/internal/api"
	"tares/internal/event"
	"tares/internal/rehearsal"
)

func packed(events []event.Event) api.Batch { return must(api.Pack(events)) }

// recent returns the nth of a day's sessions.
func recent(n int) []event.Event { return usualSession(n, 24*time.Hour-time.Duration(n)*time.Minute) }

// bare is the floor of ingest: rows that are ready-made go into the record's
// own tables, with no parsing, lookups or folding, and as durably.
type bare struct {
	*sql.DB
	seq atomic.Int64
}

// rows returns the rows of events in the events table and in that of their tags.
func (f *bare) rows(events []event.Event) (rows, tags [][]any) {
	for _, e := range events {
		seq, at, repo := f.seq.Add(1), e.Time.UnixMicro(), "=example.com/"+e.Labels[event.LabelRepo]
		rows = append(rows, []any{e.SessionID, e.ID, at, e.Source, e.Type, string(must(json.Marshal(e.Labels))), string(e.Data), "alpha", repo})
		place := fmt.Sprintf("==%.7s.%.7s.%.7s.", e.Labels[event.LabelBranch], e.Labels[event.LabelRepo], repo)
		tags = append(tags, []any{repo, e.Type, at, seq}, []any{place, e.Type, at, seq})
		for name, value := range e.Labels {
			tags = append(tags, []any{name + "=" + value, e.Type, at, seq})
		}
	}
	return rows, tags
}

const insertEvents = `INSERT INTO events (session, id, at, source, type, labels, data, sender, repo) `

func BenchmarkIngest(b *testing.B) {
	s, path := serve(b), filepath.Join(b.TempDir(), "bare.db")
	check(openRecord(b, path).Close())
	floor := &bare{DB: must(sql.Open("sqlite", "file:"+path+"?_pragma=synchronous(full)&_pragma=cache_size(-16000)&_pragma=wal_autocheckpoint(4000)"))}
	defer floor.Close()
	var got, least time.Duration
	const batches, sessions = 50, 20
	for batch := range batches {
		var events []event.Event
		for n := range sessions {
			events = append(events, recent(batch*sessions+n)...)
		}
		call := packed(events)
		rows, tags := floor.rows(events)
		got += timed(func() { s.send(s.plugin, call) })
		least += timed(func() {
			tx := must(floor.Begin())
			for query, rows := range map[string][][]any{insertEvents + `VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)`: rows, `INSERT INTO event_tags VALUES (?, ?, ?, ?)`: tags} {
				insert := must(tx.Prepare(query))
				for _, row := range rows {
					must(insert.Exec(row...))
				}
			}
			check(tx.Commit())
		})
	}
	rehearsal.Ratio("Ingest of 100,000 events over MCP / bare batched inserts", got, least, 2)
}

// columns turns rows into the arrays that PostgreSQL's unnest takes.
func columns(rows [][]any) (arrays []any) {
	for i := range rows[0] {
		array := make([]any, len(rows))
		for n, row := range rows {
			array[n] = row[i]
		}
		arrays = append(arrays, array)
	}
	return arrays
}

func BenchmarkFiftySessionsOnPostgres(b *testing.B) {
	const streams = 50
	newDatabase := rehearsal.Postgres(b)
	s, address := serve(b, "--database", newDatabase()), newDatabase()
	check(openRecord(b, address).Close())
	floor := &bare{DB: must(sql.Open("pgx", address))}
	defer floor.Close()
	floor.SetMaxOpenConns(12)
	floor.SetMaxIdleConns(12)
	peak := s.peakMemory()
	together := func(stream func(n int)) time.Duration {
		return timed(func() {
			var all sync.WaitGroup
			for n := range streams {
				all.Go(func() { stream(n) })
			}
			all.Wait()
		})
	}

	// Each sends 100 events at once, ten times over.
	var got, least time.Duration
	for round := range 10 {
		var calls [streams]api.Batch
		var arrays [streams][2][]any
		for n := range streams {
			events := recent(n)
			for i := range events {
				events[i].Time = events[i].Time.Add(time.Duration(round) * time.Hour)
			}
			rows, tags := floor.rows(events)
			calls[n], arrays[n] = packed(events), [2][]any{columns(rows), columns(tags)}
		}
		got += together(func(n int) { s.send(s.plugin, calls[n]) })
		least += together(func(n int) {
			tx := must(floor.Begin())
			must(tx.Exec(insertEvents+`SELECT * FROM unnest($1::text[], $2::text[], $3::bigint[], $4::text[], $5::text[], $6::text[], $7::text[], $8::text[], $9::text[])`, arrays[n][0]...))
			must(tx.Exec(`INSERT INTO event_tags SELECT * FROM unnest($1::text[], $2::text[], $3::bigint[], $4::bigint[])`, arrays[n][1]...))
			check(tx.Commit())
		})
	}
	rehearsal.Ratio("PostgreSQL, 50 sessions sending 50,000 events / bare inserts", got, least, 2)

	// Then each takes a turn a second, which is faster than a model does, while somebody reads.
	paths := []string{"/", "/sessions", "/sessions/00000000-0", "/events", "/insights"}
	read := func() {
		for _, path := range paths {
			s.get(path)
		}
	}
	quiet := rehearsal.Medians(31, read)[0]
	var busy time.Duration
	var waits [streams][]time.Duration
	var done atomic.Bool
	go func() {
		defer done.Store(true)
		busy = rehearsal.Medians(101, read, func() { time.Sleep(30 * time.Millisecond) })[0]
	}()
	together(func(n int) {
		live := newScript(fmt.Sprint("live-", n), "shop", "main", time.Hour)
		for time.Sleep(time.Second * time.Duration(n) / streams); !done.Load(); time.Sleep(time.Second) {
			call := packed(live.say(strings.Repeat("words ", 20)).call("Read", "src/cart.ts", source()[:600]).events)
			waits[n], live.events = append(waits[n], timed(func() { s.send(s.plugin, call) })), nil
		}
	})
	all := slices.Sorted(slices.Values(slices.Concat(waits[:]...)))
	rehearsal.Figure("PostgreSQL, 50 sessions streaming: storing a turn", all[len(all)/2].Seconds()*1000, 0, "ms", fmt.Sprintf("95%% within %v", all[len(all)*95/100].Round(10*time.Microsecond)))
	rehearsal.Ratio("PostgreSQL, five pages while 50 sessions stream / none", busy, quiet, 2)
	rehearsal.Figure("PostgreSQL, the server's peak memory meanwhile", peak(), 150, "MB", "")
}
