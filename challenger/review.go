package challenger

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"tares/challenger/patch"
	"tares/challenger/witness"
	"tares/internal/codex"
	"tares/internal/config"
	"tares/internal/event"
	"tares/internal/text"
)

// review has Codex judge e, and keeps a completed verdict for its patch.
func (b book) review(ctx context.Context, e *entry) codex.Result {
	waivers, err := readWaivers(b.commonDir)
	if err != nil {
		return codex.Failed(ctx, err)
	}
	waived := e.waivers(b.owner, waivers)
	result := runCodex(ctx, b.owner.Options, func(ctx context.Context) codex.Result {
		result, err := b.askCodex(ctx, e, waived)
		if err != nil {
			return codex.Failed(ctx, err)
		}
		return result
	})
	if result.Verdict.Reviewed() {
		if err := b.keepVerdict(e.Judged, result, len(waived) > 0); err != nil {
			fmt.Fprintln(os.Stderr, "the verdict stands, but cannot be reused:", err)
		}
	}
	return result
}

func (b book) askCodex(ctx context.Context, e *entry, waived []waiver) (codex.Result, error) {
	store, commit, dir := b.store(), e.SHA, e.Dir
	// Codex reads the live tree, and a workspace's is the model's to rig.
	inPlace := make(chan bool, 1)
	go func() {
		hidesDiffs := slices.ContainsFunc(e.Paths, func(path string) bool { return filepath.Base(path) == ".gitattributes" })
		inPlace <- e.plain() && !b.owner.assigned() && !hidesDiffs && patch.IsCheckedOut(ctx, e.Dir, e.SHA)
	}()
	instructions, err := b.brief(ctx, e, waived)
	if err == nil && !e.plain() {
		commit, err = store.Squash(ctx, e.Base, e.SHA, b.squashMessage(e))
	}
	if err != nil {
		return codex.Result{}, err
	}
	if !<-inPlace {
		dir = checkoutDir(e.ID)
		defer os.RemoveAll(dir)
		if dir, err = b.checkOut(ctx, dir, commit, e.Dir); err != nil {
			return codex.Result{}, fmt.Errorf("check the commit out: %w", err)
		}
	}
	result := b.owner.Options.Codex().Review(ctx, dir, commit, instructions)
	describe(context.WithoutCancel(ctx), store, e, result.Findings)
	return result, nil
}

// plain reports whether `git show` of the commit is what Codex has to judge.
func (e *entry) plain() bool { return !e.Merge && e.Base == e.Parent }

func (b book) squashMessage(e *entry) string {
	subjects := []string{e.Subject}
	if l, err := b.read(); err == nil {
		for _, sha := range slices.Backward(e.Covers) {
			if covered := l.bySHA(sha); covered != nil {
				subjects = slices.Insert(subjects, 0, covered.Subject)
			}
		}
	}
	return strings.Join(subjects, "\n\n") + "\n"
}

func checkoutDir(id string) string { return config.Path("challenger", "checkouts", id) }

// checkOut makes a throw-away checkout like the one at original, and returns its real path.
func (b book) checkOut(ctx context.Context, dir, commit, original string) (string, error) {
	gitDir := b.commonDir
	if w, found := witness.Find(original, time.Now()); found && !b.owner.assigned() {
		gitDir = w.GitDir
	}
	if err := b.store().Checkout(ctx, dir, commit, gitDir); err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(dir)
}

// An excerpt has this many lines around those of its finding, and this many in all.
const excerptMargin, excerptLines = 3, 30

// describe gives findings their ids and the lines they are about.
func describe(ctx context.Context, store patch.Store, e *entry, findings []event.Finding) {
	files, _ := store.Files(ctx, e.SHA, slices.DeleteFunc(filesOf(findings), func(path string) bool { return !filepath.IsLocal(path) })) // a finding holds without its excerpt
	for i := range findings {
		f := &findings[i]
		f.ID = findingID(e.Judged.Hash, i, f.Title)
		if lines := slices.Collect(strings.Lines(string(files[f.File]))); 0 < f.Line && f.Line <= len(lines) {
			f.ExcerptLine = max(f.Line-excerptMargin, 1)
			end := min(min(f.EndLine, len(lines))+excerptMargin, len(lines), f.ExcerptLine+excerptLines-1)
			f.Excerpt = text.Head(text.Plain(strings.Join(lines[f.ExcerptLine-1:end], "")), 4000)
		}
	}
}

func findingID(about string, index int, title string) string {
	// The letter keeps an id from ever reading as a finding's number.
	return fmt.Sprintf("f%.4x", sha256.Sum256(fmt.Appendln(nil, about, index, title)))
}
