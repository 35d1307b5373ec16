package write

import (
	"context"

	"github.com/pando-k8s/pando/apply/internal/merge"
	"github.com/pando-k8s/pando/apply/internal/meta"
	"github.com/pando-k8s/pando/apply/internal/plan"
	"github.com/pando-k8s/pando/apply/internal/send"
)

// clientSide updates one existing object by a three-way merge
// of what was last applied, what is wanted and what is live.
type clientSide struct {
	sender send.Sender
	it     *plan.Item
	merger *merge.Merger
	target *meta.Object // set by preview
}

func (c *clientSide) preview(ctx context.Context) (after *meta.Object, err error) {
	c.target, after, err = c.merger.FindValidTarget(func(target *meta.Object) (*meta.Object, error) {
		return c.send(ctx, target, true)
	})
	return after, err
}

func (c *clientSide) checkConflicts(_, _ *meta.Object) error { return nil }

func (c *clientSide) changesRecords(after *meta.Object) bool {
	return !meta.SameBookkeeping(after, c.merger.Live)
}

func (c *clientSide) write(ctx context.Context) (*meta.Object, error) {
	return c.send(ctx, c.target, false)
}

func (c *clientSide) send(ctx context.Context, target *meta.Object, dryRun bool) (*meta.Object, error) {
	live := c.merger.Live
	opts := c.sender.WriteOptions(c.it, dryRun)
	return c.sender.Rewrite(ctx, c.it.Ref(), live, merge.InOneVersion(target, live), opts)
}
