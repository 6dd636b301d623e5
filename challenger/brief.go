package challenger

import (
	"cmp"
	"context"
	"path"
	"slices"
	"strings"
	"time"

	"tares/challenger/lens"
	"tares/challenger/patch"
	"tares/challenger/witness"
	"tares/internal/codex"
	"tares/internal/event"
	"tares/internal/text"
	"tares/templates"
)

// Shares of codex.MaxInstructions, in bytes. The lenses come last and get the rest.
const maxJob, maxGuidelines, maxRecalled = 16_000, 16_000, 7_000

// brief returns what Codex is told about e.
func (b book) brief(ctx context.Context, e *entry, waived []waiver) (string, error) {
	store := b.store()
	diff, err := store.Diff(ctx, e.Base, e.SHA)
	if err != nil {
		return "", err
	}
	review := templates.Review{
		Round: e.Round, Merge: e.Merge && e.Base == e.Parent && len(e.Covers) == 0, Combined: !e.plain(),
		Job:    text.Head(text.Plain(b.owner.Job), maxJob),
		Raised: recall(slices.DeleteFunc(markWaived(e.Prior, waived), func(f event.Finding) bool { return f.Waived })),
		Waived: recall(findingsOf(waived)),
	}
	if review.Guidelines, err = guidelines(ctx, store, e.Base, diff.Paths()); err != nil {
		return "", err
	}
	review.Lenses, err = lens.Choose(ctx, lens.Change{Subject: e.Subject, Base: e.Base, Tip: e.SHA, Files: diff.Files, Source: store})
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
	names := slices.Concat(spellings(".tares", "REVIEW"), spellings(".", "AGENTS", "CLAUDE"), spellings(".claude", "CLAUDE"))
	seen := map[string]bool{".": true}
	for _, changed := range paths {
		for dir := path.Dir(changed); !seen[dir] && len(seen) < maxFolders; dir = path.Dir(dir) {
			seen[dir] = true
			names = append(names, spellings(dir, "AGENTS", "CLAUDE")...)
		}
	}
	files, err := store.Files(ctx, commit, names)
	var documents []templates.Document
	for _, name := range names {
		if files[name] == nil {
			continue
		}
		rules := strings.TrimSpace(text.Plain(text.Decode(files[name])))
		// One file is often a link to the other.
		if rules != "" && !slices.ContainsFunc(documents, func(d templates.Document) bool { return d.Text == rules }) {
			documents = append(documents, templates.Document{Path: name, Text: rules})
		}
	}
	shareOut(documents, maxGuidelines)
	return documents, err
}

// guidelinesAt returns the rules that hold in dir as of its HEAD. Outside a repository there are none.
func guidelinesAt(ctx context.Context, dir string) ([]templates.Document, error) {
	w, found := witness.Find(dir, time.Now())
	if !found {
		return nil, nil
	}
	head, headErr := witness.Repo(dir).Resolve(ctx, "HEAD")
	folder, folderErr := witness.Repo(dir).Output(ctx, "rev-parse", "--show-prefix")
	if err := cmp.Or(headErr, folderErr); err != nil {
		return nil, err
	}
	return guidelines(ctx, patch.Open(w.CommonDir), head, []string{folder})
}

// spellings returns the paths of Markdown files in dir as people name them. Git tells apart what macOS does not.
func spellings(dir string, names ...string) (paths []string) {
	for _, name := range names {
		for _, spelling := range []string{name, name[:1] + strings.ToLower(name[1:]), strings.ToLower(name)} {
			paths = append(paths, path.Join(dir, spelling+".md"), path.Join(dir, spelling+".MD"))
		}
	}
	return paths
}

// shareOut cuts the longest documents until all fit into room.
func shareOut(documents []templates.Document, room int) {
	shortestFirst := make([]*templates.Document, len(documents))
	for i := range documents {
		shortestFirst[i] = &documents[i]
	}
	slices.SortStableFunc(shortestFirst, func(a, b *templates.Document) int { return len(a.Text) - len(b.Text) })
	for i, d := range shortestFirst {
		d.Text = text.Head(d.Text, max(room, 0)/(len(documents)-i))
		room -= len(d.Text)
	}
}
