package git

import (
	"errors"
	"strings"
	"testing"
)

func (f fixture) advance() error {
	return f.Advance(f.t.Context(), "main", f.tip("main").Commit, f.tip("work").Commit)
}

// snapshot prints the base, the index and every file.
const snapshot = `git rev-parse main HEAD; git ls-files --stage; find . -name .git -prune -o -type f -exec cksum {} + | sort`

func TestAdvanceKeepsThePersonsWork(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ before, look, want string }{
		"uncommitted, staged, untracked and ignored files": {
			"echo staged > b; git add b; echo mine > b; echo u > untracked; echo i > .env; echo .env > .git/info/exclude",
			"cat a new b untracked .env; git show :b; git status --porcelain", "2\n2\nmine\nu\ni\nstaged\nMM b\n?? untracked"},
		"a file that was only touched": {"touch -t 200001010000 a", "cat a", "2"},
		"their options for merges": {
			"git config branch.main.mergeOptions --squash; git config merge.ff false; git config merge.verifySignatures true",
			"cat a; git status --porcelain", "2"},
		"another branch checked out":  {"git checkout -q -b mine; echo mine > a", "cat a; git log --format=%s", "mine\nStart"},
		"a rebase of another branch":  {"git checkout -q -b mine work; ! git rebase -q --exec false main", "git rebase --continue >/dev/null 2>&1; git branch --show-current", "mine"},
		"the base in another tree":    {"git checkout -q --detach; git worktree add -q ../other main", "cat a ../other/a", "1\n2"},
		"that tree deleted":           {"git checkout -q --detach; git worktree add -q ../other main; rm -r ../other", "cat a", "1"},
		"a tree inside this emptied":  {"git checkout -q -b mine; git worktree add -q inner main; rm inner/.git", "cat a; git log --format=%s", "1\nStart"},
		"a git folder kept elsewhere": {"git init -q --separate-git-dir ../store", "cat a; git status --porcelain", "2"},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			f.sh(c.before)
			f.check(f.reopen().advance())
			f.expect("git rev-parse main", f.tip("work").Commit)
			f.expect(c.look, c.want)
		})
	}
}

func TestAdvanceChangesNothingUntilAnObstacleIsGone(t *testing.T) {
	t.Parallel()
	const side = "git checkout -q -b side; echo side > b; save Side; git checkout -q main; "
	for name, c := range map[string]struct{ before, says, clear string }{
		"an edit to the same file":     {"echo mine > a; git config merge.autoStash true", "overwritten by merge: a", "git checkout a"},
		"an untracked file in the way": {"echo mine > new", "new", "rm new"},
		"an ignored file in the way":   {"echo mine > new; echo new > .git/info/exclude", "new", "rm new"},
		"an ignored folder in the way": {"mkdir new; echo mine > new/x; echo new > .git/info/exclude", "new", "rm -r new"},
		"a rebase":                     {"! git rebase -q --exec false --root", "a rebase of main", "git rebase --abort"},
		"a rebase in another tree":     {"git checkout -q --detach; git worktree add -q ../other main; ! git -C ../other rebase -q --exec false --root", "a rebase of main", "git -C ../other rebase --abort"},
		"a merge":                      {side + "git merge --no-ff --no-commit side", "a merge of main", "git merge --abort"},
		"a revert":                     {"git revert --no-commit HEAD", "a revert of main", "git revert --abort"},
		"a bisect":                     {"git bisect start; git checkout -q --detach work", "a bisect of main", "git bisect reset"},
		"a stale lock on the index":    {"touch .git/index.lock", "index.lock", "rm .git/index.lock"},
		"a stale lock on the branch":   {"touch .git/refs/heads/main.lock", "main.lock", "rm .git/refs/heads/main.lock"},
		"a stale lock on HEAD":         {"touch .git/HEAD.lock", "HEAD.lock", "rm .git/HEAD.lock"},
		"a stale lock, from elsewhere": {"git checkout -q --detach; touch .git/refs/heads/main.lock", "main.lock", "rm .git/refs/heads/main.lock"},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			f.sh(c.before)
			before := f.sh(snapshot)
			err := f.advance()
			if obstacle, ok := errors.AsType[*ObstacleError](err); !ok || !strings.Contains(obstacle.Reason, c.says) {
				t.Errorf("got %v, want an obstacle that says %q", err, c.says)
			}
			f.expect(snapshot, before)
			f.sh(c.clear)
			f.check(f.advance())
			f.expect("git rev-parse main; git status --porcelain", f.tip("work").Commit)
		})
	}
}

func TestAdvanceNoticesThatTheBranchHasMoved(t *testing.T) {
	t.Parallel()
	for _, move := range []string{"echo 3 > b; save Mine", "echo 3 > b; save Mine; git checkout -q --detach"} {
		f := newFixture(t)
		from := f.tip("main")
		f.sh(move)
		before := f.sh(snapshot)
		if err := f.Advance(t.Context(), "main", from.Commit, f.tip("work").Commit); !errors.Is(err, ErrMoved) {
			t.Errorf("after %s: %v", move, err)
		}
		f.expect(snapshot, before)
	}
}
