package store

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"tares/crew/board"
)

// TestMain is also the other process, which adds tickets and prints the id of each one that is saved.
func TestMain(m *testing.M) {
	if len(os.Args) != 4 || os.Args[1] != "add" {
		m.Run()
		return
	}
	var count int
	var room uint64
	if n, _ := fmt.Sscan(os.Args[3], &count, &room); n == 2 {
		_ = syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: room, Max: room}) // its test fails if there is no limit
	}
	s, err := Open(os.Args[2])
	for i := 0; err == nil && i < count; i++ {
		var id string
		if id, err = add(s); err == nil {
			fmt.Println(id)
		}
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

// adder prepares that process. Its order is a count, and perhaps the bytes that a file may reach.
func adder(path, order string) *exec.Cmd { return exec.Command(os.Args[0], "add", path, order) }

func add(s *Store) (id string, err error) {
	_, err = s.Update(func(b *board.Board) error {
		b.Rules.Repos = []string{"app"}
		t, err := b.Add(board.Spec{Title: "A ticket", Body: strings.Repeat("words ", 200)})
		if err == nil {
			id = t.ID
			b.Log(board.Progress, id, "added")
		}
		return err
	})
	return id, err
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func newPath(t *testing.T) string {
	t.Parallel()
	return filepath.Join(t.TempDir(), "a crew's 100% #1?.db")
}

func open(t *testing.T, path string) *Store {
	s := must(Open(path))
	t.Cleanup(func() { s.Close() })
	return s
}

// whole counts the tickets, and checks that no change was saved in part.
func whole(t *testing.T, s *Store) int {
	t.Helper()
	b, journal := must(s.Load()), must(s.Journal(0, -1))
	if len(b.Tickets) != b.Last.Ticket || len(journal) != b.Last.Ticket {
		t.Errorf("%d tickets and %d entries, after ticket %d", len(b.Tickets), len(journal), b.Last.Ticket)
	}
	return len(b.Tickets)
}

func TestProcessesLoseNoneOfEachOthersChanges(t *testing.T) {
	path := newPath(t)
	s := open(t, path)
	const processes, each = 3, 15
	ended := make(chan error)
	for range processes {
		go func() { ended <- adder(path, fmt.Sprint(each)).Run() }()
	}
	for left := processes; left > 0; {
		select {
		case err := <-ended:
			if left--; err != nil {
				t.Error(err)
			}
		case <-time.After(5 * time.Millisecond):
			if b := must(s.Load()); len(b.Tickets) != b.Last.Ticket {
				t.Errorf("read %d tickets of %d", len(b.Tickets), b.Last.Ticket)
			}
		}
	}
	if got := whole(t, s); got != processes*each {
		t.Errorf("%d tickets were saved", got)
	}
}

func TestAKilledProcessKeepsWhatItReported(t *testing.T) {
	path := newPath(t)
	cmd := adder(path, "100000")
	ids := must(cmd.StdoutPipe())
	must(0, cmd.Start())
	for id := ""; id != "T5"; {
		must(fmt.Fscanln(ids, &id))
	}
	must(0, cmd.Process.Kill())
	_ = cmd.Wait() // it was killed
	s := open(t, path)
	if got := whole(t, s); got < 5 || must(add(s)) != fmt.Sprint("T", got+1) {
		t.Errorf("%d tickets were kept", got)
	}
}

func TestAFullDiskLosesNothing(t *testing.T) {
	path := newPath(t)
	ids, err := adder(path, "100 300000").Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); !ok || !bytes.Contains(exit.Stderr, []byte("The disk is full")) {
		t.Fatalf("got %v", err)
	}
	s := open(t, path)
	saved := len(bytes.Fields(ids))
	if got := whole(t, s); got != saved || saved == 0 {
		t.Errorf("%d tickets were kept, of %d reported", got, saved)
	}

	// A supervisor carries on with the same connection once there is room.
	must(s.db.Exec("PRAGMA max_page_count = 1"))
	for err = nil; err == nil; saved++ {
		_, err = add(s)
	}
	must(s.db.Exec("PRAGMA max_page_count = 100000"))
	if must(add(s)); whole(t, s) != saved || !strings.Contains(err.Error(), "disk is full") {
		t.Errorf("%d tickets, want %d, after %v", whole(t, s), saved, err)
	}
}

func TestAFileThatCannotBeUsedIsNamedAndLeftAlone(t *testing.T) {
	sound := newPath(t)
	s := open(t, sound)
	must(add(s))
	must(0, s.Close())
	original := must(os.ReadFile(sound))
	for name, c := range map[string]struct {
		file        []byte
		query, says string
	}{
		"not a database":  {file: []byte("some notes\n"), says: "damaged"},
		"cut short":       {file: original[:len(original)/2], says: "damaged"},
		"zeroed":          {file: append(original[:4096:4096], make([]byte, len(original)-4096)...), says: "damaged"},
		"a torn ticket":   {original, "UPDATE tickets SET doc = substr(doc, 1, 20)", "damaged"},
		"an empty ticket": {original, "UPDATE tickets SET doc = 'null'", "damaged"},
		"no board":        {original, "DELETE FROM board", "damaged"},
		"no such version": {original, "PRAGMA user_version = -1", "damaged"},
		"a newer version": {original, "PRAGMA user_version = 99", "newer Tares"},
	} {
		path := filepath.Join(t.TempDir(), "state.db")
		must(0, os.WriteFile(path, c.file, 0o600))
		if c.query != "" {
			s := open(t, path)
			must(s.db.Exec(c.query))
			must(0, s.Close())
		}
		before := must(os.ReadFile(path))
		s, err := Open(path)
		if err == nil {
			_, err = add(s)
			s.Close()
		}
		if err == nil || !strings.Contains(err.Error(), c.says) || !strings.Contains(err.Error(), path) {
			t.Errorf("%s: got %v", name, err)
		}
		if !bytes.Equal(before, must(os.ReadFile(path))) {
			t.Errorf("%s: the file was changed", name)
		}
	}
}

func TestAnOpenStoreStopsWritingOnceANewerTaresHasMigrated(t *testing.T) {
	path := newPath(t)
	s := open(t, path)
	must(open(t, path).db.Exec("PRAGMA user_version = 99"))
	if _, err := add(s); err == nil || !strings.Contains(err.Error(), "newer Tares") {
		t.Errorf("got %v", err)
	}
}

func TestTheStoreAgreesWithAList(t *testing.T) {
	s := open(t, newPath(t))
	random := rand.New(rand.NewPCG(1, 2))
	refused := errors.New("refused")
	var cancelled []bool // by ticket
	for step := range 80 {
		if step%4 == 0 {
			must(add(s))
			cancelled = append(cancelled, false)
		}
		i, outcome := random.IntN(len(cancelled)), []error{nil, nil, refused}[random.IntN(3)]
		_, err := s.Update(func(b *board.Board) error {
			id := fmt.Sprint("T", i+1)
			if cancelled[i] {
				return errors.Join(b.Retry(id), outcome)
			}
			return errors.Join(b.Cancel(id, "not needed"), outcome)
		})
		if !errors.Is(err, outcome) {
			t.Fatalf("step %d: %v", step, err)
		}
		cancelled[i] = cancelled[i] != (err == nil)

		b, finished := must(s.Load()), must(s.Finished(time.Time{}))
		if len(b.Tickets)+len(finished) != len(cancelled) || len(must(s.Lines(-1))) != len(finished) {
			t.Fatalf("step %d: %d open and %d finished, of %d", step, len(b.Tickets), len(finished), len(cancelled))
		}
		for _, ticket := range slices.Concat(b.Tickets, finished) {
			if b.Ticket(ticket.ID).Finished() != cancelled[ticket.Number()-1] {
				t.Fatalf("step %d: %s is %s", step, ticket.ID, ticket.Stage)
			}
		}
	}
}
