package challenger

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"tares/internal/event"
	"tares/internal/text"
)

// What only the person may do. Every word that counts here comes from a hook
// that Claude Code fires for their own typing.

const assignedNotice = "Tares: this session works on an assignment, so the challenger stays on and findings are waived at the desk (`tares factory desk`)."

// Toggle carries out `/tares:challenger` with what the person typed after it.
func (h Hook) Toggle(ctx context.Context, args string) (Reply, error) {
	switch strings.ToLower(strings.TrimSpace(args)) {
	case "", "on":
		return h.Mark(ctx)
	case "off":
	default:
		return Reply{Block: "Tares: nothing has changed. Type /tares:challenger to turn the challenger on, or /tares:challenger off."}, nil
	}
	off := Reply{Context: "Tares: the challenger is off for the rest of this session.", Notice: "Tares: the challenger is off."}
	if !Marked(h.SessionID) {
		return off, nil
	}
	return h.run(ctx, func(s *session) (Reply, error) {
		if s.Owner.assigned() {
			return Reply{Block: assignedNotice}, nil
		}
		return off, errors.Join(h.dropCritique(), os.Remove(sessionPath(h.SessionID)))
	})
}

// Waive carries out `/tares:challenger-waive` with what the person typed after it.
func (h Hook) Waive(ctx context.Context, args string) (Reply, error) {
	if !Marked(h.SessionID) {
		return Reply{Block: "Tares: this is not a challenger session, so nothing blocks. /tares:challenger makes it one."}, nil
	}
	return h.run(ctx, func(s *session) (Reply, error) {
		if s.Owner.assigned() {
			return Reply{Block: assignedNotice}, nil
		}
		items, err := s.current(ctx)
		if err != nil {
			return Reply{Block: "Tares: nothing was waived."}, err
		}
		findings := blocking(items)
		if len(findings) == 0 {
			return Reply{Block: "Tares: no finding blocks this session."}, nil
		}
		choice, reason := SplitChoice(args)
		ids, err := Choose(findings, choice)
		if err == nil {
			return s.waive(ctx, items, ids, reason)
		}

		list := []string{"Blocking findings:"}
		if choice != "" {
			list[0] = "Nothing was waived: " + err.Error() + "."
		}
		for i, f := range findings {
			list = append(list, fmt.Sprintf("  %d. %s\n     %s", i+1, f.Label(), text.Head(text.Line(f.Body), 400)))
		}
		list = append(list, "Answer with a number or `all` to waive, or give a reason too: "+waiveCommand+" N|all [reason]")
		ids, _ = Choose(findings, "all") // there is at least one
		return Reply{Block: strings.Join(list, "\n")}, h.change(s, func(s *session) error { s.Offered = ids; return nil })
	})
}

// pick takes a prompt that is nothing but a choice as the answer to the list just shown.
func (h Hook) pick(ctx context.Context, s *session, offered []string, prompt string) (Reply, error) {
	listed := make([]event.Finding, len(offered))
	for i, id := range offered {
		listed[i].ID = id
	}
	ids, err := Choose(listed, strings.Join(strings.Fields(strings.ReplaceAll(prompt, ",", " ")), ","))
	if err != nil {
		return Reply{}, nil //nolint:nilerr // it is an ordinary prompt
	}
	items, err := s.current(ctx)
	if err != nil {
		return Reply{}, err
	}
	return s.waive(ctx, items, ids, "")
}

func (s *session) waive(ctx context.Context, items []item, ids []string, reason string) (Reply, error) {
	at := slices.IndexFunc(items, item.blocked)
	if at < 0 {
		return Reply{}, nil
	}
	waived, err := waive(items, ids, reason, person(ctx, items[at].book))
	if err == nil {
		items, err = s.current(ctx)
	}
	if err != nil {
		return Reply{}, err
	}
	reply := Reply{
		Context: paragraphs("Tares: the user has waived these findings. Leave them as they are and move on.", quote(waived, nil)),
		Notice:  "Tares: waived " + text.Count(len(waived), "finding") + ".",
	}
	if back := keepIf(items, s.rules().sendsBack); len(back) > 0 {
		reply.Context = paragraphs(reply.Context, demand(items, back, false))
	}
	if len(blocking(items)) > 0 {
		reply.Notice += "\n" + s.rules().openList(items)
	}
	return reply, nil
}

// person names whoever sits at this machine.
func person(ctx context.Context, b book) string {
	name, _ := b.store().Config(ctx, "user.name") // a waiver holds without a name
	return cmp.Or(name, os.Getenv("USER"))
}
