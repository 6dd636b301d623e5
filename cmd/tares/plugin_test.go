package main

import (
	"net/http/cgi"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"tares/internal/rehearsal"
	"tares/lsp"
)

// hookEvents runs a session, and returns its stream with the events of its hooks.
func hookEvents(stage *rehearsal.Stage, repo, prompt string) string {
	return stage.Must(repo, "claude", "-p", prompt, "--allowedTools", "Bash", "--output-format", "stream-json", "--verbose", "--include-hook-events")
}

func TestPluginFromAGitURLToItsRemoval(t *testing.T) {
	t.Parallel()
	stage := rehearsal.Start(t)
	repo := stage.Repo("app", rehearsal.Files{"README.md": "An app.\n"})
	for _, folder := range []string{".claude-plugin", "templates/plugin"} {
		if err := os.CopyFS(filepath.Join(stage.Dir, "tares.git", folder), os.DirFS(filepath.Join(rehearsal.Root(), folder))); err != nil {
			t.Fatal(err)
		}
	}
	stage.Repo("tares.git", nil)
	// Claude Code takes no file:// address.
	host := httptest.NewServer(&cgi.Handler{
		Path: stage.Command(repo, "git").Path, Args: []string{"http-backend"},
		Env: []string{"GIT_PROJECT_ROOT=" + stage.Dir, "GIT_HTTP_EXPORT_ALL=1"},
	})
	defer host.Close()
	stage.Must(repo, "claude", "plugin", "marketplace", "add", host.URL+"/tares.git")
	stage.Must(repo, "claude", "plugin", "install", "tares@tares", "--config", "codex_effort=medium")

	stage.Codex.Flag(rehearsal.Flag{Text: "BUG", Priority: 1, Title: "The total is wrong"})
	stage.Claude.Script(rehearsal.Cue{Text: "tares:challenger"}, rehearsal.Bash(buggyCommit), rehearsal.Say("Disputed: it is right."))
	wantAll(t, hookEvents(stage, repo, "/tares:challenger"), "blocks it (round 1 of 8)")
	if effort := stage.Codex.Runs()[0].Effort; effort != "medium" {
		t.Errorf("Codex ran at %s effort", effort)
	}

	// The binary's plugin takes over, with the options.
	stage.Must(repo, "tares", "plugin", "install")
	wantAll(t, stage.Sh(repo, "cat ~/.claude/settings.json"), `"codex_effort": "medium"`, stage.Getenv("TARES_HOME"))

	// Uninstalling also takes the plugin that the doctor adds.
	stage.Write(stage.Dir, rehearsal.Files{
		"languages/.claude-plugin/marketplace.json":   `{"name": "tares-lsp", "owner": {"name": "Tares"}, "plugins": [{"name": "tares-lsp", "source": "./plugin"}]}`,
		"languages/plugin/.claude-plugin/plugin.json": `{"name": "tares-lsp", "hooks": {"Stop": [{"hooks": [{"type": "command", "command": "true"}]}]}}`,
	})
	stage.Sh(stage.Dir, "claude plugin marketplace add ./languages; claude plugin install "+lsp.PluginID)
	wantAll(t, stage.Must(repo, "tares", "plugin", "uninstall"), "Removed tares@tares", "Removed "+lsp.PluginID)
	if stream := hookEvents(stage, repo, "Hello"); strings.Contains(stream, "hook_started") || strings.Contains(stream, "plugin:tares") {
		t.Errorf("something of Tares is left:\n%s", stream)
	}
	wantAll(t, stage.Must(repo, "tares", "plugin", "uninstall"), "not installed")
}

func TestBinariesAreReplacedDuringAReview(t *testing.T) {
	t.Parallel()
	stage := rehearsal.Start(t)
	repo := stage.Repo("app", rehearsal.Files{"README.md": "An app.\n"})
	const install = `mkdir -p ~/"my bin"; for name in tares tares-hook; do cp "$(command -v $name)" ~/new; mv ~/new ~/"my bin"/$name; done`
	stage.Sh(repo, install+`; ~/"my bin"/tares plugin install`)
	stage.Codex.Flag(rehearsal.Flag{Text: "BUG", Priority: 1, Title: "The total is wrong"})
	stage.Codex.Handle(func(r rehearsal.CodexRequest) rehearsal.CodexReply {
		if len(r.Outputs) == 0 {
			if result := stage.Run(repo, "sh", "-ec", install); result.Code != 0 {
				t.Error(result)
			}
		}
		return stage.Codex.Judge(r)
	})
	stage.Claude.Script(rehearsal.Cue{}, rehearsal.Bash(buggyCommit), rehearsal.Bash("echo ok > total.txt && git commit -qa --amend --no-edit"))
	stream := hookEvents(stage, repo, "/tares:challenger")
	if wantAll(t, stream, "blocks it (round 1 of 8)", "PASS (round 2)"); strings.Contains(stream, `"outcome":"error"`) || strings.Contains(stream, "hook failed") {
		t.Errorf("a hook failed:\n%s", stream)
	}
}
