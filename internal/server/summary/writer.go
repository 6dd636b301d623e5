// Package summary is challenger_summarizer: it tells what happened in a marked
// session or a crew's goal, and proposes what to remember.
package summary

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"regexp"
	"strings"
	"time"

	"tares/internal/api"
	"tares/internal/secret"
	"tares/internal/server/store"
	"tares/internal/text"
	"tares/templates"
)

// Writer works through the record's jobs, one at a time.
type Writer struct {
	Store       *store.Store
	MayUseLogin bool // on one person's own machine, where their Claude Code login is theirs to spend
}

// retries are the waits after each failed attempt.
var retries = []time.Duration{2 * time.Second, 30 * time.Second, 5 * time.Minute, 30 * time.Minute, 3 * time.Hour}

// Run writes summaries as they fall due, until ctx ends.
func (w *Writer) Run(ctx context.Context) {
	for ctx.Err() == nil {
		changed := w.Store.Changed(store.Pages)
		wait, err := w.workDue(ctx)
		if err != nil && ctx.Err() == nil {
			slog.Error("the summarizer cannot reach the record", "cause", err)
		}
		select {
		case <-ctx.Done():
		case <-time.After(wait):
		case <-changed:
			time.Sleep(100 * time.Millisecond) // a busy record changes all the time
		}
	}
}

// workDue returns how long it may be until there is more to do.
func (w *Writer) workDue(ctx context.Context) (wait time.Duration, err error) {
	const recheck = 5 * time.Second // after a failure, or for a job whose replica may die
	jobs, err := w.Store.NextJobs(ctx)
	if err != nil {
		return recheck, err
	}
	wait = 10 * time.Minute // timers stand still while a laptop sleeps
	for _, job := range jobs {
		if until := time.Until(job.Due); until > 0 {
			return min(wait, until), nil
		}
		claimed, err := w.Store.Work(ctx, job, func(job store.Job) error { return w.write(ctx, job) })
		if err != nil {
			return recheck, err
		}
		if wait = min(wait, recheck); claimed {
			wait = 0
		}
	}
	return wait, nil
}

func (w *Writer) write(ctx context.Context, job store.Job) error {
	d, err := w.gather(ctx, job.Summary)
	if errors.Is(err, errNothingNew) {
		return w.Store.Drop(ctx, job)
	}
	if err != nil {
		return err
	}
	summary := d.summary
	summary.State, summary.Note = api.SummaryWritten, ""
	if d.Story == "" {
		return w.Store.Finish(ctx, job, summary, nil)
	}
	answer, err := w.ask(ctx, templates.Summarizer(), templates.SummaryRequest(d.SummaryInput))
	switch {
	case ctx.Err() != nil:
		return ctx.Err() // the job is still there after a restart
	case errors.Is(err, errNoModel):
		summary.State, summary.Note = api.SummaryNoModel, err.Error()
	case err != nil && job.Attempts < len(retries):
		summary.State, summary.Note = api.SummaryPending, fmt.Sprintf("The model failed, and will be asked again: %s", cause(err))
		return w.Store.Postpone(ctx, job, summary, time.Now().Add(retries[job.Attempts]))
	case err != nil:
		summary.State, summary.Note = api.SummaryFailed, fmt.Sprintf("The model failed %d times: %s. Check Settings > Model providers.", job.Attempts+1, cause(err))
	}
	if err != nil {
		return w.Store.Finish(ctx, job, summary, nil)
	}
	prose, proposed := Split(answer)
	summary.Text, summary.Covers = prose, d.covers
	var proposals []api.Memory
	for _, wording := range proposed {
		if d.repo.Root != "" || d.repo.Remote != "" { // or else no later session could be given it
			proposals = append(proposals, api.Memory{Text: wording, Repository: d.repo, Session: summary.Session})
		}
	}
	return w.Store.Finish(ctx, job, summary, proposals)
}

func cause(err error) string { return text.Head(text.Line(secret.Mask(err.Error())), 400) }

const maxProposals = 5

var (
	proposalsHeading = regexp.MustCompile(`(?im)^[#* \t]*memory proposals?[:* \t\r]*$`)
	bullet           = regexp.MustCompile(`(?m)^(?:[-*•]|\d+[.)])[ \t]+(.+(?:\n[ \t]+\S.*)*)`)
)

// Split parts a model's answer into its prose and the proposals that end it.
func Split(answer string) (prose string, proposals []string) {
	headings := proposalsHeading.FindAllStringIndex(answer, -1)
	if headings == nil {
		return strings.TrimSpace(answer), nil
	}
	last := headings[len(headings)-1]
	for _, match := range bullet.FindAllStringSubmatch(answer[last[1]:], -1) {
		wording := text.Line(match[1])
		if wording != "" && !strings.EqualFold(strings.Trim(wording, ".()"), "none") && len(proposals) < maxProposals {
			proposals = append(proposals, text.Head(wording, api.MaxMemory-1))
		}
	}
	return strings.TrimSpace(answer[:last[0]]), proposals
}
