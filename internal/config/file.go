package config

import (
	"bytes"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"syscall"
)

// Locked reports whether a process holds the exclusive lock on a file.
func Locked(path string) bool {
	fd, err := syscall.Open(path, syscall.O_RDONLY|syscall.O_CLOEXEC, 0)
	if err != nil {
		return false
	}
	defer syscall.Close(fd)
	return errors.Is(syscall.Flock(fd, syscall.LOCK_SH|syscall.LOCK_NB), syscall.EWOULDBLOCK)
}

// SaveJSON replaces a file that only its owner may read, unless it holds value
// already. Hooks call it, so it does not wait for the disk.
func SaveJSON(path string, value any) error {
	content, err := json.Marshal(value)
	if old, _ := os.ReadFile(path); err != nil || bytes.Equal(old, content) {
		return err
	}
	return savePrivate(path, content)
}

// SaveKey replaces a key file, which only its owner may read.
func SaveKey(path, key string) error { return savePrivate(path, []byte(key)) }

func savePrivate(path string, content []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	draft := path + "." + strconv.Itoa(os.Getpid()) + ".tmp"
	if err := os.WriteFile(draft, content, 0o600); err != nil {
		return errors.Join(err, os.Remove(draft))
	}
	return os.Rename(draft, path)
}
