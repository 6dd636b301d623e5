package api

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"

	"tares/internal/text"
)

// Export returns the whole record, as lines that Import reads. Reading ends in
// io.EOF only if all of it came.
func (c *Client) Export(ctx context.Context) (io.ReadCloser, error) {
	body, err := c.send(ctx, http.MethodGet, "/api/export", nil)
	if err != nil {
		return nil, err
	}
	return &exportReader{ReadCloser: body}, nil
}

// exportReader judges an export by its last line, since a proxy may end a broken answer cleanly.
type exportReader struct {
	io.ReadCloser
	tail []byte
}

func (r *exportReader) Read(chunk []byte) (int, error) {
	const kept = 4 << 10 // more than a last line takes
	n, err := r.ReadCloser.Read(chunk)
	r.tail = append(r.tail[max(0, len(r.tail)-kept):], chunk[max(0, n-kept):n]...)
	if err == nil {
		return n, nil
	}
	var last struct {
		End   bool   `json:"end"`
		Cause string `json:"error"`
	}
	lines := bytes.TrimSpace(r.tail)
	_ = json.Unmarshal(lines[bytes.LastIndexByte(lines, '\n')+1:], &last) // a line that was cut says neither
	switch {
	case last.End:
		return n, io.EOF
	case last.Cause != "":
		return n, errors.New(text.Line(last.Cause))
	case errors.Is(err, io.EOF):
		err = io.ErrUnexpectedEOF
	}
	return n, fmt.Errorf("%w; check that the server runs, and export again", err)
}

// Import adds an exported record to the server's.
func (c *Client) Import(ctx context.Context, export io.Reader) (receipt Receipt, err error) {
	reply, err := c.send(ctx, http.MethodPost, "/api/import", export)
	if err != nil {
		return receipt, err
	}
	defer reply.Close()
	err = json.NewDecoder(reply).Decode(&receipt)
	return receipt, err
}
