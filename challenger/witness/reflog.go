package witness

import (
	"context"
	"slices"
	"strconv"
	"strings"
)

// move is one entry of HEAD's reflog.
type move struct{ sha, message string }

// reflog is where HEAD has been, latest first.
type reflog []move

func readReflog(ctx context.Context, dir string) reflog {
	// An unborn HEAD has no reflog, and git fails on it.
	out, _ := Repo(dir).Output(ctx, "log", "--walk-reflogs", "--no-show-signature", "--format=%H %gs", "-n", strconv.Itoa(2*maxCommits), "HEAD", "--")
	return parseReflog(out)
}

func parseReflog(out string) (log reflog) {
	for line := range strings.Lines(out) {
		sha, message, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " ")
		log = append(log, move{sha, message})
	}
	return log
}

// after returns the moves since HEAD was last at a commit, or none if it never was.
func (log reflog) after(sha string) reflog {
	return log[:max(slices.IndexFunc(log, func(m move) bool { return m.sha == sha }), 0)]
}

// created returns, by commit, the action that wrote it, such as "commit (amend)".
func (log reflog) created() map[string]string {
	actions := map[string]string{}
	for _, m := range log {
		if creates(m.message) {
			actions[m.sha], _, _ = strings.Cut(m.message, ": ")
		}
	}
	return actions
}

// creates reports whether a reflog message is that of a command which wrote the commit it moved to.
func creates(message string) bool {
	action, detail, _ := strings.Cut(message, ": ")
	verb, _, _ := strings.Cut(action, " ")
	if strings.EqualFold(detail, "fast-forward") {
		return verb == "commit"
	}
	step := action[strings.LastIndexByte(action, ' ')+1:]
	return slices.Contains([]string{"commit", "cherry-pick", "revert", "am"}, verb) ||
		slices.Contains([]string{"(pick)", "(reword)", "(edit)", "(squash)", "(fixup)", "(continue)", "(merge)"}, step) ||
		strings.HasPrefix(detail, "Merge made by")
}
