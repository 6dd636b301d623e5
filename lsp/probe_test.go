package lsp

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"tares/internal/proc"
	"tares/internal/rehearsal"
)

func TestMain(m *testing.M) {
	os.Setenv("TARES_HOME", rehearsal.Tool()) // its lsp folder is laid out as an installed one
	os.Exit(m.Run())
}

// project makes a repository. With typescript7, that compiler is its own.
func project(t *testing.T, stage *rehearsal.Stage, name string, files rehearsal.Files, typescript7 bool) (string, []Found) {
	t.Helper()
	repo := stage.Repo(name, files)
	found, err := Detect(t.Context(), repo)
	if err != nil {
		t.Fatal(err)
	}
	if typescript7 {
		stage.Must(repo, "ln", "-s", rehearsal.Tool("lsp", "ts7", "node_modules"), found[0].Roots[0])
	}
	return repo, found
}

func TestRealServersReportTheMistake(t *testing.T) {
	for _, test := range []struct {
		label       string
		files       rehearsal.Files
		typescript7 bool
	}{
		{"gopls", rehearsal.Files{"api/go.mod": "module api\ngo 1.22\n", "api/main.go": "package main\nfunc main() {}\n"}, false},
		{"pyright-langserver", rehearsal.Files{"pyproject.toml": ""}, false},
		{"typescript-language-server with TypeScript 5.9.3", rehearsal.Files{"tsconfig.json": "\ufeff{ // unfinished", "package.json": "{"}, false},
		{"tsc 7.1.2", rehearsal.Files{"web/tsconfig.json": `{"include": ["src"]}`, "package.json": "{}"}, true},
	} {
		t.Run(test.label, func(t *testing.T) {
			t.Parallel()
			stage := rehearsal.Start(t)
			repo, found := project(t, stage, "my app (é)", test.files, test.typescript7)
			launch, err := found[0].Server.Launch(Place{repo, repo, Roots(found)})
			if err != nil || launch.Label != test.label {
				t.Fatalf("got %q, %v; run `make tools`", launch.Label, err)
			}
			ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
			defer cancel()
			if err := Probe(ctx, launch, found); err != nil {
				t.Error(err)
			}
			if left := stage.Sh(repo, "git clean -ndx -e /nothing | grep -v node_modules || true"); left != "" {
				t.Errorf("the probe wrote to the project: %s", left)
			}
		})
	}
}

func TestEachFaultHasItsOwnDiagnosis(t *testing.T) {
	t.Parallel()
	stage := rehearsal.Start(t)
	repo, found := project(t, stage, "app", rehearsal.Files{"tsconfig.json": "{}"}, true)
	shell := func(script string) proc.Cmd { return proc.Cmd{Name: "sh", Args: []string{"-c", script}} }
	answering := func(answer string) proc.Cmd {
		answer = `{"jsonrpc":"2.0","id":0,` + answer + `}`
		return shell(fmt.Sprintf(`read -r _; printf 'Content-Length: %d\r\n\r\n%s'; sleep 600`, len(answer), answer))
	}
	// Away from the TypeScript beside it, the real server has only the project's.
	alone := filepath.Join(stage.Dir, "alone")
	stage.Must(stage.Dir, "cp", "-r", rehearsal.Tool("lsp", "node_modules", "typescript-language-server"), alone)

	for name, test := range map[string]struct {
		cmd      proc.Cmd
		want     FaultKind
		evidence string
	}{
		"absent":      {proc.Cmd{Name: "no-such-server"}, Missing, ""},
		"shim":        {shell("echo note >&2; echo 'error: Unknown binary' >&2; exit 1"), Exits, "error: Unknown binary"},
		"quiet shim":  {shell("exit 7"), Exits, "status 7"},
		"hang":        {shell("sleep 600"), Hangs, ""},
		"mute":        {answering(`"result":{"capabilities":{}}`), Silent, ""},
		"refusal":     {answering(`"error":{"code":-32603,"message":"no licence"}`), Refuses, "no licence"},
		"no tsserver": {proc.Cmd{Name: "node", Args: []string{filepath.Join(alone, "lib", "cli.mjs"), "--stdio"}}, NoTypeScript, "TypeScript installation"},
	} {
		for _, relayed := range []bool{false, true} {
			t.Run(fmt.Sprint(name, " relayed ", relayed), func(t *testing.T) {
				t.Parallel()
				patience := cmp.Or(map[FaultKind]time.Duration{Hangs: 100 * time.Millisecond, Silent: 3 * time.Second}[test.want], time.Minute)
				ctx, cancel := context.WithTimeout(t.Context(), patience)
				defer cancel()
				cmd := test.cmd
				cmd.Dir = repo
				err := Probe(ctx, Launch{Label: name, Extensions: found[0].Server.Extensions, cmd: cmd, relayed: relayed}, found)
				if fault, ok := errors.AsType[*Fault](err); !ok || fault.Kind != test.want || !strings.Contains(fault.Evidence, test.evidence) {
					t.Errorf("got %v, want %q with %q", err, test.want, test.evidence)
				}
			})
		}
	}
}

