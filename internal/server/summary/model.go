package summary

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/anthropics/anthropic-sdk-go/v2/option"

	"tares/internal/claude"
	"tares/internal/config"
	"tares/internal/proc"
)

// DefaultModel writes summaries unless the settings name another.
const DefaultModel = anthropic.ModelClaudeSonnet5_5

//nolint:revive,staticcheck // a sentence for the console
var errNoModel = errors.New("The written part needs a model. Add an Anthropic API key under Settings > Model providers, or start the server with ANTHROPIC_API_KEY set.")

// Key returns the API key that summaries use and where it comes from, or "" twice.
func (w *Writer) Key(ctx context.Context) (key, source string, err error) {
	if key, err = w.Store.ProviderKey(ctx); key != "" || err != nil {
		return key, "saved here", err
	}
	if key = os.Getenv(claude.APIKeyVariable); key != "" {
		return key, "from " + claude.APIKeyVariable, nil
	}
	return "", "", nil
}

func (w *Writer) ask(ctx context.Context, system, request string) (answer string, err error) {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Minute)
	defer cancel()
	settings, err := w.Store.Settings(ctx)
	if err != nil {
		return "", err
	}
	key, _, err := w.Key(ctx)
	switch {
	case err != nil:
	case key != "":
		answer, err = askAPI(ctx, key, cmp.Or(settings.Model, DefaultModel), system, request)
	case w.MayUseLogin:
		answer, err = askClaudeCode(ctx, cmp.Or(settings.Model, "sonnet"), system, request)
	default:
		err = errNoModel
	}
	if err == nil && strings.TrimSpace(answer) == "" {
		err = errors.New("its answer was empty")
	}
	return answer, err
}

func askAPI(ctx context.Context, key, model, system, request string) (string, error) {
	options := []option.RequestOption{option.WithoutEnvironmentDefaults(), option.WithAPIKey(key), option.WithMaxRetries(0)} // the job retries
	if base := os.Getenv("ANTHROPIC_BASE_URL"); base != "" {
		options = append(options, option.WithBaseURL(base))
	}
	client := anthropic.NewClient(options...)
	message, err := client.Messages.New(ctx, anthropic.MessageNewParams{
		Model: model, MaxTokens: 8000,
		System:   []anthropic.TextBlockParam{{Text: system}},
		Messages: []anthropic.MessageParam{anthropic.NewUserMessage(anthropic.NewTextBlock(request))},
	})
	if err != nil {
		return "", err
	}
	var answer strings.Builder
	for _, block := range message.Content {
		answer.WriteString(block.Text)
	}
	return answer.String(), nil
}

// askClaudeCode uses the person's login. With no tools, plugins or hooks, the
// run can do nothing but answer, and is not itself recorded.
func askClaudeCode(ctx context.Context, model, system, request string) (string, error) {
	if login, err := claude.LoginWithout(ctx); err != nil || !login.LoggedIn {
		return "", fmt.Errorf("%w Signing in with `claude auth login` works too.", errNoModel) //nolint:revive,staticcheck // as above
	}
	message, err := json.Marshal(struct {
		Type     string            `json:"type"`
		Composed bool              `json:"client_composed"` // or else an @path in the record would attach that file
		Message  map[string]string `json:"message"`
	}{"user", true, map[string]string{"role": "user", "content": request}})
	if err != nil {
		return "", err
	}
	out, err := proc.Cmd{
		Name: claude.Program, Dir: config.Path("server"), Stdin: strings.NewReader(string(message) + "\n"), Unset: []string{"CLAUDECODE"},
		Args: []string{"-p", "--safe-mode", "--tools", "", "--no-session-persistence", "--model=" + model, "--system-prompt", system,
			"--input-format", "stream-json", "--output-format", "stream-json", "--verbose"},
	}.Run(ctx)
	for line := range strings.Lines(string(out.Stdout)) {
		var result struct {
			Type, Result string
			Failed       bool `json:"is_error"`
		}
		if json.Unmarshal([]byte(line), &result) == nil && result.Type == "result" {
			if result.Failed {
				return "", errors.New(result.Result)
			}
			return result.Result, nil
		}
	}
	return "", err
}
