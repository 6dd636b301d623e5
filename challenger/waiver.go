package challenger

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"tares/internal/event"
	"tares/internal/jsonl"
	"tares/internal/text"
)

// waiver is the person's word that a finding does not block.
type waiver struct {
	Format  int           `json:"format"`
	Owner   string        `json:"owner"`
	Commit  string        `json:"commit,omitempty"` // a lineage, by which it holds in the person's other sessions
	SHA     string        `json:"sha,omitempty"`    // of that commit
	Finding event.Finding `json:"finding"`
	// Spared holds the findings in the same file that the person saw and did not waive.
	Spared []event.Finding `json:"spared,omitempty"`
}

// lineage is what later versions of a commit are known by.
func (e *entry) lineage() string { return strings.Join([]string{e.Author, e.Branch, e.Subject}, "\n") }

// follows reports whether e is a version of the commit that w was given for. Every version keeps its
// author and date, but two commits can share a second, so it must also keep its branch or its subject.
func (w waiver) follows(e *entry) bool {
	author, branch, subject := w.lineage()
	return author == e.Author && (branch == e.Branch || subject == e.Subject) && !slices.Contains(e.BuiltOn, w.SHA)
}

func (w waiver) lineage() (author, branch, subject string) {
	author, rest, _ := strings.Cut(w.Commit, "\n")
	branch, subject, _ = strings.Cut(rest, "\n")
	return author, branch, subject
}

// tellApart notes the waived commits that e would pass for, though it comes after them or a version of them.
func (b book) tellApart(ctx context.Context, e *entry, waivers []waiver) error {
	for _, w := range waivers {
		if w.Owner == b.owner.ID || w.SHA == "" || w.SHA == e.SHA || e.Parent == "" || !w.follows(e) {
			continue
		}
		// What lies below the waived commit is no version of it.
		ancestors, err := b.store().Range(ctx, w.SHA+"~", e.Parent)
		if err != nil {
			return err
		}
		_, _, subject := w.lineage()
		for _, c := range ancestors {
			if c.Author != e.Author {
				continue
			}
			isVersion := c.SHA == w.SHA || c.Subject == subject
			if !isVersion {
				diff, err := b.store().Diff(ctx, c.Parent, c.SHA)
				if err != nil {
					return err
				}
				isVersion = slices.Contains(diff.Paths(), w.Finding.File)
			}
			if isVersion {
				e.BuiltOn = append(e.BuiltOn, w.SHA)
				break
			}
		}
	}
	return nil
}

func waiversPath(commonDir string) string { return statePath(commonDir, "waivers.jsonl") }

func readWaivers(commonDir string) (waivers []waiver, err error) {
	_, _, err = jsonl.Read(waiversPath(commonDir), 0, func(w waiver) { waivers = append(waivers, w) })
	if slices.ContainsFunc(waivers, func(w waiver) bool { return w.Format > format }) {
		return nil, newerFormat(waiversPath(commonDir))
	}
	return waivers, err
}

// waivers returns those that hold for e: its owner's, and those for its change.
func (e *entry) waivers(o owner, all []waiver) (held []waiver) {
	for _, w := range all {
		if w.Owner == o.ID || !o.assigned() && w.follows(e) {
			held = append(held, w)
		}
	}
	return held
}

func findingsOf(waivers []waiver) (findings []event.Finding) {
	for _, w := range waivers {
		findings = append(findings, w.Finding)
	}
	return findings
}

// waive waives the open findings with those ids, and returns them.
func waive(open []item, ids []string, reason, by string) (waived []event.Finding, err error) {
	for _, it := range open {
		chosen := slices.DeleteFunc(slices.Clone(it.open), func(f event.Finding) bool { return !slices.Contains(ids, f.ID) })
		if len(chosen) == 0 {
			continue
		}
		for i, f := range chosen {
			w := waiver{Format: format, Owner: it.book.owner.ID, Finding: f}
			w.Spared = slices.DeleteFunc(slices.Clone(it.open), func(other event.Finding) bool { return other.File != f.File || slices.Contains(ids, other.ID) })
			if !it.book.owner.assigned() {
				w.Commit, w.SHA = it.lineage(), it.SHA
			}
			if err := jsonl.Append(waiversPath(it.book.commonDir), w); err != nil {
				return nil, err
			}
			chosen[i].Waived = true
		}
		data := event.Challenge{Findings: chosen, Change: it.Change, Subject: it.Subject, Reason: reason, By: by}
		if err := it.book.publish(event.ChallengeWaived, data, it.labels(event.Fail)); err != nil {
			return nil, err
		}
		waived = append(waived, chosen...)
	}
	return unique(waived), nil
}

// SplitChoice parts what a person typed into a choice and a reason. "1, 3" and "1 3" are "1,3".
func SplitChoice(typed string) (choice, reason string) {
	words := strings.Fields(text.Line(typed))
	noNumber := func(word string) bool { return strings.Trim(word, "0123456789,#") != "" }
	end := min(len(words), 1)
	for end < len(words) && !noNumber(words[end]) && (strings.HasSuffix(words[end-1], ",") || !slices.ContainsFunc(words, noNumber)) {
		end++
	}
	numbers := strings.FieldsFunc(strings.Join(words[:end], ","), func(r rune) bool { return r == ',' })
	return strings.Join(numbers, ","), strings.Join(words[end:], " ")
}

// Choose returns the ids of the findings that a choice names: "all", or numbers
// from 1 or ids with commas between them.
func Choose(findings []event.Finding, choice string) (ids []string, err error) {
	for word := range strings.SplitSeq(strings.ToLower(strings.Trim(choice, ",.:")), ",") {
		number, _ := strconv.Atoi(strings.TrimPrefix(word, "#")) // 0 for a word
		before := len(ids)
		for i, f := range findings {
			if word == "all" || word == f.ID || number == i+1 {
				ids = append(ids, f.ID)
			}
		}
		if len(ids) == before {
			return nil, fmt.Errorf("%q names none of the %s; give a number or `all`, and then the reason", word, text.Count(len(findings), "blocking finding"))
		}
	}
	return ids, nil
}

// unique leaves out the findings that copies of one patch share.
func unique(findings []event.Finding) []event.Finding {
	seen := map[string]bool{}
	return slices.DeleteFunc(findings, func(f event.Finding) bool {
		repeated := seen[f.ID]
		seen[f.ID] = true
		return repeated
	})
}
