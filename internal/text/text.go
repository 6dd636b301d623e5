// Package text keeps words from people, repositories and models harmless on
// their way into a terminal, a shell or another model's message.
package text

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	xunicode "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Decode returns a file that a person saved as text, whatever its byte order
// mark and line endings. What is not valid becomes U+FFFD.
func Decode(file []byte) string {
	// These decoders never fail: they replace or pass on what they cannot read.
	decoded, _, _ := transform.Bytes(xunicode.BOMOverride(xunicode.UTF8.NewDecoder()), file)
	return strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(strings.ToValidUTF8(string(decoded), "\ufffd"))
}

// Plain drops the characters that steer a terminal, keeping lines and tabs.
func Plain(s string) string {
	return strings.Map(func(r rune) rune {
		if r != '\n' && r != '\t' && (unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)) {
			return -1
		}
		return r
	}, s)
}

// Line is Plain on one line.
func Line(s string) string {
	return strings.Join(strings.Fields(Plain(s)), " ")
}

// Head returns at most the first limit bytes of s, and marks a cut.
func Head(s string, limit int) string {
	if len(s) <= limit {
		return s
	}
	for limit > 0 && !utf8.RuneStart(s[limit]) {
		limit--
	}
	return s[:limit] + "…"
}

// Tail returns at most the last limit bytes of s, and marks a cut.
func Tail(s string, limit int) string {
	if len(s) <= limit {
		return s
	}
	start := len(s) - limit
	for start < len(s) && !utf8.RuneStart(s[start]) {
		start++
	}
	return "…" + s[start:]
}

// Fence wraps s in a Markdown fence that nothing in s can close, so that a
// model reads it as quoted material.
func Fence(s string) string {
	longest, run := 2, 0
	for _, r := range s {
		if run++; r != '`' {
			run = 0
		}
		longest = max(longest, run)
	}
	fence := strings.Repeat("`", longest+1)
	return fence + "\n" + strings.TrimRight(s, "\n") + "\n" + fence
}

// ShellWord quotes s as one word for a POSIX shell.
func ShellWord(s string) string {
	const safe = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-./:@+,"
	if s != "" && strings.Trim(s, safe) == "" {
		return s
	}
	return "'" + strings.ReplaceAll(s, "'", `'\''`) + "'"
}

// Count returns "1 finding" or "3 findings".
func Count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
