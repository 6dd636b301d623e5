package main

import (
	"net/url"
	"slices"
	"strings"
	"testing"

	"tares/internal/rehearsal"
)

// Each test follows the numbered steps of one guide to the challenger, on a
// TypeScript app and on an npm-workspaces monorepo.

func TestWalkReviewingARefactor(t *testing.T) {
	walk(t, func(w *walker) {
		w.Codex.Flag(rehearsal.Flag{Text: "Rename total", Priority: 1, Title: "No test is planned"}, rehearsal.Flag{Text: "as any", Priority: 2, Title: "The type is lost"})
		w.reviewBy("node_modules/.bin/tsc && node "+w.checkout+"checkout.test.js", w.checkout+"src/checkout.ts", rehearsal.Flag{Priority: 1, Title: "A caller was missed"})

		// 1, 2 and 6. Start Tares, install the plugin with a sandbox in which Codex can build, and log in.
		w.startServer()
		w.tares("plugin", "install", "--set", "codex_sandbox=workspace-write")
		w.logInToCodex()

		// 3. Ask for a challenger session.
		w.openClaude()
		w.markByAsking()

		// 4. Approve a plan. Its P1 reaches Claude and blocks nothing.
		w.wants(w.approve("Give total a better name", "# Rename total to sum\n"), "[P1] No test is planned", "tell the user why you disagree")

		// 5. Let Claude amend a blocked commit.
		w.wants(w.ask("Go ahead",
			rehearsal.Bash("perl -pi -e s/total/sum/ "+w.cart+"src/cart.ts && git commit -qam 'Rename total'"),
			rehearsal.Bash("perl -pi -e s/total/sum/ "+w.checkout+"src/checkout.ts && git commit -qa --amend --no-edit"),
		), "blocks it (round 1 of 8)", "has no exported member 'total'", "git commit --amend", "PASS (round 2)")
		w.wants(w.codexHeard(3), "Rename total to sum", "Prices are in cents", w.cart+"src/cart.ts no longer exports total", "A caller was missed")

		// 5. Waive a finding that is wrong.
		w.Codex.Handle(w.Codex.Judge)
		w.askDisputed("Loosen it", rehearsal.Bash("perl -pi -e 's/, 0/, 0 as any/' "+w.cart+"src/cart.ts && git commit -qam 'Loosen sum'"))
		w.wants(w.waive(`1\. \[P2\] The type is lost`, "1"), "the user has waived")

		// A review that does not complete blocks nothing, and is no pass.
		w.Codex.Handle(func(rehearsal.CodexRequest) rehearsal.CodexReply {
			return rehearsal.CodexReply{Text: "It looks fine to me."}
		})
		w.wants(w.ask("Say so", rehearsal.Bash("echo Sums > NEWS && git add NEWS && git commit -qm 'Tell of sum'")), "UNREVIEWED (INCONCLUSIVE)", "!blocks it", "!PASS")
		w.wants(w.Must(w.repo, "git", "log", "--format=%s"), "Tell of sum\nLoosen sum\nRename total\nOpen the shop")

		// 7. Exit, and read the record.
		w.exit()
		session := w.awaitEvents("plan:FAIL:1 commit:FAIL:1 commit:PASS:0 commit:FAIL:1 waived:FAIL:1 commit:INCONCLUSIVE:0")[0].SessionID
		w.wants(w.words("/sessions"), "Findings (1) Pass Waived (1) Unreviewed")
		w.wants(w.words("/sessions/"+session), "Give total a better name", "No test is planned", "A caller was missed")
		w.readSummary(session, "No test is planned", "A caller was missed")

		// A session that is not marked is recorded, and not reviewed.
		w.wants(w.later("Commit unwatched", rehearsal.Bash("git commit -qm Unwatched --allow-empty")), accepted, notRejected, "!Codex")
		w.codexHeard(5)
		rehearsal.Eventually(w.t, "the record to have it", func() bool { return strings.Contains(w.words("/sessions"), "Commit unwatched") })
	})
}

