package challenger

import (
	"context"
	"path"
	"slices"

	"tares/challenger/lens"
	"tares/challenger/patch"
	"tares/internal/codex"
	"tares/internal/event"
	"tares/internal/text"
	"tares/templates"
)

// Shares of codex.MaxInstructions, in bytes.
const maxJob, maxGuidelines, maxRecalled = 16_000, 16_000, 7_000

// brief returns what Codex is told about e.
func (b book) brief(ctx context.Context, e *entry, waived []event.Finding) (string, error) {
	store := b.store()
	diff, err := store.Diff(ctx, e.Base, e.SHA)
	if err != nil {
		return "", err
	}
	review := templates.Review{
		Round: e.Round, Merge: e.Merge && len(e.Covers) == 0, Combined: !e.plain(),
		Job:    text.Head(text.Plain(b.owner.Job), maxJob),
		Raised: recall(slices.DeleteFunc(markWaived(e.Prior, waived), func(f event.Finding) bool { return f.Waived })),
		Waived: recall(waived),
	}
	if review.Guidelines, err = guidelines(ctx, store, e.Base, diff.Paths()); err != nil {
		return "", err
	}
	review.Refactor, review.Coverage = lens.Refactor(e.Subject, diff.Files), lens.Coverage(diff.Files)
	review.Dependencies, err = lens.Dependencies(ctx, store, e.Base, e.SHA, diff.Files)
	return text.Head(review.Instructions(), codex.MaxInstructions), err
}

// recall shortens findings so that the latest of them fit into the instructions.
func recall(findings []event.Finding) []event.Finding {
	findings = slices.Clone(findings[max(len(findings)-30, 0):])
	for i, f := range findings {
		findings[i].Body = text.Head(f.Body, max(maxRecalled/len(findings)-len(f.Title)-len(f.File), 0))
	}
	return findings
}

// guidelines returns the rules that hold for paths as of a commit: the
// repository's own, then those of the folders on the way to each path.
func guidelines(ctx context.Context, store patch.Store, commit string, paths []string) ([]templates.Document, error) {
	const maxFolders = 500
	names := []string{".tares/review.md", "AGENTS.md", "CLAUDE.md"}
	seen := map[string]bool{".": true}
	for _, changed := range paths {
		for dir := path.Dir(changed); !seen[dir] && len(seen) < maxFolders; dir = path.Dir(dir) {
			seen[dir] = true
			names = append(names, dir+"/AGENTS.md", dir+"/CLAUDE.md")
		}
	}
	files, err := store.Files(ctx, commit, names)
	var documents []templates.Document
	for _, name := range names {
		rules := text.Plain(text.Decode(files[name]))
		// One file is often a link to the other.
		if rules != "" && !slices.ContainsFunc(documents, func(d templates.Document) bool { return d.Text == rules }) {
			documents = append(documents, templates.Document{Path: name, Text: rules})
		}
	}
	room := maxGuidelines
	for i := range documents {
		documents[i].Text = text.Head(documents[i].Text, max(room/min(len(documents)-i, 2), 0))
		room -= len(documents[i].Text)
	}
	return documents, err
}
