package rehearsal

import (
	"bytes"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"

	"github.com/jackc/pgx/v5"
)

// Postgres starts a real PostgreSQL of the test's own, on a private socket, and
// returns a function that makes an empty database and gives its URL.
func Postgres(t testing.TB) (newDatabase func() string) {
	t.Helper()
	programs, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb") // a valid pattern
	if path, err := exec.LookPath("initdb"); err == nil {
		programs = append(programs, path)
	}
	if len(programs) == 0 {
		t.Fatal("PostgreSQL is missing; install it, as with `apt-get install postgresql`, or put its initdb on PATH")
	}
	// The test's own folder can make a path too long for a socket.
	dir, err := os.MkdirTemp("/tmp", "rehearsal-pg-")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { os.RemoveAll(dir) })
	owner := unprivileged(t, dir)
	command := func(name string, args ...string) *exec.Cmd {
		cmd := exec.Command(filepath.Join(filepath.Dir(programs[len(programs)-1]), name), args...)
		cmd.Dir, cmd.Env = dir, []string{"LC_ALL=C", "PGDATA=" + filepath.Join(dir, "data")}
		cmd.SysProcAttr = &syscall.SysProcAttr{Credential: owner}
		return cmd
	}
	if out, err := command("initdb", "--no-sync", "--auth=trust", "--username=tares", "--encoding=UTF8").CombinedOutput(); err != nil {
		t.Fatalf("initdb: %v\n%s", err, out)
	}
	var log bytes.Buffer
	server := command("postgres", "-k", dir, "-c", "listen_addresses=")
	server.Stderr = &log
	if err := server.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = server.Process.Signal(syscall.SIGQUIT) // its data is thrown away
		if _ = server.Wait(); t.Failed() {
			t.Logf("PostgreSQL's log:\n%s", &log)
		}
	})
	address := func(database string) string { return "postgres://tares@/" + database + "?host=" + dir }
	var admin *pgx.Conn
	Eventually(t, "PostgreSQL accepts connections", func() bool {
		admin, err = pgx.Connect(t.Context(), address("postgres"))
		return err == nil
	})
	made := 0
	return func() string {
		made++
		name := "record" + strconv.Itoa(made)
		if _, err := admin.Exec(t.Context(), "CREATE DATABASE "+name); err != nil {
			t.Fatal(err)
		}
		return address(name)
	}
}

// unprivileged hands dir to nobody if this is root, which PostgreSQL refuses to run as.
func unprivileged(t testing.TB, dir string) *syscall.Credential {
	if os.Geteuid() != 0 {
		return nil
	}
	nobody, err := user.Lookup("nobody")
	if err != nil {
		t.Fatal(err)
	}
	uid, _ := strconv.Atoi(nobody.Uid) // numbers on Linux and macOS
	gid, _ := strconv.Atoi(nobody.Gid)
	if err := os.Chown(dir, uid, gid); err != nil {
		t.Fatal(err)
	}
	return &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}
}
