package spool

import (
	"path/filepath"
	"strings"
	"testing"

	"tares/internal/rehearsal"
)

func TestEveryWayOfWritingARemoteIsOne(t *testing.T) {
	for _, address := range []string{
		"git@example.com:Shop/App.git", "ssh://git@example.com:2222/shop/app", "https://me:secret@example.com/shop/app.git/", "git://example.com/shop/app",
	} {
		if got := normalRemote(address); got != "example.com/shop/app" {
			t.Errorf("%s became %q", address, got)
		}
	}
}

// FuzzRemote checks that the login in a remote's address changes nothing, and so never reaches the record.
func FuzzRemote(f *testing.F) {
	f.Add("p@ss:word", "example.com", "Shop/App.git")
	f.Add("a%zz b", "example.com", "shop")
	f.Fuzz(func(t *testing.T, password, host, path string) {
		if strings.ContainsAny(password+host, "/?#") || strings.Contains(host, "@") {
			return // the parts would not be the ones meant
		}
		if got, want := normalRemote("https://me:"+password+"@"+host+"/"+path), normalRemote("https://"+host+"/"+path); got != want {
			t.Errorf("got %q, and %q without the login", got, want)
		}
	})
}

func TestARepositoryIsKnownWhereverItIs(t *testing.T) {
	s := rehearsal.Start(t)
	s.Enter()
	app := Identify(t.Context(), s.Repo("app", rehearsal.Files{"src/a": "a"}))
	s.Repo("other", rehearsal.Files{"b": "b"})
	s.Sh(s.Dir, `git -C app commit -q --allow-empty -m Second
		git -C app worktree add -q ../worktree
		git clone -q --depth 1 "file://$PWD/app" shallow
		cp -R app moved
		for name in one two; do git clone -q app $name && git -C $name remote set-url origin git@example.com:$name; done`)
	at := func(dir string) Session { return Session{Dir: filepath.Join(s.Dir, dir)} }
	for dir, want := range map[string]bool{"app/src": true, "worktree": true, "shallow": true, "moved": true, "one": true, "gone": true, "other": false, ".": false} {
		if got := at(dir).Repository(t.Context(), app); got.Same(app) != want {
			t.Errorf("%s is %+v, against %+v", dir, got, app)
		}
	}
	if Identify(t.Context(), at("one").Dir).Same(Identify(t.Context(), at("two").Dir)) {
		t.Error("two projects that grew from one starter count as one")
	}
}