func TestWalkReviewingTestCoverage(t *testing.T) {
	walk(t, func(w *walker) {
		const discount = "export const half = (price: number) => price / 2"
		w.Codex.Flag(rehearsal.Flag{Text: "Add half", Priority: 2, Title: "Nothing verifies half"}, rehearsal.Flag{Text: "test.skip('adds', ()", Priority: 2, Title: "A test is skipped"})
		w.reviewBy("node_modules/.bin/tsc && node "+w.cart+"cart.test.js", w.cart+"src/cart.ts", rehearsal.Flag{Priority: 2, Title: "No test runs half"})

		// 1 to 3. Start Tares, add the plugin from the marketplace, and log in.
		w.startServer()
		w.Must(w.repo, "claude", "plugin", "marketplace", "add", rehearsal.Root())
		w.Must(w.repo, "claude", "plugin", "install", "tares@tares", "--config", "codex_sandbox=workspace-write",
			"--config", "tares_url="+w.Getenv("TARES_URL"), "--config", "mcp_url="+w.Getenv("TARES_MCP_URL"))
		w.logInToCodex()

		// 4. Give the summarizer a key under Settings > Model providers.
		w.wants(w.submit("/settings/provider", url.Values{"key": {"sk-ant-rehearsal"}, "model": {"the-summarizer"}}), "Saved; paste another")

		// 5 and 6. Mark the session, and put what needs tests into the request. A P2 does not fail a plan.
		w.openClaude()
		w.markByCommand()
		w.wants(w.approve("Add a half price, with unit tests for the cart", "# Add half to the cart\n"), "[P2] Nothing verifies half")
		w.wants(w.codexHeard(1), "missing verification")

		// 7. Let Claude commit. The test that was missing goes into the same commit.
		w.askDisputed("Go ahead", rehearsal.Bash("echo '"+discount+"' >> "+w.cart+"src/cart.ts && git commit -qam 'Add half'"))
		w.wants(w.codexHeard(2), w.cart+"src/cart.ts changed, and no test did")
		w.wants(w.ask("No, test it", rehearsal.Bash(`echo "require('assert').equal(require('./src/cart').half(4), 2)" > `+w.cart+"cart.test.js && git add -A && git commit -q --amend --no-edit")), "PASS (round 2)")
		w.wants(w.codexHeard(3), "No test runs half", "!Lens: test coverage")
		w.awaitEvents("plan:PASS:1 commit:FAIL:1 commit:PASS:0")
		w.wants(w.words("/projects/challenger"), "Findings (1) Pass")

		// 8. Waive a finding, which a later round remembers.
		w.Codex.Handle(w.Codex.Judge)
		w.askDisputed("Rest the slow test", rehearsal.Bash("perl -pi -e s/^test/test.skip/ "+w.checkout+"checkout.test.js && git commit -qam 'Rest a test'"))
		w.wants(w.codexHeard(4), w.checkout+"checkout.test.js now skips tests")
		w.wants(w.waive(`1\. \[P2\] A test is skipped`, "all", rehearsal.Bash("echo '// It is slow.' >> "+w.checkout+"checkout.test.js && git commit -qa --amend --no-edit")), "has been waived", "!blocks it")

		// 10. Exit.
		w.exit()
		session := w.awaitEvents("plan:PASS:1 commit:FAIL:1 commit:PASS:0 commit:FAIL:1 waived:FAIL:1 commit:FAIL:1")[0].SessionID
		w.readSummary(session, "No test runs half")
		if !slices.ContainsFunc(w.Claude.Requests(), func(r rehearsal.Request) bool { return r.Model == "the-summarizer" }) {
			w.t.Error("the summary was not written as the settings say")
		}

		// 9. Make reviews advisory, in Claude Code's own options.
		w.Sh(w.repo, `echo '{"challenger_mode": "advise"}' | claude plugin configure tares@tares --values-stdin`)
		w.wants(w.later("/tares:challenger", rehearsal.Bash(`echo "test.skip('adds', () => {})" >> `+w.cart+"cart.test.js && git commit -qam 'Rest another'")),
			accepted, notRejected, "advise mode", "[P2] A test is skipped", "!blocks it")
	})
}

