// Command tares runs a crew of Claude Code sessions whose every plan and commit
// is challenged by Codex.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"tares/internal/text"
)

// Exit statuses, which scripts rely on.
const (
	exitFailed  = 1
	exitUsage   = 2
	exitWaiting = 3 // only the person can move things on
)

// exitError ends the program with a status. It has no cause when the command
// has already said why.
type exitError struct {
	status int
	cause  error
}

func (e exitError) Error() string {
	if e.cause == nil {
		return ""
	}
	return e.cause.Error()
}

func (e exitError) Unwrap() error { return e.cause }

// usageErrorf reports a command line that cannot be carried out as typed.
func usageErrorf(format string, args ...any) error {
	return exitError{status: exitUsage, cause: fmt.Errorf(format, args...)}
}

func main() { os.Exit(run()) }

func run() int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	ui := newTerminal()
	cmd, err := newRootCommand(ui).ExecuteContextC(ctx)
	if err == nil {
		return 0
	}
	if message := err.Error(); message != "" {
		ui.notef("%s %s", ui.errStyle.bad("tares:"), text.Plain(message))
	}
	exit, ok := errors.AsType[exitError](err)
	if !ok {
		return exitFailed
	}
	if exit.status == exitUsage {
		ui.notef("Run `%s --help` for usage.", cmd.CommandPath())
	}
	return exit.status
}
