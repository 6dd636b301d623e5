// Package jsonl reads and writes logs with one JSON value a line, which many
// processes append to and any of them may leave torn.
package jsonl

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
)

// Append adds value to the log at path, which only its owner may read.
func Append(path string, value any) (err error) {
	line, err := json.Marshal(value)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_RDWR|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	if err := syscall.Flock(int(file.Fd()), syscall.LOCK_EX); err != nil {
		return err
	}
	if endsMidLine(file) {
		line = append([]byte{'\n'}, line...)
	}
	_, err = file.Write(append(line, '\n'))
	return err
}

func endsMidLine(file *os.File) bool {
	end, err := file.Seek(0, io.SeekEnd)
	if err != nil || end == 0 {
		return false
	}
	var last [1]byte
	_, err = file.ReadAt(last[:], end-1)
	return err == nil && last[0] != '\n'
}

// Read calls visit with each whole line from offset on, and returns the offset
// to go on from. It counts the lines that are not a T and passes over them. A
// log that does not exist is empty.
func Read[T any](path string, offset int64, visit func(T)) (next int64, damaged int, err error) {
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return offset, 0, nil
	}
	if err != nil {
		return offset, 0, err
	}
	defer file.Close()
	if _, err := file.Seek(offset, io.SeekStart); err != nil {
		return offset, 0, err
	}
	for lines := bufio.NewReader(file); ; {
		line, err := lines.ReadBytes('\n')
		if errors.Is(err, io.EOF) {
			return offset, damaged, nil // a line without its end is still being written
		}
		if err != nil {
			return offset, damaged, err
		}
		offset += int64(len(line))
		var value T
		switch {
		case len(bytes.TrimSpace(line)) == 0:
		case json.Unmarshal(line, &value) != nil:
			damaged++
		default:
			visit(value)
		}
	}
}
