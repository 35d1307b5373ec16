package planfile

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/pando-k8s/pando/apply"
	"github.com/pando-k8s/pando/internal/addon/chart"
	"github.com/pando-k8s/pando/internal/addon/release"
	"github.com/pando-k8s/pando/internal/redact"
	"github.com/pando-k8s/pando/internal/text/fieldpath"
	"github.com/pando-k8s/pando/manifest"
)

// Input is what a run was given, once it has been read and rendered.
type Input struct {
	Options map[string]string
	// Namespace is for the objects that name none.
	Namespace string
	Objects   []manifest.Object
	Hooks     []chart.Hook
	// Charts has a digest of each chart with its values. OnlyCharts says that there is no other input.
	Charts     []string
	OnlyCharts bool
	// Revision is the one that the release has after the run.
	Revision int
}

func idOf(o manifest.Object) apply.ObjectID {
	return apply.ObjectID{
		APIVersion: o.GetAPIVersion(), Kind: o.GetKind(), Namespace: o.GetNamespace(),
		Name: o.GetName() + o.GetGenerateName(),
	}
}

// objectIndex finds the manifest of a change. Its keys have no namespace.
type objectIndex struct {
	namespace string
	byName    map[apply.ObjectID][]manifest.Object
}

func (in Input) index() objectIndex {
	index := objectIndex{in.Namespace, map[apply.ObjectID][]manifest.Object{}}
	for _, o := range in.Objects {
		id := idOf(o)
		id.Namespace = ""
		index.byName[id] = append(index.byName[id], o)
	}
	return index
}

func (x objectIndex) find(id apply.ObjectID) (manifest.Object, bool) {
	namespace := id.Namespace
	id.Namespace = ""
	for _, o := range x.byName[id] {
		if namespace == "" || namespace == cmp.Or(o.GetNamespace(), x.namespace) {
			return o, true
		}
	}
	return manifest.Object{}, false
}

// hookIndex returns the position in Hooks of a hook that is due. A result lists only hooks of its own input.
func (in Input) hookIndex(run release.HookRun) int {
	return slices.IndexFunc(in.Hooks, func(h chart.Hook) bool {
		return h.RunsAt(run.Event) && idOf(h.Object) == run.Object
	})
}

// contentHash matches what a generator appends to a name. For a Secret it is an unsalted digest of the values.
var contentHash = regexp.MustCompile(`-([0-9a-f]{10}|[2456789bcdfghkmt]{10})\b`)

func withoutHashes(text string) string {
	return contentHash.ReplaceAllLiteralString(text, "-"+redact.Placeholder)
}

func isSecret(id apply.ObjectID) bool { return id.APIVersion == "v1" && id.Kind == "Secret" }

// publicID is an object's name as a plan may show it.
func publicID(id apply.ObjectID) apply.ObjectID {
	if isSecret(id) {
		id.Name = withoutHashes(id.Name)
	}
	return id
}

// splitRandom returns an object with a placeholder in each random field, and the values of those fields.
func splitRandom(o manifest.Object, random []string) (fixed any, drawn []any) {
	var walk func(path string, value any) any
	walk = func(path string, value any) any {
		if slices.Contains(random, path) {
			drawn = append(drawn, value)
			return redact.Placeholder
		}
		if !slices.ContainsFunc(random, func(p string) bool { return strings.HasPrefix(p, path) }) {
			return value
		}
		switch value := value.(type) {
		case map[string]any:
			copied := maps.Clone(value)
			for name, child := range value {
				copied[name] = walk(fieldpath.Child(path, name), child)
			}
			return copied
		case []any:
			copied := slices.Clone(value)
			for i, child := range value {
				copied[i] = walk(fieldpath.Index(path, i), child)
			}
			return copied
		}
		return value
	}
	fixed = walk("", o.Object)
	return fixed, drawn
}
