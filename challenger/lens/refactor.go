package lens

import (
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"unicode"

	"tares/challenger/patch"
)

const refactorTask = "Check that behaviour is preserved, including errors, order of effects and defaults; that exported names stay, unless the" +
	" job says otherwise; and that every caller, import and string reference has been updated. Search for the old names."

// refactor applies when code is moved, an exported name goes away, or the commit calls itself a refactor.
func refactor(_ context.Context, c Change) (facts []string, _ error) {
	files := slices.DeleteFunc(slices.Clone(c.Files), func(file patch.File) bool { return !isProduct(file) })
	moved := moves(files)
	exportedFrom, addedLines := map[string][]string{}, map[string]bool{}
	for _, file := range files {
		for _, name := range exports(file.Path, file.Added) {
			exportedFrom[name] = append(exportedFrom[name], file.Path)
		}
		for _, line := range file.Added {
			addedLines[strings.TrimSpace(line)] = true
		}
	}

	removed, kept := 0, 0
	for _, file := range files {
		if to, found := moved[file.Path]; found {
			facts = append(facts, fmt.Sprintf("%s moved to %s", file.Path, to))
			continue
		}
		for _, name := range exports(file.Path, file.Removed) {
			switch now := exportedFrom[name]; {
			case len(now) == 0:
				facts = append(facts, fmt.Sprintf("%s no longer exports %s", file.Path, name))
			case !slices.Contains(now, file.Path):
				facts = append(facts, fmt.Sprintf("the export %s moved from %s to %s", name, file.Path, now[0]))
			}
		}
		for _, line := range file.Removed {
			if line = strings.TrimSpace(line); len(line) > 8 { // brackets and the like are everywhere
				if removed++; addedLines[line] {
					kept++
				}
			}
		}
	}
	if kept >= 3 && 2*kept >= removed {
		facts = append(facts, fmt.Sprintf("%d of the %d removed lines of code appear again elsewhere", kept, removed))
	}
	subject := strings.ToLower(c.Subject)
	if len(files) > 0 && (strings.Contains(subject, "refactor") || hasAnyPrefix(subject, "rename ", "extract ", "inline ", "move ", "split ", "simplify ", "restructure ")) {
		facts = append(facts, "the commit's subject describes a refactor")
	}
	return facts, nil
}

// exports returns the names that lines of JavaScript, TypeScript or Go export.
func exports(file string, lines []string) []string {
	const keywords = " export default declare abstract async function const let var class interface type enum namespace func as "
	names := map[string]bool{}
	isGo := path.Ext(file) == ".go"
	for _, line := range lines {
		if isGo && !hasAnyPrefix(line, "func ", "type ", "const ", "var ") || !isGo && !strings.HasPrefix(line, "export ") {
			continue
		}
		if strings.HasPrefix(line, "func (") {
			_, line, _ = strings.Cut(line, ")") // past the receiver
		}
		declarations := []string{line}
		if hasAnyPrefix(line, "export {", "export type {") {
			list, _, _ := strings.Cut(line[strings.IndexByte(line, '{'):], "}")
			declarations = strings.Split(list, ",")
		}
		for _, declaration := range declarations {
			if _, alias, renamed := strings.Cut(declaration, " as "); renamed && declaration != line {
				declaration = alias
			}
			words := strings.FieldsFunc(declaration, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) && r != '_' && r != '$' })
			at := slices.IndexFunc(words, func(word string) bool { return !strings.Contains(keywords, " "+word+" ") })
			if at >= 0 && words[at] != "from" && (!isGo || unicode.IsUpper([]rune(words[at])[0])) {
				names[words[at]] = true
			}
		}
	}
	return slices.Sorted(maps.Keys(names))
}
