// Package lens finds in a diff the facts that tell a reviewer where to look.
package lens

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"tares/challenger/patch"
	"tares/internal/text"
	"tares/templates"
)

// Change is what a lens looks at: the difference between two commits.
type Change struct {
	Subject   string
	Base, Tip string
	Files     []patch.File
	Source    Source
}

// Source reads files as of a commit.
type Source interface {
	Files(ctx context.Context, commit string, paths []string) (map[string][]byte, error)
}

// lenses is where a new lens is added: its name, what Codex is to do, and how to find its facts.
var lenses = []struct {
	name, task string
	facts      func(context.Context, Change) ([]string, error)
}{
	{"dependency upgrade", dependenciesTask, dependencies},
	{"refactor", refactorTask, refactor},
	{"test coverage", coverageTask, coverage},
}

// Choose returns the lenses that find something in a change.
func Choose(ctx context.Context, c Change) (chosen []templates.Lens, err error) {
	for _, lens := range lenses {
		facts, err := lens.facts(ctx, c)
		if err != nil {
			return nil, err
		}
		if len(facts) > 0 {
			chosen = append(chosen, templates.Lens{Name: lens.name, Task: lens.task, Facts: limit(facts)})
		}
	}
	return chosen, nil
}

// maxFacts keeps one lens from crowding out the rest of the instructions.
const maxFacts = 40

func limit(facts []string) []string {
	if more := len(facts) - maxFacts; more > 0 {
		facts = append(facts[:maxFacts], fmt.Sprintf("and %d more", more))
	}
	for i, fact := range facts {
		facts[i] = text.Head(text.Line(fact), 200)
	}
	return facts
}

func containsAny(s string, parts ...string) bool {
	return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(s, part) })
}

func hasAnyPrefix(s string, prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(s, prefix) })
}

// isSource reports whether a file is code that the project's own people write.
func isSource(file patch.File) bool {
	const extensions = " .c .cc .cjs .cpp .cs .cts .dart .ex .go .h .java .js .jsx .kt .mjs .mts .php .py .rb .rs .scala .svelte .swift .ts .tsx .vue "
	extension := path.Ext(file.Path)
	return extension != "" && strings.Contains(extensions, " "+extension+" ") &&
		!containsAny("/"+file.Path, "/node_modules/", "/vendor/", "/dist/", ".d.ts", ".min.js", ".pb.go", ".config.")
}

func isTest(file patch.File) bool {
	return containsAny("/"+file.Path, "/test/", "/tests/", "/__tests__/", "/spec/", "/e2e/", "/testdata/",
		".test.", ".spec.", "_test.", "_spec.", "/test_", "/test.", "Test.", "Tests.")
}

func isProduct(file patch.File) bool { return isSource(file) && !isTest(file) }

// moves returns, by old path, where files went unchanged.
func moves(files []patch.File) map[string]string {
	added, moved := map[string]string{}, map[string]string{}
	for _, file := range files {
		if file.Status == 'A' && len(file.Added) > 0 {
			added[file.NewBlob] = file.Path
		}
	}
	for _, file := range files {
		if to, found := added[file.OldBlob]; found && file.Status == 'D' {
			moved[file.Path] = to
		}
	}
	return moved
}
