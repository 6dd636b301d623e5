package doctor

import (
	"context"
	"os"
	"strings"
	"syscall"

	"github.com/dustin/go-humanize"

	"tares/internal/config"
	"tares/internal/text"
)

// Each ticket gets a clone with its own dependencies.
const (
	littleSpace = 2 << 30
	noSpace     = 100 << 20
)

func checkDisk(context.Context) Check {
	scratch, err := scratchFolder()
	if err != nil {
		return failf(otherHome, "Tares cannot write to its folder: %v", err)
	}
	defer os.Remove(scratch)
	var disk syscall.Statfs_t
	if err := syscall.Statfs(scratch, &disk); err != nil {
		return warnf("df -h "+text.ShellWord(config.Home()), "the free space is unknown: %v", err)
	}
	return judgeSpace(disk.Bavail * uint64(disk.Bsize))
}

func judgeSpace(free uint64) Check {
	check := okf("%s free in %s", humanize.IBytes(free), config.Home())
	switch {
	case free < noSpace:
		return failf("tares factory tidy", "only %s", check.Detail)
	case free < littleSpace:
		return warnf("tares factory tidy", "only %s, and each ticket needs room for a clone", check.Detail)
	}
	return check
}

// scratchFolder makes a folder where workspaces will be. Remove it afterwards.
func scratchFolder() (string, error) {
	if err := os.MkdirAll(config.Home(), 0o700); err != nil {
		return "", err
	}
	return os.MkdirTemp(config.Home(), "doctor-")
}

const otherHome = `export TARES_HOME="$HOME/.tares"`

func (e *exam) checkLeftovers(context.Context) Check {
	if len(e.Leftovers) > 0 {
		return warnf("tares factory tidy", "a crew that died left %s", strings.Join(e.Leftovers, ", "))
	}
	return okf("no crew left anything behind")
}
