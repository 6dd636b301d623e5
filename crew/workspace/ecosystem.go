package workspace

import (
	"cmp"
	"context"
	"encoding/json"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"tares/internal/git"
	"tares/internal/proc"
	"tares/internal/text"
)

// ecosystem is a package manager, known by a file at a repository's root.
type ecosystem struct {
	marker, manifest string // the marker is the lockfile, where there is one
	setup, test      string
	// survey is a script that prints the manager's caches, one on a line, and its registries' URLs.
	survey string
}

const npmSurvey = `npm config list --long | sed -nE 's/^cache = "(.*)"/\1/p; /^(@[^ ]+:)?registry =/p'`

// ecosystems is in order of preference: of those with one manifest, the first that is present counts.
var ecosystems = []ecosystem{
	{"pnpm-lock.yaml", "package.json", "pnpm install --frozen-lockfile", "pnpm test", npmSurvey + "; pnpm store path; pnpm config get registry; echo ~/.cache/pnpm"},
	{".yarnrc.yml", "package.json", "yarn install --immutable", "yarn test", "yarn config get globalFolder; yarn config get npmRegistryServer"},
	{"yarn.lock", "package.json", "yarn install --frozen-lockfile", "yarn test", npmSurvey + "; yarn cache dir; yarn config get registry"},
	{"bun.lock", "package.json", "bun install --frozen-lockfile", "bun run test", npmSurvey + "; bun pm cache"},
	{"package-lock.json", "package.json", "npm ci", "npm test", npmSurvey},
	{"npm-shrinkwrap.json", "package.json", "npm ci", "npm test", npmSurvey},
	{"package.json", "package.json", "npm install --no-package-lock", "npm test", npmSurvey},
	{"go.mod", "go.mod", "go mod download", "go test ./...", `go env GOCACHE GOMODCACHE GOPROXY; echo "$(go env GOPATH)/pkg/sumdb"; echo "https://$(go env GOSUMDB)"`},
	{"Cargo.lock", "Cargo.toml", "cargo fetch", "cargo test", `cd "${CARGO_HOME:-$HOME/.cargo}"; echo "$PWD/registry"; grep -E '^(index|registry) *=' config.toml; cat registry/index/*/config.json; ls registry/index | sed 's|^|https://|; s|-[0-9a-f]*$||'`},
	{"uv.lock", "pyproject.toml", "uv sync --frozen", "", `uv cache dir; grep -Eo '(registry|url) = "https?://[^/"]+' uv.lock | sort -u`},
	{"poetry.lock", "pyproject.toml", "poetry install", "", "poetry config cache-dir; poetry source show"},
	{"requirements.txt", "requirements.txt", "", "", "pip cache dir; pip config list | grep index-url"},
	{"Gemfile.lock", "Gemfile", "bundle install", "", "grep '^ *remote:' Gemfile.lock"},
	{"composer.lock", "composer.json", "composer install", "", "composer config cache-dir; composer config --list | grep '^.repositories'"},
}

