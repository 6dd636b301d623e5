package rehearsal

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"

	"github.com/gofrs/flock"
)

// Root returns the checkout that Tares is built from.
var Root = sync.OnceValue(func() string {
	out, err := exec.Command("go", "env", "GOMOD").Output()
	if err != nil {
		panic(fmt.Errorf("find the Go module: %w", err))
	}
	return filepath.Dir(strings.TrimSpace(string(out)))
})

// Tool returns a path under the folder that `make tools` fills.
func Tool(elem ...string) string {
	return filepath.Join(Root(), ".tools", filepath.Join(elem...))
}

// Bin returns the folder that holds tares and tares-hook, which a new World brings up to date.
func Bin() string { return filepath.Join(Root(), "bin") }

// searchPath builds Tares and returns a PATH that has it, the pinned CLIs, git,
// Node and the system's own programs, and nothing else of this machine's.
var searchPath = sync.OnceValues(func() (string, error) {
	pinned := Tool("node_modules", ".bin")
	for _, name := range []string{"claude", "codex"} {
		if _, err := exec.LookPath(filepath.Join(pinned, name)); err != nil {
			return "", fmt.Errorf("the pinned %s is missing; run `make tools`", name)
		}
	}
	borrowed := filepath.Join(Bin(), ".borrowed")
	if err := os.MkdirAll(borrowed, 0o755); err != nil {
		return "", err
	}
	lock := flock.New(filepath.Join(Bin(), ".lock")) // test packages run side by side
	if err := lock.Lock(); err != nil {
		return "", err
	}
	defer lock.Close()
	build := exec.Command("make", "--silent", "--no-print-directory", "build")
	build.Dir = Root()
	if out, err := build.CombinedOutput(); err != nil {
		return "", fmt.Errorf("make build: %w\n%s", err, out)
	}
	for _, name := range []string{"git", "node", "npm", "npx", "go"} {
		if err := borrow(name, borrowed); err != nil {
			return "", err
		}
	}
	return strings.Join([]string{Bin(), pinned, borrowed, "/usr/bin", "/bin"}, string(os.PathListSeparator)), nil
})

// borrow links one of this machine's programs into dir, without its neighbours.
func borrow(name, dir string) error {
	path, err := exec.LookPath(name)
	if err == nil {
		path, err = filepath.EvalSymlinks(path)
	}
	if err != nil {
		return fmt.Errorf("rehearsals need %s; install it: %w", name, err)
	}
	link := filepath.Join(dir, name)
	if current, _ := os.Readlink(link); current == path {
		return nil
	}
	_ = os.Remove(link) // Symlink reports it if it is still there
	return os.Symlink(path, link)
}
