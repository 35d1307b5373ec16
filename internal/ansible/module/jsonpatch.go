package module

import (
	"context"
	"encoding/json"
	"fmt"

	"k8s.io/apimachinery/pkg/types"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/pando-k8s/pando/kube"
)

// jsonPatch is the module k8s_json_patch.
type jsonPatch struct {
	target
	waiting
	Patch []json.RawMessage `param:"patch"`
}

func (m *jsonPatch) run(ctx context.Context, t *task) (*result, error) {
	if err := require(map[string]bool{
		"kind": m.Kind != "", "name": m.Name != "", "patch": m.Patch != nil,
	}); err != nil {
		return nil, err
	}
	m.warnOfUnusedCondition(t)
	operations := make([]any, len(m.Patch))
	for i, raw := range m.Patch {
		var operation object
		if utiljson.Unmarshal(raw, &operation) != nil {
			return nil, fmt.Errorf("parameter patch: item %d must be a dict with op and path", i+1)
		}
		operations[i] = operation
	}
	patch, err := json.Marshal(m.Patch)
	if err != nil {
		return nil, err
	}
	resource, err := t.resolve(ctx, m.APIVersion, m.Kind)
	if err != nil {
		return nil, err
	}
	ref := kube.Ref{Resource: resource, Namespace: m.Namespace, Name: m.Name}
	before, err := t.mustGet(ctx, ref)
	if err != nil {
		return nil, fmt.Errorf("%s %s: %w", m.Kind, m.Name, err)
	}
	t.keepSecret(resource, before)
	t.keepSecret(resource, operations)
	after, err := t.client.Patch(ctx, ref, types.JSONPatchType, patch, t.writeOptions())
	if err != nil {
		return nil, fmt.Errorf("Failed to patch existing object: %s: %w", nameOf(ref), err)
	}
	res := &result{Result: after.Object}
	t.compare(res, before, after.Object)
	if !m.Wait || t.CheckMode {
		return res, nil
	}
	w, err := m.untilReady(ctx, t, ref)
	if err != nil {
		return nil, err
	}
	if res.Result, res.Duration = w.last(), w.seconds; !w.met {
		return nil, failure{
			fmt.Errorf("Resource update timed out: %s is not %s after %d s", nameOf(ref), m.goal(), m.WaitTimeout), res}
	}
	return res, nil
}
