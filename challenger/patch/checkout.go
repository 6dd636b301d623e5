package patch

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"tares/internal/git"
)

// IsCheckedOut reports whether the checkout at dir has commit as its HEAD, with no tracked file changed.
func IsCheckedOut(ctx context.Context, dir, commit string) bool {
	status, err := git.Repo{Dir: dir}.Lines(ctx, "status", "--porcelain=v2", "--branch", "--no-ahead-behind", "--untracked-files=no", "--ignore-submodules=untracked")
	return err == nil && len(status) > 0 && status[0] == "# branch.oid "+commit && strings.HasPrefix(status[len(status)-1], "#")
}

// Checkout makes dir a repository of its own that borrows the store's objects
// and has commit checked out. The person's repository keeps no trace of it, and
// nothing in the commit can start a filter there or hide a file's diff. If
// gitDir is that of a sparse checkout, this one is as sparse.
func (s Store) Checkout(ctx context.Context, dir, commit, gitDir string) error {
	settings := "[core]\nrepositoryformatversion = 1\n"
	files := map[string]string{
		"HEAD":                    commit + "\n",
		"refs/heads/.keep":        "",
		"objects/info/alternates": filepath.Join(s.Dir, "objects") + "\n",
		"info/attributes":         "* !diff !filter !ident !working-tree-encoding\n",
	}
	if shallow, err := os.ReadFile(filepath.Join(s.Dir, "shallow")); err == nil {
		files["shallow"] = string(shallow)
	}
	if patterns, err := os.ReadFile(filepath.Join(gitDir, "info", "sparse-checkout")); err == nil && gitDir != "" {
		if sparse, _ := s.With("GIT_DIR="+gitDir).Config(ctx, "core.sparseCheckout"); sparse == "true" {
			files["info/sparse-checkout"] = string(patterns)
			settings += "sparseCheckout = true\n"
		}
	}
	if isSHA256(commit) {
		settings += "[extensions]\nobjectformat = sha256\n"
	}
	files["config"] = settings
	// Only the partial clone itself can fetch the files that it lacks, and a diff has it do so in one go.
	if promised, _ := fs.Glob(os.DirFS(s.Dir), "objects/pack/*.promisor"); len(promised) > 0 && files["info/sparse-checkout"] == "" {
		if err := s.Run(ctx, "diff-tree", "-r", "--shortstat", emptyTree(commit), commit); err != nil {
			return err
		}
	}
	for name, content := range files {
		path := filepath.Join(dir, ".git", name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			return err
		}
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			return err
		}
	}
	return git.Repo{Dir: dir}.Run(ctx, "read-tree", "--reset", "-u", "--no-recurse-submodules", commit)
}
