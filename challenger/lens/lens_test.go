package lens

import (
	"context"
	"maps"
	"slices"
	"strings"
	"testing"

	"tares/challenger/patch"
	"tares/internal/text"
)

func edited(path, removed, added string) patch.File {
	lines := func(s string) []string { return strings.FieldsFunc(s, func(r rune) bool { return r == '\n' }) }
	return patch.File{Path: path, Status: 'M', Removed: lines(removed), Added: lines(added)}
}

func want(t *testing.T, got []string, want ...string) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("got\n%s\nwant\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

func factsOf(t testing.TB, name string, c Change) []string {
	chosen, err := Choose(t.Context(), c)
	if err != nil {
		t.Fatal(err)
	}
	for _, lens := range chosen {
		if lens.Name == name {
			return lens.Facts
		}
	}
	return nil
}

func through(t testing.TB, name, subject string, files []patch.File) []string {
	return factsOf(t, name, Change{Subject: subject, Files: files})
}

func TestRemovedTests(t *testing.T) {
	want(t, RemovedTests([]patch.File{
		edited("a.go", "", "x()"), edited("a_test.go", "func TestA(t *testing.T) {", "t.Skip()"), {Path: "gone.test.ts", Status: 'D'},
		{Path: "old.test.ts", Status: 'D', OldBlob: "1"}, {Path: "new.test.ts", Status: 'A', NewBlob: "1", Added: []string{"it.skip('a')"}},
	}), "a_test.go: 1 test removed", "a_test.go now skips tests: t.Skip()", "the test file gone.test.ts is removed")
}

func TestRefactor(t *testing.T) {
	want(t, through(t, "refactor", "Add a total", []patch.File{edited("a.ts", "export const a = 1", "export const a = 2\nexport const b = 1")}))
	want(t, through(t, "refactor", "Refactor the cart", []patch.File{
		edited("a.ts", "export async function total() {\nexport { x as tax, fee }", "export { fee }"),
		edited("b.ts", "", "export function total() {"),
		edited("c.go", "func (c *Cart) Sum() int {\nfunc hidden() {", ""),
		{Path: "old.ts", Status: 'D', OldBlob: "1"}, {Path: "new.ts", Status: 'A', NewBlob: "1", Added: []string{"x"}},
	}), "a.ts no longer exports tax", "the export total moved from a.ts to b.ts", "c.go no longer exports Sum", "old.ts moved to new.ts", "the commit's subject describes a refactor")
}

func TestCoverage(t *testing.T) {
	want(t, through(t, "test coverage", "", []patch.File{edited("README.md", "", "x"), edited("a.ts", "", "// a comment")}))
	want(t, through(t, "test coverage", "", []patch.File{edited("src/cart.ts", "", "x()"), edited("test/cart.spec.ts", "", "it('adds')"), edited("p/a.go", "", "x"), edited("p/b_test.go", "", "x")}))
	want(t, through(t, "test coverage", "", []patch.File{
		edited("src/tax.ts", "", "x()"), {Path: "fee.test.ts", Status: 'D'},
		edited("cart.test.ts", "it('a')\nit('b')", "it.skip('a')"),
	}), "the test file fee.test.ts is removed", "cart.test.ts: 1 test removed", "cart.test.ts now skips tests: it.skip('a')", "src/tax.ts changed, and no test named after it did")
}

type tree = map[string]string

// commits is a Source.
type commits map[string]tree

func (c commits) Files(_ context.Context, commit string, paths []string) (map[string][]byte, error) {
	files := map[string][]byte{}
	for _, path := range paths {
		if content, found := c[commit][path]; found {
			files[path] = []byte(content)
		}
	}
	return files, nil
}

func upgrade(t testing.TB, before, changes tree) []string {
	after := maps.Clone(before)
	maps.Copy(after, changes)
	var files []patch.File
	for path := range changes {
		files = append(files, patch.File{Path: path})
	}
	return factsOf(t, "dependency upgrade", Change{Base: "base", Tip: "tip", Files: files, Source: commits{"base": before, "tip": after}})
}

func TestNodeDependencies(t *testing.T) {
	const web, bump = "apps/web/package.json", "apps/web/package.json, dependencies: @x/y ^1.0.0 → ^2.0.0 (major)"
	manifest := func(version string) string { return `{"dependencies": {"@x/y": "` + version + `"}}` }
	for _, c := range []struct{ name, lock string }{
		{"package-lock.json", `{"packages": {"apps/web": {"dependencies": {"@x/y": "RANGE"}}}}`},
		{"pnpm-lock.yaml", "lockfileVersion: '9.0'\n\nimporters:\n\n  .: {}\n\n  apps/web:\n    dependencies:\n      '@x/y':\n        specifier: RANGE\n        version: 1.0.0\n"},
		{"yarn.lock", "# yarn lockfile v1\r\n\r\n\"@x/y@RANGE\":\r\n  version \"1.0.0\"\r\n"},
		{"yarn.lock", "__metadata:\n  version: 8\n\n\"@x/y@npm:RANGE\":\n  version: 1.0.0\n"},
	} {
		before := tree{web: "\ufeff" + manifest("^1.0.0"), c.name: strings.ReplaceAll(c.lock, "RANGE", "^1.0.0")}
		want(t, upgrade(t, before, tree{web: manifest("^2.0.0"), c.name: strings.ReplaceAll(c.lock, "RANGE", "^2.0.0")}), bump)
		want(t, upgrade(t, before, tree{web: manifest("^2.0.0")}), web+" wants @x/y ^2.0.0, but "+c.name+" disagrees: it has ^1.0.0", bump)
	}

	want(t, upgrade(t, tree{"package.json": `{"scripts": {}}`}, tree{"package.json": `{"scripts": {"a": "b"}}`}))
	want(t, upgrade(t, tree{
		"package.json":        `{"peerDependencies": {"react": "^0.3"}, "overrides": {"a": {"b": "1.0"}}, "resolutions": {"c": "1"}}`,
		"pnpm-workspace.yaml": "packages:\n  - apps/*\ncatalog:\n  zod: ^3.1.0\n",
		"pnpm-lock.yaml":      "catalogs:\n  default:\n    zod:\n      specifier: ^3.1.0\n",
	}, tree{
		"package.json":        `{"peerDependencies": {"react": "^0.4"}, "overrides": {"a": {"b": "1.1"}}}`,
		"pnpm-workspace.yaml": "catalog:\n  zod: '^3.2.0' # pinned\ncatalogs:\n  old:\n    zod: ^2\n",
	}),
		"pnpm-workspace.yaml wants zod ^3.2.0, but pnpm-lock.yaml disagrees: it has ^3.1.0",
		"package.json, peerDependencies: react ^0.3 → ^0.4 (major)",
		"package.json, overrides: a > b 1.0 → 1.1",
		"package.json, resolutions: c removed (was 1)",
		"pnpm-workspace.yaml, catalog: zod ^3.1.0 → ^3.2.0",
		"pnpm-workspace.yaml, catalog old: zod added at ^2")
}

func TestGoDependencies(t *testing.T) {
	want(t, upgrade(t,
		tree{"go.mod": "module m\ngo 1.25\nrequire (\n\tx.io/a v1.0.0\n\tx.io/b v1.0.0 // indirect\n)\n"},
		tree{"go.mod": "module m\ngo 1.26\nrequire x.io/a/v2 v2.0.0\nrequire x.io/b v1.1.0\n", "go.sum": "x.io/a/v2 v2.0.0 h1:x\nx.io/b v1.0.0/go.mod h1:x\n"}),
		"go.mod wants x.io/b v1.1.0, but go.sum disagrees: it has v1.0.0",
		"go.mod, require: x.io/a/v2 v1.0.0 → v2.0.0 (major)",
		"go.mod, language: go 1.25 → 1.26",
		"go.mod, require: x.io/b v1.0.0 → v1.1.0")
}

func FuzzLenses(f *testing.F) {
	for _, seed := range []string{`{"dependencies": {"a": "npm:b@"}}`, "importers:\n  a: b\n: \n", "require (\nreplace a =>", "\"@\":\n,:\n", "export {\nfunc (\nexport type {"} {
		f.Add(seed)
	}
	f.Add(`{"packages": {"": {"dependencies": {"a": "2"}}, ".": {"devDependencies": {"a": "3"}}}}`)
	f.Fuzz(func(t *testing.T, content string) {
		asEveryFile := func(content string) (facts []string) {
			for _, lock := range nodeLockfiles() {
				facts = append(facts, upgrade(t, tree{}, tree{"package.json": `{"dependencies": {"a": "1"}}`, lock: content})...)
			}
			return append(facts, upgrade(t, tree{}, tree{"package.json": content, "pnpm-workspace.yaml": content, "go.mod": content, "go.sum": content})...)
		}
		facts := asEveryFile(content)
		if content != "" && text.Decode([]byte(content)) == content { // saved on Windows, it says the same
			want(t, asEveryFile("\ufeff"+strings.ReplaceAll(content, "\n", "\r\n")), facts...)
		}
		facts = append(facts, through(t, "refactor", content, []patch.File{edited("a.ts", content, ""), edited("a.go", content, "")})...)
		if slices.ContainsFunc(facts, func(fact string) bool { return strings.Contains(fact, "\n") }) {
			t.Errorf("a fact runs over its line: %q", facts)
		}
	})
}
