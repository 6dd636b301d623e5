package main

import (
	"slices"
	"strings"
	"testing"

	"tares/internal/rehearsal"
)

// These tests take a person's whole way through a challenger session, in a
// terminal, on projects with real dependencies.

// nodeProject returns a repository with its dependencies installed and locked, and a server that records.
func nodeProject(t *testing.T, files rehearsal.Files) (*rehearsal.Stage, string) {
	t.Parallel()
	stage := rehearsal.Start(t)
	borrowPackageManagers(t, stage)
	stage.Setenv("npm_config_prefer_offline", "true")
	files[".gitignore"] = "node_modules\ndist\n"
	repo := stage.Repo("shop", files)
	stage.Sh(repo, "npm install --ignore-scripts && git add -A && git commit -qm 'Lock the dependencies'; tares up --detach")
	return stage, repo
}

// reviewBy scripts a reviewer that runs a check, and objects to the first line of a file when the check fails.
func reviewBy(stage *rehearsal.Stage, check, file string, flag rehearsal.Flag) {
	stage.Codex.Handle(func(r rehearsal.CodexRequest) rehearsal.CodexReply {
		switch {
		case r.Commit == "" || len(r.Outputs) == 0:
		case len(r.Outputs) == 1:
			return rehearsal.CodexReply{Command: check + " 2>&1 && echo CHECK PASSED"}
		case !strings.Contains(r.Outputs[1], "CHECK PASSED"):
			objection := rehearsal.Objection{Flag: flag, Path: r.Dir + "/" + file, Line: 1}
			objection.Body = r.Outputs[1]
			return rehearsal.CodexReply{Text: rehearsal.Review(objection)}
		}
		return stage.Codex.Judge(r)
	})
}

// awaitTools waits for the plugin's MCP server, since Claude Code takes prompts before it has connected.
func awaitTools(t *testing.T, terminal *rehearsal.Terminal) {
	enter(terminal, "/mcp ")
	terminal.Await(`tares.*\d tools`)
	terminal.Press("Escape")
	rehearsal.Eventually(t, "the list of servers to close", func() bool { return !strings.Contains(terminal.Screen(), "esc to close") })
}

// leave types /exit, and waits until the record has the session with those badges.
func leave(t *testing.T, stage *rehearsal.Stage, terminal *rehearsal.Terminal, repo, badges string) {
	enter(terminal, "/exit")
	terminal.Await(`\[exit status 0\]`)
	rehearsal.Eventually(t, "the record shows "+badges, func() bool { return strings.Contains(stage.Must(repo, "tares", "sessions", "list"), badges) })
}

func TestWalkARefactorAndAWaiverInATypeScriptApp(t *testing.T) {
	stage, repo := nodeProject(t, rehearsal.Files{
		"package.json":  `{"private": true, "dependencies": {"ms": "2.1.3"}, "devDependencies": {"typescript": "5.9.3"}}`,
		"tsconfig.json": `{"compilerOptions": {"outDir": "dist", "module": "commonjs", "lib": ["es5"], "skipLibCheck": true}, "include": ["src"]}`,
		"src/cart.ts":   "export function total(prices: number[]) {\n  return prices.reduce((a, b) => a + b, 0)\n}\n",
		"src/main.ts":   "import { total } from './cart'\nexport const due = total([1, 2])\n",
		"cart.test.js":  "const { test } = require('node:test')\ntest('adds', () => require('assert').equal(require('./dist/main').due, 3))\n",
		"AGENTS.md":     "Prices are in cents.\n",
	})
	stage.Must(repo, "tares", "plugin", "install", "--set", "codex_sandbox=workspace-write")
	stage.Codex.Flag(
		rehearsal.Flag{Text: "Rename total", Priority: 1, Title: "No test is planned"},
		rehearsal.Flag{Text: "test.skip('adds', ()", Priority: 2, Title: "The only test is skipped"},
	)
	reviewBy(stage, "node_modules/.bin/tsc && node cart.test.js", "src/main.ts", rehearsal.Flag{Priority: 1, Title: "A caller was missed"})
	stage.Claude.Script(rehearsal.Cue{Tool: "Bash"}, slices.Concat(
		[]rehearsal.Step{rehearsal.Call("set_session_flow", `{"flow": "challenger"}`), rehearsal.Say("It is on.")},
		proposePlan("# Rename total to sum\n",
			rehearsal.Bash("perl -pi -e s/total/sum/ src/cart.ts && git commit -qam 'Rename total'"),
			rehearsal.Bash("perl -pi -e s/total/sum/ src/main.ts && git commit -qa --amend --no-edit"),
			rehearsal.Bash("perl -pi -e s/^test/test.skip/ cart.test.js && git commit -qam 'Rest the test'"),
			rehearsal.Say("Disputed: the test is slow."),
			rehearsal.Say("Moving on."),
			rehearsal.Bash("git commit -qm Unwatched --allow-empty"), rehearsal.Say("It is off."),
		))...)

	terminal := openInPlanMode(t, stage, repo)
	awaitTools(t, terminal)
	enter(terminal, "make this a challenger session")
	askForPlan(t, stage, terminal, "Give total a better name")
	answerPlan(t, terminal, "2")
	terminal.Await(`(?s)Disputed: the test is slow.*1\. \[P2\] The only test is skipped.*/tares:challenger-waive`)
	enter(terminal, "/tares:challenger-waive ")
	terminal.Await("Answer with a number")
	enter(terminal, "1")
	terminal.Await("Moving on")
	enter(terminal, "/tares:challenger off")
	terminal.Await("It is off")
	leave(t, stage, terminal, repo, "Findings (1) Pass Waived (1)")

	wantAll(t, stage.Claude.Heard(rehearsal.Cue{Tool: "Bash"}), "this is a challenger session", "[P1] No test is planned",
		"blocks it (round 1 of 8)", "has no exported member 'total'", "PASS (round 2)", "the user has waived")
	runs := stage.Codex.Runs()
	if len(runs) != 4 {
		t.Fatalf("Codex ran %d times, want a critique and three reviews", len(runs))
	}
	wantAll(t, runs[1].Prompt, "Rename total to sum", "Prices are in cents", "src/cart.ts no longer exports total", "src/cart.ts changed, and no test did")
	wantAll(t, runs[3].Prompt, "cart.test.js now skips tests")
	wantAll(t, stage.Must(repo, "git", "log", "--format=%s"), "Unwatched\nRest the test\nRename total\nLock")
	wantAll(t, stage.Must(repo, "tares", "challenger", "log"), "FAIL Rename total to sum (plan)", "Rename total (round 2)", "WAIVED")
	wantAll(t, stage.Must(repo, "tares", "challenger", "status"), "Nothing blocks")
	rehearsal.Eventually(t, "the record has the waiver", func() bool {
		waivers := stage.Must(repo, "tares", "events", "--type", "challenge_waived", "--label", "flow=challenger", "--label", "finding_count=1", "--json")
		return strings.Contains(waivers, `"source": "claude_code"`)
	})
}

