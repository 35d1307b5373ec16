package chart

import (
	"cmp"
	"context"
	"encoding/base64"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/pando-k8s/pando/internal/text/fieldpath"
	"github.com/pando-k8s/pando/internal/text/shorten"
	"github.com/pando-k8s/pando/manifest"
)

// settleRandomValues returns the rendering that the next run will repeat, and warns about what it will not.
//
// Many charts draw a password once, and find it with lookup from then on. They often draw it a second time for a
// checksum in a pod template, which would restart the pods on the next run. So the templates are run again as if
// the Secrets and ConfigMaps of the first rendering existed already.
func (r *rendering) settleRandomValues(ctx context.Context, first *Rendered) (*Rendered, error) {
	settled := first
	if r.lookups.assumeExisting(first.Objects, r.request.Release.Namespace) {
		second, usedRandom, err := r.once(ctx)
		sameID := func(a, b manifest.Object) bool { return idOf(a) == idOf(b) }
		if err != nil || !slices.EqualFunc(first.Objects, second.Objects, sameID) {
			return first, ctx.Err() // This chart leaves out, or refuses, what exists.
		}
		if !usedRandom {
			return second, nil
		}
		settled = second
	}
	next, _, err := r.once(ctx)
	if err != nil {
		return nil, err
	}
	for i, object := range settled.Objects[:min(len(settled.Objects), len(next.Objects))] {
		paths := DifferingPaths("", object.Object, next.Objects[i].Object)
		if len(paths) == 0 {
			continue
		}
		settled.IsRandom = true
		settled.Warnings = append(settled.Warnings, manifest.Warning{Position: object.Position, Message: fmt.Sprintf(
			"%s %s: the chart draws %s at random or from the clock, so each run changes it; "+
				"to pin it, set the value that this template reads", object.GetKind(), object.GetName(),
			shorten.List(paths))})
	}
	return settled, nil
}

// DifferingPaths lists the fields below path in which two renderings of one object differ.
func DifferingPaths(path string, a, b any) (paths []string) {
	mapA, isMapA := a.(map[string]any)
	mapB, isMapB := b.(map[string]any)
	listA, isListA := a.([]any)
	listB, isListB := b.([]any)
	switch {
	case isMapA && isMapB:
		for _, key := range slices.Sorted(maps.Keys(mapA)) {
			paths = append(paths, DifferingPaths(fieldpath.Child(path, key), mapA[key], mapB[key])...)
		}
	case isListA && isListB && len(listA) == len(listB):
		for i := range listA {
			paths = append(paths, DifferingPaths(fieldpath.Index(path, i), listA[i], listB[i])...)
		}
	case !reflect.DeepEqual(a, b):
		paths = []string{path}
	}
	return paths
}

// lookupCache gives every run of the templates the same answers, and asks the cluster once for each.
type lookupCache struct {
	cluster Lookup
	answers map[Query]map[string]any
}

func newLookupCache(cluster Lookup) *lookupCache {
	return &lookupCache{cluster: cluster, answers: map[Query]map[string]any{}}
}

func (c *lookupCache) lookup(ctx context.Context, q Query) (map[string]any, error) {
	if _, known := c.answers[q]; !known {
		answer := map[string]any{}
		if c.cluster != nil {
			var err error
			if answer, err = c.cluster(ctx, q); err != nil {
				return nil, err
			}
		}
		c.answers[q] = answer
	}
	return runtime.DeepCopyJSON(c.answers[q]), nil // Templates can change a map.
}

// assumeExisting answers from objects each lookup of a Secret or a ConfigMap that found nothing.
// It reports whether there was any.
func (c *lookupCache) assumeExisting(objects []manifest.Object, namespace string) (changed bool) {
	for _, object := range objects {
		q := Query{object.GetAPIVersion(), object.GetKind(), cmp.Or(object.GetNamespace(), namespace), object.GetName()}
		if answer, asked := c.answers[q]; asked && len(answer) == 0 && (q.Kind == "Secret" || q.Kind == "ConfigMap") {
			c.answers[q], changed = asStored(object), true
		}
	}
	return changed
}

// asStored moves a Secret's stringData into its data, as the server does.
func asStored(object manifest.Object) map[string]any {
	stored := object.DeepCopy().Object
	plain, _ := stored["stringData"].(map[string]any)
	data, _ := stored["data"].(map[string]any)
	if data == nil {
		data = map[string]any{}
	}
	for key, value := range plain {
		data[key] = base64.StdEncoding.EncodeToString(fmt.Append(nil, value))
	}
	delete(stored, "stringData")
	stored["data"] = data
	return stored
}
