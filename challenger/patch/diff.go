package patch

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"strings"
)

// ID identifies a patch wherever it is applied. Unlike `git patch-id` it counts
// whitespace, modes and the content of binaries.
type ID struct {
	Hash string `json:"hash"` // of the changed lines and their context, without line numbers
	From string `json:"from"` // of the changed files before
	To   string `json:"to"`   // and after
}

// Same reports whether two patches change the same. Lines that look alike do not
// if they turn the same files into different ones.
func (id ID) Same(other ID) bool {
	return id.Hash == other.Hash && (id.From != other.From || id.To == other.To)
}

// File is one changed file.
type File struct {
	Path             string
	Status           byte // A, D, M or T
	OldMode, NewMode string
	OldBlob, NewBlob string
	Added, Removed   []string // lines
}

// Diff is the difference between two commits.
type Diff struct {
	ID    ID
	Files []File
}

// Paths returns the paths of the changed files.
func (d Diff) Paths() []string {
	paths := make([]string, len(d.Files))
	for i, file := range d.Files {
		paths[i] = file.Path
	}
	return paths
}

// Diff compares tip with base, or with nothing when base is empty.
func (s Store) Diff(ctx context.Context, base, tip string) (Diff, error) {
	base = cmp.Or(base, emptyTree(tip))
	out, err := s.Pipe(ctx, nil, "diff-tree", "-r", "-z", "--raw", "--patch", "--unified=3", "--full-index", "--no-abbrev",
		"--no-renames", "--no-ext-diff", "--no-textconv", "--ignore-submodules=none", base, tip, "--")
	if err != nil {
		return Diff{}, err
	}
	diff, err := parseDiff(out)
	if len(diff.Files) == 0 {
		diff.ID.Hash = tip // all empty commits look alike, and none speaks for another
	}
	return diff, err
}

func isSHA256(sha string) bool { return len(sha) == 2*sha256.Size }

// emptyTree returns the tree that git knows in every repository with ids like sha.
func emptyTree(sha string) string {
	if isSHA256(sha) {
		return "6ef19b41225c5369f1c104d45d8d85efa9b057b53b14b4b9b939dd74decc5321"
	}
	return "4b825dc642cb6eb9a060e54bf8d69288fbee4904"
}

// parseDiff reads the raw records of `git diff-tree -z --raw --patch`, then its patch.
func parseDiff(out []byte) (diff Diff, err error) {
	lines, from, to := sha256.New(), sha256.New(), sha256.New()
	for bytes.HasPrefix(out, []byte(":")) {
		record := bytes.SplitN(out[1:], []byte{0}, 3)
		f := strings.Fields(string(record[0]))
		if len(record) != 3 || len(f) != 5 {
			return Diff{}, fmt.Errorf("git diff-tree printed %q, which is no record of a file", record[0])
		}
		file := File{Path: string(record[1]), OldMode: f[0], NewMode: f[1], OldBlob: f[2], NewBlob: f[3], Status: f[4][0]}
		fmt.Fprintln(lines, file.OldMode, file.NewMode)
		fmt.Fprintln(from, file.OldBlob)
		fmt.Fprintln(to, file.NewBlob)
		diff.Files, out = append(diff.Files, file), record[2]
	}

	var header, index []byte
	at, inHunk := -1, false
	for line := range bytes.Lines(bytes.TrimPrefix(out, []byte{0})) {
		switch {
		case bytes.HasPrefix(line, []byte("diff --git ")):
			if !bytes.Equal(line, header) { // a file that changes its type has two sections
				at++
			}
			header, inHunk = line, false
		case bytes.HasPrefix(line, []byte("index ")):
			index, line = line, nil
		case bytes.HasPrefix(line, []byte("Binary files ")):
			line = index
		case bytes.HasPrefix(line, []byte("@@")):
			line, inHunk = []byte("@@\n"), true
		case !inHunk || at < 0 || at >= len(diff.Files):
		case line[0] == '+':
			diff.Files[at].Added = append(diff.Files[at].Added, string(bytes.TrimRight(line[1:], "\r\n")))
		case line[0] == '-':
			diff.Files[at].Removed = append(diff.Files[at].Removed, string(bytes.TrimRight(line[1:], "\r\n")))
		}
		lines.Write(line)
	}
	diff.ID = ID{Hash: hex.EncodeToString(lines.Sum(nil)), From: hex.EncodeToString(from.Sum(nil)[:8]), To: hex.EncodeToString(to.Sum(nil)[:8])}
	return diff, nil
}
