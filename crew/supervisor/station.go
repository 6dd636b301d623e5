package supervisor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/google/uuid"

	"tares/crew"
	"tares/crew/board"
	"tares/internal/claude"
	"tares/internal/event"
	"tares/internal/proc"
	"tares/internal/text"
	"tares/templates"
)

// station is one process of a station's conversation.
type station struct {
	*shift
	task    board.Task
	post    *post
	session *claude.Session
	stop    context.CancelCauseFunc
	watch   watchdog

	mu       sync.Mutex
	fresh    bool                // the conversation is empty
	inTurn   bool                // the model has something to answer
	sent     map[string]bool     // inbox messages that this process has been given
	carriers map[string][]string // the inbox messages inside each message sent
	limit    claude.Limit
	refused  bool
}

// converse runs a station until the board no longer wants it.
func (s *shift) converse(ctx context.Context, task board.Task) error {
	post, err := s.post(ctx, task, "")
	if err != nil {
		return err
	}
	defer post.release()
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	st := &station{
		shift: s, task: task, post: post, stop: stop,
		fresh: !claude.Exists(task.Key), sent: map[string]bool{}, carriers: map[string][]string{},
	}
	st.watch.heard()
	// A station that is killed leaves its commands running.
	tag := "TARES_STATION_RUN=" + event.NewID()
	post.options.Env = append(post.options.Env, tag)
	st.session, err = claude.Start(ctx, post.options, claude.Host{
		Tools: st.watch.excuse(post.tools), Permit: st.permit, Observe: st.observe,
		Spent: func(dollars float64) { s.record(func(b *board.Board) { b.Spent(task.Role, task.Ticket, dollars, 0) }) },
	})
	if err != nil {
		return fmt.Errorf("cannot start Claude Code; run `tares factory doctor`: %w", err)
	}
	// Left to itself, a station would finish its turn, with nobody to count the cost.
	if release, err := proc.Tether(st.session.Process); err != nil {
		stop(err)
	} else {
		defer release()
	}
	s.record(func(b *board.Board) { b.Arrived(task, st.session.Process) })
	var attending sync.WaitGroup
	attending.Go(func() { st.attend(ctx) })
	err = st.session.Wait()
	stop(nil)
	attending.Wait()
	proc.StopTagged(tag, 2*proc.Grace)
	post.afterTool()
	s.followHistory()
	s.record(func(b *board.Board) { b.Left(task) })
	if err == nil {
		err = errors.New("its Claude Code exited unasked")
	}
	return err
}

// attend passes on messages as they come, and looks out for silence.
func (st *station) attend(ctx context.Context) {
	patience := st.Settings.Timing.Stall.Duration
	tick := time.NewTicker(max(patience/10, time.Millisecond))
	defer tick.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-st.deliver(ctx):
		case <-tick.C:
			if st.watch.silentFor(patience) {
				st.record(func(b *board.Board) { b.Stalled(st.task, board.Hung, "") })
			}
		}
	}
}

// deliver sends all that the model should hear now as one message, and returns
// a channel that closes when there may be more.
func (st *station) deliver(ctx context.Context) <-chan struct{} {
	st.mu.Lock()
	var parts, ids []string
	changed := st.look(func(b *board.Board) {
		seat := b.Seat(st.task)
		if ctx.Err() != nil || seat == nil || seat.Finishing() || !b.AtWork(st.task) {
			return
		}
		for _, m := range seat.Inbox {
			if !st.sent[m.ID] {
				st.sent[m.ID], parts, ids = true, append(parts, m.Text), append(ids, m.ID)
			}
		}
		if st.inTurn {
			return
		}
		if st.fresh || !seat.Briefed {
			parts = slices.Insert(parts, 0, st.post.opening(b))
		}
		if (seat.MidTurn && !st.fresh) || len(parts) == 0 {
			parts = slices.Insert(parts, 0, templates.Station("interrupted", nil))
		}
	})
	id, message := uuid.NewString(), strings.Join(parts, "\n\n")
	if message != "" {
		st.fresh, st.inTurn, st.carriers[id] = false, true, ids
	}
	st.mu.Unlock()
	if message != "" {
		st.log(crew.FromTares, "", message)
		st.session.Send(id, message)
	}
	return changed
}

