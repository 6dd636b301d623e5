package proc

import (
	"os/exec"
	"runtime"
)

// InstallCommand returns what a person runs to install system packages, given
// their names on Linux and their names in Homebrew.
func InstallCommand(linux, homebrew string) string {
	if runtime.GOOS == "darwin" {
		return "brew install " + homebrew
	}
	for _, manager := range [][2]string{{"dnf", "install"}, {"zypper", "install"}, {"pacman", "-S"}, {"apk", "add"}} {
		if _, err := exec.LookPath(manager[0]); err == nil {
			return "sudo " + manager[0] + " " + manager[1] + " " + linux
		}
	}
	return "sudo apt-get install " + linux
}
