package lsp

import (
	"context"
	"io"
	"os"
	"syscall"

	"tares/internal/proc"
)

// A duplex joins the two directions of a conversation. Closing it ends what is written.
type duplex struct {
	io.Reader
	io.WriteCloser
}

// A process is a running server.
type process struct {
	duplex
	exited chan struct{}
	err    error // how it exited
	stop   func()
}

// start starts a server. Call stop, which ends it and its children and waits.
func start(ctx context.Context, server proc.Cmd, stderr io.Writer) (*process, error) {
	// Unlike StdoutPipe's, this pipe can still be read to its end after the exit.
	stdout, serverEnd, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer serverEnd.Close()
	ctx, cancel := context.WithCancel(ctx)
	cmd := server.Exec(ctx)
	cmd.Stdout, cmd.Stderr = serverEnd, stderr
	stdin, err := cmd.StdinPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		cancel()
		stdout.Close()
		return nil, err
	}
	p := &process{duplex: duplex{stdout, stdin}, exited: make(chan struct{})}
	go func() {
		p.err = proc.Wait(ctx, cmd)
		_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) // fails when it left no child behind
		close(p.exited)
	}()
	p.stop = func() {
		cancel()
		<-p.exited
		stdout.Close()
	}
	return p, nil
}
