package event

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gofrs/flock"

	"tares/internal/config"
	"tares/internal/jsonl"
)

// Outbox is a folder of events that wait for a server. Events are appended to
// an open file, which is sealed as a segment when it is full or about to be
// shipped. A segment is removed once the server has it.
type Outbox string

const (
	segmentSize = 4 << 20
	// An outbox keeps its newest segments: few for somebody who never started a server, and a gigabyte for an outage.
	segmentsUnserved = 4
	segmentsServed   = 256
)

// CurrentOutbox returns the outbox of the configured server.
func CurrentOutbox() Outbox { return Outbox(config.CurrentServer().Outbox()) }

// Enqueue puts e in the outbox. It touches no network.
func Enqueue(e Event) error { return CurrentOutbox().Append(e) }

// Path returns a path in the outbox.
func (o Outbox) Path(elem ...string) string { return filepath.Join(string(o), filepath.Join(elem...)) }

func (o Outbox) open() string { return o.Path("events.jsonl") }

// Append adds e.
func (o Outbox) Append(e Event) error {
	return o.Exclusively(func() error {
		if info, err := os.Stat(o.open()); err == nil && info.Size() >= segmentSize {
			if err := errors.Join(o.seal(), o.trim()); err != nil {
				return err
			}
		}
		return jsonl.Append(o.open(), e)
	})
}

// Exclusively runs change while no other process changes the outbox.
func (o Outbox) Exclusively(change func() error) error {
	if err := os.MkdirAll(string(o), 0o700); err != nil {
		return err
	}
	lock := flock.New(string(o), flock.SetFlag(os.O_RDONLY))
	if err := lock.Lock(); err != nil {
		return err
	}
	defer lock.Close()
	return change()
}

// Empty reports whether no event waits.
func (o Outbox) Empty() bool {
	_, err := os.Stat(o.open())
	return err != nil && len(o.segments()) == 0
}

// Segments returns the files to ship next, oldest first. Nothing more is written to them.
func (o Outbox) Segments() (paths []string, err error) {
	if paths = o.segments(); len(paths) == 0 {
		err = o.Exclusively(o.seal)
		paths = o.segments()
	}
	return paths, err
}

func (o Outbox) segments() (paths []string) {
	entries, _ := os.ReadDir(string(o)) // a missing outbox is an empty one
	for _, entry := range entries {
		if strings.HasSuffix(entry.Name(), ".segment") {
			paths = append(paths, o.Path(entry.Name()))
		}
	}
	return paths
}

func (o Outbox) seal() error {
	name := o.Path(NewID() + ".segment")
	if sealed := o.segments(); len(sealed) > 0 && name <= slices.Max(sealed) { // the clock stood still or went back
		name = strings.TrimSuffix(slices.Max(sealed), ".segment") + "z.segment"
	}
	if err := os.Rename(o.open(), name); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// trim drops the oldest segments past the bound, and leaves word of that for the record.
func (o Outbox) trim() error {
	keep := segmentsServed
	if _, err := os.Stat(config.LocalServerPath()); err != nil && string(o) == (config.Server{}).Outbox() {
		keep = segmentsUnserved
	}
	sealed := o.segments()
	if len(sealed) <= keep {
		return nil
	}
	for _, path := range sealed[:len(sealed)-keep] {
		if err := os.Remove(path); err != nil {
			return err
		}
	}
	return jsonl.Append(o.open(), NewProblem(NewID(), "", "The outbox was full, so its oldest events were dropped. Reviews are still in each repository: run `tares challenger log`."))
}
