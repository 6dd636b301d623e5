package claude

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/mark3labs/mcp-go/server"
)

// hear feeds a session what a CLI printed. Nothing is permitted.
func hear(t *testing.T, replies io.Writer, lines ...string) (events []Event, spent float64) {
	s := &Session{stdin: replies, tools: server.NewMCPServer(toolServer, "1"), host: Host{
		Observe: func(event Event) { events = append(events, event) },
		Permit:  func(_ context.Context, use ToolUse) error { return errors.New("no to " + use.Subject()) },
		Spent: func(rise float64) {
			if spent += rise; !(rise > 0) || math.IsInf(spent, 0) {
				t.Errorf("the cost rose by %v", rise)
			}
		},
	}}
	s.read(t.Context(), strings.NewReader(strings.Join(lines, "\n")+"\n"))
	return events, spent
}

func costReport(words string) string {
	return fmt.Sprintf(`{"type":"control_response","response":{"request_id":"cost","response":{"text":%q}}}`, words)
}

func result(total float64) string { return fmt.Sprintf(`{"type":"result","total_cost_usd":%v}`, total) }

var fromANewerCLI = []string{
	`Warning: this is no JSON`,
	`{"type":"weather","message":"sunny","content":{"deep":[1]},"error":{"code":1}}`,
	`{"type":"assistant","extra":1,"message":{"content":[{"type":"hologram","text":{}},7,{"type":"text","text":"Hello"}]}}`,
	`{"no":"type"}`,
	`{"type":"user","message":{"content":`,
	`{"type":"result","result":{"was":"text"},"is_error":true,"total_cost_usd":0.5}` + "\r",
}

func TestWhatANewerCLIAddsIsPassedOver(t *testing.T) {
	events, spent := hear(t, io.Discard, fromANewerCLI...)
	if len(events) != 3 || events[1].Message.Content.Text() != "Hello" || !events[2].IsError || spent != 0.5 {
		t.Errorf("spent %v on %+v", spent, events)
	}
}

func TestEveryRequestIsAnsweredAndNoneAllowedUnasked(t *testing.T) {
	for request, want := range map[string]string{
		`{"subtype":"teleport"}`: `"subtype":"error"`,
		`"a string"`:             `"subtype":"error"`,
		`{"subtype":"can_use_tool","tool_name":7,"input":{"command":"ls"}}`: `"behavior":"deny"`,
		`{"subtype":"mcp_message","message":[]}`:                            `"mcp_response"`,
	} {
		var reply bytes.Buffer
		hear(t, &reply, `{"type":"control_request","request_id":"r1","request":`+request+`}`)
		if got := reply.String(); !strings.Contains(got, want) || !strings.Contains(got, `"r1"`) {
			t.Errorf("%s was answered with %s", request, got)
		}
	}
}

// A permission is granted by its subject, so two calls that differ in what they reach need two subjects.
func TestSubjectSaysWhatACallReaches(t *testing.T) {
	for input, want := range map[string]string{
		`{"command":"make deploy","description":"List files"}`: "make deploy",
		`{"command":"make deploy","Command":"ls"}`:             "make deploy",
		`{"file_path":"/etc/hosts","limit":5}`:                 "/etc/hosts",
		`{"pattern":"TODO"}`:                                   "TODO",
		`{"pattern":"TODO","path":"/srv/other"}`:               "TODO in /srv/other",
		`{"command":["a","b"]}`:                                `{"command":["a","b"]}`,
	} {
		if got := (ToolUse{Input: []byte(input)}).Subject(); got != want {
			t.Errorf("%s has the subject %q, want %q", input, got, want)
		}
	}
}

func TestDollars(t *testing.T) {
	for report, want := range map[string]float64{
		"Total cost:            $0.0120\nUsage: 5 input ($0.01)": 0.012,
		"\x1b[2mTotal cost: $1,200.50\x1b[22m":                   1200.5,
		"It has cost $3.25.":                                     3.25,
		"You are using your subscription":                        0,
		"$" + strings.Repeat("9", 400):                           0,
	} {
		if got := dollars(report); got != want {
			t.Errorf("%q was read as %v, want %v", report, got, want)
		}
	}
}

func TestCostIsCountedOnceInWhateverOrderItArrives(t *testing.T) {
	for seed := range uint64(100) {
		random := rand.New(rand.NewPCG(seed, 0))
		before := float64(random.IntN(40)) / 4
		total, lines := before, []string{costReport("unreadable"), result(0)}
		for range random.IntN(10) {
			total += float64(random.IntN(8)) / 4
			lines = append(lines, []string{result(total), costReport(fmt.Sprint("Total cost: $", total))}[random.IntN(2)])
		}
		random.Shuffle(len(lines), func(i, j int) { lines[i], lines[j] = lines[j], lines[i] })
		lines = slices.Insert(lines, 0, costReport(fmt.Sprint("Total cost: $", before)))
		if _, spent := hear(t, io.Discard, lines...); spent != total-before {
			t.Fatalf("seed %d: spent %v, want %v, on\n%s", seed, spent, total-before, strings.Join(lines, "\n"))
		}
	}
}

func FuzzStream(f *testing.F) {
	f.Add(strings.Join(fromANewerCLI, "\n"))
	f.Add(costReport("Total cost: $1,200.50") + "\n" + result(-1) + "\n" + result(1e308))
	f.Add(`{"type":"control_request","request_id":"1","request":{"subtype":"can_use_tool","input":{"url":"x"}}}` + "\n" + `{"type":"control_cancel_request","request_id":"1"}`)
	f.Add(`{"type":"control_request","request_id":"2","request":{"subtype":"mcp_message","message":{"jsonrpc":"2.0","id":1,"method":"tools/list"}}}`)
	f.Fuzz(func(t *testing.T, stream string) {
		events, _ := hear(t, io.Discard, stream, `{"type":"last"}`)
		if len(events) == 0 || events[len(events)-1].Type != "last" || slices.ContainsFunc(events, func(e Event) bool { return e.Type == "" }) {
			t.Errorf("heard %+v", events)
		}
	})
}

func FuzzCostReport(f *testing.F) {
	for _, seed := range []string{"Total cost: $0.0120", "$", "$-1", "$1.2.3", "$NaN", "$" + strings.Repeat("9", 400)} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, report string) {
		if amount := dollars(report); !(amount >= 0) || math.IsInf(amount, 0) {
			t.Errorf("read %v", amount)
		}
	})
}
