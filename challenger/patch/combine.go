package patch

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// Narrow returns a base from which tip differs only in paths, and there as it
// differs from base. It keeps the commits that lie between a blocked commit and
// its fix out of their review.
func (s Store) Narrow(ctx context.Context, base, tip string, paths map[string]bool) (string, Diff, error) {
	diff, err := s.Diff(ctx, base, tip)
	if err != nil {
		return "", Diff{}, err
	}
	var undo strings.Builder
	others := false
	for _, file := range diff.Files {
		if paths[file.Path] {
			fmt.Fprintf(&undo, "%s %s\t%s\x00", file.OldMode, file.OldBlob, file.Path) // mode 0 removes the file
		} else {
			others = true
		}
	}
	if !others {
		return base, diff, nil
	}

	scratch, err := os.MkdirTemp("", "tares-index-")
	if err != nil {
		return "", Diff{}, err
	}
	defer os.RemoveAll(scratch)
	index := s.With("GIT_INDEX_FILE="+filepath.Join(scratch, "index"), "GIT_CONFIG_PARAMETERS='core.splitIndex=false' 'core.sparseCheckout=false'")
	if err := index.Run(ctx, "read-tree", tip); err != nil {
		return "", Diff{}, err
	}
	if _, err := index.Pipe(ctx, strings.NewReader(undo.String()), "update-index", "-z", "--index-info"); err != nil {
		return "", Diff{}, err
	}
	tree, err := index.Output(ctx, "write-tree", "--missing-ok")
	if err != nil {
		return "", Diff{}, err
	}
	if base, err = s.commitTree(ctx, tree, base, "Changes that are not under review"); err != nil {
		return "", Diff{}, err
	}
	diff, err = s.Diff(ctx, base, tip)
	return base, diff, err
}

// Squash returns a commit on base that has tip's files. No ref names it.
func (s Store) Squash(ctx context.Context, base, tip, message string) (string, error) {
	return s.commitTree(ctx, tip+"^{tree}", base, message)
}

func (s Store) commitTree(ctx context.Context, tree, parent, message string) (string, error) {
	args := []string{"commit-tree", "--no-gpg-sign", tree}
	if parent != "" {
		args = append(args, "-p", parent)
	}
	author := s.With("GIT_AUTHOR_NAME=Tares", "GIT_AUTHOR_EMAIL=tares@localhost", "GIT_COMMITTER_NAME=Tares", "GIT_COMMITTER_EMAIL=tares@localhost")
	out, err := author.Pipe(ctx, strings.NewReader(message), args...)
	return strings.TrimSpace(string(out)), err
}
