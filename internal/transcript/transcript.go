// Package transcript turns the lines of a Claude Code transcript into events,
// with secrets masked. A line always yields the same ids, so sending it twice
// records it once.
package transcript

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"tares/internal/event"
	"tares/internal/jsonl"
	"tares/internal/secret"
	"tares/internal/text"
)

// Limits on what is read and kept. A line with a pasted image takes a few megabytes.
const (
	MaxLine     = 16 << 20
	maxMessage  = 128 << 10
	maxToolText = 16 << 10
	maxDepth    = 200
)

// Parser reads one transcript, line by line.
type Parser struct {
	Session string    `json:"-"`    // if empty, each line says
	Repo    string    `json:"-"`    // if empty, the name of each line's folder
	Last    time.Time `json:"last"` // of the previous event
	message string    // the reply whose usage was last seen
	session string    // of the previous line
}

// Parse returns the events in a line. Lines of a kind it does not know yield none.
func (p *Parser) Parse(raw jsonl.Line) ([]event.Event, error) {
	switch {
	case raw.TooLong:
		return nil, fmt.Errorf("it is longer than %d MB", MaxLine>>20)
	case len(raw.Text) == 0:
		return nil, nil
	case raw.Text[0] != '{' || nestsTooDeep(raw.Text) || !gjson.ValidBytes(raw.Text):
		return nil, errors.New("it is not a JSON object")
	}
	l := readLine(gjson.ParseBytes(raw.Text))
	entries := p.entries(l)
	if len(entries) == 0 {
		return nil, nil
	}
	session := cmp.Or(p.Session, l.session)
	if session == "" {
		return nil, errors.New("it has no sessionId")
	}
	p.advance(session, l.time)
	labels := l.labels(p.Repo)
	events := make([]event.Event, len(entries))
	for i, e := range entries {
		if l.uuid == "" {
			sum := sha256.Sum256(raw.Text)
			l.uuid = hex.EncodeToString(sum[:16])
		}
		data, err := json.Marshal(e.Entry)
		if err != nil {
			return nil, err
		}
		events[i] = event.Event{
			Format: event.Format, ID: cmp.Or(e.id, l.uuid+"."+strconv.Itoa(i)), Time: p.Last,
			Source: event.SourceClaudeCode, Type: e.kind, SessionID: session, Labels: labels, Data: data,
		}
	}
	return events, nil
}

// advance never lets time run backwards within a transcript, so that it reads in
// the order it was written. A stamp from a clock that was far out is passed over.
func (p *Parser) advance(session string, stamp time.Time) {
	if p.session != "" && p.session != session {
		p.Last = time.Time{}
	}
	if p.session = session; stamp.After(p.Last) && stamp.Unix() > 0 && time.Until(stamp) < 24*time.Hour {
		p.Last = stamp.UTC()
	}
	if p.Last.IsZero() {
		p.Last = time.Now().UTC()
	}
}

// nestsTooDeep guards the validator, which recurses.
func nestsTooDeep(line []byte) bool {
	depth, quoted := 0, false
	for i := 0; i < len(line) && depth <= maxDepth; i++ {
		switch c := line[i]; {
		case c == '\\':
			i++
		case c == '"':
			quoted = !quoted
		case !quoted && (c == '{' || c == '['):
			depth++
		case !quoted && (c == '}' || c == ']'):
			depth--
		}
	}
	return depth > maxDepth
}

// line holds the fields that the record uses.
type line struct {
	kind, uuid, session, cwd, branch, agent string
	time                                    time.Time
	meta                                    bool // Claude Code wrote it, not the person
	message, attachment, cost               gjson.Result
}

func readLine(object gjson.Result) (l line) {
	object.ForEach(func(name, value gjson.Result) bool {
		switch name.Str {
		case "type":
			l.kind = value.Str
		case "uuid":
			l.uuid = value.Str
		case "sessionId":
			l.session = value.Str
		case "cwd":
			l.cwd = value.Str
		case "gitBranch":
			if value.Str != "HEAD" { // also what Claude Code writes for a name that it finds unusual
				l.branch = value.Str
			}
		case "agentId":
			l.agent = value.Str
		case "timestamp":
			l.time = value.Time()
		case "isMeta", "isCompactSummary":
			l.meta = l.meta || value.Bool()
		case "message":
			l.message = value
		case "attachment":
			l.attachment = value
		case "totalCostUSD":
			l.cost = value
		}
		return true
	})
	return l
}

