package git

import (
	"bytes"
	"context"
	"fmt"
	"strconv"
	"strings"
)

// Walk returns the lines that `git rev-list` prints for the history of from
// without that of not. Either list may be long, and name commits that are gone.
func (r Repo) Walk(ctx context.Context, from, not []string, options ...string) ([]string, error) {
	var input strings.Builder
	for _, rev := range from {
		input.WriteString(rev + "\n")
	}
	for _, rev := range not {
		if rev != "" {
			input.WriteString("^" + rev + "\n")
		}
	}
	out, err := r.Pipe(ctx, strings.NewReader(input.String()), append([]string{"rev-list", "--ignore-missing", "--stdin"}, options...)...)
	return strings.FieldsFunc(string(out), func(c rune) bool { return c == '\n' }), err
}

// Files returns the content, by path, of those paths that are files in a commit.
// It follows symbolic links that stay inside the repository.
func (r Repo) Files(ctx context.Context, commit string, paths []string) (map[string][]byte, error) {
	if commit == "" || len(paths) == 0 {
		return map[string][]byte{}, nil
	}
	var input strings.Builder
	var asked []string
	for _, path := range paths {
		if !strings.ContainsAny(path, "\n\r") {
			asked = append(asked, path)
			input.WriteString(commit + ":" + path + "\n")
		}
	}
	out, err := r.Pipe(ctx, strings.NewReader(input.String()), "cat-file", "--batch", "--follow-symlinks")
	if err != nil {
		return nil, err
	}
	return parseBatch(out, asked)
}

// parseBatch reads the answers of `git cat-file --batch`, one for each path.
func parseBatch(out []byte, asked []string) (map[string][]byte, error) {
	files := map[string][]byte{}
	for _, path := range asked {
		// "<id> <type> <size>" or "<kind of broken link> <size>" comes before content; "<name> missing" has none.
		header, rest, _ := bytes.Cut(out, []byte("\n"))
		out = rest
		size, err := strconv.Atoi(string(header[bytes.LastIndexByte(header, ' ')+1:]))
		if err != nil {
			continue
		}
		if size < 0 || size >= len(out) {
			return nil, fmt.Errorf("git cat-file cut %s short", path)
		}
		if bytes.Contains(header, []byte(" blob ")) {
			files[path] = out[:size]
		}
		out = out[size+1:]
	}
	return files, nil
}