func TestWalkReviewingADependencyUpgrade(t *testing.T) {
	walk(t, func(w *walker) {
		manifest, inCart := w.cart+"package.json", "cd "+w.repo+"/"+w.cart+" && "
		w.Codex.Flag(rehearsal.Flag{Text: "Upgrade semver", Priority: 3, Title: "Read the changelog"}, rehearsal.Flag{Text: `"2.1.3"`, Priority: 2, Title: "Nobody asked for this"})
		w.reviewBy("grep -c 7.7.2 package-lock.json", manifest, rehearsal.Flag{Priority: 1, Title: "The lockfile is stale"})

		// 1 to 4. Start Tares, give the plugin its addresses, a key and a Codex that is not on PATH, and log in.
		w.startServer()
		w.Write(w.Home, rehearsal.Files{"own/codex": "#!/bin/sh\necho \"$1\" >> \"$HOME/own/runs\"\nexec codex \"$@\"\n"})
		w.tares("plugin", "install", "--set", "tares_url="+w.Getenv("TARES_URL"), "--set", "mcp_url="+w.Getenv("TARES_MCP_URL"),
			"--set", "access_token="+w.tares("key", "create", "--scope", "read,ingest"), "--set", "codex_bin=~/own/codex")
		w.logInToCodex()

		// 5 and 6. Mark the session, approve the plan and let Claude commit.
		w.openClaude()
		w.markByAsking()
		w.wants(w.approve("Bring semver up to date", "# Upgrade semver in the cart\n"), "[P3] Read the changelog")
		w.askDisputed("Go ahead", rehearsal.Bash(inCart+"npm pkg set dependencies.semver=7.7.2 && git commit -qam 'Use semver 7'"))
		bump := manifest + ", dependencies: semver 6.3.1 → 7.7.2 (major)"
		w.wants(w.codexHeard(2), bump, "wants semver 7.7.2, but package-lock.json disagrees: it has 6.3.1")

		// A blocked commit that is on a remote is fixed by a new one, and the two are judged together.
		w.Sh(w.repo, "git init -q --bare ../origin; git remote add origin ../origin; git push -q origin main")
		w.wants(w.ask("I have pushed it", rehearsal.Say("Then I will leave it."), rehearsal.Bash(inCart+"npm install && git commit -qam 'Lock semver 7'")),
			"[P1] The lockfile is stale", "already on a remote", "PASS (round 2)")
		w.wants(w.codexHeard(3), bump, "The lockfile is stale", "!disagrees")
		w.terminal.Await(`PASS \w+ "Lock semver 7", round 2, no findings`)

		// 7. Waive a finding.
		w.Codex.Handle(w.Codex.Judge)
		w.askDisputed("And ms", rehearsal.Bash(inCart+"npm pkg set dependencies.ms=2.1.3 && git commit -qam 'Use the latest ms'"))
		w.wants(w.waive(`1\. \[P2\] Nobody asked`, "1"), "the user has waived")

		// Turn the challenger off. The session is still summarized.
		w.wants(w.ask("/tares:challenger off", rehearsal.Bash("git commit -qm Unwatched --allow-empty")), "the challenger is off", "!Codex reviewed")
		w.codexHeard(4)
		w.exit()
		session := w.awaitEvents("plan:PASS:1 commit:FAIL:1 commit:PASS:0 commit:FAIL:1 waived:FAIL:1")[0].SessionID
		w.wants(w.words("/projects/challenger"), "shop", "main", "Findings (1) Pass Waived (1)")
		w.wants(w.Sh(w.Home, "grep ^exec own/runs"), "exec\nexec\nexec\nexec")
		w.readSummary(session, "The lockfile is stale")

		// 8. In advise mode a finding is only context.
		w.tares("plugin", "install", "--set", "challenger_mode=advise")
		w.Codex.Flag(rehearsal.Flag{Text: `"*"`, Priority: 1, Title: "Any version will do"})
		w.wants(w.later("/tares:challenger", rehearsal.Bash(inCart+"npm pkg set 'dependencies.semver=*' && git commit -qam 'Let semver float'")),
			accepted, notRejected, "advise mode", "[P1] Any version will do", "!blocks it")
	})
}

