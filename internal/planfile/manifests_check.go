package planfile

import (
	"context"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/pando-k8s/pando/apply"
	"github.com/pando-k8s/pando/internal/addon/release"
	"github.com/pando-k8s/pando/internal/text/shorten"
	"github.com/pando-k8s/pando/kube"
	"github.com/pando-k8s/pando/manifest"
)

// Checker holds one run to a plan for manifests. It is safe for concurrent use.
type Checker struct {
	file    *File
	client  *kube.Client
	key     key
	input   Input
	objects objectIndex
	// These are the plan's, by ID.
	inputs  map[string]inputObject
	changes map[string]change
}

// NewChecker returns a MismatchError if the plan was made for another cluster.
func NewChecker(ctx context.Context, client *kube.Client, f *File, in Input) (*Checker, error) {
	k, err := f.Target.recognize(ctx, client)
	if err != nil {
		return nil, err
	}
	c := &Checker{
		file: f, client: client, key: k, input: in, objects: in.index(),
		inputs: map[string]inputObject{}, changes: map[string]change{},
	}
	for _, o := range f.Manifests.Input {
		c.inputs[o.ID] = o
	}
	for _, planned := range f.Manifests.Changes {
		c.changes[planned.ID] = planned
	}
	return c, nil
}

// Check compares the input and a new preview with the plan, and returns a MismatchError with every difference.
// isApplied says that the plan has been carried out, and that a run would only draw its random values again.
func (c *Checker) Check(ctx context.Context, now *release.Result) (isApplied bool, _ error) {
	writes := writesOf(now)
	described, err := describeChanges(ctx, c.client, c.key, writes)
	if err != nil {
		return false, err
	}
	differences := slices.Concat(c.file.checkSealAndOptions(c.key, c.input.Options), c.checkInput(writes))
	isApplied = len(writes) > 0 && !now.Pending && !now.RetiresHelm
	for i, write := range writes {
		if c.drawsAgain(write, described[i]) {
			continue
		}
		isApplied = false
		if difference := c.compare(write, described[i]); difference != "" {
			differences = append(differences, fmt.Sprintf("%s: %s", write.Object, difference))
		}
	}
	if !isApplied {
		differences = append(differences, c.checkRelease(now)...)
	}
	return isApplied && len(differences) == 0, mismatch(differences...)
}

// Approve is for apply.Options. It checks a change once more, just before it is written.
func (c *Checker) Approve(ctx context.Context, write apply.Change) error {
	now, err := describeChange(ctx, c.client, c.key, write)
	if err != nil || c.drawsAgain(write, now) {
		return err
	}
	if planned := c.changes[now.ID]; planned.Unverified || write.Unverified || c.file.IsEstimated() {
		now.Fields = planned.Fields // An estimate cannot be compared with the server's answer.
	}
	now.Unverified = true // The run's earlier writes may change what admission makes of the new values.
	if difference := c.compare(write, now); difference != "" {
		return mismatch("the object changed during the run: " + difference)
	}
	return nil
}

// checkInput holds a chart's rendering to the plan only where it is written, since a run changes what lookups find.
func (c *Checker) checkInput(writes []apply.Change) (differences []string) {
	if c.key.ofCharts(c.input) != c.file.Manifests.Charts {
		differences = append(differences, "the input differs: a chart or its values are not those of the plan")
	}
	objects := c.input.Objects
	if c.input.OnlyCharts {
		objects = nil
		for _, write := range writes {
			if o, found := c.objects.find(write.Object); found {
				objects = append(objects, o)
			}
		}
	}
	seen := map[string]bool{}
	for _, o := range objects {
		planned, found := c.plannedInput(o)
		if seen[planned.ID] = true; !found {
			differences = append(differences, fmt.Sprintf("%s: it is new in the input (%s)", idOf(o), o.Position))
		} else if !c.matches(o, planned) {
			differences = append(differences,
				fmt.Sprintf("%s: its input differs from the plan's (%s)", idOf(o), o.Position))
		}
	}
	for _, planned := range c.file.Manifests.Input {
		if !seen[planned.ID] && !c.input.OnlyCharts {
			differences = append(differences, fmt.Sprintf("%s: it is no longer in the input", planned.Object))
		}
	}
	return differences
}

func (c *Checker) plannedInput(o manifest.Object) (inputObject, bool) {
	planned, found := c.inputs[c.key.digest("id", idOf(o))]
	return planned, found
}

func (c *Checker) matches(o manifest.Object, planned inputObject) bool {
	return c.key.describeInput(o, planned.Random).Digest == planned.Digest
}

