package lsp

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"sync"
	"time"

	"tares/internal/config"
	"tares/internal/proc"
)

// Claude Code does not wait for a server after an edit, so a quick model is on
// its next step before the diagnostics arrive. The relay therefore keeps a
// board of the edits that were answered, and a hook waits on that board.

const (
	coldPatience = 30 * time.Second // for a server's first answer, while it loads the project
	warmPatience = 5 * time.Second  // for its later ones
	idlePatience = 3 * time.Second  // for a relay to hear of an edit at all
	boardVersion = 1
)

// boardState is the file that a relay shares with its session's hooks.
type boardState struct {
	Version int              `json:"version"`
	Session proc.ID          `json:"session"`
	Busy    bool             `json:"busy"`
	Failed  bool             `json:"failed"`
	Checked map[string]int64 `json:"checked"` // the modification time at which each file was answered
}

// An edit is a document's latest change.
type edit struct {
	version  int
	modified int64
	patience *time.Timer
}

// A board tracks edits. The zero board shares them with nobody.
type board struct {
	file string

	mu       sync.Mutex
	state    boardState
	starting bool
	warm     bool
	open     map[string]edit // those not answered yet, by path
	versions map[string]int
}

// boardFile is found by relay and hook alike, since both are children of Claude Code.
func boardFile(s *Server) string {
	return installed("boards", fmt.Sprintf("%d-%s.json", os.Getppid(), s.Program))
}

func openBoard(s *Server) *board {
	b := &board{file: boardFile(s), starting: true, state: boardState{Version: boardVersion, Session: proc.Identify(os.Getppid())}}
	dir := filepath.Dir(b.file)
	others, _ := os.ReadDir(dir)
	for _, other := range others {
		var state boardState
		if path := filepath.Join(dir, other.Name()); readJSON(path, &state) == nil && !state.Session.Alive() {
			os.Remove(path)
		}
	}
	b.update(func() {})
	return b
}

// update makes a change and shares it.
func (b *board) update(change func()) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.open == nil {
		b.open, b.versions, b.state.Checked = map[string]edit{}, map[string]int{}, map[string]int64{}
	}
	change()
	b.state.Busy = b.starting || len(b.open) > 0
	if b.file != "" {
		_ = config.SaveJSON(b.file, b.state) // without it, hooks only wait less well
	}
}

func (b *board) started() { b.update(func() { b.starting = false }) }

// edited notes a change. Claude Code reports one after it has written the file.
func (b *board) edited(path string, version int) {
	b.update(func() {
		if earlier, ok := b.open[path]; ok {
			earlier.patience.Stop()
		}
		patience := coldPatience
		if b.warm {
			patience = warmPatience
		}
		b.versions[path] = version
		b.open[path] = edit{version, modified(path), time.AfterFunc(patience, func() { b.answered(path, version) })}
	})
}

// answered notes that Claude Code has the diagnostics of a version.
func (b *board) answered(path string, version int) {
	b.update(func() {
		if edit, ok := b.open[path]; ok && version == edit.version {
			edit.patience.Stop()
			delete(b.open, path)
			b.state.Checked[path], b.warm = edit.modified, true
		}
	})
}

// latest returns a document's version, or 0 if Claude Code has not opened it.
func (b *board) latest(path string) int {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.versions[path]
}

// close leaves word of a failure, so that hooks do not wait for a server that has gone.
func (b *board) close(failure error) {
	b.update(func() {
		b.state.Failed = true
		if failure == nil {
			os.Remove(b.file)
			b.file = ""
		}
	})
}

func modified(path string) int64 {
	info, err := os.Stat(path)
	if err != nil {
		return 0
	}
	return info.ModTime().UnixNano()
}

// AwaitEdit is the hook that follows an edit. It reads the hook's input, and
// returns once Claude Code has the edited file's diagnostics, or will get none.
func AwaitEdit(ctx context.Context, hookInput io.Reader, servers []*Server) error {
	var input struct {
		Tool struct {
			Path string `json:"file_path"`
		} `json:"tool_input"`
	}
	if err := json.NewDecoder(hookInput).Decode(&input); err != nil {
		return fmt.Errorf("read the hook's input: %w", err)
	}
	path := filepath.Clean(input.Tool.Path)
	for _, s := range servers {
		if s.Extensions[filepath.Ext(path)] != "" {
			await(ctx, boardFile(s), path)
		}
	}
	return nil
}

func await(ctx context.Context, file, path string) {
	ctx, cancel := context.WithTimeout(ctx, coldPatience)
	defer cancel()
	edited, lastBusy := modified(path), time.Now()
	tick := time.NewTicker(5 * time.Millisecond)
	defer tick.Stop()
	for time.Since(lastBusy) < idlePatience && ctx.Err() == nil {
		var state boardState
		if readJSON(file, &state) == nil && state.Version == boardVersion && state.Session.Alive() {
			if state.Failed || state.Checked[path] >= edited {
				return
			}
			if state.Busy {
				lastBusy = time.Now()
			}
		}
		<-tick.C
	}
}
