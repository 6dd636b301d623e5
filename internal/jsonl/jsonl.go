// Package jsonl reads and writes logs with one JSON value a line, which many
// processes append to and any of them may leave torn.
package jsonl

import (
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"math"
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
// log that does not exist is empty, and one shorter than offset has begun again.
func Read[T any](path string, offset int64, visit func(T)) (next int64, damaged int, err error) {
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return offset, 0, nil
	}
	if err != nil {
		return offset, 0, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return offset, 0, err
	}
	if info.Size() < offset {
		offset = 0
	}
	for line, err := range Lines(io.NewSectionReader(file, offset, info.Size()-offset), math.MaxInt) {
		if err != nil || line.Unended { // a line without its end is still being written
			return offset, damaged, err
		}
		offset += line.Size
		var value *T
		switch {
		case len(line.Text) == 0:
		case json.Unmarshal(line.Text, &value) != nil || value == nil:
			damaged++
		default:
			visit(*value)
		}
	}
	return offset, damaged, nil
}
