package proc

import (
	"context"
	"strconv"
)

// Tether ends a process group from Exec if this process dies, even by SIGKILL,
// before it has called release. A shell does that when its pipe from here breaks.
func Tether(leader ID) (release func(), err error) {
	watcher := Cmd{Name: "/bin/sh", Args: []string{"-c", `read -r released || kill -s TERM -- "-$0"`, strconv.Itoa(leader.PID)}}.Exec(context.Background())
	line, err := watcher.StdinPipe()
	if err == nil {
		err = watcher.Start()
	}
	return func() {
		_, _ = line.Write([]byte("\n")) // fails only if somebody has ended the shell
		_ = watcher.Wait()
	}, err
}