func TestWalkOverridingAFinding(t *testing.T) {
	walk(t, func(w *walker) {
		add := func(line, commit string) rehearsal.Step {
			return rehearsal.Bash("echo '" + line + "' >> " + w.cart + "src/cart.ts && git commit -qa " + commit)
		}
		w.Codex.Flag(
			rehearsal.Flag{Text: "const tax", Priority: 1, Title: "The rate is fixed"}, rehearsal.Flag{Text: "const fee", Priority: 2, Title: "The fee has no unit"},
			rehearsal.Flag{Text: "const tip", Priority: 2, Title: "Nothing reads the tip"}, rehearsal.Flag{Text: "TODO", Priority: 3, Title: "A note is left"},
			rehearsal.Flag{Text: "const cap", Priority: 1, Title: "The cap is too low"},
		)

		// 1 and 2. Install the plugin, log in, and mark a session.
		w.startServer()
		w.tares("plugin", "install")
		w.logInToCodex()
		w.openClaude()
		w.markByCommand()

		// 3. Let Claude plan and commit. The server is down from here on, which holds nothing up.
		w.tares("down")
		w.wants(w.approve("Add the charges", "# Add three charges\n"), "PASS, with no findings")
		w.wants(w.askDisputed("Go ahead", add("const tax = 0.2\nconst fee = 5\nconst tip = 1\n// TODO", "-m 'Add charges'")), "3. [P2] Nothing reads the tip", "- [P3] A note is left")

		// 3. Waive one finding, and the rest still block, in the next round too.
		w.wants(w.waive(`1\. \[P1\] The rate is fixed.*2\. \[P2\] The fee.*3\. \[P2\] Nothing reads`, "1"), "the user has waived", "1. [P2] The fee has no unit")
		w.wants(w.askDisputed("Explain them", add("// In cents.", "--amend --no-edit")), "blocks it (round 2 of 8)", "2. [P2] Nothing reads the tip", "!The rate is fixed")

		// 3. Waive all, and Claude moves on.
		w.wants(w.ask("/tares:challenger-waive all they are agreed", add("// Agreed.", "--amend -m 'Add the agreed charges'")), "has been waived", "!blocks it")
		w.wants(w.codexHeard(4), "## Waived", "The rate is fixed", "The fee has no unit", "Nothing reads the tip")
		w.wants(w.tares("challenger", "status"), "Nothing blocks")
		w.wants(w.Sh(w.repo, "cat .git/tares-challenger-reviews.jsonl"), "challenge_waived", "they are agreed")

		// 5. Turn the challenger off for this session. Its hooks ship what waited for the server.
		w.tares("up", "--detach")
		w.wants(w.ask("/tares:challenger off", rehearsal.Bash("git commit -qm Unwatched --allow-empty; git reset -q HEAD~")), "the challenger is off", "!Codex reviewed")
		w.codexHeard(4)
		session := w.awaitEvents("plan:PASS:0 commit:FAIL:4 waived:FAIL:1 commit:FAIL:4 waived:FAIL:2 commit:FAIL:4")[0].SessionID
		w.wants(w.words("/sessions/"+session), "they are agreed")
		w.exit()

		// The waivers stay with the change. Another finding sends a later session back five times, and then is context.
		heard := w.later("/tares:challenger", add("const cap = 9", "--amend --no-edit"))
		if w.wants(heard, "1. [P1] The cap is too low", "!The rate is fixed"); strings.Count(heard, "Stop hook feedback") != 5 {
			w.t.Errorf("want five refused turn ends in:\n%s", heard)
		}

		// 4. In advise mode, every session hears the findings and none is sent back.
		w.tares("plugin", "install", "--set", "challenger_mode=advise")
		w.wants(w.later("/tares:challenger", add("// Capped.", "--amend --no-edit")), "advise mode", "[P1] The cap is too low", "!blocks it", "!Stop hook feedback")
	})
}
