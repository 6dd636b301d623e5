package main

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"tares/crew"
	"tares/crew/settings"
	"tares/internal/git"
	"tares/internal/text"
)

// crewFlags are the answers that `crew up` and `crew setup` take on the command line.
type crewFlags struct {
	flags *pflag.FlagSet
	dirs  []string
	set   []string
	yes   bool
	named []string // the repositories that the flags are about
	typed []answer // at the prompts
}

// answer is a setting as KEY=VALUE, for one repository.
type answer struct{ repo, assignment string }

// flagSettings gives the setting that each flag stands for.
var flagSettings = map[string]string{
	"base": "repo.base", "setup": "repo.setup", "check": "repo.check", "test": "repo.test",
	"builders": "builders", "challenger": "challenger", "merge": "merge", "push": "push",
	"trust-tests": "trust_tests", "sandbox": "sandbox", "budget": "budget",
}

func (f *crewFlags) add(cmd *cobra.Command) {
	defaults, flags := settings.Defaults(), cmd.Flags()
	f.flags, flags.SortFlags = flags, false
	flags.StringArrayVar(&f.dirs, "repo", nil, "also work on the repository at `DIR` (repeatable)")
	flags.String("base", "", "land work on `BRANCH`")
	flags.Int("builders", defaults.Builders, "build `N` tickets at once")
	flags.Bool("challenger", defaults.Challenger, "have Codex review every plan and commit")
	flags.String("merge", defaults.Merge, "merge `auto`, or after you approve, or by pr")
	flags.Bool("push", false, "land on the current branch's remote")
	flags.String("setup", "", "install dependencies with `CMD`")
	flags.String("check", "", "run the quick `CMD` beside the reviewer")
	flags.String("test", "", "test with `CMD` before each merge")
	flags.Bool("trust-tests", false, "run set-up, checks and tests outside the sandbox")
	flags.Bool("sandbox", defaults.Sandbox, "run builders' commands in Claude Code's sandbox")
	flags.String("budget", fmt.Sprint(defaults.Budget), "spend at most `USD` in a run, or unlimited")
	flags.StringArrayVar(&f.set, "set", nil, "give any setting as `KEY=VALUE`, such as builder.model=opus (repeatable)")
	flags.BoolVarP(&f.yes, "yes", "y", false, "take the defaults, and ask nothing")
	completeFlag(cmd, "merge", settings.MergeAuto, settings.MergeApprove, settings.MergePull)
	// These fail only for a flag that does not exist.
	_ = cmd.MarkFlagDirname("repo")
	_ = cmd.RegisterFlagCompletionFunc("base", completeBranches)
	_ = cmd.RegisterFlagCompletionFunc("set", cobra.FixedCompletions(settings.Keys(), cobra.ShellCompDirectiveNoFileComp|cobra.ShellCompDirectiveNoSpace))
}

// assignments returns the flags that were given, as settings.
func (f *crewFlags) assignments() (all []string) {
	f.flags.Visit(func(flag *pflag.Flag) {
		if key, ok := flagSettings[flag.Name]; ok {
			all = append(all, key+"="+flag.Value.String())
		}
	})
	return append(all, f.set...)
}

func (f *crewFlags) any() bool { return len(f.dirs)+len(f.assignments())+len(f.typed) > 0 }

// gives reports whether the command line has a setting.
func (f *crewFlags) gives(key string) bool {
	return slices.ContainsFunc(f.assignments(), func(a string) bool { return strings.HasPrefix(strings.ToLower(a), key+"=") })
}

// open returns the crew of this repository, or outside any, of the first --repo. Every --repo joins it.
func (f *crewFlags) open(ctx context.Context) (*crew.Crew, error) {
	if err := refuseStations(); err != nil {
		return nil, err
	}
	// Mistakes are found before anything is made.
	trial := settings.Defaults()
	trial.Repos, f.named = []settings.Repo{{Name: "trial", Path: "."}}, []string{"trial"}
	if err := f.assign(&trial); err != nil {
		return nil, err
	}
	for _, dir := range f.dirs {
		if info, err := os.Stat(dir); err != nil || !info.IsDir() {
			return nil, usageErrorf("--repo %s is not a folder; give the path of a repository", text.ShellWord(dir))
		}
	}
	home := "."
	if _, err := git.Open(ctx, home); err != nil && len(f.dirs) > 0 {
		home = f.dirs[0]
	}
	c, err := crew.Ensure(ctx, home)
	if err != nil {
		return nil, err
	}
	if f.named = nil; len(f.dirs) == 0 || !c.Repo(c.Here).Answered() {
		f.named = []string{c.Here}
	}
	for _, dir := range f.dirs {
		name, err := c.Enrol(ctx, dir)
		if err != nil {
			c.Close()
			return nil, err
		}
		f.named = append(f.named, name)
	}
	return c, nil
}

func (f *crewFlags) assign(s *settings.Settings) error {
	s.Repos = slices.Clone(s.Repos)
	var answers []answer
	for _, assignment := range f.assignments() {
		for _, name := range f.named {
			answers = append(answers, answer{name, assignment})
		}
	}
	for _, a := range append(answers, f.typed...) {
		if err := s.Set(a.assignment, s.Repo(a.repo)); err != nil {
			return usageErrorf("%w", err)
		}
	}
	if err := s.Check(); err != nil {
		return usageErrorf("%w", err)
	}
	return nil
}

// apply returns s with the flags, and with proposals for what a repository has not answered.
func (f *crewFlags) apply(ctx context.Context, s settings.Settings) (settings.Settings, error) {
	before := s
	s.Repos = slices.Clone(s.Repos)
	for i, repo := range s.Repos {
		if !repo.Answered() {
			s.Repos[i].Setup, s.Repos[i].Test = crew.ProposeCommands(repo.Path)
		}
	}
	err := f.assign(&s)
	for i, repo := range s.Repos {
		// What is pushed lands on the person's own branch, not on the one made to avoid that.
		if err == nil && (!repo.Answered() || repo.Base == crew.WorkBranch && s.Remote() && !before.Remote() && !f.gives("repo.base")) {
			s.Repos[i].Base, err = crew.ProposeBase(ctx, repo.Path, s.Remote())
		}
	}
	if err == nil && before.Answered() && s.Looser(before) {
		err = refuseModels("lower a crew's guards")
	}
	return s, err
}
