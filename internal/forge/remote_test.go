package forge

import (
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"tares/internal/git"
	"tares/internal/rehearsal"
	"tares/internal/rehearsal/github"
)

// enter gives the test a repository, an ssh that knows one alias, and a gh
// that is signed in to two hosts and, like the real one, prefers the environment.
func enter(t *testing.T) (*rehearsal.Stage, git.Repo) {
	t.Helper()
	stage := rehearsal.Start(t)
	stage.Write(stage.Home, rehearsal.Files{
		"bin/ssh": "#!/bin/sh\n[ $3 = work ] && echo hostname github.com || echo hostname $3\n",
		"bin/gh": `#!/bin/sh
[ -z "$GH_ENTERPRISE_TOKEN$GITHUB_TOKEN" ] || exec echo "$GH_ENTERPRISE_TOKEN$GITHUB_TOKEN"
case $4 in github.com | git.example.com) echo "stored for $4" ;; *) exit 1 ;; esac`,
	})
	stage.Setenv("PATH", stage.Home+"/bin:"+stage.Getenv("PATH"))
	stage.Enter()
	return stage, git.Repo{Dir: stage.Repo("app", nil)}
}

// These only work out addresses and tokens; nothing is sent to them.
func TestLocate(t *testing.T) {
	stage, repo := enter(t)
	stage.Sh(repo.Dir, `git config url.https://git.example.com/.insteadOf corp:
		git config url.https://mirror.example.com/.insteadOf https://github.com/
		git config url./srv/mirror/.insteadOf https://mirrored.example.com/`)
	const public = "https://api.github.com/"
	for address, want := range map[string]string{
		"https://github.com/acme/app.git":           public,
		"https://user:secret@GitHub.com/acme/app/":  public,
		"git@github.com:acme/app.git":               public,
		"ssh://git@ssh.github.com:443/acme/app.git": public,
		"git@work:acme/app":                         public,
		"corp:acme/app":                             "https://git.example.com/api/v3/",
		"https://mirrored.example.com/acme/app":     "https://mirrored.example.com/api/v3/",
		"ssh://git@git.example.com:2222/acme/app":   "https://git.example.com/api/v3/",
		"https://git.example.com:8443/acme/app":     "https://git.example.com:8443/api/v3/",
		"http://git.example.com/acme/app":           "https://git.example.com/api/v3/",
		"corp@corp.ghe.com:acme/app.git":            "https://api.corp.ghe.com/",
		"/srv/acme/app.git":                         "",
		"https://u:secret@example.com/a/b/app.git":  "",
	} {
		stage.Must(repo.Dir, "git", "config", "remote.origin.url", address)
		got, err := locate(t.Context(), repo, "origin")
		if got.api != want || err == nil && got.owner+"/"+got.repo != "acme/app" || err != nil && strings.Contains(err.Error(), "secret") {
			t.Errorf("%s: got %+v and %v, want %q", address, got, err, want)
		}
	}
	_, err := locate(t.Context(), repo, "upstream")
	fails(t, err, nil, "git remote add upstream")
}

func TestATokenGoesOnlyToItsOwnHost(t *testing.T) {
	stage, repo := enter(t)
	for _, test := range []struct{ host, env, want string }{
		{"github.com", "GITHUB_TOKEN=public", "public"},
		{"github.com", "GH_ENTERPRISE_TOKEN=corp", "stored for github.com"},
		{"git.example.com", "GITHUB_TOKEN=public", "stored for git.example.com"},
		{"github.com.example.com", "GITHUB_TOKEN=public GH_ENTERPRISE_TOKEN=corp", ""},
		{"other.example.com", "GH_ENTERPRISE_TOKEN=corp GH_HOST=other.example.com", "corp"},
		{"other.example.com", "GITHUB_TOKEN=corp GITHUB_API_URL=https://other.example.com/api/v3", "corp"},
		{"github.com", "GITHUB_API_URL=https://other.example.com/api/v3", ""},
		{"github.com", "GITHUB_API_URL=https://api.github.com", "stored for github.com"},
		{"github.com", "GITHUB_TOKEN=public GITHUB_API_URL=http://other.example.com", ""},
	} {
		t.Run(test.host+" "+test.env, func(t *testing.T) {
			for pair := range strings.FieldsSeq(test.env) {
				name, value, _ := strings.Cut(pair, "=")
				t.Setenv(name, value)
			}
			stage.Must(repo.Dir, "git", "config", "remote.origin.url", "https://"+test.host+"/acme/app")
			token := ""
			where, err := locate(t.Context(), repo, "origin")
			if err == nil {
				token, err = where.token(t.Context())
			}
			if token != test.want || (err == nil) != (token != "") {
				t.Errorf("got %q and %v, want %q", token, err, test.want)
			}
		})
	}
}

func TestConnect(t *testing.T) {
	_, repo := enter(t)
	hub := github.Start(t, repo.Dir)
	t.Setenv("GITHUB_TOKEN", github.Token+"\r\n")
	t.Setenv(apiVariable, hub.URL+"/api/v3")
	equal(t, must(Connect(t.Context(), repo, "origin")).Verify(t.Context()), nil)
	equal(t, hub.Requests()[0].Path, "/api/v3/repos/acme/app")

	// After a redirect the token stays behind, so the repository is not found.
	moved := httptest.NewServer(http.RedirectHandler(os.Getenv(apiVariable)+"/repos/acme/app", http.StatusMovedPermanently))
	defer moved.Close()
	t.Setenv(apiVariable, moved.URL)
	fails(t, must(Connect(t.Context(), repo, "origin")).Verify(t.Context()), ErrNotFound, "")
	equal(t, len(hub.Requests()), 2)
}

func FuzzParseRemote(f *testing.F) {
	for _, seed := range []string{"git@github.com:acme/app.git", "https://h:1/a/..", "ssh://[::1]:22/a/b", "https:///a/b", "../a/b"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, address string) {
		where, ok := parseRemote(address, func(alias string) string { return alias })
		if ok && (strings.ContainsAny(where.owner+where.repo, "/?#%") || where.owner == ".." || where.repo == ".." ||
			where.host != "" && !strings.HasPrefix(where.api, "https://")) {
			t.Errorf("%q gives %+v", address, where)
		}
	})
}
