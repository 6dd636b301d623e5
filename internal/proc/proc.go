// Package proc starts other programs, and ends them with all their children.
package proc

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"tares/internal/text"
)

// Grace is how long a process has between SIGTERM and SIGKILL.
const Grace = 3 * time.Second

// Cmd describes a program to start.
type Cmd struct {
	Name  string
	Args  []string
	Dir   string
	Env   []string  // added to this process's environment
	Unset []string  // names taken out of this process's environment
	Stdin io.Reader // nothing when nil
}

// ExitError says that a program ran and failed.
type ExitError struct {
	Name   string
	Code   int // -1 after a signal
	Stderr string
}

func (e *ExitError) Error() string {
	switch {
	case e.Stderr != "":
		return fmt.Sprintf("%s: %s", e.Name, text.Tail(e.Stderr, 2000))
	case e.Code == -1:
		return e.Name + " was ended by a signal"
	}
	return fmt.Sprintf("%s exited with status %d", e.Name, e.Code)
}

// ExitedWith reports whether err is a program's exit with code.
func ExitedWith(err error, code int) bool {
	exit, ok := errors.AsType[*ExitError](err)
	return ok && exit.Code == code
}

// Exec prepares c in a process group of its own, which gets SIGTERM when ctx
// ends. Start it, then call Wait.
func (c Cmd) Exec(ctx context.Context) *exec.Cmd {
	cmd := exec.CommandContext(ctx, c.Name, c.Args...)
	cmd.Dir, cmd.Stdin = c.Dir, c.Stdin
	if c.Dir != "" && cmd.Err == nil {
		_, cmd.Err = os.Stat(c.Dir) // otherwise the error says that the program is missing
	}
	cmd.Env = append(slices.DeleteFunc(cmd.Environ(), func(pair string) bool {
		name, _, _ := strings.Cut(pair, "=")
		return slices.Contains(c.Unset, name)
	}), c.Env...)
	// A session of its own also keeps it from prompting on the person's terminal.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGTERM) }
	cmd.WaitDelay = Grace
	return cmd
}

// Wait waits for a command from Exec. If ctx cut it short, Wait kills what is
// left of its group and returns the cause.
func Wait(ctx context.Context, cmd *exec.Cmd) error {
	err := cmd.Wait()
	if err != nil && ctx.Err() != nil {
		_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) // fails only when none is left
		return context.Cause(ctx)
	}
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return &ExitError{Name: filepath.Base(cmd.Path), Code: exit.ExitCode()}
	}
	if errors.Is(err, exec.ErrWaitDelay) {
		return nil // it succeeded, and a daemon that it started holds its output open
	}
	return err
}

// Output is what a program printed.
type Output struct{ Stdout, Stderr []byte }

// Run runs c to its end. It returns the output even when c fails.
func (c Cmd) Run(ctx context.Context) (Output, error) {
	var stdout, stderr bytes.Buffer
	cmd := c.Exec(ctx)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err := cmd.Start(); err != nil {
		return Output{}, err
	}
	err := Wait(ctx, cmd)
	if exit, ok := errors.AsType[*ExitError](err); ok {
		exit.Stderr = strings.TrimSpace(stderr.String())
	}
	return Output{Stdout: stdout.Bytes(), Stderr: stderr.Bytes()}, err
}

// Interact gives c this terminal until the person leaves it.
func (c Cmd) Interact() error {
	cmd := c.Exec(context.Background()) // Ctrl-C is for c to handle
	cmd.SysProcAttr = nil
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	return cmd.Run()
}

// Detach starts c so that it outlives this process, with its output appended
// to the file at log. The channel closes when c exits.
func (c Cmd) Detach(log string) (ID, <-chan struct{}, error) {
	if err := os.MkdirAll(filepath.Dir(log), 0o700); err != nil {
		return ID{}, nil, err
	}
	file, err := os.OpenFile(log, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return ID{}, nil, err
	}
	defer file.Close()
	cmd := c.Exec(context.Background())
	cmd.Stdout, cmd.Stderr = file, file
	if err := cmd.Start(); err != nil {
		return ID{}, nil, err
	}
	id, exited := Identify(cmd.Process.Pid), make(chan struct{})
	go func() {
		_ = cmd.Wait() // the log has its last words
		close(exited)
	}()
	return id, exited, nil
}
