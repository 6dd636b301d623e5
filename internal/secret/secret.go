// Package secret masks the credentials that can be recognised in text, so
// that they do not reach the record.
package secret

import (
	"bytes"
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// Masked stands in for a secret.
const Masked = "[masked]"

// A rule is tried only around one of its hints, which are in lower case,
// because a regular expression is slow over a whole transcript. The group of
// its pattern that matched is the secret.
type rule struct {
	hints   []string
	pattern string
}

// The names of settings that hold a secret. Code uses "token" for much else.
const (
	sureName   = `(?:pass(?:word|wd|phrase)|_pass|_pwd|secret|(?:api|access|private|secret|account)[_-]?key(?:_base)?)(?:_?\d+)?`
	secretName = `(?:` + sureName + `|token(?:_?\d+)?)`
)

// edge comes before a token: a word's start, also after an escaped line break or a colour code.
const edge = `(?:\b|\\[nrt]|\[[\d;]*m)`

// quote may be escaped, as it is in JSON inside JSON.
const quote = `(?:\\?["'])`

var nameHints = []string{"pass", "_pwd", "secret", "token", "key"}

var rules = []rule{
	{[]string{"sk-"}, edge + `(sk-[\w-]{20,})`}, // Anthropic, OpenAI
	{[]string{"k_live_", "k_test_", "whsec_"}, edge + `((?:[sr]k_(?:live|test)|whsec)_\w{16,})`},
	{[]string{"ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_"}, edge + `((?:gh[pousr]|github_pat)_\w{20,})`},
	{[]string{"glpat-", "xox", "pypi-"}, edge + `((?:glpat|xox[abeoprs]|pypi-AgE)-?[\w-]{16,})`},
	{[]string{"npm_", "hf_", "tares_"}, edge + `((?:npm|hf|tares)_[A-Za-z0-9]{26,})`},
	{[]string{"akia", "asia"}, edge + `(A[KS]IA[A-Z0-9]{16})\b`},
	{[]string{"aiza"}, edge + `(AIza[\w-]{35})`},
	{[]string{"sg."}, edge + `(SG\.[\w-]{20,}\.[\w-]{20,})`},
	{[]string{"eyj"}, edge + `(eyJ[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]{8,})`},
	{[]string{"hooks.slack.com"}, `hooks\.slack\.com/services/([\w/]{20,})`},
	{[]string{"ya29."}, edge + `(ya29\.[\w.-]{20,})`},
	{[]string{"ls0tls1crudjt"}, `(LS0tLS1CRUdJT[\w+/=]{20,})`}, // a PEM block in base64, as Kubernetes keeps keys
	{[]string{`"auth"`}, `"auth": *"([\w+/=]{16,})"`},          // Docker's logins
	{[]string{"://"}, `://(?:[^\s:/@]*:([^\s/@$<{][^\s/"',]*)|(\w{32,}))@`},
	{[]string{"curl "}, `\s(?:-u|--user) +["']?[^\s:]+:([^\s"'$<{][^\s"']{3,})`},
	{[]string{"--password ", "--token "}, `--(?:password|token) +["']?([^\s"'$<{-]*\d[^\s"']*)`},
	{[]string{"bearer ", "authorization"}, `(?i)(?:\bbearer|authorization\W+(?:basic|token)) +([\w.~+/=-]{16,})`},
	// NAME=value, as in an environment file.
	{nameHints, `(?:PASSW(?:OR)?D|SECRET|TOKEN|_KEY|APIKEY|_authToken)(?:_\d+)?=` + quote + `?([^\s"'$<{(\\][^\s"']{5,})`},
	// Whatever is quoted after a name that leaves no doubt, and a bare word that is not code.
	{nameHints, `(?i)` + sureName + quote + `?\s*[:=]\s*(?:\\?"([^"$<{\\\s][^"]{3,}?)\\?"|'([^'$<{\s][^']{3,})')`},
	{nameHints, `(?i)` + sureName + `(?:: +|=)(?P<bare>[^\s"'$<{(\[\\*&!=>][^\s"';]{5,})`},
	// name = "value" and name: value. Asking for a digit spares most code, such as token = nextToken.
	{nameHints, `(?i)` + secretName + quote + `?\s*[:=]\s*` + quote + `([^\s"'$<{]{4,}\d[^\s"']*|[^\s"'$<{]*\d[^\s"']{7,})["']`},
	{nameHints, `(?im)` + secretName + `\s*[:=]\s*([\w+/=-]{6,}\d[\w+/=-]*|[\w+/=-]*\d[\w+/=-]{7,})(?:[\s&]|\\n|$)`},
}

var patterns = sync.OnceValue(func() (compiled []*regexp.Regexp) {
	for _, r := range rules {
		compiled = append(compiled, regexp.MustCompile(r.pattern))
	}
	return compiled
})

// code matches what programs give to such names: a type, a variable or a call.
var code = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^[A-Za-z_.?]+[(\[<]|^(?:string|boolean|number|required|undefined|[a-z_]*(?:pass|secret|key)[a-z_]*[,)]|[A-Za-z_]*[A-Z._][A-Za-z_.?]*)[!,:)]*$`)
})

// privateKey spans lines, and reaches to the end of a text that was cut short.
var privateKey = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?s)(-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----).*?(-----END [A-Z ]*PRIVATE KEY[A-Z ]*-----|$)`)
})

// Mask replaces the secrets in text.
func Mask(text string) string {
	if strings.Contains(text, "PRIVATE KEY") {
		text = privateKey().ReplaceAllString(text, "${1}"+Masked+"${2}")
	}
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

// find tries each rule from shortly before each of its hints to the end of that line.
func find(text string) (found []span) {
	const lead = 32
	lower := lowerASCII(text)
	for i, r := range rules {
		for _, hint := range r.hints {
			isName := slices.Contains(nameHints, hint)
			for at := 0; ; {
				next := bytes.Index(lower[at:], []byte(hint))
				if next < 0 {
					break
				}
				if isName && !assigned(lower[at+next+len(hint):]) {
					at += next + len(hint)
					continue
				}
				start, end := max(at+next-lead, 0), len(text)
				if n := strings.IndexByte(text[at+next:], '\n'); n >= 0 {
					end = at + next + n
				}
				for _, match := range patterns()[i].FindAllStringSubmatchIndex(text[start:end], -1) {
					group := slices.IndexFunc(match[2:], func(at int) bool { return at >= 0 }) + 2
					s := span{start + match[group], start + match[group+1]}
					if patterns()[i].SubexpIndex("bare") < 0 || !code().MatchString(text[s.start:s.end]) {
						found = append(found, s)
					}
				}
				at = end
			}
		}
	}
	return found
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
