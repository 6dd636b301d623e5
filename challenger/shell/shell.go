// Package shell reads a command before it runs, for the little that cannot wait
// until git shows it: where to watch, and whether to refuse it.
package shell

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// Intent is what a command would visibly do.
type Intent struct {
	Dirs      []string // absolute paths that it may enter; they need not exist yet
	Commits   bool
	Pushes    bool
	PushRefs  []string // the local revisions that a push names, or that are checked out for it
	Detaches  bool     // leaves something running
	Overrides bool     // tries what only the person may do

	AddsWorktree bool
}

// Limits on following scripts, aliases and quoted commands.
const (
	maxDepth  = 4
	maxScript = 64 << 10
	maxCalls  = 2000
)

// Read returns the intent of a command that starts in dir. alias looks up a git alias there.
func Read(command, dir string, alias func(dir, name string) string) Intent {
	r := reader{dir: dir, alias: alias, vars: map[string]string{}, functions: map[string]func(){}}
	r.read(command, false)
	return r.Intent
}

type reader struct {
	Intent
	dir          string
	head         string // what the command has checked out so far
	alias        func(dir, name string) string
	vars         map[string]string
	functions    map[string]func() // a script's, until they are called
	depth, calls int
}

// read follows the statements of source up to its first syntax error, as a shell would.
func (r *reader) read(source string, isScript bool) {
	if r.depth == maxDepth || source == "" {
		return
	}
	r.depth++
	defer func() { r.depth-- }()
	var visit func(syntax.Node) bool
	visit = func(node syntax.Node) bool {
		switch node := node.(type) {
		// A script with many jobs may never reach the one that pushes.
		case *syntax.FuncDecl:
			if isScript && node.Name != nil {
				r.functions[node.Name.Value] = func() { syntax.Walk(node.Body, visit) }
			}
			return !isScript
		case *syntax.CaseClause:
			if isScript {
				for _, statement := range r.chosen(node) {
					syntax.Walk(statement, visit)
				}
			}
			return !isScript
		case *syntax.Stmt:
			r.Detaches = r.Detaches || node.Background
			r.readHeredoc(node)
		case *syntax.Subshell:
			defer func(dir string) { r.dir = dir }(r.dir)
			r.read(source[node.Lparen.Offset()+1:node.Rparen.Offset()], isScript)
			return r.depth == maxDepth
		case *syntax.WordIter:
			for _, item := range r.words(node.Items) {
				r.mayEnter(item)
			}
		case *syntax.Assign:
			if node.Name != nil && node.Value != nil {
				r.assign(node.Name.Value, r.word(node.Value.Parts))
			}
		case *syntax.CallExpr:
			r.call(r.words(node.Args))
		}
		return true
	}
	for statement, err := range syntax.NewParser().StmtsSeq(strings.NewReader(source)) {
		if err == nil { // the parser may yield once more after an error, so leaving the loop would panic
			syntax.Walk(statement, visit)
		}
	}
}

// chosen returns the statements that a case runs, if its word is known.
func (r *reader) chosen(clause *syntax.CaseClause) []*syntax.Stmt {
	word := r.word(clause.Word.Parts)
	for _, item := range clause.Items {
		for _, pattern := range r.words(item.Patterns) {
			if matches, _ := filepath.Match(pattern, word); matches && word != "" { // a bad pattern matches nothing
				return item.Stmts
			}
		}
	}
	return nil
}

// readHeredoc follows `bash <<EOF`.
func (r *reader) readHeredoc(statement *syntax.Stmt) {
	call, isCall := statement.Cmd.(*syntax.CallExpr)
	for _, redirect := range statement.Redirs {
		if isCall && redirect.Hdoc != nil && len(call.Args) > 0 && isShell(call.Args[0].Lit()) {
			r.read(r.word(redirect.Hdoc.Parts), false)
		}
	}
}

func (r *reader) assign(name, value string) {
	r.vars[name] = value[:min(len(value), maxScript)] // each assignment may double it
	if name == "GIT_DIR" || name == "GIT_WORK_TREE" {
		r.enter(value)
	}
}

func (r *reader) words(words []*syntax.Word) []string {
	texts := make([]string, len(words))
	for i, word := range words {
		texts[i] = r.word(word.Parts)
	}
	return texts
}

// word returns a word's text as far as it can be known without running anything.
func (r *reader) word(parts []syntax.WordPart) string {
	var text strings.Builder
	for _, part := range parts {
		switch part := part.(type) {
		case *syntax.Lit:
			text.WriteString(strings.ReplaceAll(part.Value, `\`, ""))
		case *syntax.SglQuoted:
			text.WriteString(part.Value)
		case *syntax.DblQuoted:
			text.WriteString(r.word(part.Parts))
		case *syntax.ParamExp:
			if part.Param != nil {
				text.WriteString(r.variable(part.Param.Value))
			}
		}
	}
	return text.String()
}

func (r *reader) variable(name string) string {
	if value, set := r.vars[name]; set {
		return value
	}
	if name == "PWD" {
		return r.dir
	}
	return os.Getenv(name)
}

func (r *reader) path(word string) string {
	if word == "~" || strings.HasPrefix(word, "~/") {
		word = os.Getenv("HOME") + word[1:]
	}
	if filepath.IsAbs(word) {
		return filepath.Clean(word)
	}
	return filepath.Join(r.dir, word)
}

func (r *reader) enter(word string) string {
	dir := r.path(word)
	if !slices.Contains(r.Dirs, dir) {
		r.Dirs = append(r.Dirs, dir)
	}
	return dir
}

// mayEnter notes an argument that names folders.
func (r *reader) mayEnter(word string) {
	if word == "" || word[0] == '-' {
		return
	}
	matches, _ := filepath.Glob(r.path(word)) // a bad pattern names nothing
	for _, match := range matches[:min(len(matches), 100)] {
		if info, err := os.Stat(match); err == nil && info.IsDir() {
			r.enter(match)
		}
	}
}
