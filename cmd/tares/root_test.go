package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/spf13/cobra"

	"tares/internal/rehearsal"
)

func commandTree() *cobra.Command { return newRootCommand(&terminal{out: io.Discard, err: io.Discard}) }

func TestEveryCommandHasHelpWithAnExample(t *testing.T) {
	eachCommand(commandTree(), func(cmd *cobra.Command) {
		if cmd.Short == "" || !strings.Contains(cmd.Example, cmd.CommandPath()) {
			t.Errorf("%s needs a summary, and an example of itself", cmd.CommandPath())
		}
		quotesIn(t, "the help of "+cmd.CommandPath(), cmd.Short+"\n"+cmd.Long+"\n```\n"+cmd.Example+"\n```\n")
	})
}

func TestAMistypedCommandLineIsExplained(t *testing.T) {
	for line, want := range map[string]string{
		"crew up":                                 "did you mean `tares factory crew`?",
		"factory status":                          "did you mean `tares factory crew status`?",
		"factory crew upp":                        "did you mean `tares factory crew up`?",
		"help nonsense":                           `has no command "nonsense"`,
		"version now":                             "takes no argument",
		"factory ticket show":                     "needs ID",
		"factory crew tell T1":                    "needs STATION|TICKET MESSAGE",
		"factory crew up Add discount codes":      "put quotes around",
		"factory crew up --trust-tests false":     "as in --trust-tests=false",
		"factory crew setup --challenger Off":     "as in --challenger=false",
		"factory crew up --push 0":                "as in --push=false",
		"factory crew up -y --sandbox none":       "as in --sandbox=false",
		"factory crew up --bulders 3":             "the nearest is --builders",
		"factory crew up --merge aprove":          `the nearest is "approve"`,
		"factory crew up --set codex.effort=hihg": `the nearest is "high"`,
		"factory crew up --budget lots":           "or unlimited",
		"factory crew report --since 7d":          "such as 72h",
		"factory crew report --since=-1h":         "such as 72h",
		"factory crew up --repo /no/such/folder":  "not a folder",
	} {
		root := commandTree()
		root.SetArgs(strings.Fields(line))
		if exit, ok := errors.AsType[exitError](root.Execute()); !ok || exit.status != exitUsage || !strings.Contains(exit.Error(), want) {
			t.Errorf("tares %s: got %q, want a usage error with %q", line, exit, want)
		}
	}
}

func TestTheManualQuotesOnlyRealCommands(t *testing.T) {
	pages, _ := filepath.Glob(filepath.Join(rehearsal.Root(), "docs", "*.md"))
	quotes := 0
	for _, page := range append(pages, filepath.Join(rehearsal.Root(), "README.md")) {
		markdown, err := os.ReadFile(page)
		if err != nil {
			t.Fatal(err)
		}
		quotes += quotesIn(t, filepath.Base(page), string(markdown))
	}
	if quotes == 0 {
		t.Error("found no command in the manual")
	}
}

func TestQuotesOfWhatDoesNotExistAreCaught(t *testing.T) {
	for _, quote := range []string{"factory crew upp", "factory crew up 'a goal' --bulders 4", "sessions lst", "up [--detatch]", "up -z", "version now"} {
		if checkQuote(quote) == nil {
			t.Errorf("tares %s passed", quote)
		}
	}
}

var (
	markdownCode  = regexp.MustCompile("(?s)```.*?```|`[^`\n]+`")
	quotedCommand = regexp.MustCompile("(?m)(?:^ *|[`(] ?|[$|&;] |=\\S* )tares ([^`\n]+)")
	shellString   = regexp.MustCompile(`"[^"]*"|'[^']*'`)
	commandEnd    = regexp.MustCompile(`[#|;&>)]|  +`)
	commandName   = regexp.MustCompile(`^[a-z][a-z-]*$`)
)

// quotesIn checks the tares commands in a text's code, and counts them.
func quotesIn(t *testing.T, where, markdown string) (count int) {
	t.Helper()
	for _, code := range markdownCode.FindAllString(markdown, -1) {
		for _, match := range quotedCommand.FindAllStringSubmatch(strings.ReplaceAll(code, "\\\n", ""), -1) {
			count++
			if err := checkQuote(match[1]); err != nil {
				t.Errorf("%s quotes `tares %s`: %v", where, match[1], err)
			}
		}
	}
	return count
}

// checkQuote looks up the subcommands and flags of a command line or a synopsis.
func checkQuote(line string) error {
	line = commandEnd.Split(shellString.ReplaceAllString(line, "TEXT"), 2)[0]
	words := strings.FieldsFunc(line, func(r rune) bool { return strings.ContainsRune(` []\`, r) })
	cmd, rest, err := commandTree().Find(words)
	if err != nil {
		return err
	}
	if len(rest) > 0 && commandName.MatchString(rest[0]) && !strings.Contains(cmd.Use, " ") {
		return fmt.Errorf("%s has no command %q", cmd.CommandPath(), rest[0])
	}
	cmd.InitDefaultHelpFlag()
	cmd.InitDefaultVersionFlag()
	for _, word := range rest {
		flag, _, _ := strings.Cut(word, "=")
		name := strings.TrimLeft(flag, "-")
		if name != flag && name != "" && cmd.Flag(name) == nil && (len(name) > 1 || cmd.Flags().ShorthandLookup(name) == nil) {
			return fmt.Errorf("%s has no flag %s", cmd.CommandPath(), flag)
		}
	}
	return nil
}
