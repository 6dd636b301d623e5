package main

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"tares/doctor"
	"tares/internal/rehearsal"
)

func TestDoctorStories(t *testing.T) {
	t.Parallel()
	rehearsal.Stories(t, "testdata/doctor", rehearsal.Commands{
		// servers puts the pinned language servers on PATH.
		"servers": func(ts *testscript.TestScript, _ bool, _ []string) {
			ts.Setenv("PATH", withLanguageServers(ts.Getenv("PATH")))
		},
	})
}

func withLanguageServers(path string) string {
	return strings.Join([]string{path, rehearsal.Tool("lsp", "bin"), rehearsal.Tool("lsp", "node_modules", ".bin")}, ":")
}

// borrowPackageManagers lets a world install from this machine's registries, through its caches.
func borrowPackageManagers(t *testing.T, stage *rehearsal.Stage) {
	t.Helper()
	ask := func(name string, args ...string) string {
		out, err := exec.Command(name, args...).Output()
		if err != nil {
			t.Fatalf("%s %q: %v", name, args, err)
		}
		return strings.TrimSpace(string(out))
	}
	for _, name := range []string{"GOPROXY", "GOSUMDB", "GOMODCACHE", "GOCACHE", "GOPATH", "GOTOOLCHAIN"} {
		stage.Setenv(name, ask("go", "env", name))
	}
	for _, name := range []string{"registry", "cache"} {
		stage.Setenv("npm_config_"+name, ask("npm", "config", "get", name))
	}
	for _, name := range []string{"CGO_ENABLED", "SSL_CERT_FILE", "SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS", "npm_config_cafile", "HTTPS_PROXY", "https_proxy"} {
		if value := os.Getenv(name); value != "" {
			stage.Setenv(name, value)
		}
	}
}

func TestDoctorFixInstallsServersThatThenServeASession(t *testing.T) {
	t.Parallel()
	stage := rehearsal.Start(t)
	borrowPackageManagers(t, stage)
	repo := stage.Repo("app", rehearsal.Files{"web/tsconfig.json": "{}", "go.mod": "module app\ngo 1.22\n"})
	expect := func(want doctor.Status, flags ...string) {
		t.Helper()
		var report doctor.Report
		out := stage.Must(repo, "tares", append([]string{"factory", "doctor", "--json"}, flags...)...)
		err := json.Unmarshal([]byte(out), &report)
		for _, id := range []string{"lsp.typescript", "lsp.go"} {
			if !slices.ContainsFunc(report.Checks, func(c doctor.Check) bool { return c.ID == id && c.Status == want }) {
				t.Fatalf("%s is not %s (%v):\n%s", id, want, err, out)
			}
		}
	}
	expect(doctor.Warn)
	expect(doctor.OK, "--fix", "--yes")
	if left := stage.Must(repo, "git", "status", "--porcelain", "--ignored"); left != "" {
		t.Errorf("the repository changed: %s", left)
	}

	stage.Claude.Script(rehearsal.Cue{},
		rehearsal.Call("Write", map[string]string{"file_path": filepath.Join(repo, "total.go"), "content": "package app\n\nvar Total int = \"one\"\n"}))
	stage.Must(repo, "claude", "-p", "Add a total", "--permission-mode", "acceptEdits")
	if heard := stage.Claude.Heard(rehearsal.Cue{}); !strings.Contains(heard, "as int value") {
		t.Errorf("the person's own session did not hear of the type error:\n%s", heard)
	}
}

func TestDoctorFixAsksFirst(t *testing.T) {
	t.Parallel()
	stage := rehearsal.Start(t)
	repo := stage.Repo("app", rehearsal.Files{"pyproject.toml": ""})
	term := stage.Terminal(repo, "tares", "factory", "doctor", "--fix")
	term.Await(`(?s)npm install .*pyright.*Go ahead\?`)
	term.Type("n")
	term.Press("Enter")
	term.Await(`(?s)warn +lsp.python.*\[exit status 0\]`)
	if _, err := os.Stat(filepath.Join(stage.Getenv("TARES_HOME"), "lsp")); err == nil {
		t.Error("it installed after a no")
	}
}

func BenchmarkDoctorAtTenTimes(b *testing.B) {
	stage := rehearsal.Start(b)
	stage.Setenv("PATH", withLanguageServers(stage.Getenv("PATH")))
	project := func(name string, size int) string {
		files := rehearsal.Files{"go.mod": "module app\ngo 1.22\n"}
		for i := range size {
			files[fmt.Sprintf("p%d/f%d.go", i/20, i)] = fmt.Sprintf("package p\n\nvar V%d int\n", i)
		}
		repo := stage.Repo(name, files)
		stage.Must(repo, "tares", "factory", "crew", "setup", "--yes", "--challenger", "--setup", "true", "--test", "true")
		return repo
	}
	run := func(repo string, flags ...string) func() {
		return func() { stage.Must(repo, "tares", append([]string{"factory", "doctor"}, flags...)...) }
	}
	small, large := project("small", 200), project("large", 2000)
	run(small, "--fix", "--yes")() // so that no timed run installs anything
	for _, flags := range []string{"--json", "--fix --yes", "--trial"} {
		times := rehearsal.Medians(3, run(large, strings.Fields(flags)...), run(small, strings.Fields(flags)...))
		rehearsal.Ratio("`doctor "+flags+"`, 2,000 Go files / 200", times[0], times[1], 10)
	}
	var ten []string
	for i := range 10 {
		ten = append(ten, "--repo", project(fmt.Sprint("app", i), 200))
	}
	times := rehearsal.Medians(3, run(small, ten...), run(small))
	rehearsal.Ratio("`doctor`, 10 repositories / 1", times[0], times[1], 10)
}
