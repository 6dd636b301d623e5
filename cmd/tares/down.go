package main

import (
	"time"

	"github.com/spf13/cobra"

	"tares/internal/config"
	"tares/internal/proc"
)

func newDownCommand(ui *terminal) *cobra.Command {
	return &cobra.Command{
		Use:     "down",
		Short:   "Stop the local server; reviews and crews go on",
		Example: "  tares down",
		Run:     func(*cobra.Command, []string) { runDown(ui) },
	}
}

func runDown(ui *terminal) {
	local, running := config.RunningServer()
	if !running {
		ui.notef("No local server is running.")
		return
	}
	proc.Identify(local.PID).Stop(10 * time.Second)
	ui.notef("The server has stopped. What happens meanwhile is recorded at the next `tares up`.")
}
