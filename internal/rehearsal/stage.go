package rehearsal

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"
)

// Stage is a World for one test. Its methods fail the test instead of returning errors.
type Stage struct {
	*World
	t testing.TB
}

// Start sets a stage that is cleared when the test ends.
func Start(t testing.TB) *Stage {
	t.Helper()
	world, err := NewWorld(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(world.Close)
	return &Stage{World: world, t: t}
}

// Enter gives this process the world's environment and no other until the test
// ends, for code that starts programs itself. The test cannot be parallel.
func (s *Stage) Enter() {
	for _, pair := range os.Environ() {
		name, _, _ := strings.Cut(pair, "=")
		s.t.Setenv(name, "") // restores it afterwards
	}
	os.Clearenv()
	for _, pair := range s.Env {
		name, value, _ := strings.Cut(pair, "=")
		s.t.Setenv(name, value)
	}
}

// Repo makes a repository with files as its first commit.
func (s *Stage) Repo(name string, files Files) string {
	s.t.Helper()
	dir, err := s.NewRepo(name, files)
	if err != nil {
		s.t.Fatal(err)
	}
	return dir
}

// Write writes files under dir.
func (s *Stage) Write(dir string, files Files) {
	s.t.Helper()
	if err := WriteFiles(dir, files); err != nil {
		s.t.Fatal(err)
	}
}

// Must runs a program that has to succeed, and returns its trimmed output.
func (s *Stage) Must(dir, name string, args ...string) string {
	s.t.Helper()
	result := s.Run(dir, name, args...)
	if result.Code != 0 {
		s.t.Fatalf("%s %q: %s", name, args, result)
	}
	return strings.TrimSpace(result.Stdout)
}

// Sh is Must for a shell script, which stops at its first failure.
func (s *Stage) Sh(dir, script string) string {
	s.t.Helper()
	return s.Must(dir, "sh", "-ec", script)
}

// patience bounds every wait. It only matters when a test is failing.
const patience = 2 * time.Minute

func eventually(holds func() bool) bool {
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			return false
		}
	}
	return true
}

// Eventually waits until holds does.
func Eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	if !eventually(holds) {
		t.Fatalf("gave up waiting until %s", what)
	}
}

// Medians times each task once a round, in turn, so that all meet the same
// noise, and returns each one's median.
func Medians(rounds int, tasks ...func()) []time.Duration {
	samples := make([][]time.Duration, len(tasks))
	for range rounds {
		for i, task := range tasks {
			start := time.Now()
			task()
			samples[i] = append(samples[i], time.Since(start))
		}
	}
	medians := make([]time.Duration, len(tasks))
	for i := range samples {
		slices.Sort(samples[i])
		medians[i] = samples[i][rounds/2]
	}
	return medians
}

// Ratio prints a row of `make bench`: a time against its floor. A goal of 0 means none.
func Ratio(what string, got, floor time.Duration, goal float64) {
	const precision = 10 * time.Microsecond
	Figure(what, float64(got)/float64(floor), goal, "×", fmt.Sprintf("%v against %v", got.Round(precision), floor.Round(precision)))
}

// Figure prints a row of `make bench`: a figure that should not exceed its goal.
func Figure(what string, got, goal float64, unit, detail string) {
	outcome := ""
	if goal > 0 {
		outcome = fmt.Sprintf("goal %g%s met", goal, unit)
		if got > goal {
			outcome = fmt.Sprintf("goal %g%s MISSED", goal, unit)
		}
	}
	fmt.Printf("\n| %-66s | %10s | %-20s | %s\n", what, fmt.Sprintf("%.2f%s", got, unit), outcome, detail)
}
