package hook

import (
	"context"
	"errors"
	"os"
	"reflect"
	"slices"
	"time"

	"tares/challenger"
	"tares/internal/config"
	"tares/internal/proc"
	"tares/internal/spool"
	"tares/internal/text"
	"tares/templates"
)

// record notes the session for the shipper, and hands Claude its memory. It
// never waits for a network, and its failures are no failure of a review.
func record(ctx context.Context, in *Input) (reply challenger.Reply) {
	switch in.Event {
	case "PreToolUse", "PostToolUse", "PostToolUseFailure":
		return reply // PostToolBatch follows them
	}
	station, isStation := config.CurrentStation()
	var err error
	// A station has no options, and a session that goes on may have outdated ones.
	if in.Event == "SessionStart" && !isStation && in.Source != "clear" && in.Source != "compact" {
		err = config.SavePluginOptions(config.Option)
	}
	s := spool.Current()
	saved, found := s.Session(in.SessionID)
	note := saved
	if !found || in.Event == "SessionStart" && in.Source != "compact" {
		note = spool.Session{ID: in.SessionID, Dir: in.Cwd, Claude: proc.Identify(os.Getppid()), Started: time.Now().UTC()}
		if isStation {
			note.Dir, note.Station, note.Crew = station.Repo, station.Name, station.Crew
		}
		err = errors.Join(err, s.Sweep())
	}
	note.Transcript, note.Marked = in.TranscriptPath, challenger.Marked(in.SessionID) // a worktree moves the transcript
	note.Private = !note.Marked && !config.StreamsEverySession()
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second) // for git
	defer cancel()
	if note.Marked && !isStation && note.Repo.Name == "" {
		note.Repo = spool.Glance(ctx, note.Dir)
	}
	switch in.Event {
	case "SessionStart":
		note.Handed, note.Offered = nil, 0 // compaction may have dropped them
		reply.Context = handMemory(ctx, s, &note)
	case "UserPromptSubmit": // a shared server's latest memory arrives just after the start
		reply.Context = handMemory(ctx, s, &note)
	case "SessionEnd":
		note.Ended, note.Reason = time.Now().UTC(), in.Reason
	}
	if !reflect.DeepEqual(note, saved) {
		err = errors.Join(err, s.Save(note))
	}
	// A session that was marked for a time has an end to report.
	if !note.Private || in.Event == "SessionStart" || in.Event == "SessionEnd" || !s.Empty() {
		err = errors.Join(err, s.Wake())
	}
	if err != nil && (in.Event == "SessionStart" || in.Event == "Stop") {
		reply.Notice = "Tares cannot record this session: " + text.Line(err.Error()) + ". Run `tares factory doctor`."
	}
	return reply
}

// memoryRoom leaves the challenger part of the 10,000 characters that Claude Code passes on whole.
const memoryRoom = 7000

// handMemory returns the accepted memory that the session has not been given yet.
func handMemory(ctx context.Context, s spool.Spool, note *spool.Session) string {
	version := s.MemoryVersion()
	if version == note.Offered {
		return ""
	}
	note.Offered = version
	var given templates.MemoryInput
	size := 0
	for _, memory := range spool.About(ctx, note.Dir, s.Memory()) {
		if slices.Contains(note.Handed, memory.ID) {
			continue
		}
		if size += len(memory.Text); size > memoryRoom {
			given.More++
			continue
		}
		given.Notes, note.Handed = append(given.Notes, memory.Text), append(note.Handed, memory.ID)
	}
	if given.Notes == nil {
		return ""
	}
	return templates.Memory(given)
}
