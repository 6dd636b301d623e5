package jsonl

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"iter"
)

// Line is one line of a stream.
type Line struct {
	Text    []byte // trimmed, and valid until the next line is read; empty if TooLong
	Size    int64  // the bytes it took in the stream
	TooLong bool
	Unended bool // the stream stopped before its line break
}

// Lines yields the lines of r, holding at most limit bytes of any.
func Lines(r io.Reader, limit int) iter.Seq2[Line, error] {
	return func(yield func(Line, error) bool) {
		reader := bufio.NewReaderSize(r, 64<<10)
		var buffer []byte
		for line := (Line{}); ; {
			part, err := reader.ReadSlice('\n')
			line.Size += int64(len(part))
			if line.TooLong = line.Size > int64(limit); !line.TooLong {
				buffer = append(buffer, part...)
			}
			if errors.Is(err, bufio.ErrBufferFull) {
				continue
			}
			if line.Unended = errors.Is(err, io.EOF); err != nil && !line.Unended {
				yield(Line{}, err)
				return
			}
			if !line.TooLong {
				line.Text = bytes.TrimSpace(bytes.TrimPrefix(buffer, []byte("\ufeff")))
			}
			if line.Size == 0 || !yield(line, nil) || line.Unended {
				return
			}
			line, buffer = Line{}, buffer[:0]
		}
	}
}
