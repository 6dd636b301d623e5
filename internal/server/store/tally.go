package store

import (
	"cmp"
	"context"
	"database/sql"
	"maps"
	"slices"
	"strings"
	"time"
)

// Tally is something that is counted by the day.
type Tally string

// The tallies. Reviews are those of commits that Codex completed.
const (
	Reviews           Tally = "reviews"
	ReviewMS          Tally = "review_ms"
	FirstRounds       Tally = "first_rounds"
	UnreviewedCommits Tally = "unreviewed"
	Waivers           Tally = "waivers"
	CodexTokens       Tally = "codex_tokens"
	ClaudeTokens      Tally = "claude_tokens"
	MicroUSD          Tally = "micro_usd"
)

// PassesByRound counts the changes that passed in their first round, their second, and so on. The last takes the rest.
var PassesByRound = []Tally{"pass_1", "pass_2", "pass_3", "pass_4", "pass_5"}

// ScopeAll is the scope of the whole record.
const ScopeAll = "*"

// ProjectScope returns the scope of a project's tallies, which is also the tag of its sessions.
func ProjectScope(id string) string { return labelTag("project", id) }

// RepoScope is ProjectScope for a repository's name.
func RepoScope(name string) string { return labelTag("repo", name) }

type tallyKey struct {
	scope, day string
	name       Tally
}

// saveTallies writes in one order, so that replicas cannot deadlock.
func (in *ingestion) saveTallies(ctx context.Context) error {
	keys := slices.SortedFunc(maps.Keys(in.tallies), func(a, b tallyKey) int {
		return cmp.Or(cmp.Compare(a.scope, b.scope), cmp.Compare(a.day, b.day), cmp.Compare(a.name, b.name))
	})
	for chunk := range slices.Chunk(keys, 60) {
		var p params
		rows := column(chunk, func(k tallyKey) string { return list(&p, []any{k.scope, k.day, string(k.name), in.tallies[k]}) })
		err := exec(ctx, in.tx, `INSERT INTO tallies VALUES `+strings.Join(rows, ", ")+`
			ON CONFLICT (scope, day, name) DO UPDATE SET amount = tallies.amount + excluded.amount`, p...)
		if err != nil {
			return err
		}
	}
	return nil
}

// Day is a day's tallies. Days run by UTC, which a team shares.
type Day struct {
	Date    time.Time
	Tallies map[Tally]int64
}

// Days returns the latest days of a scope, oldest first.
func (s *Store) Days(ctx context.Context, scope string, count int) ([]Day, error) {
	days, byDate := make([]Day, count), map[string]map[Tally]int64{}
	for i := range days {
		days[i] = Day{Date: time.Now().UTC().AddDate(0, 0, i+1-count), Tallies: map[Tally]int64{}}
		byDate[days[i].Date.Format(time.DateOnly)] = days[i].Tallies
	}
	return days, each(ctx, s.read, func(rows *sql.Rows) error {
		var k tallyKey
		var amount int64
		err := rows.Scan(&k.day, &k.name, &amount)
		if tallies := byDate[k.day]; tallies != nil {
			tallies[k.name] = amount
		}
		return err
	}, `SELECT day, name, amount FROM tallies WHERE scope = $1 AND day >= $2`, scope, days[0].Date.Format(time.DateOnly))
}
