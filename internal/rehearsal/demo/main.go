// Command demo runs a crew on a small TypeScript app, from a goal to merged
// commits. Claude Code, Codex, git and the tests are real; the models are scripted.
package main

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/rogpeppe/go-internal/txtar"

	"tares/internal/rehearsal"
	"tares/internal/text"
)

// script holds the app, under shop/, and what the scripted Claude does.
//
//go:embed shop.txtar
var script []byte

const notice = `The models in this demo are SCRIPTED: no account is used, nothing is spent, and it
shows nothing of how well real models build or review. Claude Code, the Codex CLI,
their sandboxes, git and the app's tests are real.`

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "demo:", err)
		os.Exit(1)
	}
}

func run() error {
	// Ctrl-C reaches the crew too, and this program stays to clear up.
	_, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	dir, err := os.MkdirTemp("", "tares-demo-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	world, err := rehearsal.NewWorld(dir)
	if err != nil {
		return err
	}
	defer world.Close()
	shop, err := setScene(world)
	if err != nil {
		return err
	}
	fmt.Println(notice)
	for _, command := range [][]string{
		{"tares", "factory", "crew", "up", "Show the total of a cart, with discount codes", "--yes", "--until-done"},
		{"tares", "factory", "crew", "logs", "T1"},
		{"tares", "factory", "crew", "report"},
		{"git", "--no-pager", "log", "--oneline"},
	} {
		if err := show(world, shop, command); err != nil {
			return err
		}
	}
	fmt.Printf("\n%s\n", notice)
	return checkStory(world, shop)
}

func setScene(world *rehearsal.World) (shop string, err error) {
	files := rehearsal.Files{}
	for _, file := range txtar.Parse(script).Files {
		if name, ok := strings.CutPrefix(file.Name, "shop/"); ok {
			files[name] = strings.ReplaceAll(string(file.Data), "$TYPESCRIPT", rehearsal.Tool("typescript", "node_modules", "typescript"))
		} else if err := world.Claude.ParseScenes(string(file.Data)); err != nil {
			return "", err
		}
	}
	world.Codex.Flag(rehearsal.Flag{
		Text: flaw, Priority: 1, Title: "The total ignores quantities",
		Body: "Three of an item are charged as one. Multiply each price by its quantity, and test a quantity above one.",
	})
	if os.Getenv("NO_COLOR") != "" {
		world.Setenv("NO_COLOR", "1")
	}
	return world.NewRepo("shop", files)
}

// flaw is in the first version of a commit, and the scripted Codex objects to it.
const flaw = "sum + item.cents, 0"

func show(world *rehearsal.World, dir string, command []string) error {
	var words []string
	for _, word := range command {
		words = append(words, text.ShellWord(word))
	}
	fmt.Printf("\n$ %s\n", strings.Join(words, " "))
	cmd := world.Command(dir, command[0], command[1:]...)
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	return cmd.Run()
}

// checkStory fails the demo unless what it set out to show has happened.
func checkStory(world *rehearsal.World, shop string) error {
	history := world.Run(shop, "git", "log", "--patch").Stdout
	switch {
	case !strings.Contains(world.Claude.Heard(rehearsal.Cue{Tool: "hand_in"}), "The total ignores quantities"):
		return errors.New("no commit was blocked")
	case strings.Contains(history, flaw):
		return errors.New("the blocked version has reached the base")
	case strings.Count(history, "Tares-Ticket:") != 3:
		return errors.New("not every ticket has landed")
	}
	return nil
}
