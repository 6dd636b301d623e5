package patch

import (
	"path/filepath"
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

func FuzzParseDiff(f *testing.F) {
	f.Add([]byte(":100644 100644 a b M\x00f\x00\x00diff --git a/f b/f\nindex a..b\n@@ -1 +1 @@\n-a\n+b\n"))
	f.Add([]byte(":100644\x00"))
	f.Fuzz(func(t *testing.T, out []byte) {
		if diff, err := parseDiff(out); err == nil && !diff.ID.Same(diff.ID) {
			t.Error("a patch differs from itself")
		}
	})
}
