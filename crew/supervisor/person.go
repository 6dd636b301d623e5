package supervisor

import (
	"context"
	"html"
	"os"
	"runtime"
	"strconv"
	"time"

	"tares/crew/board"
	"tares/internal/proc"
	"tares/internal/text"
)

// announce tells the person of a new desk item, by their own command or the desktop's.
func (s *shift) announce(ctx context.Context, task board.Task) error {
	var item *board.Item
	s.look(func(b *board.Board) { item = b.Item(task.Key) })
	if item == nil {
		return nil
	}
	title, question := "Tares needs you in "+s.Settings.Repos[0].Name, text.Head(text.Line(item.Question), 300)
	cmd := proc.Cmd{Name: "notify-send", Args: []string{"--", title, html.EscapeString(question)}}
	switch {
	case s.Settings.Notify != "":
		cmd = proc.Cmd{Name: "sh", Args: []string{"-c", s.Settings.Notify}, Dir: s.Settings.Repos[0].Path}
	case runtime.GOOS == "darwin":
		cmd = proc.Cmd{Name: "osascript", Args: []string{"-e", "on run argv", "-e", "display notification (item 2 of argv) with title (item 1 of argv)", "-e", "end run", title, question}}
	}
	cmd.Env = []string{"TARES_DESK_ID=" + item.ID, "TARES_DESK_KIND=" + string(item.Kind), "TARES_DESK_TICKET=" + item.Ticket, "TARES_DESK_QUESTION=" + question, s.Tag()}
	limited, cancel := context.WithTimeout(ctx, 20*time.Second)
	defer cancel()
	_, err := cmd.Run(limited)
	if ctx.Err() != nil {
		return nil
	}
	s.record(func(b *board.Board) {
		if item := b.Item(task.Key); item != nil {
			item.Announced = true
		}
		if err != nil && s.Settings.Notify != "" { // a machine with no desktop is no fault
			b.Log(board.Trouble, "", "the notify command failed: %s", err)
		}
	})
	return nil
}

// keepAwake keeps the machine from idle sleep while work remains.
func (s *shift) keepAwake(ctx context.Context) {
	// Each ends with this process: caffeinate watches it, and cat reads a pipe from it.
	inhibit := proc.Cmd{Name: "systemd-inhibit", Args: []string{"--what=idle", "--who=Tares", "--why=A crew is at work", "cat"}}
	if runtime.GOOS == "darwin" {
		inhibit = proc.Cmd{Name: "caffeinate", Args: []string{"-i", "-w", strconv.Itoa(os.Getpid())}}
	}
	inhibit.Env = []string{s.Tag()}
	for s.await(ctx, func(*board.Board) bool { return s.plan.Working }) == nil {
		awake, release := context.WithCancel(ctx)
		cmd := inhibit.Exec(awake)
		_, err := cmd.StdinPipe()
		if err == nil {
			err = cmd.Start()
		}
		if err != nil {
			release()
			return // a machine without the program has no idle sleep that Tares could hold off
		}
		_ = s.await(ctx, func(*board.Board) bool { return !s.plan.Working })
		release()
		_ = proc.Wait(awake, cmd)
	}
}