func TestWalkAnUpgradeInAMonorepo(t *testing.T) {
	stage, repo := nodeProject(t, rehearsal.Files{
		"package.json":              `{"private": true, "workspaces": ["packages/*"]}`,
		"packages/api/package.json": `{"name": "api", "version": "1.0.0", "dependencies": {"semver": "6.3.1", "ms": "2.1.2"}}`,
		"packages/web/package.json": `{"name": "web", "version": "1.0.0", "dependencies": {"api": "*", "semver": "6.3.1"}}`,
	})
	stage.Must(repo, "tares", "plugin", "install", "--set", "tares_url="+stage.Getenv("TARES_URL"), "--set", "mcp_url="+stage.Getenv("TARES_MCP_URL"))
	stage.Codex.Flag(
		rehearsal.Flag{Text: "Upgrade semver", Priority: 3, Title: "Read the changelog"},
		rehearsal.Flag{Text: `"ms": "2.1.3"`, Priority: 2, Title: "Nobody asked for this"},
	)
	reviewBy(stage, "grep -c 7.7.2 package-lock.json", "packages/api/package.json", rehearsal.Flag{Priority: 1, Title: "The lockfile is stale"})
	stage.Claude.Script(rehearsal.Cue{Tool: "Bash"}, slices.Insert(proposePlan("# Upgrade semver in the API\n",
		rehearsal.Bash("cd packages/api && npm pkg set dependencies.semver=7.7.2 && git commit -qam 'Use semver 7'"),
		rehearsal.Bash("cd ../.. && npm install --ignore-scripts && git commit -qa --amend --no-edit"),
		rehearsal.Say("It is upgraded."),
	), 0, rehearsal.Say("It is on."))...)

	terminal := openInPlanMode(t, stage, repo)
	enter(terminal, "/tares:challenger ")
	askForPlan(t, stage, terminal, "Bring semver up to date")
	answerPlan(t, terminal, "2")
	terminal.Await("It is upgraded")
	leave(t, stage, terminal, repo, "Findings (1) Pass")

	wantAll(t, stage.Claude.Heard(rehearsal.Cue{Tool: "Bash"}), "[P3] Read the changelog", "[P1] The lockfile is stale", "git commit --amend", "PASS (round 2)")
	const bump = "packages/api/package.json, dependencies: semver 6.3.1 → 7.7.2 (major)"
	runs := stage.Codex.Runs()
	wantAll(t, runs[1].Prompt, bump, "wants semver 7.7.2, but package-lock.json disagrees: it has 6.3.1")
	if wantAll(t, runs[2].Prompt, bump, "The lockfile is stale"); strings.Contains(runs[2].Prompt, "disagrees") {
		t.Error("the lockfile that npm wrote is said to disagree")
	}

	// In advise mode a finding is only context, and a server that is down holds nothing up.
	stage.Sh(repo, "tares down; tares plugin install --set challenger_mode=advise")
	advised := rehearsal.Cue{Tool: "Bash", Text: "Now for ms"}
	stage.Claude.Script(advised, rehearsal.Call("set_session_flow", `{"flow": "challenger"}`),
		rehearsal.Bash("npm install --ignore-scripts --save-exact -w api ms@2.1.3 && git commit -qam 'Use the latest ms'"))
	stage.Must(repo, "claude", "-p", "Now for ms", "--allowedTools", "Bash")
	heard := stage.Claude.Heard(advised)
	if wantAll(t, heard, "advise mode", "[P2] Nobody asked for this"); strings.Contains(heard, "blocks it") {
		t.Error("a finding blocked in advise mode")
	}
}
