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

func allProcesses() (pids []int) {
	infos, _ := unix.SysctlKinfoProcSlice("kern.proc.uid", unix.Getuid())
	for _, info := range infos {
		pids = append(pids, int(info.Proc.P_pid))
	}
	return pids
}

// environment returns pid's arguments and variables, each ended by a zero byte.
func environment(pid int) []byte {
	block, _ := unix.SysctlRaw("kern.procargs2", pid)
	return block
}