func (st *station) observe(e claude.Event) {
	st.mu.Lock()
	defer st.mu.Unlock()
	if e.Type != "command_lifecycle" { // a hung station still acknowledges its nudges
		st.watch.heard()
	}
	st.refused = st.refused || e.Refusal()
	switch e.Type {
	case "command_lifecycle":
		if e.State == "started" {
			st.inTurn = true
			st.record(func(b *board.Board) { b.Took(st.task, st.carriers[e.CommandID]) })
		}
	case "assistant", "user":
		st.observeBlocks(e)
	case "system":
		if e.Subtype == "informational" {
			st.log(crew.FromHook, "", hookName.ReplaceAllString(e.Notice.Text(), ""))
		}
	case "rate_limit_event":
		if st.limit = e.Limit; e.Limit.WeeklyWarning() {
			st.record(func(b *board.Board) { b.WarnWeekly(e.Limit.Reset()) })
		}
	case "result":
		st.endTurn(e)
	}
}

// hookName matches what Claude Code puts before each line of a hook's message.
var hookName = regexp.MustCompile(`(?m)^\S+ says: `)

func (st *station) observeBlocks(e claude.Event) {
	for _, block := range e.Message.Content {
		switch block.Type {
		case "text":
			if e.Type == "assistant" {
				st.log(crew.FromModel, "", block.Text)
			}
		case "tool_use":
			st.log(crew.ToolCall, claude.ToolName(block.Name), claude.ToolUse{Input: block.Input}.Subject())
			if st.watch.repeats(block.Name + string(block.Input)) {
				st.record(func(b *board.Board) { b.Stalled(st.task, board.Looping, "") })
			}
		case "tool_result":
			speaker := crew.ToolResult
			if block.IsError {
				speaker = crew.ToolError
			}
			st.log(speaker, "", block.Content.Text())
			st.followHistory()
			st.post.afterTool()
			st.stopIfUprooted()
		}
	}
}

func (st *station) endTurn(e claude.Event) {
	cause := text.Head(cmp.Or(e.Result, e.Subtype), 2000)
	switch {
	case !e.IsError:
		st.inTurn = false
		st.record(func(b *board.Board) { b.TurnEnded(st.task, e.Result) })
	case st.refused:
		st.record(func(b *board.Board) { b.Refused(cause) })
	case st.limit.Reached():
		st.record(func(b *board.Board) { b.Pause(st.limit.Reset(), cause) })
	case e.Passing():
		st.record(func(b *board.Board) { b.Pause(time.Time{}, cause) })
	default:
		st.stop(errors.New(cause))
	}
}

// permit answers a request that no rule allows, once the person has.
func (st *station) permit(ctx context.Context, use claude.ToolUse) error {
	defer st.watch.wait()()
	var allowed bool
	for item := ""; ; {
		asked := item
		if err := st.update(func(b *board.Board) error {
			allowed, item = b.Permit(st.task, use.Tool+": "+use.Subject(), asked)
			return nil
		}); err != nil || allowed {
			return err
		}
		if item == "" {
			return errors.New("this is not allowed; find another way")
		}
		if err := st.await(ctx, func(b *board.Board) bool { return !b.Deliberating(st.task, item) }); err != nil {
			st.record(func(b *board.Board) { b.Unpark(st.task) })
			return err
		}
	}
}

// await waits until the board is as wanted.
func (s *shift) await(ctx context.Context, wanted func(*board.Board) bool) error {
	for {
		var done bool
		changed := s.look(func(b *board.Board) { done = wanted(b) })
		if done {
			return nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// allowedHosts returns the hosts that the person has allowed for good.
func (s *shift) allowedHosts() (hosts []string) {
	s.look(func(b *board.Board) {
		for _, grant := range b.Grants {
			if host, ok := strings.CutPrefix(grant, claude.NetworkAccess+": "); ok {
				hosts = append(hosts, host)
			}
		}
	})
	return hosts
}

func (st *station) log(speaker crew.Speaker, tool, words string) {
	_ = st.Log(st.task.Name(), speaker, tool, words) // a full disk stops the crew at its next save
}
