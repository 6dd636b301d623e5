package lens

import (
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"strings"

	"tares/internal/text"
)

func nodeLockfiles() []string {
	return []string{"pnpm-lock.yaml", "package-lock.json", "npm-shrinkwrap.json", "yarn.lock"}
}

func manifestBeside(lock string) string {
	if path.Base(lock) == "go.sum" {
		return path.Join(path.Dir(lock), "go.mod")
	}
	return path.Join(path.Dir(lock), "package.json")
}

// lockfilesFor returns where a manifest's lockfile may be, nearest first.
func lockfilesFor(manifest string) (paths []string) {
	dir := path.Dir(manifest)
	if path.Base(manifest) == "go.mod" {
		return []string{path.Join(dir, "go.sum")}
	}
	for ; ; dir = path.Dir(dir) {
		for _, name := range nodeLockfiles() {
			paths = append(paths, path.Join(dir, name))
		}
		if dir == path.Dir(dir) {
			return paths
		}
	}
}

// lockfile holds the ranges that each package was locked for, by "<workspace> <name>".
// yarn.lock and go.sum know no workspaces, and leave that part empty.
type lockfile map[string][]string

func (l lockfile) add(workspace, name, wanted string) {
	l[workspace+" "+name] = append(l[workspace+" "+name], wanted)
}

type lockReader struct {
	files  map[string][]byte
	parsed map[string]lockfile
}

// disagreements lists the requirements of a manifest that its lockfile does not meet.
func (r lockReader) disagreements(name string, m manifest) (facts []string) {
	candidates := lockfilesFor(name)
	at := slices.IndexFunc(candidates, func(lock string) bool { return r.files[lock] != nil })
	if at < 0 {
		return nil
	}
	lockPath := candidates[at]
	lock, known := r.parsed[lockPath]
	if !known {
		lock = parseLockfile(path.Base(lockPath), text.Decode(r.files[lockPath]))
		r.parsed[lockPath] = lock
	}
	if lock == nil {
		return nil
	}
	workspace := path.Clean(strings.TrimPrefix(path.Dir(name)+"/", path.Dir(lockPath)+"/"))
	if kind := path.Base(lockPath); kind == "yarn.lock" || kind == "go.sum" {
		workspace = ""
	}
	for _, req := range sorted(m) {
		key := workspace + " " + req.name
		switch {
		case strings.HasPrefix(req.section, "catalog") && path.Base(lockPath) == "pnpm-lock.yaml":
			key = req.section + " " + req.name
		case !slices.Contains([]string{"dependencies", "devDependencies", "optionalDependencies", "require"}, req.section):
			continue
		case m[requirement{"replace", req.name}] != "" || m[requirement{"resolutions", req.name}] != "" || len(lock["overrides "+req.name]) > 0:
			continue // the lockfile holds the override
		case workspace == "" && hasAnyPrefix(m[req], "workspace:", "catalog:", "link:", "*"):
			continue
		}
		switch locked := slices.Sorted(slices.Values(lock[key])); {
		case slices.Contains(locked, m[req]):
		case len(locked) > 0:
			facts = append(facts, fmt.Sprintf("%s wants %s %s, but %s disagrees: it has %s", name, req.name, m[req], lockPath, strings.Join(locked, ", ")))
		case !strings.HasPrefix(req.section, "catalog"): // an entry that no workspace uses is not locked
			facts = append(facts, fmt.Sprintf("%s wants %s %s, but %s disagrees: it has no entry for it", name, req.name, m[req], lockPath))
		}
	}
	return facts
}

// parseLockfile returns nil for a format that does not record what was asked for.
func parseLockfile(name, source string) lockfile {
	lock := lockfile{}
	switch name {
	case "go.sum":
		for line := range strings.Lines(source) {
			if f := strings.Fields(line); len(f) == 3 && !slices.Contains(lock[" "+f[0]], strings.TrimSuffix(f[1], "/go.mod")) {
				lock.add("", f[0], strings.TrimSuffix(f[1], "/go.mod"))
			}
		}
	case "yarn.lock":
		readYarnLock(source, lock)
	case "pnpm-lock.yaml":
		readPnpmLock(source, lock)
	default:
		return parseNpmLock(source)
	}
	return lock
}

// readYarnLock reads headings such as `a@^1, a@^1.2:` and `"@b/c@npm:^2":`.
func readYarnLock(source string, lock lockfile) {
	for line := range strings.Lines(source) {
		heading, isHeading := strings.CutSuffix(strings.TrimRight(line, " \n"), ":")
		if !isHeading || hasAnyPrefix(heading, " ", "#") {
			continue
		}
		for descriptor := range strings.SplitSeq(heading, ",") {
			if descriptor = unquote(descriptor); descriptor != "" {
				name, wanted, _ := strings.Cut(descriptor[1:], "@")
				if !strings.Contains(wanted, "@") { // an alias keeps its protocol in the manifest too
					wanted = strings.TrimPrefix(wanted, "npm:")
				}
				lock.add("", descriptor[:1]+name, wanted)
			}
		}
	}
}

func readPnpmLock(source string, lock lockfile) {
	outline(source, func(keys []string, value string) {
		workspace := "."
		if len(keys) > 2 && keys[0] == "importers" {
			workspace, keys = keys[1], keys[2:]
		}
		switch {
		case len(keys) == 4 && keys[0] == "catalogs" && keys[3] == "specifier":
			lock.add(strings.TrimSuffix("catalog "+keys[1], " default"), keys[2], value)
		case len(keys) == 2 && keys[0] == "overrides":
			lock.add("overrides", keys[1], value)
		case len(keys) == 3 && keys[2] == "specifier", len(keys) == 2 && keys[0] == "specifiers":
			lock.add(workspace, keys[1], value)
		}
	})
}

func parseNpmLock(source string) lockfile {
	var file struct {
		Packages map[string]struct{ Dependencies, DevDependencies, OptionalDependencies map[string]string }
	}
	if json.Unmarshal([]byte(source), &file) != nil || file.Packages == nil {
		return nil
	}
	lock := lockfile{}
	for workspace, p := range file.Packages {
		for _, section := range []map[string]string{p.Dependencies, p.DevDependencies, p.OptionalDependencies} {
			for name, wanted := range section {
				lock.add(path.Clean(workspace), name, wanted)
			}
		}
	}
	return lock
}
