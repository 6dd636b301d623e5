package workspace

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/google/renameio/v2"

	"tares/internal/claude"
	"tares/internal/git"
	"tares/internal/proc"
)

// inherited matches the settings that a clone needs to commit as the person's repository would.
// Other filters stay behind: Tares' own git would run them, unconfined, on scripts that a builder can edit.
const inherited = `^(user\.(name|email)|(author|committer)\..*|core\.(hookspath|excludesfile|attributesfile|autocrlf|eol|whitespace)|` +
	`filter\.lfs\..*|lfs\.(url|fetchinclude|fetchexclude)|remote\..*\.(url|promisor|partialclonefilter))$`

// clone makes what `git clone --shared` makes. That command stops sharing when
// the source is shallow and fails when it is partial, so the steps are taken here.
func (w *Workspace) clone(ctx context.Context) error {
	source := w.yard.Source
	format, err := source.Output(ctx, "rev-parse", "--show-object-format")
	if err != nil {
		return err
	}
	parent := git.Repo{Dir: w.yard.Dir}.With("GIT_DEFAULT_REF_FORMAT=files")
	if err := parent.Run(ctx, "init", "--quiet", "--template=", "--object-format="+format, w.Dir); err != nil {
		return err
	}
	tags, err := source.Pipe(ctx, nil, "for-each-ref", "--format=%(objectname) %(refname)", "refs/tags")
	if err != nil {
		return err
	}
	excludes, _ := os.ReadFile(filepath.Join(source.CommonDir, "info", "exclude")) // there need be none
	return errors.Join(
		w.writeGitFile("packed-refs", string(tags)),
		w.writeGitFile("info/exclude", string(excludes)+"\n"+anchored(claude.Placeholders())),
		copyMissing(filepath.Join(source.CommonDir, "shallow"), filepath.Join(w.GitDir, "shallow")),
		copyMissing(filepath.Join(source.CommonDir, "info", "attributes"), filepath.Join(w.GitDir, "info", "attributes")),
		w.copyHooks(),
		w.configure(ctx),
		w.link(ctx),
	)
}

func (w *Workspace) copyHooks() error {
	theirs, ours := filepath.Join(w.yard.Source.CommonDir, "hooks"), filepath.Join(w.GitDir, "hooks")
	err := os.MkdirAll(ours, 0o755)
	hooks, _ := os.ReadDir(theirs) // there need be none
	for _, hook := range hooks {
		if filepath.Ext(hook.Name()) != ".sample" {
			err = errors.Join(err, copyMissing(filepath.Join(theirs, hook.Name()), filepath.Join(ours, hook.Name())))
		}
	}
	return err
}

// link points the clone at the person's repository, unless it points there already.
func (w *Workspace) link(ctx context.Context) error {
	const file = "objects/info/alternates"
	objects := filepath.Join(w.yard.Source.CommonDir, "objects") + "\n"
	if current, _ := os.ReadFile(filepath.Join(w.GitDir, file)); string(current) == objects {
		return nil
	}
	return errors.Join(w.Run(ctx, "config", "remote.origin.url", w.yard.Source.Dir), w.writeGitFile(file, objects))
}

func (w *Workspace) configure(ctx context.Context) error {
	source := w.yard.Source.Repo
	source.Hooks = true // or it would report Tares' own core.hooksPath
	entries, err := source.Paths(ctx, "config", "-z", "--get-regexp", inherited)
	if err != nil && !proc.ExitedWith(err, 1) {
		return err
	}
	settings := map[string]string{}
	for _, entry := range entries {
		key, value, _ := strings.Cut(entry, "\n")
		settings[key] = value
	}
	var config strings.Builder
	for key, value := range settings {
		// A partial clone fetches what it lacks from the remote that promised it. No other remote is needed.
		if rest, ok := strings.CutPrefix(key, "remote."); ok {
			if settings["remote."+rest[:strings.LastIndex(rest, ".")]+".promisor"] != "true" {
				continue
			}
			key = "remote.promisor-" + rest
		}
		config.WriteString(configEntry(key, value))
	}
	for _, entry := range [][2]string{
		{"remote.origin.fetch", fmt.Sprintf("+refs/heads/%s:refs/remotes/origin/%[1]s", w.yard.Base)},
		{"url.pushing-is-for-tares://.pushInsteadOf", ""},
		{"commit.gpgSign", "false"}, {"tag.gpgSign", "false"}, // the queue signs, and builders never hold the key
		{"core.logAllRefUpdates", "true"}, {"gc.auto", "0"}, {"maintenance.auto", "false"},
	} {
		config.WriteString(configEntry(entry[0], entry[1]))
	}
	return appendTo(filepath.Join(w.GitDir, "config"), config.String())
}

