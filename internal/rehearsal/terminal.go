package rehearsal

import (
	"path/filepath"
	"regexp"
	"strings"

	"tares/internal/event"
	"tares/internal/text"
)

// Terminal is a program in a real terminal, which a test reads and types at.
type Terminal struct {
	stage  *Stage
	socket string
}

// Terminal starts a program in a private tmux. When the program ends, the
// screen says "[exit status N]".
func (s *Stage) Terminal(dir string, command ...string) *Terminal {
	s.t.Helper()
	// The test's own folder can make a path too long for a socket.
	term := &Terminal{stage: s, socket: filepath.Join("/tmp", "rehearsal-"+event.NewID())}
	for i, word := range command {
		command[i] = text.ShellWord(word)
	}
	script := strings.Join(command, " ") + `; echo "[exit status $?]"; exec cat`
	term.tmux("new-session", "-d", "-x", "140", "-y", "50", "-c", dir, "sh", "-c", script)
	s.t.Cleanup(func() {
		term.tmux("kill-server")
		s.Run(s.Dir, "rm", "-f", term.socket)
	})
	return term
}

func (t *Terminal) tmux(args ...string) string {
	t.stage.t.Helper()
	return t.stage.Must(t.stage.Dir, "tmux", append([]string{"-u", "-f", "/dev/null", "-S", t.socket}, args...)...)
}

// Screen returns what the terminal shows and has scrolled past.
func (t *Terminal) Screen() string { return t.tmux("capture-pane", "-p", "-J", "-S", "-") }

// Await waits until the screen matches a regular expression.
func (t *Terminal) Await(pattern string) {
	t.stage.t.Helper()
	compiled := regexp.MustCompile(pattern)
	if !eventually(func() bool { return compiled.MatchString(t.Screen()) }) {
		t.stage.t.Fatalf("the screen never showed %q:\n%s", pattern, t.Screen())
	}
}

// Type types text, without Enter.
func (t *Terminal) Type(text string) { t.tmux("send-keys", "-l", "--", text) }

// Press presses keys by their tmux names, such as Enter, Down or C-c.
func (t *Terminal) Press(keys ...string) { t.tmux(append([]string{"send-keys"}, keys...)...) }
