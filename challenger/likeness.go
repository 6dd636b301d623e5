package challenger

import (
	"maps"
	"slices"
	"strings"
	"unicode"

	"tares/internal/codex"
	"tares/internal/event"
)

// markWaived returns a copy of one review's findings in which those that repeat
// a waived one are marked. Each waiver excuses one finding, the likeliest,
// and never one that is as much like a finding which the person left standing.
func markWaived(findings []event.Finding, waivers []waiver) []event.Finding {
	findings = slices.Clone(findings)
	for _, w := range waivers {
		best, bestLikeness := -1, 0.0
		for i, f := range findings {
			l := likenessInPlace(w.Finding, f)
			spared := slices.ContainsFunc(w.Spared, func(other event.Finding) bool { return likenessInPlace(other, f) >= l })
			if l > bestLikeness && f.Priority < codex.Advice && !spared {
				best, bestLikeness = i, l
			}
		}
		if best >= 0 {
			findings[best].Waived = true
		}
	}
	return findings
}

// likenessInPlace adds a little for each line around two findings that is the
// same, which tells apart one objection made to several places that look alike.
func likenessInPlace(known, f event.Finding) float64 {
	l := likeness(known, f)
	if l == 0 {
		return 0
	}
	was, is := strings.Split(known.Excerpt, "\n"), strings.Split(f.Excerpt, "\n")
	shift := (f.Line - f.ExcerptLine) - (known.Line - known.ExcerptLine)
	for i, line := range was {
		if at := i + shift; 0 <= at && at < len(is) && strings.TrimSpace(line) == strings.TrimSpace(is[at]) {
			l += 0.01
		}
	}
	return l
}

// likeness is above zero if f is the waived finding again. It takes the same
// file, and the same objection to the same code; in doubt f is another finding,
// since a needless block costs one more waiver and a wrong match hides a defect.
func likeness(waived, f event.Finding) float64 {
	if waived.File != f.File {
		return 0
	}
	if waived.ID == f.ID && f.ID != "" && waived.Body == f.Body && waived.Line == f.Line {
		return 4
	}
	was, is := codeOf(waived), codeOf(f)
	sameCode, unknownCode := overlap(was, is), len(was) == 0 || len(is) == 0
	sameTitle := strings.EqualFold(waived.Title, f.Title)
	if sameTitle && sameCode {
		return 3
	}
	if sameTitle && waived.Body == f.Body && (unknownCode || related(was, is)) {
		return 2
	}
	if !sameCode && !related(was, is) && !unknownCode {
		return 0
	}

	// Any two findings on the same lines share the names in them, so those prove nothing.
	names := keywords(strings.Join(slices.Concat(was, is), " "), nil)
	titleA, titleB := keywords(waived.Title, names), keywords(f.Title, names)
	textA, textB := keywords(waived.Title+" "+waived.Body, names), keywords(f.Title+" "+f.Body, names)
	// "SQL injection in name" and "HTML injection in name" differ in the one word that matters.
	if missing(titleA, titleB) == 1 && missing(titleB, titleA) == 1 && missing(titleA, textB) == 1 && missing(titleB, textA) == 1 {
		return 0
	}
	score := (share(titleA, textB) + share(titleB, textA) + max(share(textA, textB), share(textB, textA))) / 3
	needed := 0.45
	if unknownCode {
		needed = 0.65
	}
	if score < needed || len(textA)-missing(textA, textB) < 2 {
		return 0
	}
	return score
}

// codeOf returns the lines that a finding is about, without their spacing and without bare brackets.
func codeOf(f event.Finding) (code []string) {
	for i, line := range strings.Split(f.Excerpt, "\n") {
		if number := f.ExcerptLine + i; f.Line <= number && number <= max(f.EndLine, f.Line) && strings.ContainsFunc(line, isWordRune) {
			code = append(code, strings.Join(strings.Fields(line), " "))
		}
	}
	return code
}

// related reports whether one piece of code looks like a light edit of the other: it has only gained or only lost words.
func related(a, b []string) bool {
	wordsA, wordsB := wordSet(strings.Join(a, " ")), wordSet(strings.Join(b, " "))
	return min(len(wordsA), len(wordsB)) > 0 && min(missing(wordsA, wordsB), missing(wordsB, wordsA)) == 0 &&
		2*min(len(wordsA), len(wordsB)) >= max(len(wordsA), len(wordsB))
}

type words map[string]bool

func isWordRune(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }

func wordSet(text string) words {
	set := words{}
	for word := range strings.FieldsFuncSeq(strings.ToLower(text), func(r rune) bool { return !isWordRune(r) }) {
		set[word] = true
	}
	return set
}

// filler holds the words that findings use whatever they are about.
const filler = " a about add after all also an and any are as at avoid be because been before being but by call can cannot case cause " +
	"change check code could detail details do does ensure every fail fix for from function get given handle has have here if in " +
	"instead into is it its line make may method might missing must new no not now of on only or possible potential should so than " +
	"that the their then there these this to use used value was when where which while will with without would "

// keywords returns the stems of the words that say what a text is about.
func keywords(text string, except words) words {
	stems := words{}
	for word := range wordSet(text) {
		if root := stem(word); len(word) > 1 && !strings.Contains(filler, " "+word+" ") && !strings.Contains(filler, " "+root+" ") {
			stems[root] = true
		}
	}
	maps.DeleteFunc(stems, func(root string, _ bool) bool { return except[root] })
	return stems
}

func stem(word string) string {
	switch word {
	case "nil", "undefined":
		word = "null"
	case "bounds":
		word = "range"
	case "divide", "divides", "dividing", "divided", "divisor":
		word = "division"
	}
	for _, ending := range []string{"ation", "ating", "ated", "ates", "ate", "ing", "ion", "ed", "es", "ly", "s", "e"} {
		if root, ends := strings.CutSuffix(word, ending); ends && len(root) >= 3 {
			return root
		}
	}
	return word
}

// missing counts the words of a that b lacks.
func missing(a, b words) (count int) {
	for word := range a {
		if !b[word] {
			count++
		}
	}
	return count
}

// share is the part of a that b has too.
func share(a, b words) float64 { return float64(len(a)-missing(a, b)) / float64(max(len(a), 1)) }
