package codex

import (
	"cmp"
	"encoding/json"
	"path/filepath"
	"slices"
	"strings"

	"tares/internal/event"
	"tares/internal/text"
)

// Advice is the priority of a finding that never blocks. 0 is the gravest.
const Advice = 3

// reviewOutput is the model's answer. Codex checks none of its values.
type reviewOutput struct {
	Findings []struct {
		Title, Body string
		Priority    *int
		Location    struct {
			Path  string                   `json:"absolute_file_path"`
			Lines struct{ Start, End int } `json:"line_range"`
		} `json:"code_location"`
	}
	Correctness string `json:"overall_correctness"`
	Explanation string `json:"overall_explanation"`
}

// judgeReview gives a completed turn its verdict. PASS needs positive evidence.
func judgeReview(t turn, raw json.RawMessage, dir string) Result {
	var output *reviewOutput
	if json.Unmarshal(raw, &output) != nil || output == nil {
		return inconclusive("Codex left no review to read")
	}
	// One incomplete finding makes Codex drop them all and keep the reply as the explanation.
	recovered := output.Correctness == "" && len(output.Findings) == 0
	if recovered {
		var reply reviewOutput
		if decodeReply(output.Explanation, &reply) {
			output.Findings, output.Explanation = reply.Findings, reply.Explanation
		}
	}

	result := Result{Explanation: text.Head(output.Explanation, maxBody)}
	unranked := false
	for _, f := range output.Findings {
		finding, ranked := newFinding(f.Priority, f.Title, f.Body)
		unranked = unranked || !ranked
		finding.File = relative(dir, f.Location.Path)
		finding.Line = max(f.Location.Lines.Start, 0)
		finding.EndLine = max(f.Location.Lines.End, finding.Line)
		result.Findings = append(result.Findings, finding)
	}
	sortFindings(result.Findings)
	switch {
	case len(result.Findings) > 0 && result.Findings[0].Priority < Advice:
		result.Verdict = event.Fail
	case recovered:
		return inconclusive("Codex's answer was not a review: " + text.Head(text.Line(output.Explanation), 300))
	case output.Correctness != "patch is correct":
		return inconclusive("Codex named no blocking finding, yet did not call the patch correct: " + text.Head(text.Line(output.Explanation), 300))
	case unranked:
		return inconclusive("Codex gave a finding a priority outside P0 to P3")
	case !t.hasRead:
		return inconclusive("Codex answered without reading the commit")
	default:
		result.Verdict = event.Pass
	}
	return result
}

const critiqueSchema = `{
  "type": "object", "additionalProperties": false, "required": ["findings", "summary"],
  "properties": {
    "summary": {"type": "string"},
    "findings": {"type": "array", "items": {
      "type": "object", "additionalProperties": false, "required": ["priority", "title", "body"],
      "properties": {"priority": {"type": "integer", "enum": [1, 2, 3]}, "title": {"type": "string"}, "body": {"type": "string"}}
    }}
  }
}`

// judgeCritique reads a reply in critiqueSchema, which Codex does not enforce. Only P1 fails a plan.
func judgeCritique(reply string) Result {
	var critique struct {
		Summary  string
		Findings []struct {
			Priority    *int
			Title, Body string
		}
	}
	if !decodeReply(reply, &critique) || critique.Findings == nil {
		return inconclusive("Codex's answer was not a critique: " + text.Head(text.Line(reply), 300))
	}
	result := Result{Verdict: event.Pass, Explanation: text.Head(critique.Summary, maxBody)}
	unranked := false
	for _, f := range critique.Findings {
		finding, ranked := newFinding(f.Priority, f.Title, f.Body)
		unranked = unranked || !ranked
		if finding.Priority <= 1 {
			result.Verdict = event.Fail
		}
		result.Findings = append(result.Findings, finding)
	}
	if unranked && result.Verdict == event.Pass {
		return inconclusive("Codex gave a finding a priority outside P1 to P3")
	}
	sortFindings(result.Findings)
	return result
}

// decodeReply reads the JSON object in a reply, which may have a fence or words around it.
func decodeReply(reply string, into any) bool {
	start := strings.IndexByte(reply, '{')
	return start >= 0 && json.NewDecoder(strings.NewReader(reply[start:])).Decode(into) == nil
}

// Limits on what is kept of a finding, in bytes.
const maxTitle, maxBody = 300, 8000

// newFinding takes the priority from its field or, without one, from the
// title's leading tag. A finding with no usable priority is kept as advice.
func newFinding(priority *int, title, body string) (finding event.Finding, ranked bool) {
	title = text.Line(title)
	if len(title) >= 4 && title[:2] == "[P" && '0' <= title[2] && title[2] <= '9' && title[3] == ']' {
		priority = cmp.Or(priority, new(int(title[2]-'0')))
		title = strings.TrimSpace(title[4:])
	}
	finding = event.Finding{Priority: Advice, Title: text.Head(title, maxTitle), Body: text.Head(text.Plain(body), maxBody)}
	if ranked = priority != nil && 0 <= *priority && *priority <= Advice; ranked {
		finding.Priority = *priority
	}
	return finding, ranked
}

func sortFindings(findings []event.Finding) {
	slices.SortStableFunc(findings, func(a, b event.Finding) int { return cmp.Compare(a.Priority, b.Priority) })
}

func relative(dir, path string) string {
	if path == "" {
		return ""
	}
	if rel, err := filepath.Rel(dir, path); err == nil && filepath.IsLocal(rel) {
		return rel
	}
	return filepath.Clean(path)
}
