package lens

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	"tares/internal/text"
)

const dependenciesTask = "For each major bump, find how this repository uses the package and check those uses against its breaking changes. Check " +
	"that workspaces still agree on shared packages, that overrides, catalogs and peer ranges admit the new versions, and " +
	"that manifests and lockfiles agree: a frozen install fails when they do not."

// requirement is one line of a manifest: a package in a section such as "dependencies".
type requirement struct{ section, name string }

type manifest map[requirement]string

// maxManifests is how many manifests and lockfiles of one diff are read.
const maxManifests = 500

// dependencies applies when a manifest or a lockfile of npm, pnpm, yarn or Go changes.
func dependencies(ctx context.Context, c Change) ([]string, error) {
	var manifests, locks []string
	for _, file := range c.Files {
		switch name := path.Base(file.Path); {
		case strings.Contains(file.Path, "node_modules/") || len(manifests)+len(locks) == maxManifests:
		case slices.Contains([]string{"package.json", "pnpm-workspace.yaml", ".yarnrc.yml", "go.mod"}, name):
			manifests = append(manifests, file.Path)
		case name == "go.sum" || slices.Contains(nodeLockfiles(), name):
			locks = append(locks, file.Path)
		}
	}
	if len(manifests)+len(locks) == 0 {
		return nil, nil
	}
	before, err := c.Source.Files(ctx, c.Base, manifests)
	if err != nil {
		return nil, err
	}
	// A lockfile that changes alone is checked against the manifest beside it.
	checked := slices.Clone(manifests)
	for _, lock := range locks {
		checked = append(checked, manifestBeside(lock))
	}
	slices.Sort(checked)
	checked = slices.Compact(checked)
	wanted := slices.Clone(checked)
	for _, name := range checked {
		wanted = append(wanted, lockfilesFor(name)...)
	}
	slices.Sort(wanted)
	after, err := c.Source.Files(ctx, c.Tip, slices.Compact(wanted))
	if err != nil {
		return nil, err
	}

	var problems, majors, rest []string
	reader := lockReader{files: after, parsed: map[string]lockfile{}}
	for _, name := range checked {
		now, err := parseManifest(name, after[name])
		if err != nil {
			problems = append(problems, fmt.Sprintf("%s cannot be read: %v", name, err))
			continue
		}
		touched := slices.ContainsFunc(lockfilesFor(name), func(lock string) bool { return slices.Contains(locks, lock) })
		if slices.Contains(manifests, name) {
			was, _ := parseManifest(name, before[name]) // what could not be read counts as empty
			major, minor := compare(name, was, now)
			majors, rest = append(majors, major...), append(rest, minor...)
			touched = touched || len(major)+len(minor) > 0
		}
		if touched {
			problems = append(problems, reader.disagreements(name, now)...)
		}
	}
	if len(majors)+len(rest) == 0 {
		for _, lock := range locks {
			rest = append(rest, lock+" changed, though no version in a manifest did")
		}
	}
	return slices.Concat(problems, majors, rest), nil
}

// compare lists what changed in a manifest, with the major bumps apart.
func compare(file string, was, now manifest) (major, other []string) {
	replaced := map[requirement]bool{}
	for _, r := range sorted(now) {
		old, existed := was[r]
		if !existed && path.Base(file) == "go.mod" { // a major version is part of a module's path
			for _, earlier := range sorted(was) {
				if _, kept := now[earlier]; !kept && earlier.section == r.section && modulePrefix(earlier.name) == modulePrefix(r.name) {
					old, existed, replaced[earlier] = was[earlier], true, true
				}
			}
		}
		fact := fmt.Sprintf("%s, %s: %s", file, r.section, r.name)
		switch {
		case !existed:
			other = append(other, fact+" added at "+now[r])
		case old == now[r]:
		case breaks(old, now[r]) && r.section != "language":
			major = append(major, fmt.Sprintf("%s %s → %s (major)", fact, old, now[r]))
		default:
			other = append(other, fmt.Sprintf("%s %s → %s", fact, old, now[r]))
		}
	}
	for _, r := range sorted(was) {
		if _, kept := now[r]; !kept && !replaced[r] {
			other = append(other, fmt.Sprintf("%s, %s: %s removed (was %s)", file, r.section, r.name, was[r]))
		}
	}
	return major, other
}

func sorted(m manifest) []requirement {
	return slices.SortedFunc(maps.Keys(m), func(a, b requirement) int {
		return cmp.Or(cmp.Compare(a.section, b.section), cmp.Compare(a.name, b.name))
	})
}

func modulePrefix(module string) string {
	if prefix := strings.TrimRight(module, "0123456789"); prefix != module && (strings.HasSuffix(prefix, "/v") || strings.HasSuffix(prefix, ".v")) {
		return prefix[:len(prefix)-2]
	}
	return module
}

// breaks reports whether two versions or ranges differ in their major version, or below 1.0 in their minor one.
func breaks(old, now string) bool {
	a, b := series(old), series(now)
	return a != "" && b != "" && a != b
}

func series(version string) string {
	version = version[strings.LastIndexByte(version, '@')+1:] // npm:other@^2
	parts := strings.Split(strings.TrimLeft(strings.TrimPrefix(version, "workspace:"), "^~>=< v"), ".")
	major, _, _ := strings.Cut(parts[0], " ")
	if _, err := strconv.Atoi(major); err != nil {
		return ""
	}
	if major == "0" && len(parts) > 1 {
		return "0." + parts[1]
	}
	return major
}

func parseManifest(name string, content []byte) (manifest, error) {
	switch source := text.Decode(content); {
	case source == "":
		return nil, nil
	case path.Base(name) == "go.mod":
		return parseGoMod(name, source)
	case path.Base(name) == "package.json":
		return parsePackage(source)
	default:
		return parseWorkspace(source)
	}
}
