// Package hook is what Claude Code's hooks run: it hands each event to the
// challenger and the record, and writes their answer.
package hook

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"syscall"

	"tares/challenger"
	"tares/internal/config"
	"tares/internal/text"
)

// maxInput is far above the largest tool result that Claude Code passes on.
const maxInput = 64 << 20

// Run answers one hook. Whatever goes wrong, the session goes on and the person is told.
func Run(ctx context.Context, stdin io.Reader, stdout io.Writer) error {
	config.UseOwnOptions()
	var in Input
	reply, err := handle(ctx, stdin, &in)
	if err != nil {
		reply = reply.And(challenger.Reply{Notice: "Tares' hook failed, so a commit may be unreviewed: " + text.Line(strings.ReplaceAll(err.Error(), "\n", "; ")) +
			remedy(err) + ". `tares challenger status` shows where things stand, and `tares factory doctor` checks the set-up."})
	}
	return write(stdout, &in, reply)
}

// remedy says how to mend a disk that takes no writes.
func remedy(err error) string {
	switch {
	case errors.Is(err, syscall.ENOSPC), errors.Is(err, syscall.EDQUOT):
		return ". Free some space on that disk"
	case errors.Is(err, syscall.EROFS), errors.Is(err, syscall.EACCES):
		return ". Make that folder writable for your user"
	}
	return ""
}

func handle(ctx context.Context, stdin io.Reader, in *Input) (reply challenger.Reply, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("internal error: %v", cause)
		}
	}()
	err = json.NewDecoder(io.LimitReader(stdin, maxInput)).Decode(in)
	// A field that a newer Claude Code gives another shape is left out, and the rest still counts.
	if _, reshaped := errors.AsType[*json.UnmarshalTypeError](err); err != nil && !reshaped {
		return reply, fmt.Errorf("its input is not a hook's JSON: %w", err)
	}
	if in.SessionID == "" || len(in.SessionID) > 200 {
		return reply, errors.New("its input names no session")
	}
	reply, err = challenge(ctx, in)
	return reply.And(record(ctx, in)), err
}
