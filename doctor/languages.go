package doctor

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"

	"tares/internal/git"
	"tares/internal/proc"
	"tares/internal/text"
	"tares/lsp"
)

// checkLanguages makes one check for each language in a repository.
func (e *exam) checkLanguages(ctx context.Context, dir string) []Check {
	ctx, cancel := withPatience(ctx)
	defer cancel()
	repo, err := git.Open(ctx, dir)
	if err != nil {
		return nil // the git check says why
	}
	found, err := lsp.Detect(ctx, repo.Dir)
	if err != nil {
		check := warnf("git -C "+text.ShellWord(dir)+" status", "cannot tell which languages there are: %v", err).in(dir)
		check.ID = "lsp"
		return []Check{check}
	}
	enabled := sync.OnceValue(func() []lsp.Enabled {
		plugins, _ := e.plugins[dir]() // the plugin check says why not
		return lsp.EnabledServers(ctx, repo.Dir, plugins)
	})
	checks := make([]Check, len(found))
	var probes sync.WaitGroup
	for _, server := range lsp.Servers() {
		languages := server.Languages(found)
		if len(languages) == 0 {
			continue
		}
		probes.Go(func() {
			outcome := probe(ctx, repo.Dir, server, languages, enabled)
			e.note(outcome)
			for i, language := range found {
				if language.Server == server {
					checks[i] = outcome.check(language).in(dir)
				}
			}
		})
	}
	probes.Wait()
	return checks
}

// An outcome is how the two servers fared that Claude Code may have for a
// language: the one that Tares supplies, and one from the person's plugins.
type outcome struct {
	repo   string
	server *lsp.Server
	launch lsp.Launch
	err    error

	plugin    *lsp.Enabled // nil if none serves the language
	pluginErr error
}

func probe(ctx context.Context, repo string, server *lsp.Server, languages []lsp.Found, enabled func() []lsp.Enabled) outcome {
	o := outcome{repo: repo, server: server}
	var own sync.WaitGroup
	own.Go(func() {
		if o.launch, o.err = server.Launch(lsp.Place{Workspace: repo, Checkout: repo, Roots: lsp.Roots(languages)}); o.err == nil {
			o.err = lsp.Probe(ctx, o.launch, languages)
		}
	})
	for _, plugin := range enabled() {
		served := slices.DeleteFunc(slices.Clone(languages), func(f lsp.Found) bool { return plugin.Launch.Extensions[f.Sample.Extension] == "" })
		if len(served) > 0 {
			if o.plugin = &plugin; !plugin.Ours() {
				o.pluginErr = lsp.Probe(ctx, plugin.Launch, served)
			}
			break
		}
	}
	own.Wait()
	return o
}

// note remembers what stations can have, and what Repairs can do.
func (e *exam) note(o outcome) {
	e.mu.Lock()
	defer e.mu.Unlock()
	switch {
	case o.err == nil:
		e.working[o.server] = true
	case o.installable():
		e.lacking[o.server] = true
	default:
		return
	}
	if o.plugin == nil {
		e.unshared[o.server] = true
	}
}

// installable reports whether installing the server would help, and can be done here.
func (o outcome) installable() bool {
	installer, ok := o.server.Installer()
	_, err := exec.LookPath(installer.Name)
	return ok && err == nil && o.launch.Package == ""
}

func (o outcome) check(language lsp.Found) (check Check) {
	defer func() { check.ID = "lsp." + language.ID }()
	subject := language.Name + where(language.Roots)
	theirs := o.plugin != nil && !o.plugin.Ours()
	switch {
	case o.err == nil && o.plugin == nil:
		return okf("%s: %s works for stations; your own sessions have no server", subject, o.launch.Label)
	case o.err == nil && o.pluginErr == nil:
		return okf("%s: %s works for stations, and the plugin %s for your own sessions", subject, o.launch.Label, o.plugin.Plugin)
	case o.err == nil:
		return warnf(o.fix(), "%s: %s works for stations, but in the plugin %s, %v", subject, o.launch.Label, o.plugin.Plugin, o.pluginErr)
	case theirs && o.pluginErr == nil:
		return okf("%s: %s works, from the plugin %s", subject, o.plugin.Launch.Label, o.plugin.Plugin)
	case theirs && isMissing(o.err):
		return warnf(o.fix(), "%s: in the plugin %s, %v", subject, o.plugin.Plugin, o.pluginErr)
	}
	return warnf(o.fix(), "%s: %v", subject, o.err)
}

func isMissing(err error) bool {
	fault, ok := errors.AsType[*lsp.Fault](err)
	return ok && fault.Kind == lsp.Missing
}

// fix returns the commands that leave stations and the person with a server that works.
func (o outcome) fix() string {
	var steps []string
	if o.pluginErr != nil {
		steps = append(steps, "claude plugin disable "+text.ShellWord(o.plugin.Plugin))
	}
	installer, _ := o.server.Installer()
	switch {
	case o.err == nil || o.installable():
	case o.launch.Package != "":
		steps = append(steps, "npm install --prefix "+text.ShellWord(o.launch.Package))
	case installer.Name == "npm":
		steps = append(steps, proc.InstallCommand("npm", "node"))
	case installer.Name == "go":
		steps = append(steps, proc.InstallCommand("golang", "go"))
	default:
		steps = append(steps, o.server.ByHand)
	}
	again := "tares factory doctor --fix"
	if here, _ := os.Getwd(); !strings.HasPrefix(here+"/", o.repo+"/") {
		again += " --repo " + text.ShellWord(o.repo)
	}
	return strings.Join(append(steps, again), " && ")
}

// where names a language's roots, unless the repository is its only one.
func where(roots []string) string {
	const shown = 5
	switch {
	case slices.Equal(roots, []string{"."}):
		return ""
	case len(roots) > shown:
		return fmt.Sprintf(" (%s and %d more)", strings.Join(roots[:shown], ", "), len(roots)-shown)
	}
	return " (" + strings.Join(roots, ", ") + ")"
}
