// Package settings reads and writes the TOML file that configures a crew.
package settings

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"
	"unicode"

	"tares/crew/board"
	"tares/internal/codex"
	"tares/internal/text"
)

// Format is the version of the file.
const Format = 1

// MaxBuilders bounds the builders, each of which holds some 150 MB.
const MaxBuilders = 32

// Ways to merge.
const (
	MergeAuto    = "auto"
	MergeApprove = "approve"
	MergePull    = "pr"
)

// AutoSetup stands for whatever set-up command suits the tree, for a project that has no manifest yet.
const AutoSetup = "auto"

// Accounts that can pay for Claude.
const (
	AccountDefault      = ""
	AccountAPIKey       = "api-key"
	AccountSubscription = "subscription"
)

// Settings is a crew's answers.
type Settings struct {
	Format        int     `toml:"format"`
	Challenger    bool    `toml:"challenger" comment:"Codex reviews every plan and commit."`
	Builders      int     `toml:"builders"`
	Budget        float64 `toml:"budget" comment:"Dollars for each run and for each ticket; inf is unlimited."`
	TicketBudget  float64 `toml:"ticket_budget"`
	Account       string  `toml:"account" comment:"\"subscription\" keeps ANTHROPIC_API_KEY from stations; \"api-key\" does not."`
	Merge         string  `toml:"merge" comment:"auto, approve or pr."`
	PullRequests  string  `toml:"pull_requests" comment:"With merge = \"pr\": one for each ticket, or for each goal."`
	Push          bool    `toml:"push" comment:"Land on the base's remote."`
	Sandbox       bool    `toml:"sandbox"`
	TrustTests    bool    `toml:"trust_tests" comment:"Run set-up, checks and tests outside the sandbox."`
	ParallelTests int     `toml:"parallel_tests"`
	StopAt        string  `toml:"stop_at" comment:"No new ticket starts after this time of day, such as \"06:30\"."`
	Notify        string  `toml:"notify" comment:"A command to run for each new desk item, in place of a desktop notification."`
	Release       string  `toml:"release" comment:"The project's release command. Setting it turns the releaser on."`

	Repos []Repo `toml:"repo"`

	Orchestrator Model  `toml:"orchestrator" comment:"An empty model or effort is the CLI's own default."`
	Builder      Model  `toml:"builder"`
	Reviewer     Model  `toml:"reviewer"`
	Releaser     Model  `toml:"releaser"`
	Codex        Codex  `toml:"codex"`
	Timing       Timing `toml:"timing"`
}

// Repo is a repository that the crew works on.
type Repo struct {
	Name     string `toml:"name"`
	Path     string `toml:"path"`
	Base     string `toml:"base"`
	Setup    string `toml:"setup" comment:"Installs dependencies. It runs again when a lockfile changes."`
	Check    string `toml:"check" comment:"Something quick, such as a linter, run beside the reviewer."`
	Test     string `toml:"test"`
	Teardown string `toml:"teardown" comment:"Runs before a workspace is removed."`
}

// Model is what a role runs on.
type Model struct {
	Model  string `toml:"model"`
	Effort string `toml:"effort"`
}

// Codex is the challenger's model, and the prices by which its tokens count against the budget.
type Codex struct {
	Model
	InputPrice  float64 `toml:"input_price" comment:"Dollars for a million tokens. Codex reports no price, so these are guesses until you set yours."`
	CachedPrice float64 `toml:"cached_price"`
	OutputPrice float64 `toml:"output_price"`
}

// Timing holds deadlines and waits.
type Timing struct {
	Tests  Duration `toml:"tests" comment:"For each set-up, check or test run."`
	Review Duration `toml:"review" comment:"For each Codex run."`
	Stall  Duration `toml:"stall" comment:"How long a station may be silent."`
	Pause  Duration `toml:"pause" comment:"The first wait after a limit or outage of unknown length. It doubles, up to 32 times this."`
	Poll   Duration `toml:"poll" comment:"Between looks at a pull request."`
}

// Duration is written as "90s" or "10m".
type Duration struct{ time.Duration }

// MarshalText writes it.
func (d Duration) MarshalText() ([]byte, error) { return []byte(d.String()), nil }

// UnmarshalText reads it.
func (d *Duration) UnmarshalText(text []byte) error {
	length, err := time.ParseDuration(strings.ToLower(strings.TrimSpace(string(text))))
	if err != nil || length <= 0 {
		return fmt.Errorf("%q is not a length of time such as \"90s\" or \"10m\"", text)
	}
	d.Duration = length
	return nil
}

// Defaults returns the settings of a crew that has answered nothing.
func Defaults() Settings {
	return Settings{
		Format: Format, Challenger: true, Builders: 2, Budget: 50, TicketBudget: 20,
		Merge: MergeAuto, PullRequests: "ticket", Sandbox: true, ParallelTests: 1,
		Codex: Codex{InputPrice: 5, CachedPrice: 0.5, OutputPrice: 30},
		Timing: Timing{
			Tests: Duration{30 * time.Minute}, Review: Duration{10 * time.Minute}, Stall: Duration{25 * time.Minute},
			Pause: Duration{time.Minute}, Poll: Duration{30 * time.Second},
		},
	}
}

// Answered reports whether the first `crew up` has had its answers.
func (s Settings) Answered() bool { return slices.ContainsFunc(s.Repos, Repo.Answered) }