func serverOf(id string) *Server {
	all := languages()
	return all[slices.IndexFunc(all, func(f Found) bool { return f.ID == id })].Server
}

func TestPinnedVersionsAreTheTestedOnes(t *testing.T) {
	t.Parallel()
	for file, pins := range map[string][]string{
		".ci/lsp.mk": slices.Concat(serverOf("typescript").npm, serverOf("python").npm),
		"go.mod":     {strings.Replace(serverOf("go").goPackage, "@", " ", 1)},
	} {
		content, err := os.ReadFile(filepath.Join(rehearsal.Root(), file))
		for _, pin := range pins {
			if !strings.Contains(string(content), pin) {
				t.Errorf("%s lacks %s (%v)", file, pin, err)
			}
		}
	}
}

func TestEveryRowIsComplete(t *testing.T) {
	t.Parallel()
	for _, language := range languages() {
		s := language.Server
		_, installs := s.Installer()
		if s.Extensions[language.Sample.Extension] == "" || installs == (s.ByHand != "") || s.options != "" && !json.Valid([]byte(s.options)) {
			t.Errorf("%s needs an extension for its sample, one way to install it, and options in JSON", language.Name)
		}
	}
}

func TestBuildFilesRunOnlyFromTheCheckout(t *testing.T) {
	t.Parallel()
	server := *serverOf("ruby")
	server.Program = "sh" // any program that is there
	launch, err := server.Launch(Place{Workspace: "/workspace", Checkout: "/checkout"})
	params := initializeParams{RootPath: "/workspace", RootURI: "file:///workspace", Folders: []folder{{URI: "file:///workspace"}}}
	params.apply(launch)
	if err != nil || launch.cmd.Dir != "/checkout" || strings.Contains(string(encode(params)), "/workspace") {
		t.Errorf("starts in %s with %s (%v)", launch.cmd.Dir, encode(params), err)
	}
}

func FuzzDeclaredServers(f *testing.F) {
	f.Add(`{"go": {"command": "${CLAUDE_PLUGIN_ROOT}/${X:-gopls}", "extensionToLanguage": {".go": "go"}}}`)
	f.Add(`["./missing.json", {"a": null}, 3]`)
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, value string) {
		for _, server := range declaredServers(dir, json.RawMessage(value)) {
			if !strings.Contains(server.Command, "${") && server.launch(dir, "/repo").cmd.Name != server.Command {
				t.Errorf("%q was expanded", server.Command)
			}
		}
		// Servers by name mean the same alone and in a list, and a bad neighbour hides none.
		if strings.HasPrefix(value, "{") && json.Valid([]byte(value)) {
			if alone, listed := declaredServers(dir, json.RawMessage(value)), declaredServers(dir, json.RawMessage("[3,"+value+"]")); !reflect.DeepEqual(alone, listed) {
				t.Errorf("got %+v, and in a list %+v", alone, listed)
			}
		}
	})
}
