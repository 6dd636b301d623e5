package shell

import (
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"tares/internal/rehearsal"
	"tares/internal/text"
)

func aliases(_, name string) string {
	return map[string]string{"up": "push -u", "ship": "!git commit -a && git up", "loop": "loop"}[name]
}

func TestRead(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	err := rehearsal.WriteFiles(dir, rehearsal.Files{
		"ship.sh": "#!/bin/sh\ncd \"$1\" && git push\n", "tasks.sh": "#!/bin/sh\nrelease() { git push; }\n",
		"jobs.sh": "release() { git push; release; }\nmain() { case $1 in test) ;; ship|release) release;; esac; }\nmain \"$@\"\n",
		"tool.py": "#!/usr/bin/env python3\ngit push\n", "repos/a/f": "", "repos/b/f": "",
		"package.json": `{"scripts": {"test": "node --test", "release": "npm test && npm version patch", "postversion": "git push"}}`,
	})
	if err != nil {
		t.Fatal(err)
	}
	for command, want := range map[string]string{
		"git status && npm test":                              "",
		`echo "git push"; git stash push; git log -S push`:    "",
		"git commit -m \"$(cat <<'EOF'\ngit push\nEOF\n)\"":   "commits",
		"git add -A && git commit -m x && git push":           "commits pushes",
		"git pull --rebase && git push":                       "pushes",
		"git merge --ff-only x; git rebase --abort":           "",
		"/usr/bin/git -c a.b=c -C repos/a push o +x:y --all":  "pushes repos/a x *",
		"git switch a && git merge --ff-only b && git push o": "pushes b",
		"claude plugin disable tares@tares":                   "overrides",
		"rm -rf .git/tares":                                   "overrides",
		"claude plugin list; rm -f tares .git/index.lock":     "",
		"git up; git loop":                                    "pushes",
		"git ship":                                            "commits pushes",
		"git -c alias.p=push p":                               "pushes",
		`timeout 5 bash -lc 'g\it "push"'`:                    "pushes",
		"bash <<EOF\ngit push\nEOF":                           "pushes",
		"git submodule foreach --recursive git push":          "pushes",
		"(cd x && git commit) & cd y":                         "commits detaches x y",
		"cd x; cd y; D=z; git -C $D log":                      "x x/y x/y/z",
		"for d in repos/*; do make -C $d; done":               "repos/a repos/b",
		"./ship.sh elsewhere":                                 "pushes . elsewhere",
		"./tasks.sh test; ./tool.py":                          ".",
		"npm test; yarn; npm run release -w other":            "",
		"./jobs.sh test":                                      ".",
		"bash -euo pipefail jobs.sh ship":                     "pushes .",
		"gh repo create app --source . --push":                "pushes",
		"npm run --silent release":                            "commits pushes",
		"git push\nif then (":                                 "pushes",
		"bin/tares challenger waive all":                      "overrides",
		"tares challenger status; grep -r tares-hook docs":    "",
		`claude -p --resume x "/tares:challenger-waive all" `: "overrides",
	} {
		intent := Read(command, dir, aliases)
		var got []string
		for i, word := range []string{"commits", "pushes", "detaches", "overrides"} {
			if []bool{intent.Commits, intent.Pushes, intent.Detaches, intent.Overrides}[i] {
				got = append(got, word)
			}
		}
		for _, entered := range intent.Dirs {
			relative, _ := filepath.Rel(dir, entered)
			got = append(got, relative)
		}
		if got := strings.Join(append(got, intent.PushRefs...), " "); got != want {
			t.Errorf("%s\n is %q, want %q", command, got, want)
		}
	}
}

func FuzzRead(f *testing.F) {
	for _, seed := range []string{"git -C", "A=$&0\x9e", "git ship; (cd $X; `(a)`)", "sh -c", "sh <<E\nf() { f; }; case a in *) f;; esac\nE", "for a; do :; done", "x=$(git push) <<E\nE", "echo `echo \\`(a)\\``"} {
		f.Add(seed)
	}
	f.Add("a=b" + strings.Repeat("; a=$a$a", 60))
	f.Fuzz(func(t *testing.T, command string) {
		if quoted := Read("echo "+text.ShellWord(command), "/nowhere", aliases); !reflect.DeepEqual(quoted, Intent{}) {
			t.Errorf("quoted, it is read as %+v", quoted)
		}
		intent := Read("git push\ntrue\n"+command, "/nowhere", aliases)
		if !intent.Pushes {
			t.Error("it hides a push that comes before it")
		}
		if slices.ContainsFunc(intent.PushRefs, func(ref string) bool { return ref == "" || ref[0] == '-' || strings.Contains(ref, "\n") }) {
			t.Errorf("git would take %q for more than revisions", intent.PushRefs)
		}
		for _, dir := range intent.Dirs {
			if !filepath.IsAbs(dir) {
				t.Errorf("%q is not absolute", dir)
			}
		}
	})
}
