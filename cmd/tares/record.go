package main

import (
	"context"

	"github.com/spf13/cobra"
)

func recordCommands(ui *terminal) []*cobra.Command { return []*cobra.Command{newMCPCommand(ui)} }

// ensureLocalServer starts a detached local server when none runs and no other is configured.
func ensureLocalServer(context.Context, *terminal) {}

// wakeShipper has the outbox sent, without waiting for that.
func wakeShipper() {}
