package server_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"

	"tares/internal/api"
	"tares/internal/event"
	"tares/internal/rehearsal"
)

// browser is Chromium, signed in. Script errors, policy violations and requests to elsewhere fail the test.
type browser struct {
	ctx context.Context
	*served
}

func browse(t *testing.T, s *served) browser {
	options := append(slices.Clone(chromedp.DefaultExecAllocatorOptions[:]),
		chromedp.Flag("no-sandbox", true), chromedp.Flag("disable-component-update", true), chromedp.Flag("disable-quic", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"), chromedp.WindowSize(1280, 860))
	ctx, stop := chromedp.NewExecAllocator(context.Background(), options...)
	t.Cleanup(stop)
	ctx, stop = chromedp.NewContext(ctx)
	t.Cleanup(stop)
	b := browser{ctx, s}
	if err := chromedp.Do(ctx); err != nil { // the browser lives as long as the context of its first call
		t.Fatalf("start Chromium: %v", err)
	}
	var mu sync.Mutex
	var faults []string
	err := chromedp.Listen(ctx, func(ev any) {
		mu.Lock()
		defer mu.Unlock()
		switch ev := ev.(type) {
		case *runtime.EventExceptionThrown:
			faults = append(faults, ev.ExceptionDetails.Exception.Description)
		case *log.EventEntryAdded:
			if ev.Entry.Source == "security" {
				faults = append(faults, ev.Entry.Text)
			}
		case *network.EventRequestWillBeSent:
			if url := ev.Request.URL; !strings.HasPrefix(url, s.URL) && !strings.HasPrefix(url, "data:") {
				faults = append(faults, "requested "+url)
			}
		}
	})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		mu.Lock()
		defer mu.Unlock()
		if faults != nil {
			t.Errorf("the browser met faults: %q", faults)
		}
	})
	b.open("/sessions")
	b.sees("body", "run tares open")
	b.photograph("signin")
	b.do(chromedp.Navigate(s.Must(s.Dir, "tares", "open", "--print")))
	return b
}

func (b browser) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, time.Minute)
	defer cancel()
	if err := chromedp.Do(ctx, steps...); err != nil {
		b.t.Fatal(err)
	}
}

func (b browser) open(path string)         { b.t.Helper(); b.do(chromedp.Navigate(b.URL + path)) }
func (b browser) click(selector string)    { b.t.Helper(); b.do(chromedp.Click(selector)) }
func (b browser) write(selector, s string) { b.t.Helper(); b.do(chromedp.SendKeys(selector, s)) }

// holds waits until a JavaScript expression is true.
func (b browser) holds(expression string) {
	b.t.Helper()
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(20 * time.Millisecond) {
		if yes, _ := chromedp.Run(b.ctx, chromedp.Evaluate[bool]("Boolean("+expression+")")); yes {
			return
		}
		if time.Now().After(deadline) {
			page, _ := chromedp.Run(b.ctx, chromedp.Evaluate[string]("[location, document.activeElement.outerHTML.slice(0, 200), document.activeElement.value, document.body.innerText].join(`\\n`)"))
			b.t.Fatalf("never true: %s\n%s", expression, page)
		}
	}
}

func (b browser) sees(selector string, words ...string) {
	b.t.Helper()
	for _, word := range words {
		b.holds(fmt.Sprintf("document.querySelector(%q)?.innerText.includes(%q)", selector, word))
	}
}

// photograph checks that the page fits a narrow window. With TARES_SCREENSHOTS set, it saves pictures in that folder.
func (b browser) photograph(name string) {
	b.t.Helper()
	for _, look := range []struct {
		name, scheme string
		width        int64
	}{{"narrow", "light", 390}, {"dark", "dark", 1280}, {"light", "light", 1280}} {
		b.do(chromedp.EmulateViewport(look.width, 860))
		b.holds("document.documentElement.scrollWidth <= innerWidth")
		if dir := os.Getenv("TARES_SCREENSHOTS"); dir != "" {
			must(chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: look.scheme}}}))
			if err := os.WriteFile(filepath.Join(dir, name+"-"+look.name+".png"), must(chromedp.Run(b.ctx, chromedp.FullScreenshot(100))), 0o644); err != nil {
				b.t.Fatal(err)
			}
		}
	}
}

