package lsp

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"

	"golang.org/x/mod/semver"

	"tares/internal/text"
)

// A compiler is an installed typescript package.
type compiler struct{ dir, version string }

// native reports whether it is TypeScript 7 or later, which has a language
// server of its own in place of tsserver.
func (c compiler) native() bool { return semver.Compare(semver.Major("v"+c.version), "v7") >= 0 }

func (c compiler) program() string {
	if c.native() {
		return filepath.Join(c.dir, "bin", "tsc")
	}
	return filepath.Join(c.dir, "lib", "tsserver.js")
}

// nearestCompiler looks for a usable TypeScript as Node does, from dir up to top.
func nearestCompiler(dir, top string) (compiler, bool) {
	for ; ; dir = filepath.Dir(dir) {
		found := compiler{dir: filepath.Join(dir, "node_modules", "typescript")}
		var manifest struct{ Version string }
		if readJSON(filepath.Join(found.dir, "package.json"), &manifest) == nil {
			found.version = manifest.Version
			if _, err := os.Stat(found.program()); err == nil {
				return found, true
			}
		}
		if dir == top || dir == filepath.Dir(dir) {
			return compiler{}, false
		}
	}
}

// chooseTypeScript runs the TypeScript of the person's checkout, or else the one
// beside the server. Left alone, the server would run the workspace's copy.
func chooseTypeScript(launch *Launch, place Place) (err error) {
	var chosen compiler
	found := false
	for _, root := range place.Roots {
		if chosen, found = nearestCompiler(filepath.Join(place.Checkout, root), place.Checkout); found {
			break
		}
	}
	if found && chosen.native() {
		launch.Label, launch.Package = "tsc "+chosen.version, filepath.Dir(filepath.Dir(chosen.dir))
		launch.cmd.Name, launch.cmd.Args = chosen.program(), []string{"--lsp", "--stdio"}
		launch.settings = json.RawMessage(`{"js/ts": {"tsserver": {"automaticTypeAcquisition": {"enabled": false}}}}`)
		return nil
	}
	if launch.cmd.Name == "" {
		return nil // Launch reports that it is missing
	}
	if !found {
		script, _ := filepath.EvalSymlinks(launch.cmd.Name) // it was found just now
		if chosen, found = nearestCompiler(filepath.Dir(script), "/"); !found || chosen.native() {
			return &Fault{Kind: NoTypeScript, Server: launch.Label, Evidence: "there is no tsserver in the project or beside the server"}
		}
	}
	launch.Label += " with TypeScript " + chosen.version
	path, err := json.Marshal(chosen.program())
	launch.options = fmt.Appendf(nil, `{"disableAutomaticTypingAcquisition": true, "tsserver": {"path": %s, "useSyntaxServer": "never"}}`, path)
	return err
}

// tsserverRequest is typescript-language-server's way to put a question to tsserver.
const tsserverRequest = "typescript.tsserverRequest"

// askTSServer gets a document's diagnostics from typescript-language-server. By
// itself that server publishes late and in parts, and not at all after a clean edit.
func askTSServer(call caller, uri string) ([]json.RawMessage, error) {
	type location struct{ Line, Offset int }
	severities := map[string]int{"error": severityError, "warning": severityWarning}
	var all []json.RawMessage
	for _, command := range []string{"syntacticDiagnosticsSync", "semanticDiagnosticsSync"} {
		var answer struct {
			Body []struct {
				Start, End     location
				Text, Category string
				Code           json.RawMessage
			}
		}
		params := executeCommandParams{Command: tsserverRequest, Arguments: []any{command, map[string]string{"file": uri}}}
		if err := call("workspace/executeCommand", params, &answer); err != nil {
			return nil, err
		}
		for _, found := range answer.Body {
			if severity, ok := severities[found.Category]; ok {
				all = append(all, encode(diagnostic{
					Range:   span{position{found.Start.Line - 1, found.Start.Offset - 1}, position{found.End.Line - 1, found.End.Offset - 1}},
					Message: found.Text, Severity: severity, Code: found.Code, Source: "typescript",
				}))
			}
		}
	}
	return all, nil
}

func readJSON(path string, value any) error {
	file, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	return json.Unmarshal([]byte(text.Decode(file)), value)
}
