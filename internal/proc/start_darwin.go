package proc

import (
	"strconv"

	"golang.org/x/sys/unix"
)

// startTime returns when pid started, or "" if it has ended.
func startTime(pid int) string {
	const zombie = 5 // SZOMB in sys/proc.h
	info, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	if err != nil || info.Proc.P_stat == zombie {
		return ""
	}
	return strconv.FormatInt(info.Proc.P_starttime.Nano(), 10)
}
