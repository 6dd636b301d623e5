package lens

import (
	"encoding/json"
	"fmt"
	"strings"
)

func parsePackage(source string) (manifest, error) {
	var fields map[string]any
	if err := json.Unmarshal([]byte(source), &fields); err != nil {
		return nil, err
	}
	m := manifest{}
	for _, section := range []string{"dependencies", "devDependencies", "optionalDependencies", "peerDependencies", "overrides", "resolutions", "engines"} {
		m.add(section, "", fields[section])
	}
	if pnpm, ok := fields["pnpm"].(map[string]any); ok {
		m.add("pnpm.overrides", "", pnpm["overrides"])
	}
	return m, nil
}

// add enters a version, or the versions in a tree of overrides.
func (m manifest) add(section, name string, value any) {
	switch value := value.(type) {
	case string:
		m[requirement{section, name}] = value
	case map[string]any:
		for child, nested := range value {
			m.add(section, strings.TrimPrefix(name+" > "+child, " > "), nested)
		}
	}
}

// parseWorkspace reads the catalogs and overrides of pnpm-workspace.yaml or .yarnrc.yml.
func parseWorkspace(source string) (manifest, error) {
	m := manifest{}
	outline(source, func(keys []string, value string) {
		switch {
		case len(keys) == 2 && (keys[0] == "catalog" || keys[0] == "overrides"):
			m[requirement{keys[0], keys[1]}] = value
		case len(keys) == 3 && keys[0] == "catalogs":
			m[requirement{"catalog " + keys[1], keys[2]}] = value
		}
	})
	return m, nil
}

// outline visits each `key: value` in block-style YAML with the keys that lead
// to it. A YAML library would cost every hook more at start-up than it may take in all.
func outline(source string, visit func(keys []string, value string)) {
	var keys []string
	var indents []int
	for line := range strings.Lines(source) {
		entry := strings.TrimSpace(line)
		key, value, isPair := strings.Cut(entry+" ", ": ")
		if !isPair || entry[0] == '#' || entry[0] == '-' {
			continue
		}
		indent := len(line) - len(strings.TrimLeft(line, " "))
		for len(indents) > 0 && indents[len(indents)-1] >= indent {
			keys, indents = keys[:len(keys)-1], indents[:len(indents)-1]
		}
		keys, indents = append(keys, unquote(key)), append(indents, indent)
		if value, _, _ = strings.Cut(" "+value, " #"); strings.TrimSpace(value) != "" {
			visit(keys, unquote(value))
		}
	}
}

func unquote(s string) string { return strings.Trim(s, ` "'`) }

func parseGoMod(name, source string) (manifest, error) {
	m := manifest{}
	block := ""
	for line := range strings.Lines(source) {
		line, _, _ = strings.Cut(line, "//")
		f := strings.Fields(line)
		if block != "" {
			f = append([]string{block}, f...)
		}
		switch {
		case len(f) < 2:
		case f[1] == "(":
			block = f[0]
		case f[1] == ")":
			block = ""
		case f[0] == "go" || f[0] == "toolchain":
			m[requirement{"language", f[0]}] = f[1]
		case f[0] == "require" && len(f) == 3:
			m[requirement{"require", unquote(f[1])}] = f[2]
		case f[0] == "replace":
			_, target, _ := strings.Cut(line, "=>")
			m[requirement{"replace", unquote(f[1])}] = strings.TrimSpace(target)
		}
	}
	if block != "" {
		return nil, fmt.Errorf("a %s block of %s is never closed", block, name)
	}
	return m, nil
}
