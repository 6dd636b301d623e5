package server_test

import (
	"fmt"
	"strconv"
	"time"

	"tares/internal/event"
)

// script writes the events of a made-up session.
type script struct {
	id, repo, branch string
	at               time.Time
	labels           map[string]string // added to the challenger's events
	events           []event.Event
}

func newScript(id, repo, branch string, age time.Duration) *script {
	s := &script{id: id, repo: repo, branch: branch, at: time.Now().Add(-age)}
	return s.add(event.SessionStarted, nil, event.Session{Repo: event.Repo{Name: repo, Remote: "example.com/" + repo, Root: repo}})
}

func (s *script) add(kind string, labels map[string]string, data any) *script {
	if labels == nil {
		labels = map[string]string{}
	}
	labels[event.LabelRepo], labels[event.LabelBranch] = s.repo, s.branch
	e := must(event.New(event.SourceClaudeCode, kind, s.id, labels, data))
	s.at = s.at.Add(20 * time.Second)
	e.Time = s.at
	s.events = append(s.events, e)
	return s
}

func (s *script) ask(words string) *script {
	return s.add(event.UserMessage, nil, event.Entry{Text: words})
}

func (s *script) say(words string) *script {
	return s.add(event.AssistantMessage, nil, event.Entry{Text: words}).add(event.ModelUsage, nil, event.Entry{Tokens: event.Tokens{Input: 41000, Output: 900}})
}

func (s *script) call(tool, brief, result string) *script {
	id := event.NewID()
	return s.add(event.ToolCall, nil, event.Entry{Tool: tool, Call: id, Brief: brief, Text: brief}).add(event.ToolResult, nil, event.Entry{Call: id, Text: result})
}

func (s *script) challenge(kind string, verdict event.Verdict, round int, c event.Challenge) *script {
	labels := map[string]string{event.LabelFlow: event.FlowChallenger, event.LabelVerdict: string(verdict), event.LabelFindingCount: strconv.Itoa(len(c.Findings))}
	if kind != event.ChallengePlan {
		labels[event.LabelRound], labels[event.LabelCommit] = strconv.Itoa(round), event.NewID()[12:]+event.NewID()[4:]
	}
	for name, value := range s.labels {
		labels[name] = value
	}
	if c.Change = c.Subject; kind != event.ChallengeWaived {
		c.DurationMS, c.Tokens = int64(21000+len(c.Subject)*700+len(c.Findings)*9000), event.Tokens{Input: 24000, Output: 1100}
	}
	return s.add(kind, labels, c)
}

func (s *script) review(subject string, round int, findings ...event.Finding) *script {
	verdict := event.Pass
	if len(findings) > 0 {
		verdict = event.Fail
	}
	return s.challenge(event.ChallengeCommit, verdict, round, event.Challenge{Subject: subject, Findings: findings})
}

func (s *script) end(cost float64) []event.Event {
	return s.add(event.SessionCost, nil, event.Entry{CostUSD: cost}).add(event.SessionEnded, nil, event.Session{Reason: "exit"}).events
}

var negativeTotal = event.Finding{
	ID: "f1", Priority: 1, Title: "A fixed discount can make the total negative", File: "src/cart/total.ts", Line: 14,
	Body: "A $20 code on a $15 cart returns −500 cents, which `charge` passes on as a refund.", ExcerptLine: 11,
	Excerpt: "export function total(cart: Cart, code?: Code) {\n  const sum = subtotal(cart);\n  if (!code) return sum;\n  return sum - amountOff(code, sum);\n}\n",
}

const sampleSummary = "## Asked and built\nDiscount codes for the cart, as a percentage or a fixed amount. Both work, with tests.\n" +
	"## Commits\n- **Apply discount codes**: a fixed discount could make the total negative. Fixed in round 2.\n" +
	"## Memory proposals\n- Money is whole cents, and a total is clamped at zero in `src/cart/total.ts`.\n- Run one test file with `npx vitest run FILE`."

// sampleSession has a review of every outcome.
func sampleSession(id string) []event.Event {
	legacy := event.Finding{ID: "f2", Priority: 2, Title: "The old coupon field is still exported", Body: "Callers may keep using it.", File: "src/cart/index.ts", Line: 3}
	return newScript(id, "shop", "discount-codes", 40*time.Minute).
		ask("Add discount codes to the cart").
		challenge(event.ChallengePlan, event.Pass, 0, event.Challenge{Plan: "1. Parse codes.\n2. Apply them in `total`."}).
		say("I'll add a `Code` type and apply it in `total`, with tests for both kinds.").
		call("Edit", "src/cart/total.ts", "Done.").
		call("Bash", `git commit -am "Apply discount codes"`, "2 files changed").
		review("Apply discount codes", 1, negativeTotal).
		say("Codex is right. I'll clamp the total at zero and test that.").
		call("Bash", "npm test && git commit -a --amend --no-edit", "14 passed").
		review("Apply discount codes", 2).
		review("Deprecate the coupon field", 1, legacy).
		challenge(event.ChallengeWaived, event.Fail, 1, event.Challenge{Subject: "Deprecate the coupon field", Findings: []event.Finding{legacy}, Reason: "The app still reads it."}).
		challenge(event.ChallengeCommit, event.Timeout, 1, event.Challenge{Subject: "Document the codes", Cause: "Codex did not finish in 600 s.", Fix: "Run `tares challenger review`."}).
		end(1.84)
}

