package main

import (
	"bufio"
	"errors"
	"fmt"
	"strings"
	"testing"

	"tares/internal/rehearsal"
)

// onSmallDisk moves the whole world to a file system that a test can fill, which only its commands see.
func (s *site) onSmallDisk() {
	copied := s.t.TempDir()
	s.Must(s.Dir, "cp", "-a", ".", copied)
	holder := s.Command(s.Dir, "bwrap", "--unshare-user", "--dev-bind", "/", "/", "--size", fmt.Sprint(128<<20), "--tmpfs", s.Dir,
		"sh", "-ec", "cp -a "+copied+"/. "+s.Dir+"; echo $$; exec sleep infinity")
	out, outErr := holder.StdoutPipe()
	if err := errors.Join(outErr, holder.Start()); err != nil {
		s.t.Fatal(err)
	}
	pid, err := bufio.NewReader(out).ReadString('\n')
	if err != nil {
		s.t.Fatalf("bwrap cannot make a small disk: %v", holder.Wait())
	}
	for _, program := range []string{"tares", "sh"} {
		s.standIn(program, fmt.Sprintf(`exec nsenter --target %s --user --mount --preserve-credentials env --chdir "$PWD" %s "$@"`, strings.TrimSpace(pid), program))
	}
}

func TestAFullDiskStopsTheCrewAndLosesNothing(t *testing.T) {
	s := newSite(t, nil)
	s.onSmallDisk()
	held := s.gate()
	s.Claude.Script(rehearsal.Builder, commit("echo committed > a.txt"), rehearsal.Bash("echo uncommitted > b.txt"),
		held.before(commit("echo late > c.txt")), rehearsal.HandIn)
	s.add("Work on a small disk")
	s.up("--challenger")
	s.awaitGate(held)
	s.sh("! cat /dev/zero > ../ballast")
	held.open()
	s.await("the crew has stopped", func() bool { return !strings.Contains(s.try("crew", "status").Stdout, " is up ") })
	s.expect(s.exits(1, "crew", "up"), "disk", "!damaged")
	s.sh("rm ../ballast")
	for _, command := range []string{"status", "report"} {
		s.expect(s.do("crew", command), "the supervisor has stopped: .*(disk is full|full disk).*crew up")
	}
	s.Claude.PlayCrew()
	s.expect(s.do("crew", "up", "--until-done"), "T1 +merged .* PASS", "!has stopped")
	s.expect(s.sh("git fsck --no-dangling; cat a.txt b.txt"), `\Acommitted\nuncommitted\z`)
}
