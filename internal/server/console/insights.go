package console

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/dustin/go-humanize"

	"tares/internal/api"
	"tares/internal/server/store"
)

// figures are the tallies of one or more days.
type figures map[store.Tally]int64

func sum(days []store.Day) figures {
	total := figures{}
	for _, day := range days {
		for name, amount := range day.Tallies {
			total[name] += amount
		}
	}
	return total
}

// measure reads one number off some figures, and knows how to write it.
type measure struct {
	title, about string
	of, per      store.Tally // without per it is a sum
	write        func(float64) string
}

func (m measure) read(f figures) (value float64, known bool) {
	if m.per == "" {
		return float64(f[m.of]), true
	}
	if f[m.per] == 0 {
		return 0, false
	}
	return float64(f[m.of]) / float64(f[m.per]), true
}

func (m measure) say(f figures) string {
	if value, known := m.read(f); known {
		return m.write(value)
	}
	return "–"
}

func whole(n float64) string      { return humanize.Comma(int64(n)) }
func tokenCount(n float64) string { return api.TokenCount(int64(n)) }

var (
	passRate = measure{"First-round pass rate", "Changes that Codex passed at first sight", store.PassesByRound[0], store.FirstRounds,
		func(rate float64) string { return fmt.Sprintf("%.0f%%", 100*rate) }}
	daily = []measure{
		passRate,
		{"Review time", "The average for a commit", store.ReviewMS, store.Reviews, func(ms float64) string { return api.Duration(time.Duration(ms) * time.Millisecond) }},
		{"Waivers", "Findings that a person overrode", store.Waivers, "", whole},
		{"Unreviewed", "Reviews that timed out, failed or were inconclusive", store.UnreviewedCommits, "", whole},
		{"Claude cost", "As Claude Code reports it when a session ends", store.MicroUSD, "", func(micro float64) string { return api.Dollars(micro / 1e6) }},
		{"Claude usage", "Cached input included", store.ClaudeTokens, "", tokenCount},
		{"Codex usage", "Reviews and critiques", store.CodexTokens, "", tokenCount},
	}
)

// PassRate and Reviews are for a project's card.
func (f figures) PassRate() string { return passRate.say(f) }
func (f figures) Reviews() string  { return whole(float64(f[store.Reviews])) }

type chart struct {
	Title, About, Headline, Peak string
	Bars                         []bar
	Axis                         []string
	Even                         bool // the axis has a label for each bar
}

type bar struct{ X, Y, Width, Height, Tip string }

func (c *chart) plot(values []float64, tips []string, write func(float64) string) {
	peak, slots := slices.Max(values), float64(len(values))
	if peak > 0 {
		c.Peak = write(peak)
	}
	for i, value := range values {
		if value > 0 {
			height := max(value/peak, 0.02)
			c.Bars = append(c.Bars, bar{percent(float64(i)+0.15, slots), percent(1-height, 1), percent(0.7, slots), percent(height, 1), tips[i] + ": " + write(value)})
		}
	}
}

func dailyChart(m measure, days []store.Day, total figures) chart {
	c := chart{Title: m.title, About: m.about, Headline: m.say(total)}
	values, dates := make([]float64, len(days)), make([]string, len(days))
	for i, day := range days {
		values[i], _ = m.read(day.Tallies)
		dates[i] = day.Date.Format("Jan 2")
	}
	c.plot(values, dates, m.write)
	c.Axis = []string{dates[0], dates[len(dates)-1]}
	return c
}

func roundsChart(total figures) chart {
	c := chart{Title: "Rounds", About: "Changes by the round in which they passed", Headline: "–", Even: true}
	var values []float64
	var changes, rounds float64
	for i, name := range store.PassesByRound {
		passes := float64(total[name])
		values, c.Axis = append(values, passes), append(c.Axis, "Round "+strconv.Itoa(i+1))
		changes, rounds = changes+passes, rounds+passes*float64(i+1)
	}
	if c.Axis[len(c.Axis)-1] = "Later"; changes > 0 {
		c.Headline = fmt.Sprintf("%.1f", rounds/changes)
	}
	c.plot(values, c.Axis, whole)
	return c
}

func (c *console) insights(r *http.Request) (view, error) {
	spans := []string{"7", "30", "90"}
	span, repo, scope := cmp.Or(r.FormValue("days"), "30"), r.FormValue("repo"), store.ScopeAll
	if !slices.Contains(spans, span) {
		return view{}, api.Errorf(http.StatusBadRequest, "insights cover 7, 30 or 90 days")
	}
	if repo != "" {
		scope = store.RepoScope(repo)
	}
	count, _ := strconv.Atoi(span) // one of spans
	days, err := c.record.Days(r.Context(), scope, count)
	repos, reposErr := c.record.RepoNames(r.Context())
	var charts []chart
	if total := sum(days); len(total) > 0 {
		for _, m := range daily {
			charts = append(charts, dailyChart(m, days, total))
		}
		charts = slices.Insert(charts, 1, roundsChart(total))
	}
	return view{Page: "insights", Section: "insights", Title: "Insights", Data: struct {
		Charts       []chart
		Span, Repo   string
		Spans, Repos []string
	}{charts, span, repo, spans, repos}}, errors.Join(err, reposErr)
}
