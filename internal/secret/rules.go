package secret

import (
	"regexp"
	"sync"
)

// A rule is tried only where there is one of its hints, which are in lower case,
// because a regular expression is slow over a whole transcript.
type rule struct {
	hints []string
	pattern
}

// A pattern is compiled on first use, so that no other command pays for it. The
// group that matched is the secret, unless the group's name spares it.
type pattern func() *regexp.Regexp

func re(source string) pattern {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(source) })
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

// margin is what tools put before a line of a file: its number, its path, a diff's sign.
const margin = `(?:\d+[\t→:-]|\S+-\d+-|\S+:|[-+>])`

// The two ends of a line, also in JSON.
const (
	lineStart = `(?:^|\n|\\n)(?:[ \t]|` + margin + `)*`
	lineEnd   = `[ \t]*(?:[\r\n]|\\[rn]|$| #)`
)

// gap lies between two words of a file, on one line or on two.
const gap = `(?:\s|\\+[nrt])(?:\s|\\+[nrt]|` + margin + `)*`

// Parts of a private key in PEM. Its lines may be strings in a program.
const (
	keyKind = ` [A-Z ]*PRIVATE KEY[A-Z ]*-----`
	keyChar = `[A-Za-z0-9+/=]`
	keyLine = keyChar + `{16,}`
	keyEnd  = `(?:` + keyChar + `{4})+` // the last line is short, and PGP adds a checksum
	keyGap  = `(?:["', +]*` + gap + `["']?)+`
)

// netrcValue is a word, or anything in quotes.
const netrcValue = `(?:"[^"\n]*"|(?:[^\s\\]|\\[^nr])+)`

// lineRules are tried from shortly before a hint to the end of its line.
var lineRules = []rule{
	{[]string{"sk-"}, re(edge + `(sk-[\w-]{20,})`)}, // Anthropic, OpenAI
	{[]string{"k_live_", "k_test_", "whsec_"}, re(edge + `((?:[sr]k_(?:live|test)|whsec)_\w{16,})`)},
	{[]string{"ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_"}, re(edge + `((?:gh[pousr]|github_pat)_\w{20,})`)},
	{[]string{"glpat-", "xox", "pypi-"}, re(edge + `((?:glpat|xox[abeoprs]|pypi-AgE)-?[\w-]{16,})`)},
	{[]string{"npm_", "hf_", "tares_"}, re(edge + `((?:npm|hf|tares)_[A-Za-z0-9]{26,})`)},
	{[]string{"akia", "asia"}, re(edge + `(A[KS]IA[A-Z0-9]{16})\b`)},
	{[]string{"aiza"}, re(edge + `(AIza[\w-]{35})`)},
	{[]string{"sg."}, re(edge + `(SG\.[\w-]{20,}\.[\w-]{20,})`)},
	{[]string{"eyj"}, re(edge + `(eyJ[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]{8,})`)},
	{[]string{"hooks.slack.com"}, re(`hooks\.slack\.com/services/([\w/]{20,})`)},
	{[]string{"ya29."}, re(edge + `(ya29\.[\w.-]{20,})`)},
	{[]string{"ls0tls1crudjt"}, re(`(LS0tLS1CRUdJT[\w+/=]{20,})`)}, // a PEM block in base64, as Kubernetes keeps keys
	{[]string{`"auth"`}, re(`"auth": *"([\w+/=]{16,})"`)},          // Docker's logins
	{[]string{"://"}, re(`://(?:[^\s:/@]*:([^\s/@$<{][^\s/"',]*)|(\w{32,}))@`)},
	{[]string{"curl "}, re(`\s(?:-u|--user) +["']?[^\s:]+:([^\s"'$<{][^\s"']{3,})`)},
	{[]string{"--password ", "--token "}, re(`--(?:password|token) +["']?([^\s"'$<{-]*\d[^\s"']*)`)},
	{[]string{"bearer ", "authorization"}, re(`(?i)(?:\bbearer|authorization\W+(?:basic|token)) +([\w.~+/=-]{16,})`)},
	{[]string{"--password "}, re(`--password +["']?(?P<word>[A-Za-z]{6,})(?:["']| +-|` + lineEnd + `)`)},
	// One line of a .netrc file.
	{[]string{"password "}, re(lineStart + `password +(?P<bare>[A-Za-z][^\s\\]*\d[^\s\\]*)` + lineEnd)},
}

var nameHints = []string{"pass", "_pwd", "secret", "token", "key"}

