package rehearsal

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
)

// Flag makes the scripted reviewer object to every added line, and every plan, that holds Text.
type Flag struct {
	Text     string
	Priority int
	Title    string
	Body     string
}

// Flag adds objections.
func (c *Codex) Flag(flags ...Flag) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.flags = append(c.flags, flags...)
}

// Unflag withdraws every objection.
func (c *Codex) Unflag() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.flags = nil
}

// Judge is the default model. It really reads the commit, through Codex's
// sandbox, so a review of the wrong commit or tree gives the wrong findings.
func (c *Codex) Judge(r CodexRequest) CodexReply {
	c.mu.Lock()
	flags := slices.Clone(c.flags)
	c.mu.Unlock()
	switch {
	case r.Commit == "":
		return CodexReply{Text: critique(flags, r.Prompt)}
	case len(r.Outputs) == 0:
		return CodexReply{Command: "git --no-pager show --no-color --format=%s --unified=0 " + r.Commit}
	}
	return CodexReply{Text: Review(findInDiff(flags, r.Dir, r.Outputs[0])...)}
}

// Objection is a finding as Codex's model writes it.
type Objection struct {
	Flag
	Path string // absolute
	Line int
}

// Review returns the last message of a review with those findings.
func Review(objections ...Objection) string {
	var findings []string
	correctness, explanation := "patch is correct", "Nothing blocks this change."
	for _, o := range objections {
		if o.Priority < 3 {
			correctness, explanation = "patch is incorrect", "The change needs another look."
		}
		findings = append(findings, fmt.Sprintf(
			`{"title":%s,"body":%s,"priority":%d,"confidence_score":0.9,"code_location":{"absolute_file_path":%s,"line_range":{"start":%d,"end":%[5]d}}}`,
			encode(fmt.Sprintf("[P%d] %s", o.Priority, o.Title)), encode(o.Body), o.Priority, encode(o.Path), o.Line))
	}
	return fmt.Sprintf(`{"findings":[%s],"overall_correctness":%q,"overall_explanation":%q,"overall_confidence_score":0.9}`,
		strings.Join(findings, ","), correctness, explanation)
}

func findInDiff(flags []Flag, dir, diff string) (found []Objection) {
	var file string
	var number int
	for line := range strings.Lines(diff) {
		line = strings.TrimRight(line, "\r\n")
		switch {
		case strings.HasPrefix(line, "+++ "):
			file = strings.TrimPrefix(line, "+++ b/")
		case strings.HasPrefix(line, "@@ "):
			_, added, _ := strings.Cut(line, "+")
			_, _ = fmt.Sscanf(added, "%d", &number) // git always writes a number here
		case strings.HasPrefix(line, "+"):
			for _, flag := range flags {
				if strings.Contains(line, flag.Text) {
					found = append(found, Objection{flag, filepath.Join(dir, file), number})
				}
			}
			number++
		}
	}
	return found
}

func critique(flags []Flag, prompt string) string {
	var findings []string
	for _, flag := range flags {
		if strings.Contains(prompt, flag.Text) {
			findings = append(findings, fmt.Sprintf(`{"priority":%d,"title":%s,"body":%s}`, flag.Priority, encode(flag.Title), encode(flag.Body)))
		}
	}
	return fmt.Sprintf(`{"findings":[%s]}`, strings.Join(findings, ","))
}
