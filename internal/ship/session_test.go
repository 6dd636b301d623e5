package ship

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"tares/internal/event"
	"tares/internal/transcript"
)

// FuzzGrowingTranscript checks that a transcript yields the same events whether
// it is read whole, or first while it is being written and then from there on.
func FuzzGrowingTranscript(f *testing.F) {
	const said = `{"type":"user","message":{"content":"hi"}}`
	f.Add(said+"\r\n"+said[:9], said[9:]+"\n\n{")
	f.Add("\xef\xbb", "\xbf"+said)
	path := filepath.Join(f.TempDir(), "s.jsonl")
	f.Fuzz(func(t *testing.T, first, rest string) {
		read := func(content string, at place, over bool) (ids []string, reached place) {
			if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
				t.Fatal(err)
			}
			err := readTranscript(path, at, over, func(events []event.Event, to place) error {
				for _, e := range events {
					ids = append(ids, e.Type+" "+e.ID)
				}
				reached = to
				return nil
			})
			if err != nil {
				t.Fatal(err)
			}
			return ids, reached
		}
		start := place{Parser: transcript.Parser{Session: "s"}}
		early, paused := read(first, start, false)
		late, end := read(first+rest, paused, true)
		whole, _ := read(first+rest, start, true)
		if !slices.Equal(append(early, late...), whole) || end.Offset != int64(len(first+rest)) {
			t.Errorf("got %q and then %q up to byte %d, want %q", early, late, end.Offset, whole)
		}
	})
}
