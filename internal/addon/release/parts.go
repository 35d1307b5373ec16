package release

import (
	"maps"
	"slices"
	"strings"

	"github.com/pando-k8s/pando/internal/addon/chart"
)

// Part is one of the charts of a set. Digest covers the chart and its values, and Revision is its .Release.Revision.
type Part struct {
	Digest   string `json:"digest"`
	Revision int    `json:"revision"`
}

// Exists reports whether the release has a record.
func (r *Release) Exists() bool { return r.record.Format != 0 }

// NextPart returns what a chart becomes once it is installed with digest, and whether it is that already.
func (r *Release) NextPart(name, digest string) (_ Part, isRepeat bool) {
	installed := r.record.part(name)
	if installed.Digest == digest {
		return installed, true
	}
	return Part{Digest: digest, Revision: installed.Revision + 1}, false
}

// DueHooks returns the Hooks for content with Parts, given the hooks of each. Only a chart that changes runs any, so
// none runs to correct drift. A chart that joins a set which is installed already runs its install hooks.
func (r *Release) DueHooks(content *Content, hooksOf map[string][]chart.Hook) (due []chart.Hook) {
	isInstalled := r.record.Digest == content.Digest
	for _, name := range slices.Sorted(maps.Keys(hooksOf)) {
		// runsAs maps each event of this run to the event whose hooks run then. Delete hooks are kept for later.
		runsAs := map[chart.Event]chart.Event{chart.PreDelete: chart.PreDelete, chart.PostDelete: chart.PostDelete}
		switch installed := r.record.part(name); {
		case isInstalled && r.record.Unfinished == nil, !isInstalled && installed.Digest == content.Parts[name].Digest:
		case installed.Revision == 0 && r.record.Revision > 0 && !content.IsRollback:
			runsAs[chart.PreUpgrade], runsAs[chart.PostUpgrade] = chart.PreInstall, chart.PostInstall
		default: // An unfinished run may have changed any chart.
			due = append(due, hooksOf[name]...)
			continue
		}
		due = append(due, withEvents(hooksOf[name], runsAs)...)
	}
	return due
}

func withEvents(hooks []chart.Hook, runsAs map[chart.Event]chart.Event) (changed []chart.Hook) {
	for _, hook := range hooks {
		var events []string
		for _, event := range slices.Sorted(maps.Keys(runsAs)) {
			if hook.RunsAt(runsAs[event]) {
				events = append(events, string(event))
			}
		}
		if len(events) > 0 {
			hook.Unstructured = withAnnotation(hook.Unstructured, chart.HookAnnotation, strings.Join(events, ","))
			changed = append(changed, hook)
		}
	}
	return changed
}

// part takes every chart for installed if the record names none, as after `pando rollback`.
func (r record) part(name string) Part {
	if len(r.Parts) == 0 {
		return Part{Revision: r.Revision}
	}
	return r.Parts[name]
}
