package rehearsal

import (
	"regexp"
	"strings"
)

// Cues for a crew's stations. Add a ticket's title as Text to pick one ticket's.
var (
	Orchestrator = Cue{Tool: "add_tickets"}
	Builder      = Cue{Tool: "hand_in"}
	Reviewer     = Cue{Tool: "give_verdict"}
	Releaser     = Cue{Tool: "propose_release"}
)

// On narrows a cue to the conversations that open with text.
func (c Cue) On(text string) Cue { return Cue{Tool: c.Tool, Text: text} }

// HandIn is a builder's last step.
var HandIn = Call("hand_in", `{"summary": "It is built."}`)

// Verdict is a reviewer's step.
func Verdict(result, notes string) Step {
	return Call("give_verdict", map[string]string{"result": result, "notes": notes})
}

var ticketID = regexp.MustCompile(`Your ticket is (T\d+)`)

// Ticket returns the id of a builder's ticket.
func (r Request) Ticket() string { return ticketID.FindStringSubmatch(r.First())[1] }

// Build plays a builder that runs a script, with $T as its ticket's id, commits
// and hands in. It goes by what it last heard, so it does the same after any
// bounce or interruption.
func Build(script string) Step {
	const done = "[ready to hand in]"
	return func(r Request) Reply {
		switch latest := r.Latest(); {
		case strings.HasSuffix(strings.TrimSpace(latest), "there is more to do."):
			return Reply{Text: "Done."}
		case strings.Contains(latest, done):
			return HandIn(r)
		}
		return Bash("T=" + r.Ticket() + "\n" + script + "\ngit add -A; git diff --cached --quiet || git commit -qm \"Build $T\"; echo '" + done + "'")(r)
	}
}

// Pass plays a reviewer that passes anything.
func Pass(r Request) Reply {
	if strings.HasPrefix(strings.TrimSpace(r.Latest()), "Recorded.") {
		return Reply{Text: "Done."}
	}
	return Verdict("pass", "It does what the ticket asks.")(r)
}

// PlayCrew has each builder add a file named after its ticket, and each reviewer pass that.
func (c *Claude) PlayCrew() {
	c.Handle(Builder, Build(`echo "$T" > "$T.txt"`))
	c.Handle(Reviewer, Pass)
}