func (l line) labels(repo string) map[string]string {
	if repo == "" && l.cwd != "" {
		repo = filepath.Base(l.cwd)
	}
	labels := map[string]string{}
	for _, label := range [][2]string{{event.LabelRepo, repo}, {event.LabelBranch, l.branch}, {event.LabelAgent, l.agent}} {
		if label[1] != "" {
			labels[label[0]] = label[1]
		}
	}
	return labels
}

type entry struct {
	kind string
	id   string // if it does not follow from the line
	event.Entry
}

func (p *Parser) entries(l line) []entry {
	switch {
	case l.kind == "user" && !l.meta:
		return blocks(event.UserMessage, l.message.Get("content"))
	case l.kind == "assistant":
		return append(blocks(event.AssistantMessage, l.message.Get("content")), p.usage(l.message)...)
	case l.kind == "attachment":
		return attachment(l.attachment)
	case l.kind == "cost-state" && l.cost.Num > 0 && !math.IsInf(l.cost.Num, 0):
		return []entry{{kind: event.SessionCost, Entry: event.Entry{CostUSD: l.cost.Num}}}
	}
	return nil
}

// blocks reads a message's content. Thinking is left out.
func blocks(kind string, content gjson.Result) (entries []entry) {
	say := func(words string) {
		if strings.TrimSpace(words) != "" {
			entries = append(entries, entry{kind: kind, Entry: event.Entry{Text: keep(words, maxMessage)}})
		}
	}
	if !content.IsArray() {
		say(content.Str)
		return entries
	}
	for _, block := range content.Array() {
		switch block.Get("type").Str {
		case "text", "image", "document":
			say(blockText(block))
		case "tool_use":
			entries = append(entries, entry{kind: event.ToolCall, Entry: toolCall(block)})
		case "tool_result":
			entries = append(entries, entry{kind: event.ToolResult, Entry: event.Entry{
				Call: block.Get("tool_use_id").Str, Text: keep(flatten(block.Get("content")), maxToolText), Failed: block.Get("is_error").Bool(),
			}})
		}
	}
	return entries
}

func blockText(block gjson.Result) string {
	if words := block.Get("text"); words.Exists() {
		return words.Str
	}
	return "[" + block.Get("type").Str + "]"
}

func flatten(content gjson.Result) string {
	if !content.IsArray() {
		return content.Str
	}
	var parts []string
	for _, block := range content.Array() {
		parts = append(parts, cmp.Or(block.Str, blockText(block)))
	}
	return strings.Join(parts, "\n")
}

// toolCall lists a call's arguments as text. Its first string says most about it: the command, file or pattern.
func toolCall(block gjson.Result) event.Entry {
	call := event.Entry{Tool: block.Get("name").Str, Call: block.Get("id").Str}
	var arguments []string
	block.Get("input").ForEach(func(name, value gjson.Result) bool {
		if name.Str == "command" || name.Str == "file_path" || call.Brief == "" {
			call.Brief = value.Str
		}
		arguments = append(arguments, name.Str+": "+value.String())
		return true
	})
	call.Text = keep(strings.Join(arguments, "\n"), maxToolText)
	call.Brief = text.Head(text.Line(secret.Mask(text.Head(call.Brief, 1000))), 160)
	return call
}

// usage is repeated on each block of a reply, and the reply's id makes those one event.
func (p *Parser) usage(message gjson.Result) []entry {
	id, used := message.Get("id").Str, message.Get("usage")
	if id == "" || id == p.message || !used.IsObject() {
		return nil
	}
	p.message = id
	cached := used.Get("cache_read_input_tokens").Int()
	return []entry{{kind: event.ModelUsage, id: id, Entry: event.Entry{Model: message.Get("model").Str, Tokens: event.Tokens{
		Input:  used.Get("input_tokens").Int() + used.Get("cache_creation_input_tokens").Int() + cached,
		Cached: cached, Output: used.Get("output_tokens").Int(),
	}}}}
}

func attachment(attached gjson.Result) []entry {
	switch attached.Get("type").Str {
	case "hook_blocking_error":
		return blocks(event.HookMessage, attached.Get("blockingError.blockingError"))
	case "queued_command": // what the person typed while Claude worked
		return blocks(event.UserMessage, attached.Get("prompt"))
	}
	return nil
}

// keep masks words and cuts the middle out of too many. It masks first, so that no cut splits a secret.
func keep(words string, limit int) string {
	if words = secret.Mask(words); len(words) <= limit {
		return words
	}
	return fmt.Sprintf("%s\n[%d bytes left out]\n%s", text.Head(words, limit/2), len(words)-limit, text.Tail(words, limit/2))
}
