// Package config says where Tares keeps its files and how it was set up.
package config

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
)

// Version is the version of both binaries and of the plugin.
const Version = "0.4.0"

// Home returns the folder that holds everything Tares keeps outside repositories.
func Home() string {
	if home := os.Getenv("TARES_HOME"); home != "" {
		// Hooks and detached processes run in other directories.
		if abs, err := filepath.Abs(home); err == nil {
			return abs
		}
		return home
	}
	data := filepath.Join(os.Getenv("HOME"), ".local", "share")
	if runtime.GOOS == "darwin" {
		data = filepath.Join(os.Getenv("HOME"), "Library", "Application Support")
	}
	return filepath.Join(cmp.Or(os.Getenv("XDG_DATA_HOME"), data), "tares")
}

// Path returns a path under Home.
func Path(elem ...string) string {
	return filepath.Join(Home(), filepath.Join(elem...))
}

// The two programs that make up Tares.
const (
	CLI  = "tares"
	Hook = "tares-hook"
)

// Binary returns the path of CLI or Hook, which are installed side by side.
func Binary(name string) (string, error) {
	self, err := os.Executable()
	if err == nil {
		self, err = filepath.EvalSymlinks(self)
	}
	if err != nil {
		return "", fmt.Errorf("find this program's folder: %w", err)
	}
	path := filepath.Join(filepath.Dir(self), name)
	if _, err := os.Stat(path); err != nil {
		return "", fmt.Errorf("%s is not beside %s; install both again, from the archive or the package, or with `make install`", name, self)
	}
	return path, nil
}
