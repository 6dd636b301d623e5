package main

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"testing"

	"tares/internal/api"
	"tares/internal/event"
	"tares/internal/rehearsal"
)

// walkProject is a shop whose checkout calls its cart, with dependencies from the registry.
type walkProject struct {
	name           string
	cart, checkout string // their packages' folders, empty or with a closing slash
	files          rehearsal.Files
}

var walkProjects = []walkProject{
	{name: "TypeScript app", files: rehearsal.Files{
		"package.json":    `{"private": true, "dependencies": {"semver": "6.3.1", "ms": "2.1.2"}, "devDependencies": {"typescript": "5.9.3"}}`,
		"src/checkout.ts": "import { total } from './cart'\nexport const due = total([1, 2])\n",
	}},
	{name: "monorepo", cart: "packages/cart/", checkout: "packages/web/", files: rehearsal.Files{
		"package.json":                 `{"private": true, "workspaces": ["packages/*"], "devDependencies": {"typescript": "5.9.3"}}`,
		"packages/cart/package.json":   `{"name": "cart", "version": "1.0.0", "main": "src/cart.js", "dependencies": {"semver": "6.3.1", "ms": "2.1.2"}}`,
		"packages/web/package.json":    `{"name": "web", "version": "1.0.0", "dependencies": {"cart": "*", "semver": "6.3.1"}}`,
		"packages/web/src/checkout.ts": "import { total } from 'cart'\nexport const due = total([1, 2])\n",
	}},
}

// walker is a person who uses Claude Code in a terminal, and the console beside it.
type walker struct {
	*rehearsal.Stage
	walkProject
	t        *testing.T
	repo     string
	terminal *rehearsal.Terminal
	browser  *http.Client
	steps    chan rehearsal.Step // what Claude will do next
	turns    int
}

// walk runs a walk on each project, with its dependencies installed and locked.
func walk(t *testing.T, steps func(*walker)) {
	t.Parallel()
	for _, project := range walkProjects {
		t.Run(project.name, func(t *testing.T) {
			t.Parallel()
			w := &walker{Stage: rehearsal.Start(t), walkProject: project, t: t, steps: make(chan rehearsal.Step, 20)}
			borrowPackageManagers(t, w.Stage)
			w.Setenv("npm_config_prefer_offline", "true")
			w.Setenv("npm_config_ignore_scripts", "true")
			w.repo = w.Repo("shop", project.files)
			w.Write(w.repo, rehearsal.Files{
				".gitignore":           "node_modules\n**/src/*.js\n",
				"tsconfig.json":        `{"compilerOptions": {"module": "commonjs", "lib": ["es5"], "skipLibCheck": true}}`,
				w.cart + "AGENTS.md":   "Prices are in cents.\n",
				w.cart + "src/cart.ts": "export function total(prices: number[]) {\n  return prices.reduce((a, b) => a + b, 0)\n}\n",
				w.checkout + "checkout.test.js": "const { test } = require('node:test')\n" +
					"test('adds', () => require('assert').equal(require('./src/checkout').due, 3))\n",
			})
			w.Sh(w.repo, "npm install; git add -A; git commit -qm 'Open the shop'")
			w.Claude.Handle(rehearsal.Cue{Tool: "Bash"}, func(r rehearsal.Request) rehearsal.Reply {
				select {
				case step := <-w.steps:
					return step(r)
				default:
					return rehearsal.Reply{Text: "I did not expect to be asked."}
				}
			})
			w.Claude.Script(summarizer, rehearsal.Say("## Asked and built\nThe shop changed.\n## Memory proposals\n- Totals are whole cents.\n- Prefer tabs."))
			steps(w)
		})
	}
}

var summarizer = rehearsal.Cue{Text: "Summarize this"}

func (w *walker) tares(args ...string) string { w.t.Helper(); return w.Must(w.repo, "tares", args...) }

// wants checks that text holds each part or, for one that starts with !, lacks it.
func (w *walker) wants(text string, parts ...string) {
	w.t.Helper()
	for _, part := range parts {
		if part, unwanted := strings.CutPrefix(part, "!"); !unwanted {
			wantAll(w.t, text, part)
		} else if at := strings.Index(text, part); at >= 0 {
			w.t.Errorf("%q is in:\n%s", part, text[max(at-1000, 0):min(at+1000, len(text))])
		}
	}
}

