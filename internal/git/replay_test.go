package git

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
)

func (f fixture) replay(like Draft) (Tip, error) {
	return f.Replay(f.t.Context(), f.tip("main"), f.sh("git merge-base main work"), "work", like)
}

func TestReplayKeepsAuthorsAndMessagesAndTouchesNothing(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.sh(`git checkout -q work; echo 3 > b; save 'Already on main'; save Empty --allow-empty
		echo 3 > a; save 'Café' -m '# Kept' -m '---' -m 'Ticket: T1' --author 'Zoë <zoe@example.com>' --date '1000000000 +0530'
		git checkout -q main; echo 3 > b; git mv a renamed; save Mine; echo dirty > b
		git config i18n.commitEncoding ISO-8859-1`)
	before := f.sh(snapshot)
	tip, err := f.replay(Draft{Trailer: "Ticket: T1"})
	f.check(err)
	f.expect(snapshot, before)
	f.expect("git log --encoding=UTF-8 --format=%B main.."+tip.Commit, "Café\n\n# Kept\n\n---\n\nTicket: T1\n\nWork\n\nTicket: T1")
	f.expect("git log -1 --encoding=UTF-8 --date=raw --format='%an %ae %ad %cn' "+tip.Commit, "Zoë zoe@example.com 1000000000 +0530 Person")
	f.expect("git show "+tip.Commit+":renamed", "3")
}

func TestOnlyAConflictIsAConflict(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.sh("echo 3 > a; save Mine")
	_, err := f.replay(Draft{})
	if conflict, ok := errors.AsType[*ConflictError](err); !ok || !strings.Contains(conflict.Detail, "conflict in a") {
		t.Errorf("got %v", err)
	}
	_, err = f.MergeTree(t.Context(), "main", "absent")
	if _, conflict := errors.AsType[*ConflictError](err); conflict || err == nil {
		t.Errorf("merging what is not there gave %#v", err)
	}
}

func TestReplaySigns(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.sh(`echo 3 > b; save Mine; ssh-keygen -q -t ed25519 -N '' -f .git/key; echo "person@example.com $(cat .git/key.pub)" > .git/signers
		git config gpg.format ssh; git config user.signingKey "$PWD/.git/key"; git config gpg.ssh.allowedSignersFile "$PWD/.git/signers"`)
	tip, err := f.replay(Draft{Sign: true})
	f.check(err)
	f.expect("git log --format=%G? main.."+tip.Commit, "G")

	f.sh("rm .git/key .git/key.pub")
	if _, err := f.replay(Draft{Sign: true}); err == nil || !strings.Contains(err.Error(), ".git/key") {
		t.Errorf("without the key: %v", err)
	}
}

func TestReplayAgreesWithRebase(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.sh("for file in x y z; do seq 20 | sed s/^/$file/ > $file; done; save Lines; git tag fork")
	conflicts := 0
	const rounds = 12
	for seed := range uint64(rounds) {
		random := rand.New(rand.NewPCG(seed, 0))
		var script string
		for _, branch := range []string{"work", "main"} {
			script += "git checkout -q -B " + branch + " fork\n"
			for i := range 1 + random.IntN(3) {
				edit := []string{`sed "%ds/$/ $0/" $file > tmp; mv tmp $file`, `sed %dd $file > tmp; mv tmp $file`, `mv $file ${file}%d`}[random.IntN(3)]
				script += fmt.Sprintf("file=$(echo %c*); "+strings.ReplaceAll(edit, "$0", branch)+"; save %d\n", 'x'+random.IntN(3), 1+random.IntN(5), i)
			}
		}
		f.sh(script)
		tip, err := f.replay(Draft{})
		const describe = "git log --format='%T %s' main.."
		want := f.sh("if git rebase --reapply-cherry-picks main work >/dev/null 2>&1; then " + describe + "work; else git rebase --abort; echo conflict; fi")
		if _, conflict := errors.AsType[*ConflictError](err); conflict && want == "conflict" {
			conflicts++
		} else if err != nil || f.sh(describe+tip.Commit) != want {
			t.Fatalf("seed %d: got %v, %v; git rebase gives %q after\n%s", seed, tip, err, want, script)
		}
	}
	if conflicts == 0 || conflicts == rounds {
		t.Errorf("%d of %d rounds conflicted, want some of each", conflicts, rounds)
	}
}

// FuzzParseOriginals checks that no name or message spills into the next commit, even when the output is cut short.
func FuzzParseOriginals(f *testing.F) {
	f.Add("Zoë", "Subject\n\nc2\n", uint8(0))
	f.Add("", "", uint8(3))
	f.Fuzz(func(t *testing.T, name, message string, lost uint8) {
		name, message = strings.ReplaceAll(name, "\x00", ""), strings.ReplaceAll(message, "\x00", "")
		entry := func(id string) string {
			return strings.NewReplacer("--format=", "", "%x00", "\x00", "%H", "c"+id, "%T", "t"+id, "%an", name, "%B", message).Replace(originalFormat)
		}
		last := entry("2")
		cut := int(lost) % len(last)
		commits := parseOriginals(entry("1") + "\n" + last[:len(last)-cut])
		if want := 2 - min(cut, 1); len(commits) != want {
			t.Fatalf("read %d commits, want %d", len(commits), want)
		}
		for i, c := range commits {
			if c.Tip != (Tip{fmt.Sprint("c", i+1), fmt.Sprint("t", i+1)}) || c.message != message || c.author[0] != "GIT_AUTHOR_NAME="+name {
				t.Errorf("read %q", c)
			}
		}
	})
}
