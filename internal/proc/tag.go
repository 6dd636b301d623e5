package proc

import (
	"bytes"
	"os"
	"sync"
	"time"
)

// Tagged returns the other processes that started with a variable, given as
// NAME=value. Children inherit it, so this finds them even once they have lost
// their parent and left its group.
func Tagged(variable string) (found []ID) {
	for _, pid := range allProcesses() {
		if pid != os.Getpid() && bytes.Contains(append([]byte{0}, environment(pid)...), []byte("\x00"+variable+"\x00")) {
			found = append(found, Identify(pid))
		}
	}
	return found
}

// StopTagged ends them all.
func StopTagged(variable string, grace time.Duration) {
	for range 5 { // one may start another as it goes
		found := Tagged(variable)
		if len(found) == 0 {
			return
		}
		var stopping sync.WaitGroup
		for _, id := range found {
			stopping.Go(func() { id.Stop(grace) })
		}
		stopping.Wait()
	}
}
