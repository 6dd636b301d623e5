package spool

import (
	"context"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"tares/internal/event"
	"tares/internal/git"
)

// Identify names the repository around dir. A folder outside any counts as one of its own.
func Identify(ctx context.Context, dir string) event.Repo { return identify(ctx, dir, true) }

// Glance is Identify for a hook: it does not walk the history of a repository that has a remote.
func Glance(ctx context.Context, dir string) event.Repo { return identify(ctx, dir, false) }

// Repository identifies where a session works, or returns what was known before its folder moved or went.
func (note Session) Repository(ctx context.Context, known event.Repo) event.Repo {
	if _, err := os.Stat(note.Dir); err != nil && known != (event.Repo{}) {
		return known
	}
	return Identify(ctx, note.Dir)
}

func identify(ctx context.Context, dir string, needRoot bool) event.Repo {
	checkout, err := git.Open(ctx, dir)
	if err != nil {
		return event.Repo{Name: filepath.Base(dir), Root: dir}
	}
	home := checkout.Dir
	if filepath.Base(checkout.CommonDir) == ".git" {
		home = filepath.Dir(checkout.CommonDir) // a linked worktree goes by its main checkout
	}
	repo := event.Repo{Name: filepath.Base(home), Root: home}
	// A clone of a folder is what that folder is, even if it is shallow.
	source := checkout.Repo
	for range 4 {
		address := remoteAddress(ctx, source)
		if repo.Remote = normalRemote(address); address == "" || repo.Remote != "" {
			break
		}
		origin := git.Repo{Dir: strings.TrimPrefix(address, "file://")}
		if !filepath.IsAbs(origin.Dir) {
			origin.Dir = filepath.Join(source.Dir, origin.Dir)
		}
		if tip, _ := origin.Resolve(ctx, "HEAD"); tip == "" { // it is gone or empty
			break
		}
		source = origin
	}
	if needRoot || repo.Remote == "" {
		if root, err := source.Output(ctx, "rev-list", "--first-parent", "--max-parents=0", "HEAD", "--"); err == nil && root != "" {
			repo.Root = root
		}
	}
	return repo
}

// remoteAddress returns the URL of origin, or else of the first remote.
func remoteAddress(ctx context.Context, repo git.Repo) string {
	lines, _ := repo.Lines(ctx, "config", "--get-regexp", `^remote\..*\.url$`) // fails when there is none
	if len(lines) == 0 {
		return ""
	}
	origin := slices.IndexFunc(lines, func(line string) bool { return strings.HasPrefix(line, "remote.origin.url ") })
	_, address, _ := strings.Cut(lines[max(origin, 0)], " ")
	return address
}

// normalRemote gives every way of writing a remote one form, and a local path none.
func normalRemote(address string) string {
	if !strings.Contains(address, "://") {
		// As in git, a colon before any slash means host:path.
		host, path, found := strings.Cut(address, ":")
		if !found || strings.Contains(host, "/") {
			return ""
		}
		address = "ssh://" + host + "/" + path
	}
	parsed, err := url.Parse(withoutLogin(address))
	if err != nil || parsed.Hostname() == "" {
		return ""
	}
	return strings.ToLower(parsed.Hostname() + "/" + strings.TrimSuffix(strings.Trim(parsed.Path, "/"), ".git"))
}

// withoutLogin drops a URL's user and password, in which git takes more characters than url.Parse does.
func withoutLogin(address string) string {
	scheme, rest, _ := strings.Cut(address, "://")
	authority, _, _ := strings.Cut(rest, "/")
	return scheme + "://" + rest[strings.LastIndexByte(authority, '@')+1:]
}
