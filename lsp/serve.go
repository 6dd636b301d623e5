package lsp

import (
	"context"
	"errors"
	"fmt"
	"os"

	"tares/internal/config"
	"tares/internal/git"
)

// Serve runs s for the Claude Code session that started this process, on
// standard input and output, until either side hangs up.
func Serve(ctx context.Context, s *Server) (err error) {
	board := openBoard(s)
	defer func() { board.close(err) }()
	place, err := currentPlace(ctx, s)
	if err != nil {
		return err
	}
	launch, err := s.Launch(place)
	if err != nil {
		return fmt.Errorf("%w; run `tares factory doctor`", err)
	}
	server, err := start(ctx, launch.cmd, os.Stderr)
	if err != nil {
		return err
	}
	newRelay(launch, duplex{os.Stdin, os.Stdout}, server, board).run()
	server.stop()
	if errors.Is(server.err, context.Canceled) {
		return nil
	}
	return server.err
}

// currentPlace describes the session's folder. For a station that is a
// workspace, and the checkout is the repository that it was cloned from.
func currentPlace(ctx context.Context, s *Server) (Place, error) {
	dir, err := os.Getwd()
	if err != nil {
		return Place{}, err
	}
	place := Place{Workspace: dir, Checkout: dir, Roots: []string{"."}}
	if station, ok := config.CurrentStation(); ok {
		place.Checkout = station.Repo
	} else if checkout, err := git.Open(ctx, dir); err == nil {
		place.Checkout = checkout.Dir
	}
	if s.adapt != nil {
		found, _ := Detect(ctx, place.Checkout) // a person's session need not be in a repository
		place.Roots = append(Roots(s.Languages(found)), ".")
	}
	return place, nil
}
