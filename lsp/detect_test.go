package lsp

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"tares/internal/rehearsal"
)

func describe(found []Found) string {
	var parts []string
	for _, f := range found {
		parts = append(parts, f.ID+"="+strings.Join(f.Roots, ","))
	}
	return strings.Join(parts, " ")
}

func always(string) bool { return true }

func TestDetect(t *testing.T) {
	t.Parallel()
	stage := rehearsal.Start(t)
	repo := stage.Repo("app", rehearsal.Files{
		".gitignore":                       "/build\n",
		"package.json":                     "\ufeff{\r\n// a comment\r\n",
		"apps/web/tsconfig.json":           "{ /* no end",
		"apps/web/package.json":            "",
		"z/tsconfig.json":                  "\xff\xfe{\x00}\x00",
		"services/naïve\napi/go.mod":       "module api",
		"services/naïve\napi/go.work":      "",
		"tools/Tool.csproj":                "",
		"deleted/Cargo.toml":               "",
		"build/pom.xml":                    "",
		"lib/node_modules/x/composer.json": "",
		"docs/not-a-Gemfile":               "",
	})
	stage.Sh(repo, "rm deleted/Cargo.toml; mkdir new; touch new/pyproject.toml")
	found, err := Detect(t.Context(), repo)
	want := "typescript=z,apps/web javascript=.,apps/web go=services/naïve\napi python=new csharp=tools"
	if got := describe(found); err != nil || got != want {
		t.Errorf("got %q, %v\nwant %q", got, err, want)
	}
}

func TestDetectFindsEveryMarkerInAnyOrder(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		var files []string
		want := map[string]bool{}
		for range rapid.IntRange(0, 12).Draw(t, "projects") {
			language := rapid.SampledFrom(languages()).Draw(t, "language")
			marker := strings.Replace(rapid.SampledFrom(language.Markers).Draw(t, "marker"), "*", "app", 1)
			dir := path.Clean(rapid.StringMatching(`([ab]/){0,3}`).Draw(t, "dir"))
			files = append(files, path.Join(dir, marker), path.Join(dir, "c", marker+".bak"))
			want[language.ID+" "+dir] = true
		}
		found := detect([]byte(strings.Join(files, "\x00")), always)
		shuffled := detect([]byte(strings.Join(rapid.Permutation(files).Draw(t, "order"), "\x00")), always)
		if describe(found) != describe(shuffled) || len(Roots(found)) != len(want) {
			t.Fatalf("found %s, then %s; want %v", describe(found), describe(shuffled), want)
		}
		for _, f := range found {
			if slices.ContainsFunc(f.Roots, func(root string) bool { return !want[f.ID+" "+root] }) {
				t.Fatalf("found %s, want %v", describe(found), want)
			}
		}
	})
}

func FuzzDetect(f *testing.F) {
	f.Add([]byte("go.mod\x00a/b/package.json\x00.sln\x00\x00/"))
	f.Fuzz(func(t *testing.T, listing []byte) {
		want := map[string]bool{} // found the slow, plain way
		for file := range strings.SplitSeq(string(listing), "\x00") {
			for _, language := range languages() {
				for _, marker := range language.Markers {
					_, name := path.Split(file)
					if matches, _ := path.Match(marker, name); matches && !vendored(file) {
						want[language.ID+" "+path.Dir(file)] = true
					}
				}
			}
		}
		got := map[string]bool{}
		for _, found := range detect(listing, always) {
			for _, root := range found.Roots {
				got[found.ID+" "+root] = true
			}
		}
		if !maps.Equal(got, want) {
			t.Errorf("got %v, want %v", got, want)
		}
	})
}

func BenchmarkDetect(b *testing.B) {
	stage := rehearsal.Start(b)
	files := rehearsal.Files{}
	for i := range 100_000 {
		name := fmt.Sprintf("file%d.ts", i%100)
		if i%500 == 0 {
			name = "tsconfig.json"
		}
		files[fmt.Sprintf("packages/p%d/src%d/%s", i/500, i/100%5, name)] = ""
	}
	repo := stage.Repo("large", files)
	times := rehearsal.Medians(7, func() {
		if found, err := Detect(b.Context(), repo); err != nil || len(Roots(found)) != 200 {
			b.Fatal(describe(found), err)
		}
	}, func() {
		stage.Must(repo, "git", "ls-files", "--cached", "--others", "--exclude-standard")
	}, func() {
		stage.Must(repo, "git", "ls-files")
	})
	rehearsal.Ratio("languages in 100,000 files / git ls-files, with untracked files", times[0], times[1], 2)
	rehearsal.Ratio("languages in 100,000 files / git ls-files, the index alone", times[0], times[2], 0)
}
