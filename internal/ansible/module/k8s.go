package module

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/labels"
)

const (
	statePresent = "present"
	stateAbsent  = "absent"
	statePatched = "patched"
)

// k8s is the module that creates, changes and deletes objects.
type k8s struct {
	target
	input
	waiting
	// Template is for the action plugin, which sends what it has rendered as files.
	Template        json.RawMessage  `param:"template"`
	State           string           `param:"state" choices:"present,absent,patched"`
	GenerateName    string           `param:"generate_name"`
	Force           bool             `param:"force"`
	MergeType       []string         `param:"merge_type" choices:"json,merge,strategic-merge"`
	Apply           bool             `param:"apply"`
	ServerSideApply *serverSideApply `param:"server_side_apply"`
	AppendHash      bool             `param:"append_hash"`
	LabelSelectors  []string         `param:"label_selectors"`
	DeleteOptions   deleteOptions    `param:"delete_options"`
	Validate        validation       `param:"validate"`
	ContinueOnError bool             `param:"continue_on_error"`

	selector labels.Selector
}

type serverSideApply struct {
	FieldManager   string `param:"field_manager"`
	ForceConflicts bool   `param:"force_conflicts"`
}

type validation struct {
	FailOnError bool   `param:"fail_on_error"`
	Strict      *bool  `param:"strict"`
	Version     string `param:"version"`
}

func (m *k8s) check(t *task) (err error) {
	if m.selector, err = labels.Parse(strings.Join(m.LabelSelectors, ",")); err != nil {
		return fmt.Errorf("parameter label_selectors: %w", err)
	}
	if m.Validate.Version != "" {
		return errors.New("version of validate is not supported: the server checks against its own version")
	}
	if m.ServerSideApply != nil && m.ServerSideApply.FieldManager == "" {
		return errors.New("missing required arguments: field_manager found in server_side_apply")
	}
	if m.ServerSideApply != nil && !m.Apply && m.State != stateAbsent {
		t.warn("server_side_apply has no effect without apply")
	}
	if m.Force && m.Apply {
		t.warn("force has no effect with apply")
	}
	m.warnOfUnusedCondition(t)
	return errors.Join(
		exclusive("merge_type|apply", len(m.MergeType) > 0, m.Apply),
		exclusive("template|resource_definition", m.Template != nil, m.Definition != nil),
		exclusive("template|src", m.Template != nil, m.Src != ""),
		exclusive("name|generate_name", m.Name != "", m.GenerateName != ""),
	)
}

func (m *k8s) run(ctx context.Context, t *task) (*result, error) {
	if err := m.check(t); err != nil {
		return nil, err
	}
	definitions, err := m.definitions(ctx, t, m.target, m.GenerateName)
	if err != nil {
		return nil, err
	}
	items, err := newRunner(m, t, definitions).run(ctx)
	if err != nil {
		return nil, err
	}
	if len(items) == 1 {
		return items[0].result, nil
	}
	all, results, diffs := &result{}, []*result{}, []diff{}
	for _, it := range items {
		all.Changed, results = all.Changed || it.result.Changed, append(results, it.result)
		if d, ok := it.result.Diff.(diff); ok && it.result.Changed {
			d.BeforeHeader, d.AfterHeader = nameOf(it.ref), nameOf(it.ref)
			diffs = append(diffs, d)
		}
	}
	all.Result = resultList{results}
	if len(diffs) > 0 {
		all.Diff = diffs // Ansible prints only what it finds here.
	}
	return all, nil
}
