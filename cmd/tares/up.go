package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"tares/internal/config"
	"tares/internal/proc"
	"tares/internal/server"
	"tares/internal/server/store"
	"tares/internal/ship"
	"tares/internal/spool"
)

// databaseVariable keeps a password off the command line.
const databaseVariable = "TARES_DATABASE"

type upOptions struct {
	detach                                 bool
	listen, mcpListen, database, publicURL string
}

// defaultUpOptions listens where this machine's clients will look.
func defaultUpOptions() upOptions {
	configured := config.CurrentServer()
	address := func(given, preset string) string {
		return cmp.Or(config.LoopbackAddress(given), config.LoopbackAddress(preset))
	}
	return upOptions{listen: address(configured.URL, config.DefaultURL), mcpListen: address(configured.MCPURL, config.DefaultMCPURL)}
}

func newUpCommand(ui *terminal) *cobra.Command {
	opts := defaultUpOptions()
	cmd := &cobra.Command{
		Use:   "up",
		Short: "Run the server: the console, the API and MCP",
		Example: `  tares up --detach && tares open
  tares up --database postgres://tares@db/tares --listen :8787 --public-url https://tares.example.com`,
		RunE: func(cmd *cobra.Command, _ []string) error { return runUp(cmd.Context(), ui, opts) },
	}
	cmd.Flags().BoolVarP(&opts.detach, "detach", "d", false, "run in the background")
	cmd.Flags().StringVar(&opts.listen, "listen", opts.listen, "`address` of the console and the API")
	cmd.Flags().StringVar(&opts.mcpListen, "mcp-listen", opts.mcpListen, "`address` of the MCP endpoint")
	cmd.Flags().StringVar(&opts.database, "database", "", "a postgres:// `URL` or a SQLite file (default $"+databaseVariable+", or a file in TARES_HOME)")
	cmd.Flags().StringVar(&opts.publicURL, "public-url", "", "the `URL` that people use, behind a proxy")
	return cmd
}

func (o upOptions) serverOptions() (server.Options, error) {
	opts := server.Options{Listen: o.listen, MCPListen: o.mcpListen, Database: cmp.Or(o.database, os.Getenv(databaseVariable)), Chores: keepSpool}
	for _, address := range []string{o.listen, o.mcpListen} {
		if _, _, err := net.SplitHostPort(address); err != nil {
			return opts, usageErrorf("%q is not an address to listen on; write HOST:PORT, such as 127.0.0.1:8787", address)
		}
	}
	if o.publicURL != "" {
		public, err := url.Parse(strings.TrimRight(o.publicURL, "/"))
		if err != nil || public.Host == "" || public.Path != "" || public.Scheme != "https" && public.Scheme != "http" {
			return opts, usageErrorf("--public-url takes a scheme and a host, with no path, such as https://tares.example.com")
		}
		opts.Public = &url.URL{Scheme: public.Scheme, Host: strings.TrimSuffix(public.Host, map[string]string{"https": ":443", "http": ":80"}[public.Scheme])}
	}
	return opts, nil
}

func runUp(ctx context.Context, ui *terminal, opts upOptions) error {
	serving, err := opts.serverOptions()
	if err != nil {
		return err
	}
	serving.Ready = func(local config.LocalServer) {
		ui.printf("Console  %s\nMCP      %s", cmp.Or(opts.publicURL, local.URL), local.MCPURL)
		ui.notef("`tares open` signs your browser in, and `tares down` stops the server.")
	}
	switch {
	case config.Locked(config.LocalServerPath()):
		err = server.ErrRunning
	case opts.detach:
		var local config.LocalServer
		if local, err = startDetached(ctx, opts); err == nil {
			serving.Ready(local)
		}
	default:
		err = server.Run(ctx, serving)
	}
	if !errors.Is(err, server.ErrRunning) {
		return err
	}
	local, err := awaitLocalServer(ctx, nil)
	if err != nil {
		return err
	}
	if opts.detach = false; opts != defaultUpOptions() {
		return fmt.Errorf("a server already runs at %s; to start one with these options, first run `tares down`", local.URL)
	}
	ui.printf("`tares up` is already running: the console at %s, and MCP at %s.", local.URL, local.MCPURL)
	return nil
}

// startDetached returns once the server answers, or with its last words.
func startDetached(ctx context.Context, opts upOptions) (local config.LocalServer, err error) {
	self, err := config.Binary(config.CLI)
	if err != nil {
		return local, err
	}
	database := cmp.Or(opts.database, os.Getenv(databaseVariable))
	child := proc.Cmd{
		Name: self, Env: []string{"TARES_HOME=" + config.Home(), databaseVariable + "=" + database},
		Args: []string{"up", "--listen=" + opts.listen, "--mcp-listen=" + opts.mcpListen, "--public-url=" + opts.publicURL},
	}
	log := config.Path("server", "server.log")
	_ = os.Rename(log, log+".old") // there is none the first time
	_, exited, err := child.Detach(log)
	if err != nil {
		return local, err
	}
	if local, err = awaitLocalServer(ctx, exited); err != nil && ctx.Err() == nil {
		said, _ := os.ReadFile(log) // without it, err will do
		err = errors.New(cmp.Or(strings.TrimPrefix(strings.TrimSpace(string(said)), "tares: "), err.Error()))
	}
	return local, err
}

// awaitLocalServer waits for a server that is starting: the child that closes exited, or else another's.
func awaitLocalServer(ctx context.Context, exited <-chan struct{}) (config.LocalServer, error) {
	for {
		local, running := config.RunningServer()
		if running {
			return local, nil
		}
		if exited == nil && !config.Locked(config.LocalServerPath()) {
			return local, errors.New("the server stopped while it was starting; run `tares up` to see why")
		}
		select {
		case <-exited:
			exited = nil
		case <-ctx.Done():
			return local, ctx.Err()
		case <-time.After(5 * time.Millisecond):
		}
	}
}

// keepSpool does for this machine's sessions what no hook is there to do: it
// ships what waited for the server, notices sessions that died, and keeps the
// copy of memory current.
func keepSpool(ctx context.Context, record *store.Store) {
	local, check := spool.For(config.Server{}), time.NewTicker(15*time.Second)
	defer check.Stop()
	changed := record.Changed(store.Memory)
	err := errors.Join(ship.CopyMemory(ctx, record, local), local.Wake())
	for ctx.Err() == nil {
		if err != nil {
			slog.Error("cannot serve this machine's sessions", "cause", err)
		}
		select {
		case <-ctx.Done():
		case <-changed:
			changed = record.Changed(store.Memory)
			err = ship.CopyMemory(ctx, record, local)
		case <-check.C:
			if err = nil; local.Stalled() {
				err = local.Wake()
			}
		}
	}
}
