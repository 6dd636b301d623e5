package main

import (
	"cmp"
	"context"
	"os"
	"runtime"
	"time"

	"github.com/spf13/cobra"

	"tares/internal/config"
	"tares/internal/proc"
)

func newOpenCommand(ui *terminal) *cobra.Command {
	var printOnly bool
	cmd := &cobra.Command{
		Use:     "open",
		Short:   "Open the console in your browser, signed in",
		Example: "  tares open\n  tares open --print   # over SSH",
		RunE:    func(cmd *cobra.Command, _ []string) error { return runOpen(cmd.Context(), ui, printOnly) },
	}
	cmd.Flags().BoolVar(&printOnly, "print", false, "only print the link")
	return cmd
}

func runOpen(ctx context.Context, ui *terminal, printOnly bool) error {
	client, err := personsClient("sign in to the console")
	if err != nil {
		return err
	}
	link, err := client.SignInLink(ctx)
	if err != nil {
		return err
	}
	ui.printf("%s", link)
	if printOnly || !openBrowser(link) {
		ui.notef("Open this link in your browser. It works once, within five minutes.")
	}
	return nil
}

func openBrowser(link string) (opened bool) {
	opener := "xdg-open"
	if runtime.GOOS == "darwin" {
		opener = "open"
	}
	// Some browsers run for as long as their window is open.
	_, exited, err := proc.Cmd{Name: cmp.Or(os.Getenv("BROWSER"), opener), Args: []string{link}}.Detach(config.Path("server", "browser.log"))
	if err != nil {
		return false
	}
	select {
	case <-exited:
	case <-time.After(time.Second):
	}
	return runtime.GOOS == "darwin" || os.Getenv("BROWSER")+os.Getenv("DISPLAY")+os.Getenv("WAYLAND_DISPLAY") != ""
}
