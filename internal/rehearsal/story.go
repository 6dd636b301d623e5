package rehearsal

import (
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

// Commands are testscript commands by name.
type Commands = map[string]func(ts *testscript.TestScript, negated bool, args []string)

// Stories runs the testscript files in dir, each in a World of its own at
// $WORK. Besides extra and testscript's own, they can use:
//
//	repo DIR                   commit the files in DIR to a new repository and enter it
//	scenes FILE                script Claude, in the form that ParseScenes reads
//	flag TEXT PRIORITY TITLE   have Codex object to added lines and plans that hold TEXT
//	unflag                     withdraw the objections
//	status N PROGRAM ARG...    like exec, for a program that must exit with N
//	await REGEXP PROGRAM ARG...  run a program until its stdout matches
//	heard [TOOL [TEXT]]        print what Claude was told in the conversations with that Cue
//	codex-heard                print the prompt of every Codex run
//	codex-runs N               check how many reviews and critiques Codex has run
func Stories(t *testing.T, dir string, extra Commands) {
	commands := Commands{
		"repo": storyRepo, "scenes": storyScenes, "flag": storyFlag, "status": storyStatus, "await": storyAwait,
		"heard": storyHeard, "codex-heard": storyCodexHeard, "codex-runs": storyCodexRuns,
		"unflag": func(ts *testscript.TestScript, _ bool, _ []string) { WorldOf(ts).Codex.Unflag() },
	}
	maps.Copy(commands, extra)
	testscript.Run(t, testscript.Params{Dir: dir, Cmds: commands, Setup: func(env *testscript.Env) error {
		world, err := NewWorld(env.WorkDir)
		if err != nil {
			return err
		}
		env.Defer(world.Close)
		env.Vars = append([]string{"WORK=" + world.Dir, "ROOT=" + Root(), "$=$"}, world.Env...)
		env.Values[worldKey{}] = world
		return nil
	}})
}

type worldKey struct{}

// WorldOf returns the World of a story.
func WorldOf(ts *testscript.TestScript) *World { return ts.Value(worldKey{}).(*World) }

func need(ts *testscript.TestScript, args []string, n int) {
	if len(args) < n {
		ts.Fatalf("this command takes at least %d arguments", n)
	}
}

func number(ts *testscript.TestScript, arg string) int {
	n, err := strconv.Atoi(strings.TrimPrefix(arg, "P"))
	ts.Check(err)
	return n
}

func storyRepo(ts *testscript.TestScript, _ bool, args []string) {
	need(ts, args, 1)
	world := WorldOf(ts)
	_, err := world.NewRepo(args[0], nil)
	ts.Check(err)
	ts.Check(ts.Chdir(filepath.Join(world.Dir, args[0])))
}

func storyScenes(ts *testscript.TestScript, _ bool, args []string) {
	need(ts, args, 1)
	ts.Check(WorldOf(ts).Claude.ParseScenes(ts.ReadFile(filepath.Join(WorldOf(ts).Dir, args[0]))))
}

func storyFlag(ts *testscript.TestScript, _ bool, args []string) {
	need(ts, args, 3)
	WorldOf(ts).Codex.Flag(Flag{Text: args[0], Priority: number(ts, args[1]), Title: args[2], Body: args[2] + "."})
}

func storyStatus(ts *testscript.TestScript, _ bool, args []string) {
	need(ts, args, 2)
	err, got := ts.Exec(args[1], args[2:]...), 0
	if exit := (interface{ ExitCode() int })(nil); errors.As(err, &exit) {
		got = exit.ExitCode()
	} else {
		ts.Check(err)
	}
	if want := number(ts, args[0]); got != want {
		ts.Fatalf("exit status %d, want %d", got, want)
	}
}

func storyAwait(ts *testscript.TestScript, _ bool, args []string) {
	need(ts, args, 2)
	pattern, err := regexp.Compile("(?m)" + args[0])
	ts.Check(err)
	world := *WorldOf(ts)
	world.Env = append([]string{"WORK=" + world.Dir}, world.Env...)
	var last Result
	matched := eventually(func() bool {
		last = world.Run(ts.MkAbs("."), args[1], args[2:]...)
		return pattern.MatchString(last.Stdout)
	})
	if !matched {
		ts.Fatalf("gave up waiting for %s: %s", pattern, last)
	}
	fmt.Fprint(ts.Stdout(), last.Stdout)
}

func storyHeard(ts *testscript.TestScript, _ bool, args []string) {
	args = append(args, "", "")
	fmt.Fprint(ts.Stdout(), WorldOf(ts).Claude.Heard(Cue{Tool: args[0], Text: args[1]}))
}

func storyCodexHeard(ts *testscript.TestScript, _ bool, _ []string) {
	for _, run := range WorldOf(ts).Codex.Runs() {
		fmt.Fprintln(ts.Stdout(), run.Prompt)
	}
}

func storyCodexRuns(ts *testscript.TestScript, _ bool, args []string) {
	need(ts, args, 1)
	if got, want := len(WorldOf(ts).Codex.Runs()), number(ts, args[0]); got != want {
		ts.Fatalf("Codex ran %d times, want %d", got, want)
	}
}