func TestConsole(t *testing.T) {
	t.Parallel()
	s := serve(t)
	s.Claude.Script(summarize, rehearsal.Say(sampleSummary))
	b := browse(t, s)

	// Empty pages say what to do, and the first marked session makes the project appear by itself.
	for path, hint := range map[string]string{"/sessions": "tares plugin install", "/events": "tares plugin install", "/insights": "/tares:challenger", "/memory": "/exit"} {
		b.open(path)
		b.sees("main", hint)
	}
	b.open("/")
	b.sees("main", "tares factory crew up")
	b.photograph("empty")
	s.ship(s.plugin, slices.Concat(sampleMonth(), sampleSession("4c28f038-sample"), sampleCrew())...)
	b.sees("main", "Challenger workflow", "1 on the desk")
	b.photograph("projects")

	b.click("#p-challenger")
	b.sees("#s-4c28f038-sample", "shop", "discount-codes", "Findings (1)\nPass\nWaived (1)\nUnreviewed")
	b.photograph("sessions")
	must(chromedp.Call(b.ctx, input.DispatchKeyEvent, input.DispatchKeyEventParams{Type: "keyDown", Key: "/", Text: "/"}))
	b.do(chromedp.KeyEvent("deprec coup"))
	b.holds("document.querySelectorAll('a.row').length == 1 && location.search.includes('deprec') && document.activeElement.value == 'deprec coup'")

	b.click("#s-4c28f038-sample")
	b.sees(".finding", "make the total negative", "src/cart/total.ts:14")
	b.sees(".meant", "return sum - amountOff")
	b.sees(".change", "Apply discount codes", "Round 1", "Round 2")
	b.sees("#summary", "$1.84", "1 passed, 2 with findings, 1 unreviewed", "Fixed in round 2", "Money is whole cents")
	b.holds("!document.body.innerText.includes('14 passed')")
	b.photograph("session")

	// A live update keeps what the reader has unfolded and typed.
	b.click(".call summary")
	b.click(".memory summary")
	b.write(".memory textarea", " Edited.")
	s.ship(s.plugin, (&script{id: "4c28f038-sample", repo: "shop", branch: "discount-codes", at: time.Now()}).say("A late word.").events...)
	b.sees(".thread", "A late word.", "Done.")
	b.click(".memory details button")
	b.sees(".memory.accepted", "Edited.", "Accepted by")
	contains(t, "memory", s.Must(s.Dir, "tares", "memory", "list", "--state", "accepted"), "Money is whole cents", "Edited.")
	b.open("/memory")
	b.photograph("memory")
	b.click(".memory button[value=rejected]")
	b.sees("main", "No proposal is waiting")

	b.open("/events?type=challenge_commit")
	b.write("#q", "verdict=timeout")
	b.holds("document.querySelectorAll('.events details').length == 1")
	b.open("/events")
	b.photograph("events")
	b.open("/insights")
	b.sees(".charts", "First-round pass rate", "%", "Rounds", "Waivers", "Review time", "$")
	b.photograph("insights")

	b.open("/settings")
	b.write("#providers [name=key]", "sk-ant-saved\r")
	b.sees("#providers", "key saved here")
	b.write("#keys [name=name]", "alpha\r")
	b.sees("#new-key", "tares_")
	b.holds("!document.documentElement.outerHTML.includes('sk-ant-saved')")
	b.photograph("settings")

	checkCrewPages(t, b)
	checkMarkupIsText(b)

	s.kill()
	b.sees("#pulse", "Reconnecting")
	s.up()
	s.ship(s.plugin, (&script{id: "markup", at: time.Now()}).say("Back again.").events...)
	b.sees(".thread", "Back again.")

	b.click(".rail footer button")
	b.sees("body", "run tares open")
}

