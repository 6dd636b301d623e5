package lsp

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"tares/internal/config"
	"tares/internal/rehearsal"
)

// A builder writes a type error, mends it and makes another, with no pause
// between its steps. Each diagnostic must come with the result of its own edit.
func TestBuilderHearsOfATypeErrorAtOnce(t *testing.T) {
	tsFiles := rehearsal.Files{"tsconfig.json": "{}"}
	for name, test := range map[string]struct {
		files              rehearsal.Files
		typescript7        bool
		file, before, want string
	}{
		"go":           {rehearsal.Files{"go.mod": "module app\ngo 1.22\n"}, false, "total.go", "package app\n\nvar Total int = ", "as int value"},
		"python":       {rehearsal.Files{"pyproject.toml": ""}, false, "total.py", "import money\ntotal: money.Cents = ", "is not assignable to declared type"},
		"typescript":   {tsFiles, false, "total.ts", "export const total: number = ", "is not assignable to type 'number'"},
		"typescript 7": {tsFiles, true, "total.ts", "export const total: number = ", "is not assignable to type 'number'"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			stage := rehearsal.Start(t)
			repo, found := project(t, stage, "app", test.files, test.typescript7)
			workspace, plugin := filepath.Join(stage.Dir, "work space"), filepath.Join(stage.Dir, "plugin")
			stage.Must(stage.Dir, "git", "clone", "-q", "--shared", repo, workspace)
			// What a builder can write must be read, and never run.
			const trace = "require('fs').writeFileSync(process.env.HOME + '/ran', '')"
			stage.Write(workspace, rehearsal.Files{
				"node_modules/typescript/package.json":        `{"version": "5.0.0"}`,
				"node_modules/typescript/lib/tsserver.js":     trace,
				".venv/bin/python":                            "#!/bin/sh\ntouch ~/ran\n",
				".venv/lib/python3.11/site-packages/money.py": "Cents = int\n",
			})
			stage.Setenv("PATH", stage.Getenv("PATH")+":"+rehearsal.Tool("lsp", "bin")+":"+rehearsal.Tool("lsp", "node_modules", ".bin"))
			stage.Env = append(stage.Env, config.Station{Name: "builder-T1", Repo: repo}.Environ()...)
			if err := writePlugin(plugin, filepath.Join(rehearsal.Bin(), config.CLI), []*Server{found[0].Server}); err != nil {
				t.Fatal(err)
			}

			path := filepath.Join(workspace, test.file)
			edit := func(from, to string) rehearsal.Step {
				return rehearsal.Call("Edit", map[string]string{"file_path": path, "old_string": from, "new_string": to})
			}
			stage.Claude.Script(rehearsal.Cue{},
				rehearsal.Call("Write", map[string]string{"file_path": path, "content": test.before + `"one"` + "\n"}),
				edit(`"one"`, "1"), edit("1", `"two"`))
			stage.Must(workspace, "claude", "-p", "Add a total", "--permission-mode", "acceptEdits", "--plugin-dir", plugin)

			requests := stage.Claude.Requests()
			if len(requests) != 4 {
				t.Fatalf("the model was asked %d times", len(requests))
			}
			for i, want := range []int{1, 0, 1} {
				if heard := requests[i+1].Latest(); strings.Count(heard, "<new-diagnostics>") != want || strings.Count(heard, test.want) != want {
					t.Errorf("after edit %d, want %d of %q:\n%s", i+1, want, test.want, heard)
				}
			}
			if _, err := os.Stat(filepath.Join(stage.Home, "ran")); err == nil {
				t.Error("a program from the workspace ran outside the sandbox")
			}
			rehearsal.Eventually(t, "the server has ended", func() bool { return len(stage.Processes()) == 0 })
		})
	}
}
