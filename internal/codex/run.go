package codex

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"time"

	"tares/internal/event"
	"tares/internal/proc"
)

// MaxInstructions is how many bytes of instructions a review takes. They travel
// in one argument, which Linux limits to 128 KiB, and quoting can double them.
const MaxInstructions = 60_000

// Result is how a review or a critique ended.
type Result struct {
	Verdict     event.Verdict   `json:"verdict"`
	Findings    []event.Finding `json:"findings,omitempty"` // only of a PASS or FAIL
	Explanation string          `json:"explanation,omitempty"`
	Failure     *Failure        `json:"failure,omitempty"` // of any other verdict
	Model       string          `json:"model,omitempty"`
	Tokens      event.Tokens    `json:"tokens,omitzero"`
}

// Failed returns the result of a run that err, or the end of ctx, cut short.
func Failed(ctx context.Context, err error) Result {
	if errors.Is(context.Cause(ctx), context.DeadlineExceeded) {
		return Result{Verdict: event.Timeout, Failure: &Failure{
			Cause: "Codex did not finish in time", Fix: "raise the option review_timeout, or lower codex_effort",
		}}
	}
	if ctx.Err() != nil {
		return Result{Verdict: event.Error, Failure: &Failure{Cause: "the review was cancelled", Fix: "have it reviewed again"}}
	}
	failure, ok := errors.AsType[*Failure](err)
	if !ok {
		failure = &Failure{Cause: lastWords(err.Error()), Fix: runDoctor}
	}
	return Result{Verdict: event.Error, Failure: failure}
}

func inconclusive(cause string) Result {
	return Result{Verdict: event.Inconclusive, Failure: &Failure{Cause: cause, Fix: "have it reviewed again, or set the option codex_model to another model"}}
}

// Review has Codex review a commit in the checkout at dir, until ctx ends.
// Findings name their files relative to dir.
func (c CLI) Review(ctx context.Context, dir, commit, instructions string) Result {
	// The preflight runs beside the review, which it overtakes and ends if it fails.
	reviewing, stop := context.WithCancel(ctx)
	defer stop()
	preflight := make(chan error, 1)
	go func() {
		var err error
		if c.Sandbox != FullAccess {
			if err = c.Preflight(ctx, dir, commit); err != nil {
				stop()
			}
		}
		preflight <- err
	}()
	turn, err := c.exec(reviewing, dir, cmp.Or(c.Sandbox, ReadOnly), "",
		"review", "--commit", commit, "-c", "developer_instructions="+tomlString(instructions))
	err = cmp.Or(<-preflight, err)

	rollout := readRollouts(Home(), turn.threadID)
	result := judgeReview(turn, rollout.output, dir)
	if err != nil {
		result = Failed(ctx, err)
	}
	result.Model, result.Tokens = rollout.model, rollout.tokens
	return result
}

// Critique has Codex answer a prompt about a plan, read-only whatever c says.
func (c CLI) Critique(ctx context.Context, dir, prompt string) Result {
	scratch, err := os.MkdirTemp("", "tares-critique-")
	if err != nil {
		return Failed(ctx, err)
	}
	defer os.RemoveAll(scratch)
	schema := filepath.Join(scratch, "schema.json")
	if err := os.WriteFile(schema, []byte(critiqueSchema), 0o600); err != nil {
		return Failed(ctx, err)
	}
	turn, err := c.exec(ctx, dir, ReadOnly, prompt, "--ephemeral", "--skip-git-repo-check", "--output-schema", schema, "-")
	result := judgeCritique(turn.reply)
	if err != nil {
		result = Failed(ctx, err)
	}
	result.Model, result.Tokens = c.Model, turn.tokens
	return result
}

// exec runs one turn of `codex exec`. It is an error if the turn did not complete.
func (c CLI) exec(ctx context.Context, dir, sandbox, stdin string, args ...string) (turn, error) {
	flags, err := c.isolation(ctx, dir)
	if err != nil {
		return turn{}, c.failure(err)
	}
	cmd := c.command(dir, append(append([]string{"exec", "-s", sandbox, "-C", dir}, args...), flags...)...)
	cmd.Stdin = strings.NewReader(stdin)
	stdout, err := runTethered(ctx, cmd)
	t := readTurn(stdout)
	switch {
	case t.failure != "":
		return t, turnFailure(t.failure, time.Now())
	case err != nil:
		return t, c.failure(err)
	case !t.completed:
		return t, errors.New("the Codex CLI ended without completing its turn")
	}
	return t, nil
}

// runTethered runs Codex so that it stops spending if this process is killed.
func runTethered(ctx context.Context, c proc.Cmd) ([]byte, error) {
	var stdout, stderr bytes.Buffer
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	cmd := c.Exec(ctx)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	if release, err := proc.Tether(proc.Identify(cmd.Process.Pid)); err != nil {
		cancel(err)
	} else {
		defer release()
	}
	err := proc.Wait(ctx, cmd)
	if exit, ok := errors.AsType[*proc.ExitError](err); ok {
		exit.Stderr = strings.TrimSpace(stderr.String())
	}
	return stdout.Bytes(), err
}

// turn is what `codex exec --json` printed.
type turn struct {
	threadID  string
	completed bool
	failure   string
	hasRead   bool // a command of the model's succeeded
	reply     string
	tokens    event.Tokens // zero in a review, whose usage is in its rollout
}

type usage struct {
	Input  int64 `json:"input_tokens"`
	Cached int64 `json:"cached_input_tokens"`
	Output int64 `json:"output_tokens"`
}

func readTurn(stdout []byte) (t turn) {
	for line := range bytes.Lines(stdout) {
		var e struct {
			Type     string
			ThreadID string `json:"thread_id"`
			Usage    usage
			Error    struct{ Message string }
			Item     struct {
				Type, Text string
				ExitCode   *int `json:"exit_code"`
			}
		}
		if json.Unmarshal(line, &e) != nil {
			continue
		}
		switch {
		case e.Type == "thread.started":
			t.threadID = e.ThreadID
		case e.Type == "turn.completed":
			t.completed, t.tokens = true, event.Tokens(e.Usage)
		case e.Type == "turn.failed":
			t.failure = cmp.Or(e.Error.Message, "the turn failed")
		case e.Item.Type == "agent_message":
			t.reply = e.Item.Text
		case e.Item.Type == "command_execution" && e.Item.ExitCode != nil && *e.Item.ExitCode == 0:
			t.hasRead = true
		}
	}
	return t
}
