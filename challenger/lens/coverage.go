package lens

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"tares/challenger/patch"
	"tares/internal/text"
)

// Coverage applies when code changes without its tests, or tests are removed or skipped.
func Coverage(files []patch.File) (facts []string) {
	moved := moves(files)
	destinations, tested := map[string]bool{}, map[string]bool{}
	for _, to := range moved {
		destinations[to] = true
	}
	for _, file := range files {
		if !isTest(file) || moved[file.Path] != "" || destinations[file.Path] {
			continue
		}
		if file.Status == 'D' {
			facts = append(facts, "the test file "+file.Path+" is removed")
			continue
		}
		tested[subjectOf(file.Path)] = true
		if lost := count(file.Removed, declaresTest) - count(file.Added, declaresTest); lost > 0 {
			facts = append(facts, fmt.Sprintf("%s: %s removed", file.Path, text.Count(lost, "test")))
		}
		for _, line := range file.Added {
			if skipsTests(line) && !slices.Contains(file.Removed, line) {
				facts = append(facts, fmt.Sprintf("%s now skips tests: %s", file.Path, line))
			}
		}
	}
	for _, file := range files {
		if isProduct(file) && count(file.Added, isCode) > 0 && !destinations[file.Path] && !tested[subjectOf(file.Path)] {
			if len(tested) == 0 {
				facts = append(facts, file.Path+" changed, and no test did")
			} else {
				facts = append(facts, file.Path+" changed, and no test named after it did")
			}
		}
	}
	return limit(facts)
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
