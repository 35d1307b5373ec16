package module

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/pando-k8s/pando/kube"
)

// scale is the module k8s_scale.
type scale struct {
	target
	input
	waitLimits
	Replicas        *int64   `param:"replicas"`
	CurrentReplicas *int64   `param:"current_replicas"`
	ResourceVersion string   `param:"resource_version"`
	LabelSelectors  []string `param:"label_selectors"`
	ContinueOnError bool     `param:"continue_on_error"`
}

var errNoReplicas = errors.New("Failed to retrieve the available count")

func (m *scale) run(ctx context.Context, t *task) (*result, error) {
	if err := require(map[string]bool{"replicas": m.Replicas != nil}); err != nil {
		return nil, err
	}
	resource, found, err := m.find(ctx, t)
	switch {
	case err != nil:
		return nil, err
	case len(found) == 0:
		return m.unchanged(t, object{}), nil
	case len(found) == 1:
		return m.scaleOne(ctx, t, refTo(resource, found[0]), found[0])
	}
	all := &result{Results: []*result{}}
	var diffs []diff
	for _, live := range found {
		ref := refTo(resource, live)
		res, err := m.scaleOne(ctx, t, ref, live)
		if errors.Is(err, errNoReplicas) && m.ContinueOnError {
			all.Errors = append(all.Errors, scaleError{Failed: true, Error: err.Error()})
			continue
		} else if err != nil {
			return nil, err
		}
		if res.Warning != "" {
			res = &result{Warning: res.Warning}
		}
		if d, ok := res.Diff.(diff); ok && res.Changed {
			d.BeforeHeader, d.AfterHeader = nameOf(ref), nameOf(ref)
			diffs = append(diffs, d)
			all.Diff = diffs
		}
		all.Changed, all.Results = all.Changed || res.Changed, append(all.Results, res)
	}
	return all, nil
}

func (m *scale) find(ctx context.Context, t *task) (resource kube.Resource, found []object, err error) {
	definitions, err := m.definitions(ctx, t, m.target, "")
	if err != nil {
		return resource, nil, err
	}
	if len(definitions) == 0 {
		return resource, nil, errors.New("Failed to load resource definition: it is empty")
	} else if len(definitions) > 1 {
		t.warn("k8s_scale scales only the object of the first definition")
	}
	first := wrap(definitions[0])
	if resource, err = t.resolve(ctx, first.GetAPIVersion(), first.GetKind()); err != nil {
		return resource, nil, err
	}
	q := query{Ref: refTo(resource, first.Object), labels: m.LabelSelectors}
	t.warnOfUnusedSelectors(q)
	if q.Name == "" {
		if strings.Join(q.labels, "") == "" {
			t.warn("every " + resource.Kind + " is scaled, since the task has neither a name nor label_selectors")
		}
		found, err = t.find(ctx, q)
		return resource, found, err
	}
	live, err := t.mustGet(ctx, q.Ref)
	return resource, []object{live}, err
}

func (m *scale) unchanged(t *task, live object) *result {
	res := &result{Result: live}
	t.showDiff(res, diff{}, nil, nil)
	if m.Wait {
		res.Duration = new(0)
	}
	return res
}

func (m *scale) scaleOne(ctx context.Context, t *task, ref kube.Ref, live object) (*result, error) {
	countField := "replicas"
	if ref.Resource.Kind == "Job" {
		countField = "parallelism"
	}
	count, ok := field(live, "spec", countField).(int64)
	skipped := m.unchanged(t, object{})
	switch version := wrap(live).GetResourceVersion(); {
	case !ok:
		return nil, failure{fmt.Errorf("%w: %s has no spec.%s", errNoReplicas, nameOf(ref), countField), skipped}
	case m.ResourceVersion != "" && m.ResourceVersion != version:
		skipped.Warning = fmt.Sprintf("expected resource version %s, but %s has %s",
			m.ResourceVersion, nameOf(ref), version)
		return skipped, nil
	case m.CurrentReplicas != nil && *m.CurrentReplicas != count:
		skipped.Warning = fmt.Sprintf("current replicas should be %d, but %s has %d",
			*m.CurrentReplicas, nameOf(ref), count)
		return skipped, nil
	case count == *m.Replicas:
		return m.unchanged(t, live), nil
	}
	after, err := m.write(ctx, t, ref, live, countField)
	if err != nil {
		return nil, fmt.Errorf("Scale request failed: %s: %w", nameOf(ref), err)
	}
	res, ready := &result{}, true
	if m.Wait && countField == "replicas" {
		res.Duration = new(0)
	}
	if res.Duration != nil && !t.CheckMode {
		w, err := waiting{waitLimits: m.waitLimits}.untilReady(ctx, t, ref)
		if err != nil {
			return nil, err
		}
		after, res.Duration, ready = w.last(), w.seconds, w.met
	}
	res.Result = after
	t.compare(res, live, after)
	if !ready {
		return nil, failure{
			fmt.Errorf("Resource scaling timed out: %s is not ready after %d s", nameOf(ref), m.WaitTimeout), res}
	}
	return res, nil
}

// write sets the count, and returns the whole object. A Job has no subresource for it.
func (m *scale) write(ctx context.Context, t *task, ref kube.Ref, live object, countField string) (object, error) {
	patch := wrap(object{"spec": object{countField: *m.Replicas}})
	patch.SetResourceVersion(m.ResourceVersion)
	data, err := json.Marshal(patch.Object)
	if err != nil {
		return nil, err
	}
	through := ref
	if countField == "replicas" {
		if through.Resource, err = t.client.Subresource(ctx, ref.Resource, "scale"); err != nil {
			return nil, err
		}
	}
	if _, err := t.client.Patch(ctx, through, types.MergePatchType, data, t.writeOptions()); err != nil {
		return nil, err
	}
	if !t.CheckMode {
		return t.mustGet(ctx, ref)
	}
	after := wrap(live).DeepCopy().Object
	return after, unstructured.SetNestedField(after, *m.Replicas, "spec", countField)
}
