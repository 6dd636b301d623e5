package lsp

import (
	"bytes"
	"cmp"
	"context"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"tares/internal/git"
)

// Found is a language that a repository has.
type Found struct {
	Language
	Server *Server
	Roots  []string // its projects' folders, relative to the repository, outermost first
}

// Detect finds languages by the names of the files that git knows or would
// add. It reads none of them, so a broken manifest cannot stop it.
func Detect(ctx context.Context, repo string) ([]Found, error) {
	listing, err := git.Repo{Dir: repo}.Pipe(ctx, nil, "ls-files", "-z", "--cached", "--others", "--exclude-standard")
	if err != nil {
		return nil, err
	}
	return detect(listing, func(file string) bool {
		info, err := os.Stat(filepath.Join(repo, file))
		return err == nil && !info.IsDir()
	}), nil
}

// detect reads a listing of paths that each end in NUL. The index also lists
// files that the person has deleted, hence exists.
func detect(listing []byte, exists func(file string) bool) []Found {
	all := languages()
	byName, byExtension := map[string]*Found{}, map[string]*Found{}
	for i, language := range all {
		for _, marker := range language.Markers {
			if extension, ok := strings.CutPrefix(marker, "*"); ok {
				byExtension[extension] = &all[i]
			} else {
				byName[marker] = &all[i]
			}
		}
	}
	for entry := range bytes.SplitSeq(listing, []byte{0}) {
		name := entry[bytes.LastIndexByte(entry, '/')+1:]
		language := byName[string(name)]
		if dot := bytes.LastIndexByte(name, '.'); language == nil && dot >= 0 {
			language = byExtension[string(name[dot:])]
		}
		if language == nil {
			continue
		}
		if file := string(entry); !vendored(file) && exists(file) {
			language.Roots = append(language.Roots, path.Dir(file))
		}
	}
	for i, language := range all {
		slices.SortFunc(language.Roots, func(a, b string) int { return cmp.Or(depth(a)-depth(b), strings.Compare(a, b)) })
		all[i].Roots = slices.Compact(language.Roots)
	}
	return slices.DeleteFunc(all, func(f Found) bool { return f.Roots == nil })
}

// languages returns every language, with no roots yet.
func languages() (all []Found) {
	for _, server := range servers {
		for _, language := range server.languages {
			all = append(all, Found{Language: language, Server: server})
		}
	}
	return all
}

// vendored reports whether file is part of a dependency that was checked in.
func vendored(file string) bool {
	return strings.Contains("/"+file, "/node_modules/") || strings.Contains("/"+file, "/vendor/")
}

func depth(dir string) int {
	if dir == "." {
		return 0
	}
	return strings.Count(dir, "/") + 1
}

// Languages returns those of found that s serves.
func (s *Server) Languages(found []Found) []Found {
	return slices.DeleteFunc(slices.Clone(found), func(f Found) bool { return f.Server != s })
}

// Roots returns the roots of all of found.
func Roots(found []Found) []string {
	var roots []string
	for _, f := range found {
		roots = append(roots, f.Roots...)
	}
	return roots
}
