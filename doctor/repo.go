package doctor

import (
	"cmp"
	"context"
	"errors"
	"os"
	"regexp"
	"strings"

	"golang.org/x/mod/semver"
	"mvdan.cc/sh/v3/syntax"

	"tares/internal/git"
	"tares/internal/proc"
	"tares/internal/text"
)

const oldestGit = "2.39"

var versionNumber = regexp.MustCompile(`\d+\.\d+(\.\d+)?`)

// version asks a program for its version number.
func version(ctx context.Context, program string) (string, error) {
	out, err := proc.Cmd{Name: program, Args: []string{"--version"}}.Run(ctx)
	number := string(versionNumber.Find(out.Stdout))
	if err == nil && number == "" {
		err = errors.New("it prints no version")
	}
	return number, err
}

func older(version, than string) bool { return semver.Compare("v"+version, "v"+than) < 0 }

func (e *exam) checkGit(ctx context.Context, dir string) Check {
	number, err := version(ctx, "git")
	if err != nil {
		return failf(proc.InstallCommand("git", "git"), "git does not run: %v", err)
	}
	if older(number, oldestGit) {
		return failf(proc.InstallCommand("git", "git"), "git %s is too old; Tares needs %s or later", number, oldestGit)
	}
	here := "git -C " + text.ShellWord(dir)
	repo, err := git.Open(ctx, dir)
	if err != nil {
		exit, refused := errors.AsType[*proc.ExitError](err)
		if refused && !strings.Contains(exit.Stderr, "not a git repository") {
			return failf(here+" status", "git cannot work in %s: %s", dir, exit.Stderr)
		}
		return failf("git init "+text.ShellWord(dir), "%s is not in a git repository", dir)
	}
	// Git would otherwise make up an identity from the host's name.
	strict := repo.With("GIT_CONFIG_PARAMETERS=" + strings.TrimSpace(os.Getenv("GIT_CONFIG_PARAMETERS")+" 'user.useConfigOnly=true'"))
	author, err := strict.Output(ctx, "var", "GIT_AUTHOR_IDENT")
	if err != nil || strict.Run(ctx, "var", "GIT_COMMITTER_IDENT") != nil {
		return failf(`git config --global user.name "Your Name" && git config --global user.email you@example.com`,
			"git does not know whose name to put on commits")
	}
	author = author[:strings.LastIndexByte(author, '>')+1]

	current, err := repo.Branch(ctx)
	base := cmp.Or(e.Bases[dir], current)
	if err != nil {
		return failf(here+" status", "%v", err)
	} else if base == "" {
		return failf(here+" switch -", "HEAD is detached, so there is no branch for work to land on")
	}
	switch tip, err := repo.Resolve(ctx, "refs/heads/"+base); {
	case err != nil:
		return failf(here+" status", "%v", err)
	case tip == "" && base == current:
		return failf(here+` commit --allow-empty -m "Start"`, "the base branch %s has no commit yet", base)
	case tip == "":
		return failf(here+" branch "+text.ShellWord(base)+" "+startOf(ctx, repo.Repo, base),
			"the base branch %s does not exist; make it, or choose another with `tares factory crew setup --base BRANCH`", base)
	}
	return okf("git %s, base branch %s, commits as %s", number, base, author)
}

// startOf says where a missing branch should begin.
func startOf(ctx context.Context, repo git.Repo, branch string) string {
	if tip, _ := repo.Resolve(ctx, "refs/remotes/origin/"+branch); tip != "" {
		return text.ShellWord("origin/" + branch)
	}
	return "HEAD"
}

// checkTests looks at the test command without running it, which is a trial's job.
func (e *exam) checkTests(ctx context.Context, dir string) Check {
	const fix = "tares factory crew setup --test 'YOUR TEST COMMAND'"
	command := e.Tests[dir]
	script, err := syntax.NewParser().Parse(strings.NewReader(command), "")
	if err != nil {
		return failf(fix, "`%s` is not a shell command: %v", command, err)
	}
	if len(script.Stmts) == 0 {
		return warnf(fix, "there is no test command, so nothing would test work before it lands")
	}
	if repo, err := git.Open(ctx, dir); err == nil {
		dir = repo.Dir
	}
	if program := firstProgram(script); program != "" {
		lookUp := proc.Cmd{Name: "sh", Args: []string{"-c", `command -v "$0"`, program}, Dir: dir}
		if _, err := lookUp.Run(ctx); err != nil {
			return warnf(fix, "`%s` needs %s, which is missing unless the set-up installs it", command, program)
		}
	}
	return okf("`%s` can start; --trial runs it", command)
}

// firstProgram returns what a script runs first, or "" if that is known only
// once it runs. Later commands may depend on what earlier ones do.
func firstProgram(script *syntax.File) string {
	for node := range syntax.Preorder(script) {
		if call, ok := node.(*syntax.CallExpr); ok {
			if len(call.Args) == 0 || len(call.Assigns) > 0 || strings.HasPrefix(call.Args[0].Lit(), "~") {
				return ""
			}
			return call.Args[0].Lit()
		}
	}
	return ""
}
