// Package spool holds what hooks leave for the shipper, and what it leaves for
// them. Hooks link it, so it does nothing over a network.
package spool

import (
	"os"

	"tares/internal/config"
	"tares/internal/event"
	"tares/internal/proc"
)

// Spool is the folder that this machine keeps for one server.
type Spool struct {
	event.Outbox
	Server config.Server
}

// For returns the spool of a server.
func For(server config.Server) Spool { return Spool{event.Outbox(server.Outbox()), server} }

// Current returns the spool of the configured server.
func Current() Spool { return For(config.CurrentServer()) }

// ShipperLock returns the file that a running shipper keeps locked.
func (s Spool) ShipperLock() string { return s.Path("shipper.lock") }

// ShipperLog returns the file where the shipper says what went wrong.
func (s Spool) ShipperLog() string { return s.Path("shipper.log") }

// Served reports whether there may be a server to ship to.
func (s Spool) Served() bool { return !s.Server.Local() || config.Locked(config.LocalServerPath()) }

// Wake starts a shipper, unless one runs or there is no server for it.
func (s Spool) Wake() error {
	if !s.Served() || config.Locked(s.ShipperLock()) {
		return nil
	}
	tares, err := config.Binary(config.CLI)
	if err != nil {
		return err
	}
	if info, err := os.Stat(s.ShipperLog()); err == nil && info.Size() > 1<<20 {
		_ = os.Remove(s.ShipperLog()) // it only grows if this fails
	}
	// The shipper is told its server outright, because the saved options may change under it.
	_, _, err = proc.Cmd{Name: tares, Args: []string{"ship"}, Dir: "/", Env: []string{
		"TARES_HOME=" + config.Home(), "TARES_URL=" + s.Server.URL, "TARES_MCP_URL=" + s.Server.MCPURL, "TARES_TOKEN=" + s.Server.Token,
	}}.Detach(s.ShipperLog())
	return err
}

// Given returns the spool that Wake started this process for.
func Given() Spool {
	return For(config.Server{URL: os.Getenv("TARES_URL"), MCPURL: os.Getenv("TARES_MCP_URL"), Token: os.Getenv("TARES_TOKEN")})
}
