package text

import (
	"bytes"
	"encoding/binary"
	"html"
	"math/rand/v2"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/yuin/goldmark"
)

// samples returns the same awkward strings on every run.
func samples() []string {
	pieces := strings.Split("a|é|語|🙂| |\t|\n|`|```|~~~|'|\"|\\|$x|$(id)|*|~|#|=|;|&|<b>|!|{a,b}|\x1b[2J|\a|\u009b|\u202e", "|")
	random := rand.New(rand.NewPCG(1, 2))
	all := make([]string, 200)
	for i := range all {
		for range random.IntN(9) {
			all[i] += pieces[random.IntN(len(pieces))]
		}
	}
	return all
}

func TestDecodeReadsWhatEditorsSave(t *testing.T) {
	for _, sample := range samples() {
		for _, ending := range []string{"\n", "\r\n", "\r"} {
			saved := strings.ReplaceAll(sample, "\n", ending)
			units := utf16.Encode([]rune("\ufeff" + saved))
			little, _ := binary.Append(nil, binary.LittleEndian, units)
			big, _ := binary.Append(nil, binary.BigEndian, units)
			for _, file := range [][]byte{[]byte(saved), []byte("\ufeff" + saved), little, big} {
				if got := Decode(file); got != sample {
					t.Fatalf("%q was read as %q, want %q", file, got, sample)
				}
			}
		}
	}
}

func TestAShellReadsAWordBack(t *testing.T) {
	script := `printf '%s\0'`
	for _, sample := range samples() {
		script += " " + ShellWord(sample)
	}
	for _, shell := range []string{"sh", "bash"} {
		out, err := exec.Command(shell, "-c", script).Output()
		if got := strings.Split(string(out), "\x00"); err != nil || !slices.Equal(got, append(samples(), "")) {
			t.Errorf("%s read %q, %v", shell, got, err)
		}
	}
}

func TestMarkdownReadsAFenceAsOneQuotation(t *testing.T) {
	for _, sample := range samples() {
		var page bytes.Buffer
		err := goldmark.Convert([]byte(Fence(sample)+"\nafter"), &page)
		want := "<pre><code>" + strings.TrimRight(sample, "\n") + "\n</code></pre>\n<p>after</p>\n"
		if got := html.UnescapeString(page.String()); err != nil || got != want {
			t.Errorf("got %q, %v; want %q", got, err, want)
		}
	}
}

func FuzzPlainAndLine(f *testing.F) {
	f.Add("\x1b]0;title\a\x9b2J\r\b\x00\x7f")
	f.Add("\xef\xbb\xbf\xff")
	for _, sample := range samples()[:30] {
		f.Add(sample)
	}
	f.Fuzz(func(t *testing.T, s string) {
		plain := Plain(s)
		if !utf8.ValidString(plain) || strings.ContainsAny(plain, "\x00\a\b\r\x1b\x7f\u009b\u202e\u2066") {
			t.Errorf("Plain left %q", plain)
		}
		for _, kept := range []string{"a", "語", "\n", "\t"} {
			if strings.Count(plain, kept) != strings.Count(s, kept) {
				t.Errorf("Plain lost %q", kept)
			}
		}
		if line := Line(s); strings.ContainsAny(line, "\n\t\u2028") || Line(line) != line {
			t.Errorf("Line left %q", line)
		}
		if decoded := Decode([]byte(s)); !utf8.ValidString(decoded) {
			t.Errorf("Decode left %q", decoded)
		}
	})
}

func TestCutsFallBetweenCharacters(t *testing.T) {
	for _, sample := range samples() {
		for limit := range len(sample) + 2 {
			head, headCut := strings.CutSuffix(Head(sample, limit), "…")
			tail, tailCut := strings.CutPrefix(Tail(sample, limit), "…")
			if cut := limit < len(sample); headCut != cut || tailCut != cut || !strings.HasPrefix(sample, head) || !strings.HasSuffix(sample, tail) {
				t.Fatalf("%q at %d gave %q and %q", sample, limit, head, tail)
			}
			for _, part := range []string{head, tail} {
				if !utf8.ValidString(part) || len(part) > limit || len(part) <= limit-utf8.UTFMax {
					t.Fatalf("%q at %d gave %q", sample, limit, part)
				}
			}
		}
	}
}

func TestNearestMendsASlip(t *testing.T) {
	for typed, want := range map[string]string{"advize": "advise", "STRICT": "strict", "of": "off"} {
		if got := Nearest(typed, []string{"strict", "advise", "off"}); got != want {
			t.Errorf("Nearest(%q) = %q, want %q", typed, got, want)
		}
	}
}
