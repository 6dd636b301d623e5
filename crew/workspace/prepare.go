package workspace

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"
)

// Prepare makes the workspace, set up on base, unless it is there already.
func (w *Workspace) Prepare(ctx context.Context, base string) error {
	if w.Ready {
		return w.link(ctx)
	}
	if err := w.create(ctx, base); err != nil {
		return err
	}
	if err := errors.Join(w.cloneSubmodules(ctx), w.furnish(ctx)); err != nil {
		return err
	}
	if err := w.installOnBase(ctx); err != nil {
		return err
	}
	w.Ready = true
	return w.save()
}

// Browse makes the workspace a checkout of base that is only for reading, and so needs no set-up.
func (w *Workspace) Browse(ctx context.Context, base string) error {
	if w.checkOut(ctx, "--detach", base) == nil {
		return nil
	}
	return w.create(ctx, base)
}

func (w *Workspace) create(ctx context.Context, base string) error {
	if err := w.setAside(); err != nil {
		return err
	}
	if _, err := w.clear(ctx); err != nil {
		return err
	}
	if err := w.takeSlot(); err != nil {
		return err
	}
	if err := w.clone(ctx); err != nil {
		return fmt.Errorf("clone %s: %w", w.yard.Source.Dir, err)
	}
	return w.checkOut(ctx, "--detach", base)
}

// setAside keeps the files of a builder's workspace whose git folder somebody
// has deleted, since they may be the only copy of some work.
func (w *Workspace) setAside() error {
	if !w.Claimed || !exists(w.Dir) {
		return nil
	}
	return os.Rename(w.Dir, fmt.Sprintf("%s.rescued-%d", w.Dir, time.Now().Unix()))
}

func (w *Workspace) checkOut(ctx context.Context, args ...string) error {
	if err := w.Run(ctx, append([]string{"checkout", "--quiet", "--force"}, args...)...); err != nil {
		return err
	}
	return w.updateSubmodules(ctx)
}
