package text

import (
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

// Nearest returns the candidate, of which there must be one, that word is most likely a slip for.
func Nearest(word string, candidates []string) string {
	return slices.MinFunc(candidates, func(x, y string) int { return Distance(word, x) - Distance(word, y) })
}

// Distance counts the slips of the keyboard between what was typed and a name in lower case.
func Distance(typed, name string) int {
	return levenshtein.ComputeDistance(strings.ToLower(Head(typed, 100)), name)
}