// startServer runs `tares up` and `tares mcp`, each in a terminal of its own, and signs in to the console.
func (w *walker) startServer() {
	w.t.Helper()
	w.Terminal(w.repo, "tares", "up").Await("Console +http")
	w.Terminal(w.repo, "tares", "mcp", "--transport", "streamable-http").Await(`(?s)MCP at ` + w.Getenv("TARES_MCP_URL") + `.*\[exit status 0\]`)
	jar, _ := cookiejar.New(nil) // it never fails
	w.browser = &http.Client{Jar: jar}
	w.read(w.browser.Get(w.tares("open", "--print")))
	w.wants(w.page("/"), "!/projects/challenger")
}

func (w *walker) read(response *http.Response, err error) string {
	w.t.Helper()
	if err != nil {
		w.t.Fatal(err)
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil || response.StatusCode != http.StatusOK {
		w.t.Fatalf("%s: %s, %v\n%s", response.Request.URL, response.Status, err, body)
	}
	return string(body)
}

func (w *walker) page(path string) string {
	w.t.Helper()
	return w.read(w.browser.Get(w.Getenv("TARES_URL") + path))
}

func (w *walker) submit(path string, form url.Values) string {
	w.t.Helper()
	return w.read(w.browser.PostForm(w.Getenv("TARES_URL")+path, form))
}

func (w *walker) logInToCodex() {
	w.t.Helper()
	w.Sh(w.repo, "printenv REHEARSAL_KEY | codex login --with-api-key")
}

// reviewBy scripts a reviewer that runs a check, and objects to the first line of a file when the check fails.
func (w *walker) reviewBy(check, file string, flag rehearsal.Flag) {
	w.Codex.Handle(func(r rehearsal.CodexRequest) rehearsal.CodexReply {
		switch {
		case r.Commit == "" || len(r.Outputs) == 0:
		case len(r.Outputs) == 1:
			return rehearsal.CodexReply{Command: "(" + check + ") 2>&1 && echo CHECK PASSED"}
		case !strings.Contains(r.Outputs[1], "CHECK PASSED"):
			objection := rehearsal.Objection{Flag: flag, Path: r.Dir + "/" + file, Line: 1}
			objection.Body = r.Outputs[1]
			return rehearsal.CodexReply{Text: rehearsal.Review(objection)}
		}
		return w.Codex.Judge(r)
	})
}

// codexHeard returns the prompt of Codex's latest run, which must be its nth.
func (w *walker) codexHeard(n int) string {
	w.t.Helper()
	runs := w.Codex.Runs()
	if len(runs) != n {
		w.t.Fatalf("Codex ran %d times, want %d:\n%s", len(runs), n, w.tares("challenger", "log"))
	}
	return runs[n-1].Prompt
}

// openClaude starts a session in plan mode.
func (w *walker) openClaude() { w.t.Helper(); w.terminal = openInPlanMode(w.t, w.Stage, w.repo) }

// during has Claude take steps while the person acts, and returns what Claude was told.
func (w *walker) during(act func(), steps ...rehearsal.Step) string {
	w.t.Helper()
	cue := rehearsal.Cue{Tool: "Bash"}
	before := len(w.Claude.Heard(cue))
	for _, step := range steps {
		w.steps <- step
	}
	act()
	return w.Claude.Heard(cue)[before:]
}

// finish is a step that ends the turn with some words, and a wait for that end.
func (w *walker) finish(words string) (step rehearsal.Step, await func()) {
	w.turns++
	last := fmt.Sprintf("That was turn %d.", w.turns)
	return rehearsal.Say(words + last), func() {
		w.t.Helper()
		w.terminal.Await(last)
		rehearsal.Eventually(w.t, "the turn to end", func() bool { return !strings.Contains(w.terminal.Screen(), "esc to interrupt") })
	}
}

// ask types a line, has Claude take steps and end its turn, and returns what Claude was told.
func (w *walker) ask(line string, steps ...rehearsal.Step) string {
	w.t.Helper()
	return w.askUntil("", line, steps...)
}

// askDisputed is ask for a turn that Claude ends by taking a finding to the person.
func (w *walker) askDisputed(line string, steps ...rehearsal.Step) string {
	w.t.Helper()
	return w.askUntil("Disputed: it is meant. ", line, steps...)
}

func (w *walker) askUntil(words, line string, steps ...rehearsal.Step) string {
	w.t.Helper()
	last, await := w.finish(words)
	return w.during(func() { enter(w.terminal, line); await() }, append(steps, last)...)
}

// markByAsking has Claude mark the session with its tool.
func (w *walker) markByAsking() {
	w.t.Helper()
	// Claude Code takes prompts before the plugin's MCP server has connected.
	enter(w.terminal, "/mcp ")
	w.terminal.Await(`tares.*\d tools`)
	w.terminal.Press("Escape")
	rehearsal.Eventually(w.t, "the list of servers to close", func() bool { return !strings.Contains(w.terminal.Screen(), "esc to close") })
	w.wants(w.ask("make this a challenger session", markSession), "This is now a challenger session")
	w.awaitProject()
}

var markSession = rehearsal.Call("set_session_flow", `{"flow": "challenger"}`)

func (w *walker) markByCommand() {
	w.t.Helper()
	w.wants(w.ask("/tares:challenger "), "this is a challenger session")
	w.awaitProject()
}

func (w *walker) awaitProject() {
	w.t.Helper()
	rehearsal.Eventually(w.t, "the console to list the project", func() bool { return strings.Contains(w.page("/"), "/projects/challenger") })
	w.wants(w.page("/projects/challenger"), "Challenger workflow")
}

// approve asks for a plan and approves it, and returns what Claude was told before it changed a file.
func (w *walker) approve(request, plan string) string {
	w.t.Helper()
	last, await := w.finish("")
	return w.during(func() {
		enter(w.terminal, request)
		w.terminal.Await("Would you like to proceed")
		answerPlan(w.t, w.terminal, "2")
		await()
	}, proposePlan(plan, last)...)
}

// waive has the blocking findings listed and answers with a choice. Claude then takes steps.
func (w *walker) waive(listed, choice string, steps ...rehearsal.Step) string {
	w.t.Helper()
	enter(w.terminal, "/tares:challenger-waive ")
	w.terminal.Await(`(?s)Blocking findings:\s+` + listed + `.*Answer with a number`)
	return w.askDisputed(choice, steps...)
}

func (w *walker) exit() {
	w.t.Helper()
	enter(w.terminal, "/exit")
	w.terminal.Await(`\[exit status 0\]`)
}

// later runs another session to its end, and returns what Claude was told.
func (w *walker) later(prompt string, steps ...rehearsal.Step) string {
	w.t.Helper()
	return w.during(func() { w.Must(w.repo, "claude", "-p", prompt, "--allowedTools", "Bash") }, append(steps, rehearsal.Say("Done."))...)
}

// awaitEvents waits until the record has the challenger's events, as words such as "commit:FAIL:1" with the count of findings.
func (w *walker) awaitEvents(want string) (events []event.Event) {
	w.t.Helper()
	rehearsal.Eventually(w.t, "the record to have "+want, func() bool {
		events = list[event.Event](w, "events", "--label", "flow=challenger", "--limit", "1000")
		events = slices.DeleteFunc(events, func(e event.Event) bool { return !strings.HasPrefix(e.Type, "challenge_") || e.Source != "claude_code" })
		return len(events) >= len(strings.Fields(want))
	})
	slices.SortFunc(events, func(a, b event.Event) int { return a.Time.Compare(b.Time) })
	var words []string
	for _, e := range events {
		words = append(words, strings.TrimPrefix(e.Type, "challenge_")+":"+e.Labels["verdict"]+":"+e.Labels["finding_count"])
	}
	if got := strings.Join(words, " "); got != want {
		w.t.Fatalf("the record has %s, want %s", got, want)
	}
	return events
}

func list[T any](w *walker, args ...string) (items []T) {
	w.t.Helper()
	if err := json.Unmarshal([]byte(w.tares(append(args, "--json")...)), &items); err != nil {
		w.t.Fatal(err)
	}
	return items
}

// words returns the text of a page.
func (w *walker) words(path string) string {
	w.t.Helper()
	return strings.Join(strings.Fields(regexp.MustCompile(`<[^>]*>`).ReplaceAllString(w.page(path), " ")), " ")
}

// What the next session must and must not be told, after readSummary.
const accepted, notRejected = "Totals are whole cents.", "!Prefer tabs"

// readSummary waits for the summary of a session, which must know what Codex caught. It accepts one proposal and rejects the other.
func (w *walker) readSummary(sessionID string, caught ...string) {
	w.t.Helper()
	var proposals []api.Memory
	rehearsal.Eventually(w.t, "the summary's proposals", func() bool {
		proposals = list[api.Memory](w, "memory", "list", "--state", "proposed")
		return len(proposals) == 2
	})
	w.wants(w.Claude.Heard(summarizer), caught...)
	w.wants(w.words("/sessions/"+sessionID), "The shop changed.", "Memory proposals", accepted, "$0.")
	for _, proposal := range proposals {
		decision := "reject"
		if proposal.Text == accepted {
			decision = "accept"
		}
		w.tares("memory", decision, proposal.ID)
	}
}
