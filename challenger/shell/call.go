package shell

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"tares/internal/text"
)

// oneOf reports whether word is in a list separated by spaces.
func oneOf(word, list string) bool {
	return word != "" && strings.Contains(" "+list+" ", " "+word+" ") && !strings.Contains(word, " ")
}

func hasOneOf(args []string, list string) bool {
	return slices.ContainsFunc(args, func(arg string) bool { return oneOf(arg, list) })
}

func isShell(program string) bool { return oneOf(filepath.Base(program), "sh bash zsh dash ksh") }

// call reads one simple command.
func (r *reader) call(args []string) {
	if r.calls++; len(args) == 0 || r.calls > maxCalls {
		return
	}
	if body := r.functions[args[0]]; body != nil {
		delete(r.functions, args[0]) // it may call itself
		body()
		return
	}
	switch program := filepath.Base(args[0]); {
	case oneOf(program, "ls cat head tail grep rg echo printf wc du diff tree stat test [ true false pwd sed"):
	case program == "cd" || program == "pushd":
		if target := args[len(args)-1]; len(args) > 1 && target != "-" {
			r.dir = r.enter(target)
		}
	case program == "git":
		r.git(args[1:])
	case program == "gh" && hasOneOf(args, "--push"): // gh repo create
		r.push(nil)
	case program == "tares":
		r.Overrides = r.Overrides || slices.Contains(args, "waive") && slices.Contains(args, "challenger") ||
			slices.Contains(args, "uninstall") && slices.Contains(args, "plugin")
	case program == "tares-hook":
		r.Overrides = true
	case program == "claude":
		r.Overrides = r.Overrides || slices.ContainsFunc(args, NamesOverride) || changesPlugin(args)
	case oneOf(program, "rm mv") && slices.ContainsFunc(args, func(arg string) bool { return strings.Contains(r.path(arg)+"/", "/.git/tares/") }):
		r.Overrides = true // the findings are kept there
	case program == "eval":
		r.read(strings.Join(args[1:], " "), false)
	case isShell(program) || program == "source" || program == ".":
		r.shell(args[1:])
	case oneOf(program, "env command exec nohup setsid sudo doas time timeout nice xargs stdbuf flock find retry"):
		r.Detaches = r.Detaches || program == "setsid"
		inner := slices.IndexFunc(args[1:], func(arg string) bool {
			return oneOf(filepath.Base(arg), "git tares tares-hook claude npm pnpm yarn bun") || isShell(arg) || strings.HasPrefix(arg, "./")
		})
		if inner >= 0 {
			r.call(args[1+inner:])
		}
	default:
		if oneOf(program, "npm pnpm yarn bun") {
			r.packageManager(args[1:])
		}
		if strings.Contains(args[0], "/") {
			r.script(args[0], args[1:])
		}
		for _, arg := range args[1:min(len(args), 20)] {
			r.mayEnter(arg)
		}
	}
}

// changesPlugin reports whether Claude Code's arguments turn Tares' plugin off or set its options.
func changesPlugin(args []string) bool {
	return hasOneOf(args, "plugin plugins") && hasOneOf(args, "disable uninstall remove rm configure") && hasOneOf(args, "tares tares@tares --all -a")
}

// NamesOverride reports whether text holds a slash command that only the person may type.
func NamesOverride(text string) bool {
	_, after, found := strings.Cut(text, "tares:challenger")
	return found && (strings.HasPrefix(after, "-waive") || strings.Contains(strings.ToLower(text), "off"))
}

func (r *reader) shell(args []string) {
	for i, arg := range args {
		switch {
		case arg == "pipefail" || arg == "errexit": // the value of -o
		case !strings.HasPrefix(arg, "-"):
			r.script(arg, args[i+1:])
			return
		case !strings.HasPrefix(arg, "--") && strings.HasSuffix(arg, "c") && i+1 < len(args):
			defer func(dir string) { r.dir = dir }(r.dir)
			r.read(args[i+1], false)
			return
		}
	}
}

// script follows a shell script, which may also work in its own folder.
func (r *reader) script(name string, args []string) {
	path := r.path(name)
	source := readSmall(path)
	if first, _, _ := strings.Cut(source, "\n"); source == "" || strings.HasPrefix(first, "#!") && !strings.Contains(first, "sh") {
		return
	}
	r.enter(filepath.Dir(path))
	for i, arg := range args[:min(len(args), 9)] {
		r.vars[string(rune('1'+i))] = arg
	}
	defer func(dir string) { r.dir = dir }(r.dir)
	r.read(source, true)
}