func present(dir string) (found []ecosystem) {
	for _, e := range ecosystems {
		if exists(filepath.Join(dir, e.marker)) && !slices.ContainsFunc(found, func(other ecosystem) bool { return other.manifest == e.manifest }) {
			found = append(found, e)
		}
	}
	return found
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// Detect proposes set-up and test commands for the project in dir. It proposes
// no test command that the project does not have.
func Detect(dir string) (setup, test string) {
	var setups, tests []string
	for _, e := range present(dir) {
		if e.setup != "" {
			setups = append(setups, e.setup)
		}
		if e.test != "" && (e.manifest != "package.json" || hasTestScript(dir)) {
			tests = append(tests, e.test)
		}
	}
	if makefile, _ := os.ReadFile(filepath.Join(dir, "Makefile")); len(tests) == 0 && strings.Contains("\n"+text.Decode(makefile), "\ntest:") {
		tests = []string{"make test"}
	}
	return strings.Join(setups, " && "), strings.Join(tests, " && ")
}

func hasTestScript(dir string) bool {
	var manifest struct{ Scripts struct{ Test string } }
	file, _ := os.ReadFile(filepath.Join(dir, "package.json"))
	_ = json.Unmarshal([]byte(text.Decode(file)), &manifest) // npm could not run a script from a broken one either
	return manifest.Scripts.Test != "" && !strings.Contains(manifest.Scripts.Test, "no test specified")
}

// Reach is what a project's package managers need from outside its workspace.
type Reach struct{ Caches, Hosts []string }

// projects returns the package managers that a repository uses, at any depth, each with one of its
// folders. A repository with none may be about to get one, so it is given npm and Go.
func projects(ctx context.Context, repo git.Repo) map[ecosystem]string {
	args := []string{"ls-files", "-z", "--"}
	for _, e := range ecosystems {
		args = append(args, ":(glob)**/"+e.marker)
	}
	markers, _ := repo.Paths(ctx, args...) // cloning will say what is wrong
	slices.SortFunc(markers, func(x, y string) int { return strings.Count(x, "/") - strings.Count(y, "/") })
	found := map[ecosystem]string{}
	for _, marker := range markers {
		dir := filepath.Join(repo.Dir, filepath.Dir(marker))
		for _, e := range present(dir) {
			found[e] = cmp.Or(found[e], dir)
		}
	}
	for _, e := range ecosystems {
		if len(markers) == 0 && (e.marker == "package.json" || e.marker == "go.mod") {
			found[e] = repo.Dir
		}
	}
	return found
}

// survey asks the package managers of the project in dir what they are configured with.
func survey(ctx context.Context, dir string) (reach Reach) {
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	for e, project := range projects(ctx, git.Repo{Dir: dir}) {
		out, _ := proc.Cmd{Name: "sh", Args: []string{"-c", e.survey}, Dir: project}.Run(ctx) // a missing manager reaches nothing
		caches, registries := parseSurvey(string(out.Stdout), dir)
		// The sandbox can open only a folder that exists.
		reach.Caches = append(reach.Caches, slices.DeleteFunc(caches, func(cache string) bool { return os.MkdirAll(cache, 0o755) != nil })...)
		for _, registry := range registries {
			reach.Hosts = append(reach.Hosts, hosts(ctx, registry)...)
		}
	}
	slices.Sort(reach.Hosts)
	slices.Sort(reach.Caches)
	reach.Caches = slices.Compact(reach.Caches)
	reach.Hosts = slices.Compact(reach.Hosts)
	return reach
}

// parseSurvey picks the caches and registries out of what a package manager has printed for the project in dir.
// The sandbox would take a * in either as a pattern, and open far more than was meant.
func parseSurvey(out, dir string) (caches []string, registries []*url.URL) {
	address := regexp.MustCompile(`https?://[^\s"',|{]+`)
	for line := range strings.Lines(out) {
		// A cache inside the project is the workspace's own, and one around it would open the project too.
		if cache := strings.TrimSpace(line); filepath.IsAbs(cache) && !within(dir, cache) && !within(cache, dir) && !strings.Contains(cache, "*") {
			caches = append(caches, cache)
		}
		for _, found := range address.FindAllString(line, -1) {
			if registry, err := url.Parse(found); err == nil && registry.Hostname() != "" && registry.Host != "off" && !strings.Contains(registry.Host, "*") {
				registries = append(registries, registry)
			}
		}
	}
	return caches, registries
}

func within(dir, path string) bool {
	relative, err := filepath.Rel(dir, path)
	return err == nil && filepath.IsLocal(relative)
}

// hosts returns what the sandbox must allow for a registry. One on this machine
// is allowed on its own port only, by address as well as by name.
func hosts(ctx context.Context, registry *url.URL) []string {
	if registry.Port() != "" {
		addresses, _ := net.DefaultResolver.LookupIP(ctx, "ip4", registry.Hostname())
		if len(addresses) > 0 && addresses[0].IsLoopback() {
			return []string{registry.Host, net.JoinHostPort(addresses[0].String(), registry.Port())}
		}
	}
	return []string{registry.Host}
}
