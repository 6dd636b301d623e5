// Package install tests Tares as a stranger gets it. `make test-install` runs it.
package install

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"tares/internal/config"
	"tares/internal/rehearsal"
)

// nobody stands in for a caller who is root.
const nobody = 65534

func TestMain(m *testing.M) {
	// Whatever TMPDIR says, both CLIs make a folder for each user in /tmp.
	for _, name := range []string{"cc-daemon", "codex-daemon"} {
		dir := fmt.Sprintf("/tmp/%s-%d", name, nobody)
		if _, err := os.Lstat(dir); err != nil && os.Getuid() == 0 {
			defer os.RemoveAll(dir)
		}
	}
	m.Run()
}

func TestPackage(t *testing.T) {
	t.Parallel()
	dist := filepath.Join(rehearsal.Root(), "dist")
	name := fmt.Sprintf("tares_%s_linux_%s", config.Version, runtime.GOARCH)
	deb := filepath.Join(dist, name+".deb")
	p := newPerson(t, "root/usr")
	p.Must(dist, "sha256sum", "--check", "checksums.txt")
	p.Must(dist, "apt-get", "install", "--simulate", "--no-install-recommends", deb) // its dependencies exist

	// dpkg works on a root of its own, where nothing else is installed.
	root := filepath.Dir(p.prefix)
	p.Write(root, rehearsal.Files{"var/lib/dpkg/status": ""})
	dpkg := func(args ...string) {
		p.Must(p.Dir, "dpkg", append([]string{"--root", root, "--log=/dev/null", "--force-depends,not-root,bad-path"}, args...)...)
	}
	dpkg("--install", deb)
	p.runCrew(func() { dpkg("--install", deb) })
	p.completeInBash()

	p.Must(p.Dir, "tar", "-xzf", filepath.Join(dist, name+".tar.gz"), "--one-top-level=archive")
	p.Must(p.Dir, "diff", "--recursive", "--exclude=zsh", "archive", p.prefix) // Debian keeps zsh's completions elsewhere

	p.run(p.Home, "tares", "down")
	dpkg("--purge", "tares")
	p.requireNoFiles(p.prefix)
}

func TestClone(t *testing.T) {
	t.Parallel()
	p := newPerson(t, "home/.local")
	clone := filepath.Join(p.Dir, "clone")
	// The compiler alone runs as the caller, whose caches it needs.
	build := p.Command(p.Dir, "sh", "-ec", `git clone --quiet "file://$1" clone && make -C clone build`, "sh", rehearsal.Root())
	build.Env = os.Environ()
	if out, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	p.own(clone)
	install := func() { p.run(clone, "make", "--assume-old=build", "install") }
	install()
	p.runCrew(func() {
		install()
		if refusal := p.try(clone, "make", "uninstall"); refusal.Code == 0 || !strings.Contains(refusal.Stderr, "crew down") {
			t.Fatalf("uninstalling under a running crew gave %s", refusal)
		}
		p.Must(p.Dir, "mv", clone, clone+"-moved") // nothing installed may depend on it
	})

	p.run(p.Home, "tares", "plugin", "install")
	for range 2 { // safe to repeat
		p.run(clone+"-moved", "make", "uninstall")
	}
	if plugins := p.run(p.Home, "claude", "plugin", "list"); strings.Contains(plugins, "tares") {
		t.Errorf("a plugin is left: %s", plugins)
	}
	p.requireNoFiles(filepath.Join(p.prefix, "bin"))
	p.requireNoFiles(filepath.Join(p.prefix, "share"))
	rehearsal.Eventually(t, "nothing is left running", func() bool { return len(p.Processes()) == 0 })
}

// person is a user who is not root, in a World whose PATH leads nowhere into the checkout.
type person struct {
	*rehearsal.Stage
	t           *testing.T
	prefix, app string
	uid         int
	become      []string // runs a command as them
}

func newPerson(t *testing.T, prefix string) *person {
	p := &person{Stage: rehearsal.Start(t), t: t, uid: cmp.Or(os.Getuid(), nobody), become: []string{"env"}}
	if p.uid != os.Getuid() {
		p.become = strings.Fields(fmt.Sprintf("setpriv --reuid %d --regid %[1]d --clear-groups", p.uid))
	}
	p.prefix = filepath.Join(p.Dir, prefix)
	p.app = p.Repo("app", rehearsal.Files{"README.md": "An app.\n"})
	p.Sh(p.Dir, "chmod a+rx . .. && mkdir tmp")
	p.own(p.Home, p.app, "tmp")
	p.Must(p.Dir, "sh", "-c", `cp -al "$@" . || cp -af "$@" .`, "sh", rehearsal.Tool("node_modules"), filepath.Join(rehearsal.Bin(), ".borrowed"))
	p.Setenv("PATH", fmt.Sprintf("%s/bin:%s/node_modules/.bin:%[2]s/.borrowed:/usr/bin:/bin", p.prefix, p.Dir))
	p.Setenv("TMPDIR", filepath.Join(p.Dir, "tmp"))
	p.Setenv("XDG_DATA_DIRS", filepath.Join(p.prefix, "share"))
	return p
}