// settings are tried like lineRules, where a name with one of nameHints is given a value.
var settings = []pattern{
	// NAME=value, as in an environment file.
	re(`(?:PASSW(?:OR)?D|SECRET|TOKEN|_KEY|APIKEY|_authToken)(?:_\d+)?=` + quote + `?([^\s"'$<{(\\][^\s"']{5,})`),
	// Whatever is quoted after a name that leaves no doubt, and a bare word that is not code.
	re(`(?i)` + sureName + quote + `?\s*[:=]\s*(?:\\?"([^"$<{\\\s][^"]{3,}?)\\?"|'([^'$<{\s][^']{3,})')`),
	re(`(?i)` + sureName + `(?:: +|=)(?P<bare>[^\s"'$<{(\[\\*&!=>][^\s"';]{5,})`),
	// Letters alone, where the setting ends with them. Code would go on, with a comma, a bracket or a semicolon.
	re(`(?:[A-Z]_PASS|_PWD|PASS(?:WORD|WD|PHRASE)|SECRET|_TOKEN|API_?KEY)(?:: +| *= *)(?P<word>[A-Za-z]{4,})` + lineEnd),
	re(`(?i)` + sureName + `=(?P<word>[a-z]{4,})(?:[\s&"']|;\w|\\n|$)`),
	re(`(?i)` + lineStart + `[\w-]*` + sureName + `(?:: +|\s+=\s*)(?P<name>[a-z]{6,})` + lineEnd),
	// name = "value" and name: value. Asking for a digit spares most code, such as token = nextToken.
	re(`(?i)` + secretName + quote + `?\s*[:=]\s*` + quote + `([^\s"'$<{]{4,}\d[^\s"']*|[^\s"'$<{]*\d[^\s"']{7,})["']`),
	re(`(?im)` + secretName + `\s*[:=]\s*([\w+/=-]{6,}\d[\w+/=-]*|[\w+/=-]*\d[\w+/=-]{7,})(?:[\s&]|\\n|$)`),
}

// textRules span lines, so they are tried on the whole of a text that has a hint.
var textRules = []rule{
	// A private key, which may have lost its end, its beginning, or both. Each format starts with the same bytes.
	{[]string{"private key-", "private key block-"}, re(`(?s)-----BEGIN` + keyKind + `(.*?)(?:-----END` + keyKind + `|$)`)},
	{[]string{"private key-", "private key block-"}, re(`((?:^` + keyChar + `+` + keyGap + `)?(?:` + keyLine + keyGap + `)+(?:` + keyEnd + keyGap + `){0,2})-----END` + keyKind)},
	{[]string{"b3blbnnzac1rzxk", "ibaak", "ibadanbg", "caqee", "caqawbq", "ageambmg"},
		re(`((?:b3BlbnNzaC1rZXk|MII...IBA(?:AK[BC]|DANBg)|MHcCAQEE|MC4CAQAwBQ|MIGHAgEAMBMG)` + keyLine + `(?:` + keyGap + keyLine + `)*(?:` + keyGap + keyEnd + `)?)`)},
	// An entry of a .netrc file. Prose has these words too, but not with a host's name or at the start of a line.
	{[]string{"password ", "password\t"}, re(`(?:\bmachine +\S+\.\w\S*|` + lineStart + `(?:machine +\S+|default` + gap + `login +\S+))` +
		`(?:` + gap + `(?:login|account|port)[ \t]+` + netrcValue + `)*` + gap + `password[ \t]+(?P<word>` + netrcValue + `)`)},
}

// notSecret is what code and forms say of a password.
const notSecret = `(?i:string|boolean|number|object|bytes|text|bool|required|optional|options?|flag|undefined|unknown|none|null|true|false|empty|hidden|password|secret)`

// spared has, by the name of a group, the values that are code: a type, a variable or a call.
var spared = map[string]pattern{
	"bare": re(`^[A-Za-z_.?]+[(\[<]|^(?:string|boolean|number|required|undefined|u?int\d+|[a-z_]*(?:pass|secret|key)[a-z_]*[,)]|[A-Za-z_]*[A-Z._][A-Za-z_.?]*)[!,:)]*$`),
	"word": re(`^` + notSecret + `$`),
	"name": re(`^(?:` + notSecret + `|[A-Z][a-z]+|[A-Z]{2}\w*|[a-z]+[A-Z]\w*|\w*(?:Str|String|Bytes|Key|Type|Field))$`),
}