// configEntry writes a setting in git's file format, where one `git config` for each would be slow.
func configEntry(key, value string) string {
	quote := func(s string) string {
		return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`).Replace(s) + `"`
	}
	first, last := strings.Index(key, "."), strings.LastIndex(key, ".")
	section := key[:first]
	if first < last {
		section += " " + quote(key[first+1:last])
	}
	return fmt.Sprintf("[%s]\n\t%s = %s\n", section, key[last+1:], quote(value))
}

// furnish brings in what a checkout lacks: hooks that git does not track, and
// the ignored files that .worktreeinclude names.
func (w *Workspace) furnish(ctx context.Context) error {
	source := w.yard.Source
	var paths []string
	if hooks, _ := (git.Repo{Dir: w.Dir, Hooks: true}).Config(ctx, "core.hooksPath"); filepath.IsLocal(hooks) && !exists(filepath.Join(w.Dir, hooks)) {
		paths = append(paths, hooks)
	}
	if exists(filepath.Join(source.Dir, ".worktreeinclude")) {
		named, err := source.Pipe(ctx, nil, "ls-files", "-z", "--others", "--ignored", "--exclude-from=.worktreeinclude")
		if err != nil {
			return err
		}
		ignored, err := source.Pipe(ctx, bytes.NewReader(named), "check-ignore", "-z", "--stdin")
		if err != nil && !proc.ExitedWith(err, 1) {
			return err
		}
		paths = append(paths, strings.FieldsFunc(string(ignored), func(r rune) bool { return r == 0 })...)
	}
	var err error
	for _, path := range paths {
		err = errors.Join(err, copyMissing(filepath.Join(source.Dir, path), filepath.Join(w.Dir, path)))
	}
	return err
}

// cloneSubmodules checks out the submodules that the person has, from their copies.
func (w *Workspace) cloneSubmodules(ctx context.Context) error {
	if !exists(filepath.Join(w.Dir, ".gitmodules")) {
		return nil
	}
	entries, _ := w.Paths(ctx, "config", "-z", "--file", ".gitmodules", "--get-regexp", `^submodule\..*\.path$`) // it fails if there are none
	for _, entry := range entries {
		key, path, _ := strings.Cut(entry, "\n")
		if theirs := filepath.Join(w.yard.Source.Dir, path); filepath.IsLocal(path) && exists(filepath.Join(theirs, ".git")) {
			if err := w.Run(ctx, "config", strings.TrimSuffix(key, "path")+"url", theirs); err != nil {
				return err
			}
			if err := w.updateSubmodules(ctx, "--init", "--", path); err != nil {
				return err
			}
		}
	}
	return nil
}

func (w *Workspace) updateSubmodules(ctx context.Context, args ...string) error {
	if !exists(filepath.Join(w.Dir, ".gitmodules")) {
		return nil
	}
	return w.Run(ctx, append([]string{"-c", "protocol.file.allow=always", "submodule", "--quiet", "update", "--checkout", "--force", "--recursive"}, args...)...)
}

// anchored writes paths as ignore patterns that match nothing else.
func anchored(paths []string) string {
	var patterns strings.Builder
	escape := strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, " ", `\ `, "\n", "?")
	for _, path := range paths {
		patterns.WriteString("/" + escape.Replace(path) + "\n")
	}
	return patterns.String()
}

func (w *Workspace) writeGitFile(name, content string) error {
	path := filepath.Join(w.GitDir, name)
	return errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(content), 0o644))
}

func appendTo(path, content string) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return err
	}
	_, err = file.WriteString(content)
	return errors.Join(err, file.Close())
}

// copyMissing copies a file or folder, if it exists, over nothing that is there already.
// It follows links, which would otherwise lead back into the person's checkout.
func copyMissing(from, to string) error {
	info, err := os.Stat(from)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err != nil:
		return err
	case info.IsDir():
		entries, err := os.ReadDir(from)
		for _, entry := range entries {
			err = errors.Join(err, copyMissing(filepath.Join(from, entry.Name()), filepath.Join(to, entry.Name())))
		}
		return err
	case !info.Mode().IsRegular() || exists(to):
		return nil
	}
	content, err := os.Open(from)
	if err != nil {
		return err
	}
	defer content.Close()
	if err := os.MkdirAll(filepath.Dir(to), 0o755); err != nil {
		return err
	}
	pending, err := renameio.NewPendingFile(to, renameio.WithPermissions(info.Mode().Perm()))
	if err != nil {
		return err
	}
	defer pending.Cleanup() //nolint:errcheck // nothing is left once it has been renamed
	if _, err := io.Copy(pending, content); err != nil {
		return err
	}
	return pending.CloseAtomicallyReplace()
}
