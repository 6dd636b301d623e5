package doctor

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"tares/internal/codex"
	"tares/internal/text"
)

const testedCodex = "0.177.4"

func (e *exam) checkCodex(ctx context.Context) Check {
	check := Codex(ctx, e.Codex)
	if check.Status == Fail && !e.Challenger {
		check.Status = Warn
		check.Detail += "; only the challenger needs it"
	}
	return check
}

// Codex checks whether the Codex CLI can review, and fails if it cannot. It
// spends no tokens, so it sees that there are credentials, not that they are good.
func Codex(ctx context.Context, cli codex.CLI) (check Check) {
	defer func() { check.ID = "codex" }()
	number, err := cli.Version(ctx)
	if failure, ok := errors.AsType[*codex.Failure](err); ok && failure.Kind == codex.Missing {
		return failf(codex.InstallCommand, "the Codex CLI is not installed")
	} else if err != nil {
		return failf(codex.InstallCommand, "the Codex CLI does not run: %s", cause(err))
	}
	sandbox := make(chan error, 1)
	go func() { sandbox <- cli.Preflight(ctx, os.TempDir(), "") }()
	signIn := codexSignIn(ctx, cli)
	switch err := <-sandbox; {
	case signIn.Status != OK:
		return failf(signIn.Fix, "Codex %s %s", number, signIn.Detail)
	case err != nil && restrictsNamespaces():
		return failf(allowNamespaces, "%s", cause(err))
	case err != nil:
		return failf(codex.InstallCommand+" && codex sandbox -- true", "%s", cause(err))
	case older(number, testedCodex):
		return warnf(codex.InstallCommand, "Codex %s is older than %s, which Tares is tested with", number, testedCodex)
	}
	return okf("Codex %s, %s, and its sandbox starts", number, signIn.Detail)
}

// cause leaves out a failure's advice, which is to run these checks.
func cause(err error) string {
	if failure, ok := errors.AsType[*codex.Failure](err); ok {
		return failure.Cause
	}
	return err.Error()
}

// codexSettings is the part of Codex's config.toml that says who answers its requests.
type codexSettings struct {
	Provider  string `toml:"model_provider"`
	Providers map[string]struct {
		KeyVariable string `toml:"env_key"`
		UsesLogin   bool   `toml:"requires_openai_auth"`
	} `toml:"model_providers"`
}

// codexSignIn looks beyond `codex login status`, which fails for a key in the
// environment and for a custom provider, though both work.
func codexSignIn(ctx context.Context, cli codex.CLI) Check {
	var settings codexSettings
	for _, path := range []string{"/etc/codex/config.toml", filepath.Join(codex.Home(), "config.toml")} {
		file, _ := os.ReadFile(path) // both are optional
		if err := toml.Unmarshal([]byte(text.Decode(file)), &settings); err != nil {
			return failf("${EDITOR:-vi} "+text.ShellWord(path), "cannot read its settings: %v", err)
		}
	}
	name := cmp.Or(settings.Provider, "openai")
	switch provider := settings.Providers[name]; {
	case provider.KeyVariable != "" && strings.TrimSpace(os.Getenv(provider.KeyVariable)) == "":
		return failf("export "+text.ShellWord(provider.KeyVariable)+"=YOUR_KEY", "has no key for the provider %s", name)
	case provider.KeyVariable != "" || name != "openai" && !provider.UsesLogin:
		return okf("with the provider %s", name)
	case os.Getenv("CODEX_API_KEY") != "":
		return okf("with CODEX_API_KEY")
	}
	switch stored, said, err := cli.LoginStatus(ctx); {
	case err != nil:
		return failf("codex login", "cannot say whether it is signed in: %s", cause(err))
	case !stored && !strings.Contains(said, "Not logged in"):
		return failf("codex login", "cannot use its login: %s", text.Tail(said, 200))
	case !stored:
		return failf("codex login", "is not signed in")
	}
	return okf("signed in")
}
