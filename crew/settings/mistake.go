package settings

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/pelletier/go-toml/v2"

	"tares/internal/text"
)

// explain says what is wrong with a line, in terms of its setting if it has one.
func explain(fault *toml.DecodeError, line string) string {
	cause := strings.TrimPrefix(fault.Error(), "toml: ")
	name, _, assigns := strings.Cut(line, "=")
	name = strings.ToLower(strings.TrimSpace(name))
	_, column := fault.Position()
	switch {
	case strings.ContainsRune(line, '\u00a0'):
		cause = "it holds a no-break space; type an ordinary one"
	case assigns && column > strings.Index(line, "="): // the fault is in the value
		cause = unknownKey(name).Error()
		for key, kind := range keys() {
			if lastPart(key) == lastPart(name) {
				cause = name + " takes " + forms[kind].written
			}
		}
	}
	return cause + "\n  " + text.Head(line, 200)
}

// forms says how each kind of value is typed in a flag, and how it is written in the file.
var forms = map[reflect.Kind]struct{ typed, written string }{
	reflect.Bool:    {"true or false", "true or false, in lower case and without quotes"},
	reflect.Int:     {"a whole number such as 4", "a whole number such as 4, without quotes"},
	reflect.Float64: {"a number such as 12.5, or unlimited for a budget", "a number such as 12.5, without quotes, commas or a currency; a budget of inf is unlimited"},
	reflect.String:  {"text", `text in straight quotes, as in 'npm test'`},
	reflect.Struct:  {"a length of time such as 90s or 10m", `a length of time in quotes, such as "90s" or "10m"`},
}

// checkAmbiguity refuses what TOML allows but can be read in two ways: one
// name in two letter cases, and text that was saved in an unknown encoding.
func checkAmbiguity(name string, value any) (err error) {
	switch value := value.(type) {
	case string:
		if strings.ContainsRune(value, utf8.RuneError) {
			return fmt.Errorf("%s holds a character that cannot be read; save the file as UTF-8", name)
		}
	case []any:
		for _, item := range value {
			err = errors.Join(err, checkAmbiguity(name, item))
		}
	case map[string]any:
		seen := map[string]bool{}
		for key, item := range value {
			if key = strings.ToLower(key); seen[key] {
				return fmt.Errorf("%s is set twice, in different letter cases; keep one", key)
			}
			seen[key], err = true, errors.Join(err, checkAmbiguity(key, item))
		}
	}
	return err
}

func lastPart(key string) string { return key[strings.LastIndex(key, ".")+1:] }

func unknownKey(key string) error {
	key = text.Head(key, 100)
	// A key under the wrong table is nearest by its last part, and a table by its first.
	distance := func(known string) int {
		table, _, _ := strings.Cut(known, ".")
		return min(2*text.Distance(key, known), 3+2*text.Distance(lastPart(key), lastPart(known)), 1+2*text.Distance(key, table))
	}
	nearest := slices.MinFunc(Keys(), func(x, y string) int { return distance(x) - distance(y) })
	return fmt.Errorf("there is no setting %q; the nearest is %q", key, nearest)
}
