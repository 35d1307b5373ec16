package module

import (
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/pando-k8s/pando/kube"
)

// info is the module k8s_info, which reads objects.
type info struct {
	target
	waiting
	LabelSelectors []string `param:"label_selectors"`
	FieldSelectors []string `param:"field_selectors"`
}

func (m *info) run(ctx context.Context, t *task) (*result, error) {
	if err := require(map[string]bool{"kind": m.Kind != ""}); err != nil {
		return nil, err
	}
	res := &result{Resources: []object{}, APIFound: new(true)}
	found, err := m.read(ctx, t)
	switch {
	case isUnknownKind(err):
		res.APIFound = new(false)
		res.Msg = fmt.Sprintf("Failed to find API for resource with apiVersion %q and kind %q", m.APIVersion, m.Kind)
	case apierrors.IsBadRequest(err):
		t.warn(err.Error()) // Playbooks expect no objects, and no failure, for a selector that the server refuses.
	case err != nil:
		return nil, err
	}
	res.Resources = append(res.Resources, found...)
	return res, nil
}

// read waits first for any object to exist, and then for each that does to be ready. It is no error if none appears.
func (m *info) read(ctx context.Context, t *task) ([]object, error) {
	resource, err := t.resolve(ctx, m.APIVersion, m.Kind)
	if err != nil {
		return nil, err
	}
	q := query{kube.Ref{Resource: resource, Namespace: m.Namespace, Name: m.Name}, m.LabelSelectors, m.FieldSelectors}
	t.warnOfUnusedSelectors(q)
	m.warnOfUnusedCondition(t)
	if !m.Wait {
		return t.find(ctx, q)
	}
	existing, err := m.until(ctx, t, q, func(found []object) bool { return len(found) > 0 })
	if err != nil {
		return nil, err
	}
	for i, live := range existing.found {
		ref := refTo(resource, live)
		w, err := m.untilReady(ctx, t, ref)
		if err != nil {
			return nil, err
		}
		if !w.met {
			return nil, fmt.Errorf("Failed to gather information about %s(s): %s is not %s after %d s",
				resource.Kind, nameOf(ref), m.goal(), m.WaitTimeout)
		}
		existing.found[i] = w.last()
	}
	return existing.found, nil
}
