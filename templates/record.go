package templates

import "embed"

//go:embed record
var recordFiles embed.FS

var record = newSet(recordFiles, "record/*.md")

// Summarizer returns the system prompt of challenger_summarizer.
func Summarizer() string { return record.render("summarizer.md", nil) }

// SummaryInput is what a summary is written from.
type SummaryInput struct {
	Crew  bool // a crew's work rather than one session
	Repo  string
	Facts []string
	Known []string // the repository's memory so far
	Story string
}

// SummaryRequest returns the message that asks for a summary.
func SummaryRequest(input SummaryInput) string { return record.render("request.md", input) }

// MemoryInput is a repository's accepted memory.
type MemoryInput struct {
	Notes []string
	More  int // how many did not fit
}

// Memory returns what a session is told of it.
func Memory(input MemoryInput) string { return record.render("memory.md", input) }
