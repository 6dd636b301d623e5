package rehearsal

import (
	"encoding/json"
	"fmt"
	"strings"
	"time"
)

// ParseScenes scripts the model from text such as:
//
//	# A scene starts with its Cue: a tool, or - for any, and then some text.
//	scene hand_in Add a total
//	bash echo 1 > total.txt &&
//		git add -A && git commit -m 'Add a total'
//	think 2s
//	call hand_in {"summary": "Added."}
//	say Done.
//
// Each bash, call and say is one reply, and think delays the next. A line that
// begins with a tab continues the one before.
func (c *Claude) ParseScenes(script string) error {
	var lines []string
	for line := range strings.SplitSeq(script, "\n") {
		if rest, ok := strings.CutPrefix(line, "\t"); ok && len(lines) > 0 {
			lines[len(lines)-1] += "\n" + rest
		} else if line != "" && line[0] != '#' {
			lines = append(lines, line)
		}
	}
	var cue Cue
	var steps []Step
	var delay time.Duration
	add := func(step Step) {
		steps, delay = append(steps, After(delay, step)), 0
	}
	for _, line := range lines {
		verb, rest, _ := strings.Cut(line, " ")
		name, tail, _ := strings.Cut(rest, " ")
		var err error
		switch {
		case verb == "scene":
			c.scriptIfAny(cue, steps)
			cue, steps = Cue{Tool: strings.TrimPrefix(name, "-"), Text: tail}, nil
		case verb == "bash":
			add(Bash(rest))
		case verb == "say":
			add(Say(rest))
		case verb == "call" && json.Valid([]byte(tail)):
			add(Call(name, tail))
		case verb == "think":
			delay, err = time.ParseDuration(rest)
		default:
			err = fmt.Errorf("want scene, bash, say, think, or call with JSON")
		}
		if err != nil {
			return fmt.Errorf("scene line %q: %w", line, err)
		}
	}
	c.scriptIfAny(cue, steps)
	return nil
}

func (c *Claude) scriptIfAny(cue Cue, steps []Step) {
	if len(steps) > 0 {
		c.Script(cue, steps...)
	}
}