// packageManager follows a script of the package.json in the current folder.
func (r *reader) packageManager(args []string) {
	words := slices.DeleteFunc(slices.Clone(args), func(arg string) bool { return strings.HasPrefix(arg, "-") || oneOf(arg, "run run-script") })
	elsewhere := slices.ContainsFunc(args, func(arg string) bool {
		option, _, _ := strings.Cut(arg, "=")
		return oneOf(option, "-w --workspace --workspaces --prefix -C --dir --cwd -F --filter -r --recursive")
	})
	if len(words) == 0 || elsewhere {
		return
	}
	r.Commits = r.Commits || words[0] == "version" && len(words) > 1 && !slices.Contains(args, "--no-git-tag-version")
	var manifest struct{ Scripts map[string]string }
	// Few manifests mention git or a script file, and decoding one is much of an idle hook's time.
	if source := readSmall(r.path("package.json")); strings.Contains(source, "git ") || strings.Contains(source, ".sh") {
		_ = json.Unmarshal([]byte(strings.TrimPrefix(source, "\ufeff")), &manifest) // a broken one runs nothing
	}
	defer func(dir string) { r.dir = dir }(r.dir)
	for _, stage := range []string{"pre", "", "post"} {
		r.read(manifest.Scripts[stage+words[0]], true)
	}
}

// readSmall returns the text of a file that is small enough to follow, or "".
func readSmall(path string) string {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || info.Size() > maxScript {
		return ""
	}
	source, _ := os.ReadFile(path) // what cannot be read cannot run either
	return string(source)
}

// harmless lists git's usual commands that neither commit nor push. An alias cannot replace them.
const harmless = "add apply bisect blame branch cat-file check-ignore checkout clean clone config describe diff diff-tree fetch " +
	"for-each-ref gc grep help init log ls-files ls-remote ls-tree merge-base mv reflog remote reset restore rev-list rev-parse rm " +
	"shortlog show show-ref sparse-checkout stash status switch symbolic-ref tag update-index update-ref version"

func (r *reader) git(args []string) {
	defer func(dir string) { r.dir = dir }(r.dir)
	aliases := map[string]string{}
	for ; len(args) > 0 && strings.HasPrefix(args[0], "-"); args = args[1:] {
		option, value, attached := strings.Cut(args[0], "=")
		if !attached && len(args) > 1 && oneOf(option, "-C -c --git-dir --work-tree --namespace --config-env") {
			args = args[1:]
			value = args[0]
		}
		switch option {
		case "-C":
			r.dir = r.enter(value)
		case "--git-dir", "--work-tree":
			r.enter(value)
		case "-c":
			if name, expansion, _ := strings.Cut(value, "="); strings.HasPrefix(name, "alias.") {
				aliases[name[len("alias."):]] = expansion
			}
		}
	}
	if len(args) == 0 {
		return
	}
	has := func(options string) bool { return hasOneOf(args, options) }
	if named := operands(args[1:]); oneOf(args[0], "checkout switch reset merge") && len(named) > 0 && !has("--") {
		r.head = named[len(named)-1]
	}
	switch name := args[0]; {
	case name == "worktree":
		r.AddsWorktree = r.AddsWorktree || has("add")
	case oneOf(name, harmless):
	case oneOf(name, "push send-pack") || name == "subtree" && has("push"):
		r.push(args[1:])
	case oneOf(name, "commit commit-tree cherry-pick revert merge am rebase"):
		r.Commits = r.Commits || !has("--abort --ff-only")
	case name == "pull":
		r.Commits = r.Commits || !has("--ff-only --rebase -r")
	case name == "submodule":
		if at := slices.Index(args, "foreach"); at >= 0 {
			r.read(strings.Join(slices.DeleteFunc(args[at+1:], func(arg string) bool { return arg == "--recursive" }), " "), false)
		}
	default:
		expansion, given := aliases[name]
		if !given {
			expansion = r.alias(r.dir, name)
		}
		r.expandAlias(expansion, args[1:])
	}
}

func (r *reader) expandAlias(expansion string, args []string) {
	if expansion == "" {
		return
	}
	command, isShell := strings.CutPrefix(expansion, "!")
	if !isShell {
		command = "git " + expansion
	}
	for _, arg := range args {
		command += " " + text.ShellWord(arg)
	}
	r.read(command, false)
}

func (r *reader) push(args []string) {
	r.Pushes = true
	named := operands(args)
	// The first is the remote, whose name git would read as its default branch.
	for _, arg := range append(named[min(len(named), 1):], r.head) {
		source, _, _ := strings.Cut(strings.TrimPrefix(arg, "+"), ":")
		switch {
		case strings.Contains(source, "*"):
			r.PushRefs = append(r.PushRefs, AllRefs)
		case source != "" && source[0] != '-' && source[0] != '^' && !strings.Contains(source, "\n"):
			r.PushRefs = append(r.PushRefs, source)
		}
	}
	if hasOneOf(args, "--all --mirror --branches --tags") {
		r.PushRefs = append(r.PushRefs, AllRefs)
	}
}

// operands returns the arguments that are no options.
func operands(args []string) []string {
	return slices.DeleteFunc(slices.Clone(args), func(arg string) bool { return strings.HasPrefix(arg, "-") })
}

// AllRefs stands in PushRefs for a push of every branch or every tag.
const AllRefs = "*"
