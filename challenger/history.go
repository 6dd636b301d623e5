package challenger

import (
	"errors"
	"maps"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"tares/internal/codex"
	"tares/internal/event"
	"tares/internal/jsonl"
)

// HistoryPath returns the file that holds a repository's reviews, critiques and waivers, one event a line.
func HistoryPath(commonDir string) string {
	return filepath.Join(commonDir, "tares-challenger-reviews.jsonl")
}

// History calls visit with each event of a repository's history from offset on,
// and returns the offset to go on from.
func History(commonDir string, offset int64, visit func(event.Event)) (next int64, err error) {
	next, _, err = jsonl.Read(HistoryPath(commonDir), offset, visit)
	return next, err
}

// record writes an entry's result to the history and the outbox.
func (b book) record(e *entry, waivers []waiver, took time.Duration) error {
	data := challengeOf(*e.Result, took)
	data.Findings = markWaived(data.Findings, e.waivers(b.owner, waivers))
	data.Change, data.Subject, data.Covers, data.Reused = e.Change, e.Subject, e.Covers, e.Reused
	if e.Reused {
		data.Tokens, data.DurationMS = event.Tokens{}, 0
	}
	return b.publish(event.ChallengeCommit, data, e.labels(e.Result.Verdict))
}

func (e *entry) labels(verdict event.Verdict) map[string]string {
	return map[string]string{
		event.LabelVerdict: string(verdict), event.LabelBranch: e.Branch,
		event.LabelCommit: e.SHA, event.LabelRound: strconv.Itoa(e.Round),
	}
}

func challengeOf(result codex.Result, took time.Duration) event.Challenge {
	data := event.Challenge{
		Findings: result.Findings, Explanation: result.Explanation,
		Model: result.Model, Tokens: result.Tokens, DurationMS: took.Milliseconds(),
	}
	if result.Failure != nil {
		data.Cause, data.Fix = result.Failure.Cause, result.Failure.Fix
	}
	return data
}

// publish records an event. Outside a repository there is only the outbox.
func (b book) publish(kind string, data event.Challenge, labels map[string]string) error {
	if data.Findings == nil {
		data.Findings = []event.Finding{}
	}
	labels[event.LabelFindingCount] = strconv.Itoa(len(data.Findings))
	e, err := b.newEvent(kind, labels, data)
	if err != nil {
		return err
	}
	if b.commonDir != "" {
		err = jsonl.Append(HistoryPath(b.commonDir), e)
	}
	if b.owner.SessionID == "" {
		return err // the record is one of sessions
	}
	return errors.Join(err, event.Enqueue(e))
}

func (b book) newEvent(kind string, labels map[string]string, data any) (event.Event, error) {
	labels[event.LabelFlow], labels[event.LabelRepo] = event.FlowChallenger, repoName(b.commonDir)
	maps.Copy(labels, b.owner.Labels)
	return event.New(event.SourceClaudeCode, kind, b.owner.SessionID, labels, data)
}

// repoName is the same in every worktree of a repository.
func repoName(commonDir string) string {
	if commonDir == "" {
		return ""
	}
	if strings.HasPrefix(filepath.Base(commonDir), ".") {
		commonDir = filepath.Dir(commonDir)
	}
	return strings.TrimSuffix(filepath.Base(commonDir), ".git")
}
