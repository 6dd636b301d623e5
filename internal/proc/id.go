package proc

import (
	"os"
	"syscall"
	"time"
)

// ID names a process by its number and start time, since numbers are reused.
type ID struct {
	PID   int    `json:"pid"`
	Start string `json:"start"`
}

// Identify returns the ID of the process that has pid now.
func Identify(pid int) ID { return ID{PID: pid, Start: startTime(pid)} }

// Self returns this process's ID.
func Self() ID { return Identify(os.Getpid()) }

// Alive reports whether the process still runs.
func (id ID) Alive() bool { return id.Start != "" && startTime(id.PID) == id.Start }

// Signal signals the process if it still runs.
func (id ID) Signal(signal syscall.Signal) {
	if id.Alive() {
		_ = syscall.Kill(id.PID, signal) // fails only if it has just exited
	}
}

// Stop asks the process to end, and kills its group if it has not within grace.
func (id ID) Stop(grace time.Duration) {
	id.Signal(syscall.SIGTERM)
	if !id.await(grace) {
		_ = syscall.Kill(-id.PID, syscall.SIGKILL) // fails if it leads no group
		id.Signal(syscall.SIGKILL)
		id.await(Grace)
	}
}

// await polls, because only a parent can wait for a process.
func (id ID) await(limit time.Duration) (ended bool) {
	for deadline := time.Now().Add(limit); id.Alive(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			return false
		}
	}
	return true
}
