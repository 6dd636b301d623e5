package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/AlecAivazis/survey/v2"

	"tares/crew"
	"tares/crew/settings"
	"tares/doctor"
	"tares/internal/claude"
	"tares/internal/text"
)

// interview asks for the settings that the flags leave open.
type interview struct {
	ui    *terminal
	flags *crewFlags
	*settings.Settings
}

// firstRun settles the answers of a new crew.
func (q interview) firstRun(ctx context.Context) error {
	asks := q.ui.interactive && !q.flags.yes
	given := q.flags.gives("challenger") && q.flags.gives("builders") && q.flags.gives("repo.test")
	if !asks && !q.flags.yes && !given {
		return usageErrorf("this crew has no answers yet, and there is no terminal to ask on.\n" +
			"Add --yes to take the defaults, or give --challenger[=false], --builders N and --test CMD; --setup, --budget and --base are optional")
	}
	twoAccounts := make(chan bool, 1)
	go func() { twoAccounts <- q.Account == settings.AccountDefault && keyHidesSubscription(ctx) }()
	if !q.flags.gives("challenger") {
		codex := doctor.Codex(ctx, crew.Codex(*q.Settings))
		if q.Challenger = codex.Status != doctor.Fail; !q.Challenger {
			q.ui.notef("%s %s. Without it no commit is challenged; the fix is `%s`.", q.ui.errStyle.warn("Codex does not work:"), text.Line(codex.Detail), codex.Fix)
		}
	}
	choice := <-twoAccounts
	if choice {
		q.Account = settings.AccountSubscription // a bill should not come as a surprise
	}
	if asks {
		return q.ask(choice)
	}
	return q.takeAsGiven()
}

// keyHidesSubscription reports whether Claude Code would bill the API key although it has a login.
func keyHidesSubscription(ctx context.Context) bool {
	if os.Getenv(claude.APIKeyVariable) == "" {
		return false
	}
	login, _ := claude.LoginWithout(ctx, claude.APIKeyVariable) // the doctor reports a Claude Code that does not run
	return login.Subscription()
}

func (q interview) takeAsGiven() error {
	for _, repo := range q.Repos {
		if strings.TrimSpace(repo.Test) == "" {
			return usageErrorf("there is no test command for %s, and Tares invents none; add --test CMD", repo.Path)
		}
	}
	q.summarize()
	return nil
}

// ask puts the two questions, and has the rest confirmed.
func (q interview) ask(account bool) (err error) {
	if !q.flags.gives("challenger") {
		var wanted bool
		if err = q.ui.ask(&survey.Confirm{Message: "Should a second model (Codex) check every commit?", Default: q.Challenger}, &wanted); err == nil && wanted != q.Challenger {
			err = q.set("challenger", strconv.FormatBool(wanted), "")
		}
	}
	if err == nil && !q.flags.gives("builders") {
		err = q.input("How many builders?", "builders", strconv.Itoa(q.Builders), "")
	}
	if err == nil && account {
		err = q.askAccount()
	}
	if err != nil {
		return err
	}
	return q.confirm()
}

func (q interview) askAccount() error {
	var choice int
	err := q.ui.ask(&survey.Select{
		Message: claude.APIKeyVariable + " is set, and would override your subscription. Which pays?",
		Options: []string{"the subscription", "the API key"},
	}, &choice)
	return cmp.Or(err, q.set("account", []string{settings.AccountSubscription, settings.AccountAPIKey}[choice], ""))
}

func (q interview) confirm() error {
	for _, repo := range q.Repos {
		if strings.TrimSpace(repo.Test) == "" {
			if err := q.input("Which command runs the tests of "+repo.Name+"?", "repo.test", "", repo.Name); err != nil {
				return err
			}
		}
	}
	for {
		q.summarize()
		var agreed bool
		if err := q.ui.ask(&survey.Confirm{Message: "Is that right?", Default: true}, &agreed); err != nil || agreed {
			return err
		}
		if err := q.revise(); err != nil {
			return err
		}
	}
}

func (q interview) revise() error {
	for _, repo := range q.Repos {
		for _, question := range [][3]string{
			{"Base branch", "repo.base", repo.Base}, {"Set-up command", "repo.setup", repo.Setup}, {"Test command", "repo.test", repo.Test},
		} {
			if err := q.input(question[0]+" of "+repo.Name+":", question[1], question[2], repo.Name); err != nil {
				return err
			}
		}
	}
	return q.input("Budget for each run, in dollars, or unlimited:", "budget", strings.TrimPrefix(budget(q.Budget), "$"), "")
}

// input asks for one setting until it gets a valid answer.
func (q interview) input(message, key, current, repo string) error {
	var answer string
	return q.ui.ask(&survey.Input{Message: message, Default: current}, &answer, survey.WithValidator(func(typed any) error {
		switch value := strings.TrimSpace(fmt.Sprint(typed)); {
		case value == "" && key == "repo.test":
			return errors.New("nothing lands untested; type `true` if there are no tests")
		case value == current:
			return nil
		default:
			return q.set(key, value, repo)
		}
	}))
}

// set takes an answer, unless it is not valid.
func (q interview) set(key, value, repo string) error {
	changed := *q.Settings
	changed.Repos = slices.Clone(changed.Repos)
	if err := cmp.Or(changed.Set(key+"="+value, changed.Repo(repo)), changed.Check()); err != nil {
		return err
	}
	*q.Settings, q.flags.typed = changed, append(q.flags.typed, answer{repo, key + "=" + value})
	return nil
}

func (q interview) summarize() {
	rows := [][]string{{"Challenger", either(q.Challenger, "Codex reviews every plan and commit", "off")}, {"Builders", strconv.Itoa(q.Builders)}}
	for _, repo := range q.Repos {
		if len(q.Repos) > 1 {
			rows = append(rows, []string{"Repository", repo.Path})
		}
		rows = append(rows, []string{"Base", repo.Base + landing(*q.Settings)}, []string{"Set-up", repo.Setup}, []string{"Check", repo.Check}, []string{"Tests", repo.Test})
	}
	account := map[string]string{settings.AccountSubscription: "your Claude subscription", settings.AccountAPIKey: claude.APIKeyVariable}[q.Account]
	if account == "" {
		account = either(os.Getenv(claude.APIKeyVariable) != "", claude.APIKeyVariable, "Claude Code's login")
	}
	if !q.Sandbox || q.TrustTests {
		rows = append(rows, []string{"Sandbox", either(q.Sandbox, "not for set-up, checks and tests", "off")})
	}
	rows = append(rows, []string{"Budget", budget(q.Budget) + " a run, " + budget(q.TicketBudget) + " a ticket"}, []string{"Paid by", account})
	var shown [][]string
	for _, row := range rows {
		if row[1] != "" {
			shown = append(shown, []string{q.ui.errStyle.dim(row[0]), text.Line(row[1])})
		}
	}
	q.ui.notef("\n  %s\n", strings.Join(columns(shown), "\n  "))
}

func landing(s settings.Settings) string {
	switch {
	case s.Merge == settings.MergePull:
		return ", by pull request"
	case s.Push:
		return ", pushed to its remote"
	case s.Merge == settings.MergeApprove:
		return ", after you approve each merge"
	}
	return ""
}

func budget(amount float64) string {
	if math.IsInf(amount, 1) {
		return "unlimited"
	}
	return "$" + strings.TrimSuffix(strconv.FormatFloat(amount, 'f', 2, 64), ".00")
}
