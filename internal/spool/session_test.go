package spool

import (
	"os"
	"testing"

	"tares/internal/config"
	"tares/internal/event"
)

func TestANewerTaresKeepsItsNotes(t *testing.T) {
	s := Spool{Outbox: event.Outbox(t.TempDir())}
	for id, format := range map[string]int{"known": noteFormat, "newer": noteFormat + 1} {
		if err := config.SaveJSON(s.notePath(id), Session{Format: format, ID: id}); err != nil {
			t.Fatal(err)
		}
	}
	err := s.Sweep()
	_, known := os.Stat(s.notePath("known"))
	if _, newer := os.Stat(s.notePath("newer")); err != nil || known == nil || newer != nil {
		t.Errorf("the sweep gave %v, and left the known note as %v and the newer as %v", err, known, newer)
	}
}
