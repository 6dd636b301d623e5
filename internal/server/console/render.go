package console

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"html/template"
	"io/fs"
	"net/http"
	"net/url"
	"path"
	"regexp"
	"strings"
	"sync"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/dustin/go-humanize"
	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/util"

	"tares/internal/api"
	"tares/internal/git"
	"tares/internal/server/access"
	"tares/internal/text"
)

// view is a page and what it shows.
type view struct {
	Page    string // a file under pages/
	Section string // in the navigation
	Title   string
	Still   bool // it does not follow the record
	Data    any
	Key     api.Key
	Path    string
	Query   url.Values
}

// With returns this page's address with one parameter changed, on its first page unless that is the parameter.
func (v view) With(name, value string) string {
	query := url.Values{}
	for other, values := range v.Query {
		if other != "before" && other != name && strings.Join(values, "") != "" {
			query[other] = values
		}
	}
	if value != "" {
		query.Set(name, value)
	}
	return "?" + query.Encode()
}

// pages are parsed on first use, so that no other command pays for them.
var pages = sync.OnceValue(func() map[string]*template.Template {
	shared := template.Must(template.New("").Funcs(template.FuncMap{
		"asset": asset, "markdown": markdown, "ago": ago, "ticks": ticks, "stamp": func(t time.Time) string { return t.UTC().Format(time.RFC3339) },
		"short": git.Short, "count": text.Count, "dollars": api.Dollars, "tokens": api.TokenCount, "join": strings.Join, "plain": text.Plain,
		"millis":  func(ms int64) string { return api.Duration(time.Duration(ms) * time.Millisecond) },
		"segment": url.PathEscape, "sentence": sentence, "indent": indentJSON,
	}).ParseFS(files, "pages/shared/*.html"))
	names, _ := fs.Glob(files, "pages/*.html") // a valid pattern
	parsed := map[string]*template.Template{}
	for _, name := range names {
		parsed[strings.TrimSuffix(path.Base(name), ".html")] = template.Must(template.Must(shared.Clone()).ParseFS(files, name))
	}
	return parsed
})

func render(w http.ResponseWriter, r *http.Request, status int, v view) {
	v.Key, v.Path, v.Query = asker(r), r.URL.Path, r.URL.Query()
	execute(w, status, v.Page, "layout", v)
}

func execute(w http.ResponseWriter, status int, page, root string, data any) {
	var out bytes.Buffer
	if err := pages()[page].ExecuteTemplate(&out, root, data); err != nil {
		access.Fail(w, err)
		return
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(status)
	_, _ = out.WriteTo(w) // fails only if the browser has gone
}

var assetsDigest = sync.OnceValue(func() string {
	digest := sha256.New()
	names, _ := fs.Glob(files, "assets/*.*") // vendored files have their version in their name
	for _, name := range names {
		content, _ := files.ReadFile(name)
		digest.Write(content)
	}
	return hex.EncodeToString(digest.Sum(nil)[:5])
})

func asset(name string) string { return "/assets/" + name + "?v=" + assetsDigest() }

// prose knows no HTML, links or images, so in a model's words those stay text.
var prose = sync.OnceValue(func() goldmark.Markdown {
	return goldmark.New(goldmark.WithParser(parser.NewParser(
		parser.WithBlockParsers(
			util.Prioritized(parser.NewListParser(), 300), util.Prioritized(parser.NewListItemParser(), 400),
			util.Prioritized(parser.NewCodeBlockParser(), 500), util.Prioritized(parser.NewATXHeadingParser(), 600),
			util.Prioritized(parser.NewFencedCodeBlockParser(), 700), util.Prioritized(parser.NewParagraphParser(), 1000)),
		parser.WithInlineParsers(util.Prioritized(parser.NewCodeSpanParser(), 100), util.Prioritized(parser.NewEmphasisParser(), 500)),
	)), goldmark.WithExtensions(extension.Table))
})

func markdown(source string) template.HTML {
	const longest = 32 << 10 // some Markdown takes quadratic time
	var out strings.Builder
	if source = text.Plain(source); len(source) > longest || prose().Convert([]byte(source), &out) != nil {
		return template.HTML(`<p class="verbatim">` + template.HTMLEscapeString(source) + "</p>")
	}
	return template.HTML(out.String())
}

// ticks shows what a line has between backticks as code, and the rest as it is.
func ticks(line string) template.HTML {
	return template.HTML(ticked.ReplaceAllString(template.HTMLEscapeString(text.Plain(line)), "<code>$1</code>"))
}

var ticked = regexp.MustCompile("`([^`\n]+)`")

// ago counts no seconds, which would be stale at once, and allows for a sender's clock that runs ahead.
func ago(at time.Time) string {
	if time.Since(at) < time.Minute {
		return "just now"
	}
	return humanize.Time(at)
}

func indentJSON(data json.RawMessage) string {
	var out bytes.Buffer
	if len(data) > 8<<10 || json.Indent(&out, data, "", "  ") != nil {
		return text.Head(string(data), 8<<10)
	}
	return out.String()
}

// sentence begins a message with a capital.
func sentence(message string) string {
	first, size := utf8.DecodeRuneInString(message)
	if size == 0 {
		return ""
	}
	return string(unicode.ToUpper(first)) + message[size:]
}

func percent(part, whole float64) string { return fmt.Sprintf("%.2f%%", 100*part/whole) }
