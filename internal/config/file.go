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
func SaveJSON(path string, value any) error { return saveJSON(path, value, false) }

// SaveJSONDurably is SaveJSON for a file that a power cut must not leave torn.
func SaveJSONDurably(path string, value any) error { return saveJSON(path, value, true) }

func saveJSON(path string, value any, durable bool) error {
	content, err := json.Marshal(value)
	if old, _ := os.ReadFile(path); err != nil || bytes.Equal(old, content) {
		return err
	}
	return savePrivate(path, content, durable)
}

// SaveKey replaces a key file, which only its owner may read.
func SaveKey(path, key string) error { return savePrivate(path, []byte(key), true) }

func savePrivate(path string, content []byte, durable bool) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	draft := path + "." + strconv.Itoa(os.Getpid()) + ".tmp"
	file, err := os.OpenFile(draft, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	if _, err = file.Write(content); err == nil && durable {
		err = file.Sync()
	}
	if err = errors.Join(err, file.Close()); err != nil {
		return errors.Join(err, os.Remove(draft))
	}
	return os.Rename(draft, path)
}
