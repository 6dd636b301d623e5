package main

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"

	"tares/challenger"
	"tares/crew"
	"tares/crew/settings"
	"tares/crew/workspace"
	"tares/doctor"
	"tares/internal/git"
	"tares/internal/text"
)

// doctorInput asks whether a crew with these settings will work.
func doctorInput(s settings.Settings) doctor.Input {
	input := doctor.Input{Challenger: s.Challenger, Codex: crew.Codex(s), Sandbox: s.Sandbox, Bases: map[string]string{}, Tests: map[string]string{}}
	for _, repo := range s.Repos {
		input.Repos, input.Bases[repo.Path], input.Tests[repo.Path] = append(input.Repos, repo.Path), repo.Base, repo.Test
		if s.Remote() {
			input.Extra = append(input.Extra, doctor.Single("remote", func(ctx context.Context) doctor.Check {
				remote := workspace.RemoteOf(ctx, repo)
				if err := crew.CheckRemote(ctx, s, repo); err != nil {
					fix := "git -C " + text.ShellWord(repo.Path) + " push --set-upstream " + text.ShellWord(remote) + " " + text.ShellWord(repo.Base)
					if !errors.Is(err, crew.ErrNoRemoteBase) {
						fix = "gh auth login"
					} else if url, _ := (git.Repo{Dir: repo.Path}).Config(ctx, "remote."+remote+".url"); url == "" {
						fix = "git -C " + text.ShellWord(repo.Path) + " remote add " + text.ShellWord(remote) + " URL"
					}
					return doctor.Check{Status: doctor.Fail, Repo: repo.Path, Detail: text.Line(err.Error()), Fix: fix}
				}
				return doctor.Check{Status: doctor.OK, Repo: repo.Path, Detail: remote + " answers, and has " + repo.Base}
			}))
		}
	}
	return input
}

// input checks the crew that there is, or else the one that the defaults would give.
func (opts doctorOptions) input(ctx context.Context) (doctor.Input, error) {
	s, dirs := settings.Defaults(), opts.repos
	var leftovers []string
	switch c, err := crew.Open(ctx, append(dirs, ".")[0]); {
	case err == nil:
		defer c.Close()
		s, leftovers = c.Settings, c.Leftovers()
	case errors.Is(err, crew.ErrNoCrew) || errors.Is(err, git.ErrNoRepository) || errors.Is(err, git.ErrNotInstalled): // the checks say so
	default:
		return doctor.Input{}, err
	}
	if len(dirs) == 0 {
		for _, repo := range s.Repos {
			dirs = append(dirs, repo.Path)
		}
	}
	if len(dirs) == 0 {
		dirs = []string{"."}
	}
	answered, known := s.Answered(), s.Repos
	s.Repos = nil
	for _, dir := range dirs {
		repo, err := examinee(ctx, dir, known)
		if err != nil {
			return doctor.Input{}, err
		}
		if !slices.Contains(s.Repos, repo) {
			s.Repos = append(s.Repos, repo)
		}
	}
	input := doctorInput(s)
	input.Leftovers = leftovers
	if !answered {
		saved := savedPluginOptions()
		options, _ := challenger.ParseOptions(func(name string) string { return saved[name] }) // a session says what is wrong with a saved one
		input.Challenger, input.Codex = false, options.Codex()
	}
	if opts.trial {
		input.Extra = append(input.Extra, doctor.Task{Name: "the trial", Run: func(ctx context.Context) []doctor.Check { return runTrial(ctx, s, answered) }})
	}
	return input, nil
}

// examinee returns the settings of the repository at dir: those that are known, or else proposed ones.
func examinee(ctx context.Context, dir string, known []settings.Repo) (settings.Repo, error) {
	dir, err := filepath.Abs(dir)
	i := slices.IndexFunc(known, func(r settings.Repo) bool { return r.Path == dir })
	if info, statErr := os.Stat(dir); i < 0 && (err != nil || statErr != nil || !info.IsDir()) {
		return settings.Repo{}, usageErrorf("--repo %s is not a folder", dir)
	}
	if i >= 0 && known[i].Answered() {
		return known[i], nil
	}
	if c, err := crew.Open(ctx, dir); err == nil {
		defer c.Close()
		if repo := c.Repo(c.Here); repo.Answered() {
			return *repo, nil
		}
	}
	if checkout, err := git.Open(ctx, dir); err == nil {
		dir = checkout.Dir
	}
	repo := settings.Repo{Name: settings.Name(filepath.Base(dir)), Path: dir}
	repo.Base, _ = git.Repo{Dir: dir}.Branch(ctx) // the check of git says what is wrong
	repo.Setup, repo.Test = crew.ProposeCommands(dir)
	return repo, nil
}

// runTrial takes the repositories in turn, since their suites may share ports.
func runTrial(ctx context.Context, s settings.Settings, answered bool) (checks []doctor.Check) {
	if !answered {
		codex := doctor.Codex(ctx, crew.Codex(s))
		if s.Challenger = codex.Status != doctor.Fail; !s.Challenger {
			checks = append(checks, doctor.Check{ID: "trial.review", Status: doctor.Warn, Detail: "no review was tried, since Codex does not work", Fix: codex.Fix})
		}
	}
	for _, repo := range s.Repos {
		for _, step := range crew.Trial(ctx, s, repo) {
			check := doctor.Check{ID: "trial." + step.Name, Status: doctor.OK, Repo: repo.Path, Detail: step.Detail, Fix: step.Fix}
			if step.Fix != "" {
				check.Status = doctor.Fail
			}
			checks = append(checks, check)
		}
	}
	return checks
}