// sampleMonth is unfinished sessions over four weeks, which get no summary yet.
func sampleMonth() (events []event.Event) {
	asks := []string{"Upgrade vitest in every workspace", "Split the checkout controller", "Cover the tax rules with tests", "Retry failed webhooks", "Why is the build slow?"}
	for i := range 40 {
		s := newScript(fmt.Sprintf("%08x-month", i*2654435761%(1<<32)), []string{"shop", "billing", "docs-site"}[i%3], []string{"main", "upgrade-vitest", "checkout"}[i%4%3], time.Duration(3+i*17)*time.Hour)
		s.ask(asks[i%len(asks)]).say("Done.")
		if i%5 != 4 {
			s.challenge(event.ChallengePlan, event.Pass, 0, event.Challenge{})
			for change := range 1 + i%3 {
				rounds := 1 + (i+change)%3/2 + i%7/6
				for round := 1; round < rounds; round++ {
					s.review(asks[change], round, negativeTotal)
				}
				s.review(asks[change], rounds)
			}
		}
		events = append(events, s.add(event.SessionCost, nil, event.Entry{CostUSD: 0.4 + float64(i%6)*0.55}).events...)
	}
	return events
}

func crewEvent(kind string, data any) event.Event {
	return must(event.New(event.SourceCrew, kind, "", map[string]string{event.LabelCrew: "shop-1", event.LabelRepo: "shop"}, data))
}

// sampleCrew is a crew at work, with one ticket merged and one question open.
func sampleCrew() []event.Event {
	span := func(work string, from, to time.Duration) event.Span {
		s := event.Span{Work: work, Start: time.Now().Add(-from * time.Minute)}
		if to > 0 {
			s.End = time.Now().Add(-to * time.Minute)
		}
		return s
	}
	merged := event.Ticket{ID: "T1", Title: "Parse discount codes", State: "merged", Branch: "tares/T1", Verdict: "PASS", Round: 2, Cost: 1.12}
	record := event.TicketRecord{
		Ticket: merged, Body: "Read codes such as `SAVE10`.", Summary: "Added the parser, with tests.", Commit: "9c1d4e7ab", Sessions: []string{"builder-session"},
		Diff:    "diff --git a/src/code.ts b/src/code.ts\nindex 1..2 100644\n--- a/src/code.ts\n+++ b/src/code.ts\n@@ -1,2 +1,2 @@\n export function parse(code: string) {\n-  return null;\n+  return CODES[code.toUpperCase()];\n",
		Reviews: []event.Review{{Judge: "reviewer", Commit: "9c1d4e7ab", Passed: true, Notes: "Meets the ticket."}}, Breakdown: event.Cost{Dollars: map[string]float64{"builder": 0.9, "reviewer": 0.22}},
	}
	record.Spans = []event.Span{span("prepare", 30, 29), span("builder", 29, 19), span("reviewer", 19, 16), span("queue", 16, 14)}
	station := &script{id: "builder-session", repo: "shop", branch: "tares/T1", at: time.Now().Add(-30 * time.Minute), labels: map[string]string{event.LabelCrew: "shop-1", event.LabelTicket: "T1"}}
	station.add(event.SessionStarted, nil, event.Session{Repo: event.Repo{Name: "shop", Root: "shop"}, Station: "builder-T1", Crew: "shop-1", Marked: true}).
		ask("T1: Parse discount codes").review("Parse codes", 1, negativeTotal).review("Parse codes", 2)
	return append(station.end(0.9), crewEvent(event.CrewTicket, record), crewEvent(event.CrewBoard, event.Board{
		Crew: "shop-1", Repos: []string{"/src/shop"}, SupervisorPID: 1, RunCost: 3.4, Budget: 50, Cost: event.Cost{Dollars: map[string]float64{"builder": 3.4}},
		Counts: map[string]int{"merged": 1, "building": 1, "reviewing": 1, "blocked": 1, "waiting": 1},
		Tickets: []event.Ticket{merged,
			{ID: "T2", Title: "Apply codes to the total", State: "reviewing", After: []string{"T1"}, Verdict: "PASS", Cost: 1.3, Spans: []event.Span{span("builder", 14, 3), span("reviewer", 3, 0), span("auditor", 3, 1), span("api-checker", 3, 0), span("check", 3, 2)}},
			{ID: "T3", Title: "Show the code field at checkout", State: "building", After: []string{"T1"}, Verdict: "FAIL", Round: 2, Cost: 0.7, Spans: []event.Span{span("prepare", 14, 13), span("builder", 13, 0)}},
			{ID: "T4", Title: "Expire old codes", State: "blocked", Cost: 0.28, Spans: []event.Span{span("builder", 29, 24)}},
			{ID: "T5", Title: "Document discounts", State: "waiting", After: []string{"T2", "T3"}, Note: "after T2, T3"}},
		Stations: []event.Station{{Name: "builder-T3", Role: "builder", Ticket: "T3", Session: "builder-session"}},
		Desk: []event.DeskItem{{ID: "D1", Kind: "permission", Ticket: "T4", Question: "May the builder reach time.example.com?", Since: time.Now().Add(-24 * time.Minute), Holds: 1,
			Options: []string{"once", "always", "deny"}, Meanings: []string{"Allow it this time", "Allow it for this crew", "Refuse it"}, Recommended: "deny"}},
	}))
}
