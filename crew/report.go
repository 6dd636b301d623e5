package crew

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"runtime"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"tares/challenger"
	"tares/challenger/lens"
	"tares/challenger/patch"
	"tares/crew/board"
	"tares/crew/store"
	"tares/internal/event"
	"tares/internal/git"
)

// Report is what a crew has done since some time. It comes from the crew's own
// files and from git, so it needs no server.
type Report struct {
	Since        time.Time        `json:"since"`
	Waiting      []event.DeskItem `json:"decisions_waiting"`
	Notices      []string         `json:"notices"`
	Landed       []Landed         `json:"landed"`
	Open         []event.Ticket   `json:"open"`
	Caught       []Remarked       `json:"caught"`
	Waivers      []Remarked       `json:"waivers"`
	Unreviewed   []string         `json:"unreviewed"` // tickets that landed without Codex's review
	TestsRemoved []RemovedTests   `json:"tests_removed"`
	Answers      []store.Entry    `json:"orchestrator_answers"`
	Flaky        []store.Entry    `json:"flaky"`
	Saved        []store.Entry    `json:"saved"` // work that did not land
	RunCost      float64          `json:"run_cost_usd"`
	Cost         event.Cost       `json:"cost"` // since the crew was made
}

// Landed is a merged ticket.
type Landed struct {
	ID       string  `json:"id"`
	Title    string  `json:"title"`
	Commit   string  `json:"commit"`
	Diffstat string  `json:"diffstat"`
	Cost     float64 `json:"cost_usd"`
	OnlyOn   string  `json:"only_on,omitempty"` // its goal's branch, until that is merged
}

// Remarked is a finding on a ticket, or on a plan.
type Remarked struct {
	Ticket string `json:"ticket"`
	event.Finding
	By     string `json:"by,omitempty"`
	Reason string `json:"reason,omitempty"`
}

// RemovedTests says what a landed ticket took out of a test file.
type RemovedTests struct {
	Ticket string `json:"ticket"`
	What   string `json:"what"`
}

// Report reports on a period that ends now. With none, that is the latest run, and at least a day.
func (c *Crew) Report(ctx context.Context, period time.Duration) (Report, error) {
	b, err := c.Load()
	if err != nil {
		return Report{}, err
	}
	view, since := b.View(), b.Now.Add(-cmp.Or(period, 24*time.Hour))
	if started := b.Run.Started; period == 0 && !started.IsZero() && started.Before(since) {
		since = started
	}
	r := Report{
		Since: since, Waiting: view.Desk, Notices: append(view.Notices, c.Notices(ctx)...), RunCost: view.RunCost, Cost: view.Cost,
		Landed: []Landed{}, Open: []event.Ticket{}, Caught: []Remarked{}, Waivers: []Remarked{}, Unreviewed: []string{}, TestsRemoved: []RemovedTests{},
	}
	for _, t := range b.Tickets {
		if !t.Finished() {
			r.Open = append(r.Open, b.Line(t))
		}
	}
	for kind, list := range map[board.EntryKind]*[]store.Entry{board.Answered: &r.Answers, board.Flaky: &r.Flaky, board.Rescued: &r.Saved} {
		entries, entriesErr := c.Store.Entries(kind, since)
		*list, err = append([]store.Entry{}, entries...), errors.Join(err, entriesErr)
	}
	err = errors.Join(err, c.reportLanded(ctx, &r), c.reportFindings(ctx, &r))
	return r, err
}

func (c *Crew) reportLanded(ctx context.Context, r *Report) error {
	finished, err := c.Store.Finished(r.Since)
	merged := slices.DeleteFunc(finished, func(t *board.Ticket) bool { return t.Stage != board.Merged })
	stats, removed := make([]string, len(merged)), make([][]string, len(merged))
	var reading errgroup.Group
	reading.SetLimit(2 * runtime.NumCPU()) // starting git is all of a long report's time
	for i, t := range merged {
		reading.Go(func() error {
			// The commits are gone if the person has since rewritten the base and collected the garbage.
			stats[i], _ = c.Diff(ctx, t, "--shortstat")
			removed[i] = c.removedTests(ctx, t)
			return ctx.Err()
		})
	}
	err = errors.Join(err, reading.Wait())
	for i, t := range merged {
		r.Landed = append(r.Landed, Landed{t.ID, t.Title, t.Work().To, strings.TrimSpace(stats[i]), t.Cost.Total(), t.Onto})
		if t.Unreviewed {
			r.Unreviewed = append(r.Unreviewed, t.ID)
		}
		for _, what := range removed[i] {
			r.TestsRemoved = append(r.TestsRemoved, RemovedTests{t.ID, what})
		}
	}
	return err
}

func (c *Crew) removedTests(ctx context.Context, t *board.Ticket) []string {
	repo := c.Repo(t.Repo)
	if repo == nil {
		return nil
	}
	diff, _ := patch.Store{Repo: git.Repo{Dir: repo.Path}}.Diff(ctx, t.Work().From, t.Work().To) // as for the diffstat
	return lens.RemovedTests(diff.Files)
}

func (c *Crew) reportFindings(ctx context.Context, r *Report) error {
	seen := map[[3]string]bool{}
	return c.Challenges(ctx, func(e event.Event, data event.Challenge) {
		ticket := e.Labels[event.LabelTicket]
		for _, f := range data.Findings {
			switch key := [3]string{ticket, f.File, f.Title}; {
			case e.Time.Before(r.Since):
			case e.Type == event.ChallengeWaived:
				r.Waivers = append(r.Waivers, Remarked{ticket, f, data.By, data.Reason})
			case !seen[key]:
				seen[key], r.Caught = true, append(r.Caught, Remarked{Ticket: ticket, Finding: f})
			}
		}
	})
}

// Challenges visits every review, critique and waiver of the crew's.
func (c *Crew) Challenges(ctx context.Context, visit func(event.Event, event.Challenge)) error {
	for _, repo := range c.Settings.Repos {
		checkout, err := git.Open(ctx, repo.Path)
		if err == nil {
			_, err = c.ReadHistory(checkout, 0, visit)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// ReadHistory is Challenges for one repository, from an offset on. It returns the next offset.
func (c *Crew) ReadHistory(repo git.Checkout, offset int64, visit func(event.Event, event.Challenge)) (int64, error) {
	return challenger.History(repo.CommonDir, offset, func(e event.Event) {
		var data event.Challenge
		if e.Labels[event.LabelCrew] == c.ID && json.Unmarshal(e.Data, &data) == nil {
			visit(e, data)
		}
	})
}