func checkCrewPages(t *testing.T, b browser) {
	for tab, words := range map[string]string{"graph": "Document discounts", "timeline": "Parse discount codes", "board": "Show the code field"} {
		b.open("/crews/shop-1?tab=" + tab)
		b.sees("main", words)
		b.photograph("crew-" + tab)
	}

	// Judges that work at once each have a name, a colour and a track of their own.
	b.open("/crews/shop-1?tab=timeline")
	b.sees(".legend", "reviewer", "api-checker", "auditor")
	b.holds(`(bars => bars.length == 4 && new Set(bars.map(bar => getComputedStyle(bar).fill)).size == 4 &&
		bars.map(bar => bar.getBoundingClientRect()).sort((p, q) => p.top - q.top).every((box, i, all) =>
			box.bottom <= (all[i + 1]?.top ?? bars[0].parentNode.getBoundingClientRect().bottom))
	)([...document.querySelectorAll(".timeline [href$=T2] + svg rect:not(.work-builder)")])`)

	// A later pass hides no earlier commit's verdict.
	builder := &script{id: "second-builder", at: time.Now(), labels: map[string]string{event.LabelCrew: "shop-1", event.LabelTicket: "T2"}}
	builder.challenge(event.ChallengeCommit, event.Timeout, 1, event.Challenge{Subject: "Sum up"}).review("Subtract", 1, negativeTotal).review("Tidy", 1)
	b.ship(b.plugin, builder.events...)
	b.open("/crews/shop-1")
	b.sees("#t-T2", "Unreviewed\nFindings (1)\nPass")
	b.photograph("crew-badges")

	// Enter in the note chooses no option. A button's answer reaches the crew, again until it is acknowledged.
	b.open("/crews/shop-1")
	b.write("#note-D1", "not needed\r")
	b.click("#desk-D1 [value=deny]")
	b.sees("#desk-D1", "has not picked it up")
	supervisor := b.client(b.plugin)
	var commands []api.CrewCommand
	for range 2 {
		if commands = must(supervisor.NextCrewCommands(t.Context(), "shop-1")); len(commands) != 1 || commands[0].Text != "deny not needed" || commands[0].Target != "D1" || commands[0].By == "" {
			t.Fatalf("the crew was sent %+v", commands)
		}
	}
	if err := supervisor.AckCrewCommand(t.Context(), "shop-1", commands[0].ID, errors.New("the builder has gone")); err != nil {
		t.Fatal(err)
	}
	b.sees("#desk-D1", "The builder has gone")

	b.click("#t-T1")
	b.sees("main", "Findings (1)", "Meets the ticket.", "+  return CODES", "$1.12")
	b.photograph("ticket")

	b.open("/crews/shop-1?tab=summaries")
	planner := &script{at: time.Now(), labels: map[string]string{event.LabelCrew: "shop-1", event.LabelGoal: "G1"}}
	b.ship(b.plugin, planner.challenge(event.ChallengePlan, event.Pass, 0, event.Challenge{Plan: "One ticket will do."}).events...)
	b.ship(b.plugin, crewEvent(event.CrewDrained, event.Drained{Goal: "G1", Text: "Sell with discounts", Tickets: []string{"T1"}, Cost: event.Cost{Dollars: map[string]float64{"builder": 3.4}}}))
	b.sees(".summary", "Sell with discounts", "1 of 1 merged", "1 raised", "$3.40", "Fixed in round 2")
	if asked := b.Claude.Heard(summarize); strings.Count(asked, "Summarize this") != 2 || !strings.Contains(asked, "Ticket T1") || !strings.Contains(asked, "One ticket will do.") {
		t.Errorf("want one summary of the session and one of the crew, and none of a station:\n%s", asked)
	}
}

func checkMarkupIsText(b browser) {
	const markup = `<img src=x id=planted> <b>bold</b> ![a](http://example.com/a.png)`
	finding := event.Finding{Title: markup, Body: markup, File: markup, Excerpt: markup}
	b.ship(b.plugin, newScript("markup", markup, markup, time.Minute).ask(markup).say(markup).call(markup, markup, markup).review(markup, 1, finding).events...)
	for _, path := range []string{"/", "/sessions", "/events", "/sessions/markup"} {
		b.open(path)
		b.sees("main", markup)
		b.holds("!document.querySelector('img, #planted')")
	}
	b.sees(".reply .prose", markup)
	b.sees(".finding .prose", markup)
}
