package proc

import (
	"bytes"
	"os"
	"strconv"
)

// startTime returns the boot and the tick at which pid started, or "" if it
// has ended. Neither moves when the clock is set.
func startTime(pid int) string {
	stat, err := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/stat")
	if err != nil {
		return ""
	}
	// proc(5): the name, in parentheses, may hold anything; the state and the start time are fields 3 and 22.
	fields := bytes.Fields(stat[bytes.LastIndexByte(stat, ')')+1:])
	if len(fields) < 20 || string(fields[0]) == "Z" {
		return ""
	}
	boot, _ := os.ReadFile("/proc/sys/kernel/random/boot_id") // without it the tick still serves within a boot
	return string(bytes.TrimSpace(boot)) + "/" + string(fields[19])
}

func allProcesses() (pids []int) {
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err == nil {
			pids = append(pids, pid)
		}
	}
	return pids
}

// environment returns pid's variables, each ended by a zero byte, or nothing for another user's process.
func environment(pid int) []byte {
	block, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/environ")
	return block
}