func (c *Checker) checkRelease(now *release.Result) (differences []string) {
	p := c.file.Manifests
	for _, run := range now.Hooks {
		o := c.input.Hooks[c.input.hookIndex(run)].Object
		isSame := func(h hook) bool { return h.Event == run.Event && c.matches(o, h.inputObject) }
		isNamesake := func(h hook) bool { return h.Event == run.Event && h.Object == publicID(run.Object) }
		switch {
		case slices.ContainsFunc(p.Hooks, isSame):
		case slices.ContainsFunc(p.Hooks, isNamesake):
			differences = append(differences,
				fmt.Sprintf("%s: this %s hook differs from the plan's", run.Object, run.Event))
		default:
			differences = append(differences, fmt.Sprintf("%s: this %s hook is not in the plan", run.Object, run.Event))
		}
	}
	if now.RetiresHelm && !p.RetiresHelm {
		differences = append(differences, "taking the release over from Helm is not in the plan")
	}
	// A killed run with hooks leaves its record to be finished.
	if now.Pending && !p.RecordsRelease && len(p.Hooks) == 0 {
		differences = append(differences, "a change to the release's record is not in the plan")
	}
	if c.input.Revision != p.Revision {
		differences = append(differences,
			fmt.Sprintf("the release would be at revision %d, and the plan is for %d", c.input.Revision, p.Revision))
	}
	return differences
}

// randomFields returns the paths that the plan leaves open in an object, and the values that they have in this run.
func (c *Checker) randomFields(id apply.ObjectID) (paths []string, drawn []any) {
	o, found := c.objects.find(id)
	if !found {
		return nil, nil
	}
	planned, _ := c.plannedInput(o)
	_, drawn = splitRandom(o, planned.Random)
	return planned.Random, drawn
}

// drawsAgain reports whether a planned change has been made, and only its random values would be replaced.
func (c *Checker) drawsAgain(write apply.Change, now change) bool {
	planned, isPlanned := c.changes[now.ID]
	paths, drawn := c.randomFields(write.Object)
	isFixed := func(f apply.FieldChange) bool {
		if name, isData := strings.CutPrefix(f.Path, "data"); isData && isSecret(write.Object) {
			return f.Old == nil || !slices.Contains(paths, f.Path) && !slices.Contains(paths, "stringData"+name)
		}
		return f.Old == nil || !slices.ContainsFunc(drawn, func(v any) bool { return reflect.DeepEqual(v, f.New) })
	}
	return isPlanned && write.Action == apply.Update && len(write.Fields) > 0 &&
		!slices.ContainsFunc(write.Fields, isFixed) && len(differingFields(planned, now, false)) > 0
}

// compare says how a change differs from the plan, or returns "" if it is the planned one or what is left of that.
func (c *Checker) compare(write apply.Change, now change) string {
	planned, isPlanned := c.changes[now.ID]
	switch {
	case !isPlanned:
		return fmt.Sprintf("%s is not in the plan", now.summary())
	case finishes(planned, now):
		return ""
	case planned.Action != now.Action:
		return fmt.Sprintf("the plan has %s, and it now needs %s", planned.Action, now.summary())
	case now.UID != "" && planned.UID != now.UID:
		return "it has been replaced by another object of that name"
	}
	random, _ := c.randomFields(write.Object)
	withNewValues := len(random) == 0 && !planned.Unverified && !now.Unverified
	if paths := differingFields(planned, now, withNewValues); len(paths) > 0 {
		return fmt.Sprintf("its %s differs from the plan's in %s", now.Action, shorten.List(paths))
	}
	return ""
}

// finishes reports whether a change is the second half of a planned one that takes two writes.
func finishes(planned, now change) bool {
	const setLabel = `metadata.labels["applyset.kubernetes.io/part-of"]`
	joinsSet := now.Action == apply.Update && len(now.Fields) == 1 && now.Fields[0].Path == setLabel
	return planned.Action == apply.Recreate && now.Action == apply.Create ||
		planned.Action != apply.Delete && now.Action == apply.Claim ||
		planned.Action == apply.Create && now.Object.Kind == "Namespace" && joinsSet
}

// differingFields lists the paths that only one of two changes has, or that they change differently.
func differingFields(a, b change, withNewValues bool) []string {
	byPath := func(c change) map[string]string {
		digests := map[string]string{}
		for _, f := range c.Fields {
			if digests[f.Path] += f.From; withNewValues {
				digests[f.Path] += f.To
			}
		}
		return digests
	}
	return differingKeys(byPath(a), byPath(b))
}

func (c change) summary() string {
	if c.Action != apply.Update || len(c.Fields) == 0 {
		return string(c.Action)
	}
	return "update of " + shorten.List(differingFields(c, change{}, false))
}
