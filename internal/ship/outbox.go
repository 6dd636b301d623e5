package ship

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"tares/internal/api"
	"tares/internal/event"
	"tares/internal/jsonl"
	"tares/internal/secret"
)

// shipOutbox sends the sealed segments, and then what has been appended meanwhile.
func (s *shipper) shipOutbox(ctx context.Context) error {
	for pass := 0; pass < 2 && !s.spool.Empty(); pass++ {
		segments, err := s.spool.Segments()
		if err != nil {
			return err
		}
		for _, path := range segments {
			if err := s.shipSegment(ctx, path); err != nil && !errors.Is(err, fs.ErrNotExist) { // a full outbox drops segments
				return err
			}
		}
	}
	return nil
}

func (s *shipper) shipSegment(ctx context.Context, path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	var pending batch
	number := 0
	for line, err := range jsonl.Lines(file, api.MaxEvent) {
		if err != nil {
			return err
		}
		if number++; len(line.Text) == 0 && !line.TooLong {
			continue
		}
		e, err := maskedEvent(line)
		if err != nil {
			e = event.NewProblem(fmt.Sprintf("%s:%d", filepath.Base(path), number), "", "An event in the outbox was left out: "+err.Error()+".")
		}
		if pending.add(e); pending.full() {
			if err := s.link.send(ctx, pending.take()...); err != nil {
				return err
			}
		}
	}
	if err := s.link.send(ctx, pending.take()...); err != nil {
		return err
	}
	return os.Remove(path)
}

func maskedEvent(line jsonl.Line) (e event.Event, err error) {
	if line.TooLong {
		return e, fmt.Errorf("it is longer than %d MB", api.MaxEvent>>20)
	}
	masked, err := secret.MaskJSON(line.Text)
	if err != nil || json.Unmarshal(masked, &e) != nil {
		return e, errors.New("its line is damaged")
	}
	return e, nil
}
