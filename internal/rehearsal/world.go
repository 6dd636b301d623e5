// Package rehearsal runs the real Claude Code, Codex and Tares against scripted
// models on loopback, for tests, benchmarks and the demo. Nothing here touches
// an account, and no shipped binary imports it.
package rehearsal

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/shirou/gopsutil/v4/process"
)

// dummyKey stands in for every credential.
const dummyKey = "rehearsal-dummy-key"

// World is a made-up machine: a fresh home, an environment built from nothing
// and two scripted models.
type World struct {
	Dir    string // holds everything
	Home   string
	Env    []string
	Claude *Claude
	Codex  *Codex
	ports  []net.PacketConn // claims on those of its server
}

// NewWorld builds a world in the empty folder dir. Close it afterwards.
func NewWorld(dir string) (*World, error) {
	path, err := searchPath()
	if err != nil {
		return nil, err
	}
	if dir, err = filepath.EvalSymlinks(dir); err != nil {
		return nil, err
	}
	console, err := claimPort()
	if err != nil {
		return nil, err
	}
	mcp, err := claimPort()
	if err != nil {
		return nil, errors.Join(err, console.Close())
	}
	w := &World{Dir: dir, Home: filepath.Join(dir, "home"), Claude: newClaude(), Codex: newCodex(), ports: []net.PacketConn{console, mcp}}
	w.Env = []string{
		"HOME=" + w.Home, "PATH=" + path, "LANG=C.UTF-8", "TERM=xterm-256color", "SHELL=/bin/bash",
		"TARES_HOME=" + filepath.Join(w.Home, "tares"),
		"TARES_URL=http://" + console.LocalAddr().String(), "TARES_MCP_URL=http://" + mcp.LocalAddr().String() + "/mcp",
		"ANTHROPIC_API_KEY=" + dummyKey, "ANTHROPIC_BASE_URL=" + w.Claude.URL(),
		"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1", "DISABLE_AUTOUPDATER=1", "CLAUDE_CODE_MAX_RETRIES=0",
		"CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL=1",
		"REHEARSAL_KEY=" + dummyKey, "GIT_CONFIG_NOSYSTEM=1",
		"npm_config_update_notifier=false", "npm_config_audit=false", "npm_config_fund=false",
	}
	return w, errors.Join(w.Trust(), WriteFiles(w.Home, Files{
		".gitconfig":         "[user]\nname = Rehearsal\nemail = rehearsal@example.com\n[init]\ndefaultBranch = main\n",
		".codex/config.toml": w.Codex.config(),
	}))
}

// Trust lets an interactive Claude Code start in dirs without its first-run dialogs.
func (w *World) Trust(dirs ...string) error {
	type project struct {
		Trusted bool `json:"hasTrustDialogAccepted"`
	}
	state := struct {
		Onboarded bool                `json:"hasCompletedOnboarding"`
		Keys      map[string][]string `json:"customApiKeyResponses"`
		Projects  map[string]project  `json:"projects"`
	}{true, map[string][]string{"approved": {dummyKey}}, map[string]project{}}
	for _, dir := range dirs {
		state.Projects[dir] = project{Trusted: true}
	}
	encoded, err := json.Marshal(state)
	return errors.Join(err, WriteFiles(w.Home, Files{".claude.json": string(encoded)}))
}

// Getenv returns one of the world's variables.
func (w *World) Getenv(name string) string {
	for _, pair := range slices.Backward(w.Env) {
		if value, ok := strings.CutPrefix(pair, name+"="); ok {
			return value
		}
	}
	return ""
}

// Setenv sets a variable for the commands that follow.
func (w *World) Setenv(name, value string) { w.Env = append(w.Env, name+"="+value) }

// Command prepares a program from the world's PATH, in the world's environment.
func (w *World) Command(dir, name string, args ...string) *exec.Cmd {
	cmd := exec.Command(name, args...)
	if !filepath.IsAbs(name) {
		cmd.Err = fmt.Errorf("%s is not on the rehearsal's PATH", name)
		for _, folder := range filepath.SplitList(w.Getenv("PATH")) {
			if path, err := exec.LookPath(filepath.Join(folder, name)); err == nil {
				cmd.Path, cmd.Err = path, nil
				break
			}
		}
	}
	cmd.Dir, cmd.Env = dir, slices.Clone(w.Env)
	return cmd
}

// Result is how a program ended.
type Result struct {
	Stdout, Stderr string
	Code           int // -1 if it did not start or was killed
}

func (r Result) String() string {
	return fmt.Sprintf("exit status %d\nstdout:\n%s\nstderr:\n%s", r.Code, r.Stdout, r.Stderr)
}

// Run runs a program to its end.
func (w *World) Run(dir, name string, args ...string) Result {
	var stdout, stderr bytes.Buffer
	cmd := w.Command(dir, name, args...)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err := cmd.Run(); cmd.ProcessState == nil {
		return Result{Stderr: err.Error(), Code: -1}
	}
	return Result{Stdout: stdout.String(), Stderr: stderr.String(), Code: cmd.ProcessState.ExitCode()}
}

// NewRepo makes a repository in the world with files as its first commit, on main.
func (w *World) NewRepo(name string, files Files) (string, error) {
	dir := filepath.Join(w.Dir, name)
	if err := WriteFiles(dir, files); err != nil {
		return "", err
	}
	if result := w.Run(dir, "sh", "-c", "git init -q && git add -A && git commit -q --allow-empty -m Start"); result.Code != 0 {
		return "", fmt.Errorf("make repository %s: %s", name, result)
	}
	return dir, nil
}

// Processes returns what runs in the world: all that inherited its home.
func (w *World) Processes() []*process.Process {
	all, _ := process.Processes() // an unreadable table is an empty one
	return slices.DeleteFunc(all, func(p *process.Process) bool {
		env, _ := p.Environ()
		return int(p.Pid) == os.Getpid() || !slices.Contains(env, "HOME="+w.Home)
	})
}

// Close ends what still runs in the world, and the models.
func (w *World) Close() {
	for range 10 { // a process may start another while it is being ended
		left := w.Processes()
		if len(left) == 0 {
			break
		}
		for _, p := range left {
			_ = p.Kill() // fails only if it has just exited
		}
	}
	w.Claude.close()
	w.Codex.close()
	for _, claim := range w.ports {
		claim.Close()
	}
}

// Files maps paths to their content.
type Files map[string]string

// WriteFiles writes files under dir. Those that begin with #! are executable.
func WriteFiles(dir string, files Files) error {
	err := os.MkdirAll(dir, 0o755)
	for name, content := range files {
		path, mode := filepath.Join(dir, name), os.FileMode(0o644)
		if strings.HasPrefix(content, "#!") {
			mode = 0o755
		}
		err = errors.Join(err, os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(content), mode))
	}
	return err
}

// claimPort reserves a TCP port on loopback for a server that starts later. It lies
// below those that Linux and macOS hand out unasked. The claim is the UDP port of
// the same number, which no other world can bind until it is closed or its process dies.
func claimPort() (claim net.PacketConn, err error) {
	const first, count = 20_000, 12_000
	for range 100 {
		address := fmt.Sprint("127.0.0.1:", first+rand.IntN(count))
		if claim, err = net.ListenPacket("udp", address); err != nil {
			continue
		}
		var listener net.Listener
		if listener, err = net.Listen("tcp", address); err == nil {
			return claim, listener.Close()
		}
		claim.Close() // another program serves there
	}
	return nil, fmt.Errorf("find a free port: %w", err)
}
