package templates

import (
	"embed"

	"tares/internal/event"
)

//go:embed review
var reviewFiles embed.FS

func reviewSet() set { return newSet(reviewFiles, "review/*.md") }

// Document is a file that is quoted to Codex.
type Document struct{ Path, Text string }

// Review is what Codex is told beside its own rubric when it reviews a commit.
type Review struct {
	Round      int
	Combined   bool   // several commits are shown as one
	Merge      bool   // a merge is shown as its difference from its first parent
	Job        string // the approved plan or the ticket
	Guidelines []Document
	Raised     []event.Finding // still open from the last round
	Waived     []event.Finding
	Lenses     []Lens
}

// Lens is something to look at closely, with the facts from the diff that call for it.
type Lens struct {
	Name, Task string
	Facts      []string
}

// Instructions returns the text of r.
func (r Review) Instructions() string { return reviewSet().render("commit.md", r) }

// Critique is what Codex is asked about a plan.
type Critique struct {
	Plan       string
	Job        string // what the plan is for, if known
	Guidelines []Document
}

// Prompt returns the text of c.
func (c Critique) Prompt() string { return reviewSet().render("plan.md", c) }
