package patch

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"tares/internal/rehearsal"
)

func TestIDTellsPatchesApart(t *testing.T) {
	stage := rehearsal.Start(t)
	dir := stage.Repo("app", nil)
	stage.Enter()
	stage.Sh(dir, `seq 40 > text; yes same | head -n 40 > same; printf '\0a' > binary; git add -A; git commit -qm Base; git tag base`)
	idOf := func(setUp, change string) ID {
		t.Helper()
		stage.Sh(dir, "git reset -q --hard base\n"+setUp+"\ngit commit -qam Before --allow-empty\n"+change+"\ngit add -A; git commit -qm Change --allow-empty")
		diff, err := Open(filepath.Join(dir, ".git")).Diff(t.Context(), "HEAD~", stage.Sh(dir, "git rev-parse HEAD"))
		if err != nil {
			t.Fatal(err)
		}
		return diff.ID
	}
	const edit = "echo x >> text"
	if !idOf("", edit).Same(idOf("seq 5 40 > text; printf '\\0b' > binary", edit)) {
		t.Error("a patch changed by moving to other lines")
	}
	seen := map[string]ID{}
	for _, change := range []string{
		edit, "echo ' x' >> text", "echo 'x ' >> text", `printf 'x\r\n' >> text`, "printf x >> text", edit + "; chmod +x text",
		`printf '\0b' > binary`, `printf '\0c' > binary`, "mv text moved", "rm text; ln -s same text", "touch empty", "touch other",
		"(yes same | head -n 10; echo x; yes same | head -n 29) > same", "(yes same | head -n 20; echo x; yes same | head -n 19) > same",
	} {
		id := idOf("", change)
		for other, otherID := range seen {
			if id.Same(otherID) {
				t.Errorf("%q passes for %q", change, other)
			}
		}
		seen[change] = id
	}
}

// FuzzParseDiff checks that a file's lines, whatever they look like, are read as its own, and that each byte of them counts.
func FuzzParseDiff(f *testing.F) {
	f.Add("a\nb", "a\nb ")
	f.Add("diff --git a/g b/g\n@@ -1 +1 @@\n++ b/g", "index a..b\nBinary files differ\r")
	f.Add(":100644\x00", ":100644 100644 a b M\x00f\x00\x00@@\n+")
	f.Fuzz(func(t *testing.T, a, b string) {
		adding := func(content string) Diff {
			diff, err := parseDiff([]byte(":100644 100644 a b M\x00f\x00:100644 100644 c d M\x00g\x00\x00" +
				"diff --git a/f b/f\nindex a..b\n--- a/f\n+++ b/f\n@@ -1 +1 @@\n+" + strings.ReplaceAll(content, "\n", "\n+") + "\n" +
				"diff --git a/g b/g\nindex c..d\n--- a/g\n+++ b/g\n@@ -1 +1 @@\n-gone\n"))
			if err != nil || len(diff.Files[0].Added) != strings.Count(content, "\n")+1 || diff.Files[1].Added != nil || !slices.Equal(diff.Files[1].Removed, []string{"gone"}) {
				t.Fatalf("%q is read as %+v, %v", content, diff.Files, err)
			}
			return diff
		}
		if adding(a).ID.Same(adding(b).ID) != (a == b) {
			t.Errorf("adding %q and adding %q are told apart wrongly", a, b)
		}
		if diff, err := parseDiff([]byte(b)); err == nil && len(diff.Files) > strings.Count(b, "\x00")/2 {
			t.Errorf("output that git would not print is read as %+v", diff.Files)
		}
	})
}

// FuzzParseCommits checks that a subject, whatever it holds, is kept whole and changes no other field.
func FuzzParseCommits(f *testing.F) {
	f.Add("Add totals", "")
	f.Add("a\x00b c\x00d 1\x00e", "commit a\x00b")
	f.Fuzz(func(t *testing.T, subject, stray string) {
		got := parseCommits([]string{stray, "a\x00\x00me 1\x00" + subject, "b\x00a c\x00me 2\x00" + subject})
		want := []Commit{{SHA: "a", Author: "me 1", Subject: subject}, {SHA: "b", Parent: "a", Merge: true, Author: "me 2", Subject: subject}}
		if strings.Count(stray, "\x00") >= 3 {
			got = got[1:]
		}
		if !slices.Equal(got, want) {
			t.Errorf("got %+v", got)
		}
	})
}
