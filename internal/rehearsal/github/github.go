// Package github is a scripted GitHub for tests: the part of its REST API that
// pull requests need, on loopback, backed by a real bare repository. It is
// written from GitHub's API reference and shares no code with the client.
//
// The methods of Server play the other people, and fail the test if they cannot.
package github

import (
	"context"
	"fmt"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	"tares/internal/git"
	"tares/internal/text"
)

// The repository, and the token that opens it.
const (
	Owner = "acme"
	Repo  = "app"
	Token = "rehearsal-github-token"
)

// The accounts. Any other login has no access.
const (
	Self     = "crew-owner" // whom Token belongs to: an administrator
	Writer   = "writer"
	Reader   = "reader" // a collaborator with read access
	Stranger = "stranger"
	Bot      = "helper[bot]"
)

// Server is one repository on a scripted GitHub.
type Server struct {
	URL  string // of the API; it also answers under /api/v3, as Enterprise Server does
	Bare string // the repository, which is also the remote's address

	t   testing.TB
	git git.Repo

	mu          sync.Mutex
	lastID      int64
	permissions map[string]string
	methods     []string
	protections map[string]Protection
	threads     []*thread // issues and pull requests share their numbers
	runs        map[string][]checkRun
	statuses    map[string][]Status
	faults      []Fault
	limit       limit
	requests    []Request
}

// Start publishes the branches of the repository at dir, and makes that its remote "origin".
func Start(t testing.TB, dir string) *Server {
	t.Helper()
	bare := filepath.Join(t.TempDir(), Owner, Repo+".git")
	s := &Server{
		Bare: bare, t: t,
		git: git.Repo{Dir: bare, Env: []string{
			"GIT_CONFIG_GLOBAL=" + os.DevNull, "GIT_CONFIG_NOSYSTEM=1",
			"GIT_AUTHOR_NAME=GitHub", "GIT_AUTHOR_EMAIL=noreply@example.com", "GIT_COMMITTER_NAME=GitHub", "GIT_COMMITTER_EMAIL=noreply@example.com",
		}},
		permissions: map[string]string{Self: "admin", Writer: "write", Reader: "read"},
		methods:     []string{"merge", "squash", "rebase"},
		protections: map[string]Protection{}, runs: map[string][]checkRun{}, statuses: map[string][]Status{},
		limit: limit{reset: time.Now().Add(time.Hour)},
	}
	local := git.Repo{Dir: dir, Env: s.git.Env}
	for _, args := range [][]string{{"clone", "-q", "--bare", ".", bare}, {"remote", "add", "origin", bare}, {"fetch", "-q", "origin"}} {
		if err := local.Run(t.Context(), args...); err != nil {
			t.Fatal(err)
		}
	}
	server := httptest.NewServer(s.handler())
	t.Cleanup(server.Close)
	s.URL = server.URL
	return s
}

// Environ returns the variables that point Tares at s.
func (s *Server) Environ() []string {
	return []string{"GITHUB_API_URL=" + s.URL, "GITHUB_TOKEN=" + Token}
}

// Permit gives an account "admin", "write", "read" or "none".
func (s *Server) Permit(login, permission string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.permissions[login] = permission
}

// AllowMethods limits merges to some of "merge", "squash" and "rebase".
func (s *Server) AllowMethods(methods ...string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.methods = methods
}

// Protection is a branch's rules. A protected branch also takes no pushes.
type Protection struct {
	Checks        []string // the names of required checks and statuses
	Approvals     int
	UpToDate      bool
	LinearHistory bool
	AdminsExempt  bool // as by GitHub's default: their merges succeed whatever the rules say
}

// Protect sets a branch's rules.
func (s *Server) Protect(branch string, rules Protection) {
	s.t.Helper()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.protections[branch] = rules
	hook := "#!/bin/sh\n"
	for name := range s.protections {
		hook += fmt.Sprintf(`[ "$1" != %s ] || { echo "error: GH006: Protected branch update failed for $1." >&2; exit 1; }`+"\n", text.ShellWord("refs/heads/"+name))
	}
	s.must(os.MkdirAll(filepath.Join(s.Bare, "hooks"), 0o755))
	s.must(os.WriteFile(filepath.Join(s.Bare, "hooks", "update"), []byte(hook), 0o755))
}

// Tip returns the commit of a branch, or "" if there is no such branch.
func (s *Server) Tip(branch string) string {
	commit, _ := s.git.Resolve(context.Background(), "refs/heads/"+branch)
	return commit
}

// Requests returns every request so far.
func (s *Server) Requests() []Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}

func (s *Server) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatalf("scripted GitHub: %v", err)
	}
}

// stamp returns a new id, and a time that is later than any before it.
func (s *Server) stamp() (int64, time.Time) {
	s.lastID++
	return s.lastID, time.Date(2026, 1, 1, 0, 0, int(s.lastID), 0, time.UTC)
}