// Answered reports whether the repository has had its answers.
func (r Repo) Answered() bool { return r.Base != "" }

// Repo returns one of the repositories, or nil.
func (s Settings) Repo(name string) *Repo {
	if i := slices.IndexFunc(s.Repos, func(r Repo) bool { return r.Name == name }); i >= 0 {
		return &s.Repos[i]
	}
	return nil
}

// Looser reports whether s drops a guard that before had.
func (s Settings) Looser(before Settings) bool {
	return before.Challenger && !s.Challenger || before.Sandbox && !s.Sandbox || !before.TrustTests && s.TrustTests ||
		before.Merge != MergeAuto && s.Merge == MergeAuto || s.Budget > before.Budget || s.TicketBudget > before.TicketBudget
}

// Remote reports whether work lands on the base's remote.
func (s Settings) Remote() bool { return s.Push || s.Merge == MergePull }

// Model returns a station's model. All judges have the reviewer's.
func (s Settings) Model(role board.Role) Model {
	if role.Judges() {
		role = board.Reviewer
	}
	return *s.models()[role]
}

func (s *Settings) models() map[board.Role]*Model {
	return map[board.Role]*Model{
		board.Orchestrator: &s.Orchestrator, board.Builder: &s.Builder, board.Reviewer: &s.Reviewer, board.Releaser: &s.Releaser,
	}
}

// Rules returns what the board needs to know.
func (s Settings) Rules() board.Rules {
	finite := func(dollars float64) float64 {
		if math.IsInf(dollars, 1) {
			return 0
		}
		return dollars
	}
	rules := board.Rules{
		Builders: s.Builders, Budget: finite(s.Budget), TicketBudget: finite(s.TicketBudget),
		Approve: s.Merge == MergeApprove, Pulls: s.Merge == MergePull, GoalPulls: s.Merge == MergePull && s.PullRequests == "goal",
		Bases: map[string]string{}, Checks: map[string]bool{}, Release: s.Release != "", Pause: s.Timing.Pause.Duration,
	}
	for _, repo := range s.Repos {
		rules.Repos, rules.Checks[repo.Name] = append(rules.Repos, repo.Name), repo.Check != ""
		if rules.Bases[repo.Name] = repo.Base; s.Remote() {
			rules.Bases[repo.Name] = "the remote's " + repo.Base
		}
	}
	return rules
}

// NextStop returns the first stop time after a run's start, or the zero time if there is none.
func (s Settings) NextStop(start time.Time) time.Time {
	clock, err := time.Parse("15:04", s.StopAt)
	if err != nil {
		return time.Time{}
	}
	start = start.Local()
	stop := time.Date(start.Year(), start.Month(), start.Day(), clock.Hour(), clock.Minute(), 0, 0, time.Local)
	if stop.Add(time.Minute).Before(start) {
		return stop.AddDate(0, 0, 1)
	}
	return stop
}

// Check tidies the choices that are words, and says what is wrong with the rest.
func (s *Settings) Check() error {
	var faults []error
	require := func(holds bool, format string, args ...any) {
		if !holds {
			faults = append(faults, fmt.Errorf(format, args...))
		}
	}
	oneOf := func(name string, value *string, choices ...string) {
		*value = strings.ToLower(strings.TrimSpace(*value))
		require(slices.Contains(choices, *value), "%s is %q; choose from %q, of which the nearest is %q", name, *value, choices, text.Nearest(*value, choices))
	}
	oneOf("merge", &s.Merge, MergeAuto, MergeApprove, MergePull)
	oneOf("pull_requests", &s.PullRequests, "ticket", "goal")
	oneOf("account", &s.Account, AccountDefault, AccountAPIKey, AccountSubscription)
	for role, model := range s.models() {
		oneOf(string(role)+".effort", &model.Effort, "", "low", "medium", "high", "xhigh", "max")
	}
	oneOf("codex.effort", &s.Codex.Effort, append([]string{""}, codex.Efforts...)...)
	require(s.Builders >= 1 && s.Builders <= MaxBuilders, "builders is %d; choose from 1 to %d", s.Builders, MaxBuilders)
	require(s.ParallelTests >= 1, "parallel_tests must be at least 1")
	require(s.Budget > 0 && s.TicketBudget > 0, "a budget must be above 0, or unlimited (inf)")
	for _, price := range []float64{s.Codex.InputPrice, s.Codex.CachedPrice, s.Codex.OutputPrice} {
		require(price >= 0 && !math.IsInf(price, 0), "%v is not a price for Codex's tokens", price)
	}
	require(s.StopAt == "" || !s.NextStop(time.Now()).IsZero(), "stop_at is %q; give a time of day such as \"06:30\"", s.StopAt)
	require(len(s.Repos) > 0, "there is no [[repo]]")
	names := map[string]bool{}
	for _, repo := range s.Repos {
		require(repo.Path != "" && repo.Name == Name(repo.Name) && !names[repo.Name], "each [[repo]] needs a path and a name of its own, in letters, digits and dashes; %q has not", repo.Name)
		names[repo.Name] = true
	}
	return errors.Join(faults...)
}

// Name turns a folder's name into one that is safe in paths and labels.
func Name(folder string) string {
	name := strings.Trim(strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) || r == '_' || r == '.' {
			return r
		}
		return '-'
	}, folder), ".-")
	return cmp.Or(name, "repo")
}
