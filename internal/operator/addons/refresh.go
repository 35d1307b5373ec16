package addons

import (
	"context"
	"time"

	"github.com/pando-k8s/pando/api/v1alpha1"
)

// loadSources reads sources that have changed at once. Those that have only expired are read in the background,
// so that a server which does not answer delays no check for drift, and takes no worker from other Addons.
func (c *Controller) loadSources(
	ctx context.Context, addon *v1alpha1.Addon, state *addonState, namespace *namespaceCache,
) (err error) {
	select {
	case state.sources = <-state.refresh:
		state.refresh = nil
	default:
	}
	if version := namespace.sourcesVersion(addon); version != state.sources.version {
		state.refresh = nil
		if state.sources, err = c.loader.load(ctx, addon, version, state.sources); err != nil {
			return err
		}
	}
	switch delay, expires := state.sources.untilExpiry(addon.Spec.Interval.Duration); {
	case !expires || state.refresh != nil:
	case delay > 0:
		c.queue.AddAfter(keyOf(addon), delay)
	default:
		state.refresh = c.startRefresh(addon, state.sources)
	}
	return nil
}

func (c *Controller) startRefresh(addon *v1alpha1.Addon, last loadedSources) chan loadedSources {
	done := make(chan loadedSources, 1)
	c.running.Go(func() {
		next, err := c.loader.load(c.lifetime, addon, last.version, last)
		if err != nil {
			c.log.Error(err, "read the sources again", "addon", keyOf(addon))
			next.readAt = time.Now()
		}
		done <- next
		c.queue.Add(keyOf(addon))
	})
	return done
}
