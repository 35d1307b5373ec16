package release

import (
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/pando-k8s/pando/internal/addon/chart"
)

// Part is one of the charts of a set. Digest covers the chart and its values, and Revision is its .Release.Revision.
type Part struct {
	Digest   string `json:"digest"`
	Revision int    `json:"revision"`
	// The record alone has the rest. DeleteHooks run when the chart leaves the set, or the set is deleted.
	DeleteHooks []*unstructured.Unstructured `json:"deleteHooks,omitempty"`
	// FromHelm says that the chart's release was taken over from Helm.
	FromHelm bool `json:"fromHelm,omitempty"`
}

const kustomizedPrefix = "helmCharts:"

// KustomizedPart names the one Part that all helmCharts of a kustomization make up.
func KustomizedPart(releases []string) string { return kustomizedPrefix + strings.Join(releases, ",") }

func releasesOf(part string) []string {
	return strings.Split(strings.TrimPrefix(part, kustomizedPrefix), ",")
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

// DueHooks returns the Hooks for content with Parts. Only a chart that changes runs any, so none runs to correct
// drift. A chart that joins a set which is installed already runs its install hooks.
func (r *Release) DueHooks(content *Content) (due []chart.Hook) {
	isInstalled := r.record.Digest == content.Digest
	for _, name := range slices.Sorted(maps.Keys(content.HooksOf)) {
		switch installed := r.record.part(name); {
		case isInstalled && r.record.Unfinished == nil, !isInstalled && installed.Digest == content.Parts[name].Digest:
		case installed.Revision == 0 && r.record.Revision > 0 && !content.IsRollback:
			due = append(due, withEvents(content.HooksOf[name], map[chart.Event]chart.Event{
				chart.PreUpgrade: chart.PreInstall, chart.PostUpgrade: chart.PostInstall,
			})...)
		default: // An unfinished run may have changed any chart.
			due = append(due, content.HooksOf[name]...)
		}
	}
	return due
}

// leaving names the installed charts of which content has no release any more.
func (r record) leaving(content *Content) (names []string) {
	if len(content.Parts) == 0 && content.Digest != "" {
		return nil // It has charts, and does not say which.
	}
	var kept []string
	for name := range content.Parts {
		kept = append(kept, releasesOf(name)...)
	}
	for _, name := range slices.Sorted(maps.Keys(r.Parts)) {
		if !slices.ContainsFunc(releasesOf(name), func(release string) bool { return slices.Contains(kept, release) }) {
			names = append(names, name)
		}
	}
	return names
}

// withEvents returns the hooks that run at a value of runsAs, changed to run at its key.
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
