package event

import (
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"tares/internal/jsonl"
)

// drain takes the events out, as a shipper does.
func drain(t *testing.T, o Outbox) (events []Event) {
	for !o.Empty() {
		segments, err := o.Segments()
		if err != nil {
			t.Fatal(err)
		}
		for _, path := range segments {
			if _, _, err := jsonl.Read(path, 0, func(e Event) { events = append(events, e) }); err != nil || os.Remove(path) != nil {
				t.Fatal("cannot take", path, err)
			}
		}
	}
	return events
}

func TestWritersAndAShipperShareTheOutbox(t *testing.T) {
	const writers, each = 4, 200
	o := Outbox(t.TempDir())
	var writing sync.WaitGroup
	for writer := range writers {
		writing.Go(func() {
			for n := range each {
				if err := o.Append(Event{SessionID: strconv.Itoa(writer), ID: strconv.Itoa(n)}); err != nil {
					t.Error(err)
				}
			}
		})
	}
	next := map[string]int{}
	for taken := 0; taken < writers*each && !t.Failed(); {
		for _, e := range drain(t, o) {
			if e.ID != strconv.Itoa(next[e.SessionID]) {
				t.Errorf("writer %s: got event %s, want %d", e.SessionID, e.ID, next[e.SessionID])
			}
			next[e.SessionID]++
			taken++
		}
	}
	writing.Wait()
}

func TestSegmentsKeepTheirOrderWhenTheClockGoesBack(t *testing.T) {
	o := Outbox(t.TempDir())
	if err := jsonl.Append(o.Path("ffff.segment"), Event{ID: "first"}); err != nil {
		t.Fatal(err)
	}
	if o.Append(Event{ID: "second"}) != nil || o.seal() != nil {
		t.Fatal("cannot fill the outbox")
	}
	if events := drain(t, o); len(events) != 2 || events[0].ID != "first" {
		t.Errorf("got %+v", events)
	}
}

func TestAnOutboxThatNoServerEmptiesIsBoundedAndSaysSo(t *testing.T) {
	t.Setenv("TARES_HOME", t.TempDir())
	t.Setenv("TARES_URL", "")
	t.Setenv("TARES_TOKEN", "")
	for n := range segmentsUnserved + 3 {
		if err := Enqueue(NewProblem(strconv.Itoa(n), "large", strings.Repeat("x", segmentSize))); err != nil {
			t.Fatal(err)
		}
	}
	events := drain(t, CurrentOutbox())
	told := slices.ContainsFunc(events, func(e Event) bool { return strings.Contains(string(e.Data), "outbox was full") })
	if events[0].ID != "2" || events[len(events)-1].ID != "6" || !told {
		t.Errorf("kept events %s to %s, and told of the rest: %t", events[0].ID, events[len(events)-1].ID, told)
	}
}
