package jsonl

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/iotest"
)

type entry struct {
	N    int
	Text string
}

func numbers(t *testing.T, path string, offset int64) (found []int, next int64, damaged int) {
	t.Helper()
	next, damaged, err := Read(path, offset, func(e entry) { found = append(found, e.N) })
	if err != nil {
		t.Fatal(err)
	}
	return found, next, damaged
}

func write(t *testing.T, path, content string) {
	t.Helper()
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
}

func TestATearAtAnyByteCostsOnlyItsOwnLine(t *testing.T) {
	const first, second = `{"N":1}` + "\n", `{"N":2,"Text":"é\n"}`
	path := filepath.Join(t.TempDir(), "log")
	for tear := range len(second) + 1 {
		write(t, path, first+second[:tear])
		before, offset, _ := numbers(t, path, 0)
		if err := Append(path, entry{N: 3}); err != nil {
			t.Fatal(err)
		}
		after, _, damaged := numbers(t, path, offset)
		want, wantDamaged := []int{1, 3}, min(tear, 1)
		if tear == len(second) {
			want, wantDamaged = []int{1, 2, 3}, 0
		}
		if got := slices.Concat(before, after); !slices.Equal(got, want) || damaged != wantDamaged {
			t.Errorf("torn at %d: read %v with %d damaged", tear, got, damaged)
		}
	}
}

func TestAReaderFollowsManyWriters(t *testing.T) {
	const entries = 60
	path := filepath.Join(t.TempDir(), "new", "log")
	var writers sync.WaitGroup
	for n := range entries {
		writers.Go(func() {
			if err := Append(path, entry{n, strings.Repeat("x", n<<11)}); err != nil {
				t.Error(err)
			}
		})
	}
	var got []int
	for offset := int64(0); len(got) < entries && !t.Failed(); {
		found, next, damaged := numbers(t, path, offset)
		if got, offset = append(got, found...), next; damaged > 0 {
			t.Error("writers mixed their lines")
		}
	}
	writers.Wait()
	if slices.Sort(got); len(slices.Compact(got)) != entries {
		t.Errorf("read %v", got)
	}
	if info, err := os.Stat(path); err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("the log is %v, %v", info, err)
	}
}

func TestReadAfterAnEditor(t *testing.T) {
	path := filepath.Join(t.TempDir(), "log")
	write(t, path, "\ufeff"+`{"N":1}`+"\r\n\r\n"+`{"N":2,"From":"a newer Tares"}`+"\r\n[3]\nnull\n")
	got, offset, damaged := numbers(t, path, 0)
	if !slices.Equal(got, []int{1, 2}) || damaged != 2 {
		t.Errorf("read %v with %d damaged", got, damaged)
	}
	write(t, path, `{"N":4}`+"\n")
	if got, _, _ := numbers(t, path, offset); !slices.Equal(got, []int{4}) {
		t.Errorf("read %v from a log that was begun again", got)
	}
}

func TestLinesReportsAFailedRead(t *testing.T) {
	var got error
	for _, err := range Lines(iotest.ErrReader(os.ErrClosed), 10) {
		got = err
	}
	if !errors.Is(got, os.ErrClosed) {
		t.Errorf("got %v", got)
	}
}

func FuzzLines(f *testing.F) {
	f.Add([]byte("\ufeffa\r\n\n b \nunended"), 100)
	f.Add([]byte("fits\ntoo long\nok\n"), 5)
	for _, limit := range []int{10, 1 << 20} {
		f.Add([]byte(strings.Repeat("x", 64<<10)+"\nnext\n"+strings.Repeat("y", 128<<10)), limit)
	}
	f.Fuzz(func(t *testing.T, stream []byte, limit int) {
		rest := slices.Collect(bytes.Lines(stream))
		for line, err := range Lines(iotest.HalfReader(bytes.NewReader(stream)), limit) {
			raw := rest[0]
			rest = rest[1:]
			want := bytes.TrimSpace(bytes.TrimPrefix(raw, []byte("\ufeff")))
			if len(raw) > limit {
				want = nil
			}
			if err != nil || !bytes.Equal(line.Text, want) || line.Size != int64(len(raw)) || line.TooLong != (len(raw) > limit) || line.Unended == bytes.HasSuffix(raw, []byte("\n")) {
				t.Fatalf("%q was read as %+v, %v", raw, line, err)
			}
		}
		if len(rest) > 0 {
			t.Errorf("%d lines were lost", len(rest))
		}
	})
}
