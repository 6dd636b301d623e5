// Command tares-hook is what Claude Code's hooks run, and the jobs that they
// detach. It starts at every tool call, so it links only what it must.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"tares/challenger"
	"tares/internal/config"
	"tares/internal/hook"
)

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "tares-hook:", err)
		os.Exit(1) // 2 would block the session
	}
}

func run(args []string) error {
	if len(args) == 0 {
		return hook.Run(context.Background(), os.Stdin, os.Stdout)
	}
	if args[0] == "--version" || args[0] == "version" {
		fmt.Println(config.Version)
		return nil
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	return challenger.RunJob(ctx, args)
}
