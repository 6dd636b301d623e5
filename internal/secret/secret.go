// Package secret masks the credentials that can be recognised in text, so
// that they do not reach the record.
package secret

import (
	"bytes"
	"encoding/json"
	"iter"
	"slices"
	"strings"
)

// Masked stands in for a secret.
const Masked = "[masked]"

// Mask replaces the secrets in text.
func Mask(text string) string {
	found := find(text)
	if len(found) == 0 {
		return text
	}
	slices.SortFunc(found, func(a, b span) int { return a.start - b.start })
	var out strings.Builder
	done := 0
	for _, s := range found {
		if s.start >= done {
			out.WriteString(text[done:s.start] + Masked)
		}
		done = max(done, s.end)
	}
	return out.String() + text[done:]
}

type span struct{ start, end int }

func find(text string) (found []span) {
	lower := lowerASCII(text)
	for _, r := range lineRules {
		for _, hint := range r.hints {
			for line := range around(lower, hint, func([]byte) bool { return true }) {
				found = append(found, r.find(text, line)...)
			}
		}
	}
	for _, hint := range nameHints {
		for line := range around(lower, hint, assigned) {
			for _, p := range settings {
				found = append(found, p.find(text, line)...)
			}
		}
	}
	for _, r := range textRules {
		if slices.ContainsFunc(r.hints, func(hint string) bool { return bytes.Contains(lower, []byte(hint)) }) {
			found = append(found, r.find(text, span{0, len(text)})...)
		}
	}
	return found
}

// find returns the secrets in a part of text.
func (p pattern) find(text string, in span) (found []span) {
	for _, match := range p().FindAllStringSubmatchIndex(text[in.start:in.end], -1) {
		group := slices.IndexFunc(match[2:], func(at int) bool { return at >= 0 }) + 2
		s := span{in.start + match[group], in.start + match[group+1]}
		if spare := spared[p().SubexpNames()[group/2]]; spare == nil || !spare().MatchString(text[s.start:s.end]) {
			found = append(found, s)
		}
	}
	return found
}

// around yields each line that has a hint which counts, from shortly before it.
func around(lower []byte, hint string, counts func(rest []byte) bool) iter.Seq[span] {
	const lead = 32
	return func(yield func(span) bool) {
		for at := 0; ; {
			next := bytes.Index(lower[at:], []byte(hint))
			if next < 0 {
				return
			}
			start := max(at+next-lead, 0)
			if at += next + len(hint); !counts(lower[at:]) {
				continue
			}
			rest, _, _ := bytes.Cut(lower[at:], []byte("\n"))
			if at += len(rest); !yield(span{start, at}) {
				return
			}
		}
	}
}

// assigned reports whether the name that ends at the start of rest is given a value. In code, most are not.
func assigned(rest []byte) bool {
	for _, ending := range []string{"word", "wd", "phrase", "_base"} {
		rest = bytes.TrimPrefix(rest, []byte(ending))
	}
	rest = bytes.TrimLeft(rest, "_0123456789\\\"' \t")
	return len(rest) > 0 && (rest[0] == ':' || rest[0] == '=')
}

// lowerASCII keeps every offset, which strings.ToLower does not.
func lowerASCII(text string) []byte {
	lower := []byte(text)
	for i, c := range lower {
		if 'A' <= c && c <= 'Z' {
			lower[i] = c + 'a' - 'A'
		}
	}
	return lower
}

// MaskJSON masks every string in a JSON value.
func MaskJSON(value json.RawMessage) (json.RawMessage, error) {
	var decoded any
	decoder := json.NewDecoder(bytes.NewReader(value))
	decoder.UseNumber()
	if err := decoder.Decode(&decoded); err != nil {
		return nil, err
	}
	return json.Marshal(maskValue(decoded))
}

func maskValue(value any) any {
	switch value := value.(type) {
	case string:
		return Mask(value)
	case []any:
		for i := range value {
			value[i] = maskValue(value[i])
		}
	case map[string]any:
		for name := range value {
			value[name] = maskValue(value[name])
		}
	}
	return value
}
