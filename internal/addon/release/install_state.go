package release

import (
	"slices"

	"github.com/pando-k8s/pando/internal/addon/chart"
)

func (in *installation) events() []chart.Event { return slices.Concat(in.pre, in.post) }

func (in *installation) hasHooks() bool { return len(in.hooks().list(in.events()...)) > 0 }

func (in *installation) hooks() hookRunner {
	runner := newHookRunner(in.Release, in.content.Hooks, in.content.Digest)
	if in.options.NoHooks || in.content.helmIsCurrent {
		runner.hooks = nil
	} else if len(in.leaving) > 0 {
		runner.deleteHooks, runner.state.Leaving = in.record.deleteHooksOf(in.leaving), in.leaving
	}
	// The run that this one replaces may have pruned what those delete hooks would need to run again.
	if last := in.record.Unfinished; last != nil && last.Goal != in.content.Digest &&
		len(in.leaving) > 0 && slices.Equal(last.Leaving, in.leaving) {
		runner.state.Done = slices.DeleteFunc(slices.Clone(last.Done),
			func(event chart.Event) bool { return !isDeleteEvent(event) })
	}
	return runner
}

// finishedRecord is the record once the installation has finished.
func (in *installation) finishedRecord() record {
	c := in.content
	finished := record{
		Format: recordFormat, Revision: c.Revision, Chart: c.Chart, Digest: c.Digest, Parts: map[string]Part{},
	}
	if highest := max(in.record.Revision, in.record.HighestRevision); highest > c.Revision {
		finished.HighestRevision = highest
	}
	if len(c.HelmValues) > 0 {
		finished.HelmValues = storedValues(c.HelmValues)
	}
	if len(c.Parts) == 0 {
		finished.DeleteHooks = deleteHooksAmong(c.Hooks)
	}
	for name, part := range c.Parts {
		part.DeleteHooks, part.FromHelm = deleteHooksAmong(c.HooksOf[name]), in.record.Parts[name].FromHelm
		finished.Parts[name] = part
	}
	return finished
}

// helmReleases are those that the installation retires.
func (in *installation) helmReleases() []*helmRelease {
	if in.content.helm != nil {
		return []*helmRelease{in.content.helm}
	}
	return in.takenOver
}
