package lens

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"tares/challenger/patch"
	"tares/internal/text"
)

// RemovedTests lists the test files that a diff deletes, and the tests that it removes or skips.
func RemovedTests(files []patch.File) []string { return limit(lostTests(withoutMoves(files))) }

func lostTests(files []patch.File) (facts []string) {
	for _, file := range files {
		if !isTest(file) {
			continue
		}
		if file.Status == 'D' {
			facts = append(facts, "the test file "+file.Path+" is removed")
			continue
		}
		if lost := count(file.Removed, declaresTest) - count(file.Added, declaresTest); lost > 0 {
			facts = append(facts, fmt.Sprintf("%s: %s removed", file.Path, text.Count(lost, "test")))
		}
		for _, line := range file.Added {
			if skipsTests(line) && !slices.Contains(file.Removed, line) {
				facts = append(facts, fmt.Sprintf("%s now skips tests: %s", file.Path, line))
			}
		}
	}
	return facts
}

// withoutMoves leaves out both ends of each file that moved unchanged.
func withoutMoves(files []patch.File) []patch.File {
	ends := map[string]bool{}
	for from, to := range moves(files) {
		ends[from], ends[to] = true, true
	}
	return slices.DeleteFunc(slices.Clone(files), func(file patch.File) bool { return ends[file.Path] })
}

const coverageTask = "Look for the tests that exercise the changed behaviour. New or changed logic that no test would notice breaking is P2, " +
	"where the project has tests for code of that kind. So is a test that was removed, skipped or weakened while its " +
	"behaviour remains."

// coverage applies when code changes without its tests, or tests are removed or skipped.
func coverage(_ context.Context, c Change) ([]string, error) {
	files := withoutMoves(c.Files)
	facts, tested := lostTests(files), map[string]bool{}
	for _, file := range files {
		if isTest(file) && file.Status != 'D' {
			tested[subjectOf(file.Path)] = true
		}
	}
	for _, file := range files {
		if isProduct(file) && count(file.Added, isCode) > 0 && !tested[subjectOf(file.Path)] {
			if len(tested) == 0 {
				facts = append(facts, file.Path+" changed, and no test did")
			} else {
				facts = append(facts, file.Path+" changed, and no test named after it did")
			}
		}
	}
	return facts, nil
}

// subjectOf is the same for a file and its tests: "cart" for cart.ts and test/cart.spec.ts, and the package in Go.
func subjectOf(file string) string {
	if path.Ext(file) == ".go" {
		return path.Dir(file) + "/"
	}
	name, _, _ := strings.Cut(strings.ToLower(path.Base(file)), ".")
	if name == "index" {
		name = path.Base(path.Dir(file))
	}
	return strings.Trim(strings.NewReplacer("tests", "", "test", "", "spec", "").Replace(name), "_-")
}

func count(lines []string, matches func(string) bool) (n int) {
	for _, line := range lines {
		if matches(strings.TrimSpace(line)) {
			n++
		}
	}
	return n
}

func isCode(line string) bool { return line != "" && !hasAnyPrefix(line, "//", "/*", "* ", "*/", "# ") }

func declaresTest(line string) bool {
	return hasAnyPrefix(line, "it(", "it.", "test(", "test.", "xit(", "xtest(", "func Test", "t.Run(", "def test_", "async def test_", "#[test]", "@Test")
}

// skipsTests includes .only, which skips all the others.
func skipsTests(line string) bool {
	return containsAny(line, ".skip(", ".skip.", ".skipIf(", ".only(", ".todo(", ".fixme(", "skip: true", ".Skip(", ".Skipf(", ".SkipNow(",
		"mark.skip", "mark.xfail", "unittest.skip", "#[ignore", "@Disabled", "@Ignore") ||
		hasAnyPrefix(strings.TrimSpace(line), "xit(", "xtest(", "xdescribe(", "fit(", "fdescribe(")
}