func (p *person) own(paths ...string) {
	p.Must(p.Dir, "chown", append([]string{"-R", fmt.Sprint(p.uid)}, paths...)...)
}

func (p *person) try(dir string, command ...string) rehearsal.Result {
	return p.Run(dir, p.become[0], slices.Concat(p.become[1:], command)...)
}

func (p *person) run(dir string, command ...string) string {
	p.t.Helper()
	return p.Must(dir, p.become[0], slices.Concat(p.become[1:], command)...)
}

// runCrew takes a ticket to its merge. It calls reinstall while the builder is about to commit.
func (p *person) runCrew(reinstall func()) {
	reinstalled := make(chan struct{})
	builder := rehearsal.Cue{Tool: "hand_in"}
	p.Claude.Script(builder,
		func(r rehearsal.Request) rehearsal.Reply {
			select {
			case <-reinstalled:
			case <-p.t.Context().Done():
			}
			return rehearsal.Bash(`id -u > user.txt && git add -A && git commit -m 'Name the user'`)(r)
		},
		rehearsal.Call("hand_in", `{"summary": "Named."}`))
	p.Claude.Script(rehearsal.Cue{Tool: "give_verdict"}, rehearsal.Call("give_verdict", `{"result": "pass", "notes": "Fine."}`))

	p.run(p.app, "tares", "factory", "ticket", "add", "Name the user")
	p.run(p.app, "tares", "factory", "crew", "up", "--yes", "--test", "test -s README.md")
	rehearsal.Eventually(p.t, "the builder has started", func() bool { return p.Claude.Heard(builder) != "" })
	var status struct {
		Supervisor int `json:"supervisor_pid"`
	}
	if err := json.Unmarshal([]byte(p.run(p.app, "tares", "factory", "crew", "status", "--json")), &status); err != nil {
		p.t.Fatal(err)
	}
	reinstall()
	if program := p.run(p.app, "readlink", fmt.Sprintf("/proc/%d/exe", status.Supervisor)); program != p.prefix+"/bin/tares (deleted)" {
		p.t.Errorf("the supervisor runs %s, want the installed program that has since been replaced", program)
	}
	close(reinstalled)
	p.run(p.app, "tares", "factory", "crew", "up", "--yes", "--until-done")

	if user := p.run(p.app, "git", "show", "main:user.txt"); user != fmt.Sprint(p.uid) {
		p.t.Errorf("the builder ran as user %s, want %d", user, p.uid)
	}
	if story := p.run(p.app, "tares", "factory", "ticket", "show", "T1"); !strings.Contains(story, "round 1: PASS") {
		p.t.Errorf("the commit was not challenged:\n%s", story)
	}
	p.run(p.app, "tares", "factory", "crew", "down")
	if page := p.Must(p.prefix, "zcat", "share/man/man1/tares-factory-crew-up.1.gz"); !strings.Contains(page, "until-done") {
		p.t.Errorf("the man page is:\n%s", page)
	}
}

// completeInBash presses Tab in a shell that has to find the installed completions by itself.
func (p *person) completeInBash() {
	term := p.Terminal(p.app, slices.Concat(p.become, []string{"bash", "--rcfile", "/usr/share/bash-completion/bash_completion"})...)
	for typed, completed := range map[string]string{
		"tares fac":                       "tares factory",
		"tares factory ticket show ":      "show T1",
		"tares factory ticket add x --af": "x --after",
		"tares factory crew logs T":       "logs T1",
		"tares factory crew up --base ma": "--base main",
	} {
		term.Type(typed + "\t")
		term.Await(completed + `\s*$`)
		term.Press("C-u")
	}
	term.Type("exit\n")
	term.Await(`exit status 0`)
}

func (p *person) requireNoFiles(dir string) {
	p.t.Helper()
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error { // the folder itself may be gone
		if err == nil && !entry.IsDir() {
			p.t.Errorf("%s is left", path)
		}
		return nil
	})
}
