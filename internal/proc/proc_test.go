package proc

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"
)

func shell(script string) Cmd { return Cmd{Name: "sh", Args: []string{"-c", script}} }

// start runs a script until it has printed a process's number, and returns that process.
func start(ctx context.Context, t *testing.T, c Cmd) (*exec.Cmd, ID) {
	t.Helper()
	cmd := c.Exec(ctx)
	stdout, err := cmd.StdoutPipe()
	if err = errors.Join(err, cmd.Start()); err != nil {
		t.Fatal(err)
	}
	var pid int
	if _, err := fmt.Fscanln(bufio.NewReader(stdout), &pid); err != nil {
		t.Fatal(err)
	}
	id := Identify(pid)
	if !id.Alive() {
		t.Fatalf("process %d is not running", pid)
	}
	t.Cleanup(func() { id.Signal(syscall.SIGKILL) })
	return cmd, id
}

func requireEnded(t *testing.T, id ID) {
	t.Helper()
	if !id.await(time.Minute) {
		t.Errorf("process %d still runs", id.PID)
	}
}

func TestRunGivesOutputAndStatus(t *testing.T) {
	t.Setenv("KEPT", "kept")
	t.Setenv("DROPPED", "dropped")
	t.Setenv("REPLACED", "old")
	c := shell(`echo $KEPT $DROPPED $REPLACED $(cat); echo why >&2; exit 3`)
	c.Env, c.Unset, c.Stdin = []string{"REPLACED=new"}, []string{"DROPPED", "REPLACED"}, strings.NewReader("input")
	out, err := c.Run(t.Context())
	if string(out.Stdout) != "kept new input\n" || !ExitedWith(err, 3) || err.Error() != "sh: why" {
		t.Errorf("got %q, %v", out.Stdout, err)
	}
}

func TestErrorsNameTheirCause(t *testing.T) {
	t.Parallel()
	gone := filepath.Join(t.TempDir(), "workspace")
	for says, c := range map[string]Cmd{
		"not found":         {Name: "no-such-program"},
		gone:                {Name: "sh", Dir: gone},
		"ended by a signal": shell("kill -KILL $$"),
		"status 4":          shell("exit 4"),
		"99999":             shell("seq 99999 >&2; exit 1"),
	} {
		if _, err := c.Run(t.Context()); err == nil || !strings.Contains(err.Error(), says) || len(err.Error()) > 2100 {
			t.Errorf("%v gave %v, want a short error that says %q", c, err, says)
		}
	}
}

func TestCancellingEndsEvenChildrenThatIgnoreIt(t *testing.T) {
	t.Parallel()
	ctx, cancel := context.WithCancelCause(t.Context())
	cmd, child := start(ctx, t, shell(`sh -c 'trap "" TERM; echo $$; exec sleep 600' & wait`))
	cause := errors.New("out of time")
	cancel(cause)
	if err := Wait(ctx, cmd); !errors.Is(err, cause) {
		t.Errorf("got %v", err)
	}
	requireEnded(t, child)
}

func TestADaemonThatHoldsTheOutputDoesNotHoldUpItsStarter(t *testing.T) {
	t.Parallel()
	tag := "TEST_TAG=" + t.TempDir()
	defer StopTagged(tag, 0)
	c := shell("sleep 600 & echo started")
	c.Env = []string{tag}
	if out, err := c.Run(t.Context()); err != nil || string(out.Stdout) != "started\n" {
		t.Errorf("got %q, %v", out.Stdout, err)
	}
}

func TestStopSparesAnotherProcessWithTheSameNumber(t *testing.T) {
	t.Parallel()
	// Its name imitates the fields that follow it in the process table.
	name := filepath.Join(t.TempDir(), "a) Z 1 (b")
	if err := os.Symlink("/bin/sh", name); err != nil {
		t.Fatal(err)
	}
	cmd, id := start(t.Context(), t, Cmd{Name: name, Args: []string{"-c", `trap "" TERM; echo $$; sleep 600; :`}})
	ID{PID: id.PID, Start: "earlier"}.Stop(0)
	ID{}.Stop(0)
	if !id.Alive() {
		t.Fatal("stopping an earlier process ended this one")
	}
	if id.Stop(10 * time.Millisecond); id.Alive() {
		t.Error("a process that ignores SIGTERM outlived Stop")
	}
	if err := Wait(t.Context(), cmd); !ExitedWith(err, -1) {
		t.Errorf("got %v", err)
	}
}

func TestStopTaggedFindsOrphansAndNothingElse(t *testing.T) {
	t.Parallel()
	tag := "TEST_TAG=" + t.TempDir()
	orphan := func(variable string) ID {
		c := shell(`sh -c 'echo $$; sleep 600; :' &`)
		c.Env = []string{variable}
		cmd, id := start(t.Context(), t, c)
		t.Cleanup(func() { _ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) })
		if err := Wait(t.Context(), cmd); err != nil {
			t.Fatal(err)
		}
		return id
	}
	ours, longer, other := orphan(tag), orphan(tag+"2"), orphan("OTHER_"+tag)
	StopTagged(tag, time.Second)
	if ours.Alive() || !longer.Alive() || !other.Alive() {
		t.Errorf("alive: ours %v, others %v and %v", ours.Alive(), longer.Alive(), other.Alive())
	}
}

func TestDetachAppendsToAPrivateLog(t *testing.T) {
	t.Parallel()
	log := filepath.Join(t.TempDir(), "logs", "log")
	for range 2 {
		_, exited, err := shell("echo out; echo err >&2").Detach(log)
		if err != nil {
			t.Fatal(err)
		}
		<-exited
	}
	if content, err := os.ReadFile(log); string(content) != "out\nerr\nout\nerr\n" {
		t.Fatalf("the log holds %q, %v", content, err)
	}
	if info, _ := os.Stat(log); info.Mode().Perm() != 0o600 {
		t.Errorf("its mode is %v", info.Mode())
	}
}
