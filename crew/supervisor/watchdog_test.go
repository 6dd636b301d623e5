package supervisor

import (
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func TestSilenceIsReportedOnceAndWaitingIsExcused(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var w watchdog
		done := w.wait()
		time.Sleep(8 * time.Hour)
		excused := w.silentFor(time.Minute)
		done()
		time.Sleep(time.Minute)
		if got := fmt.Sprint(excused, w.silentFor(time.Minute), w.silentFor(time.Minute)); got != "false true false" {
			t.Errorf("while waiting, after a minute's silence, and once more, it reports %s", got)
		}
	})
}

// No test can put the machine to sleep, so this checks that silence is timed by the clock that stops then.
func TestTimeAsleepIsNoSilence(t *testing.T) {
	var w watchdog
	for name, act := range map[string]func(){"heard": w.heard, "wait": func() { w.wait()() }, "silentFor": func() { w.silentFor(0) }} {
		if act(); !strings.Contains(w.last.String(), " m=") {
			t.Errorf("%s keeps only the wall clock's time", name)
		}
	}
}
