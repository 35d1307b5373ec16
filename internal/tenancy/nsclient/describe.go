package nsclient

import (
	"cmp"
	"context"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v2 "github.com/pando-k8s/pando/api/tenancy/v2"
	"github.com/pando-k8s/pando/api/v1alpha1"
	"github.com/pando-k8s/pando/internal/tenancy"
	"github.com/pando-k8s/pando/kube"
)

// Description says what a namespace inherits and from where.
type Description struct {
	Name     string `json:"name"`
	Type     string `json:"type,omitempty"`
	Parent   string `json:"parent,omitempty"`
	Template string `json:"template,omitempty"`
	Status
	// Above lists the namespaces above, from the highest that the user can name.
	Above       []string     `json:"above"`
	Children    []string     `json:"children"`
	Labels      []Key        `json:"labels"`
	Annotations []Key        `json:"annotations"`
	Objects     []Propagated `json:"objects"`
	// Quotas are the SubtreeQuotas that cover the namespace, and then its own ResourceQuotas.
	Quotas []Quota `json:"quotas,omitempty"`
	// Unseen lists the watched kinds that the user may not list here, and SubtreeQuota if one that they may not
	// read can be above.
	Unseen []string `json:"unseen,omitempty"`
}

// Key is an inherited label or annotation.
type Key struct {
	Key   string `json:"key"`
	Value string `json:"value"`
	// From is the highest namespace that is seen to have it, or "SubNamespace", or "exception".
	From   string `json:"from"`
	Locked bool   `json:"locked,omitempty"`
}

// Propagated is a source or a copy.
type Propagated struct {
	Kind string `json:"kind"`
	Name string `json:"name"`
	Mode string `json:"mode"`
	// From is the highest namespace that is known to have it. It is empty for the namespace's own source.
	From string `json:"from,omitempty"`
	// State is one of source, copy, own, missing, out of step, to be deleted, conflict, unportable,
	// invalid mode, selector refused and not watched.
	State string `json:"state"`
	// Select is the selector of a source, and of its copies.
	Select string `json:"select,omitempty"`
}

// Describe describes one namespace.
func (c *Client) Describe(ctx context.Context, name string) (*Description, error) {
	ns, v, rules, err := c.readAround(ctx, name)
	if err != nil {
		return nil, err
	}
	if ns.Parent() != "" && v.subNamespaceOf(ns) == nil {
		if err := c.listSubNamespaces(ctx, v, ns.Parent()); ignoreInvisible(err) != nil {
			return nil, err
		}
	}
	lineage := v.lineage(ns)
	d := &Description{
		Name: name, Type: ns.Type(), Parent: ns.Parent(), Template: ns.Template(), Status: v.status(ns),
		Above: []string{}, Children: append([]string{}, tenancy.Children(v, name)...), Objects: []Propagated{},
	}
	for _, each := range lineage {
		if each.Upstream() != "" {
			d.Above = append(d.Above, each.Upstream())
		}
	}
	d.describeKeys(rules, lineage, v.subNamespaceOf(ns))

	resources, err := c.watchedResources(ctx, rules)
	if err != nil {
		return nil, err
	}
	inventories, err := c.listObjects(ctx, rules, resources, lineage, false)
	if err != nil {
		return nil, err
	}
	for _, inv := range inventories {
		d.describeObjects(v, lineage, inv)
	}
	unwatched, err := c.unwatchedSources(ctx, rules, ns)
	if err != nil {
		return nil, err
	}
	d.Objects = append(d.Objects, unwatched...)
	slices.SortFunc(d.Objects, func(a, b Propagated) int {
		return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Name, b.Name))
	})
	quotas, complete, err := c.quotasOver(ctx, lineage)
	if d.Quotas = quotas; !complete && ns.Labels[v1alpha1.LabelSubtreeQuota] != "" {
		d.Unseen = append(d.Unseen, subtreeQuotas.Kind)
	}
	return d, err
}

// unwatchedSources returns the objects in ns that ask to be propagated, but whose kinds are not watched.
// The operator cannot report them, since it may not list those kinds.
func (c *Client) unwatchedSources(
	ctx context.Context, rules *tenancy.Rules, ns *tenancy.Namespace,
) (found []Propagated, err error) {
	discovery, err := c.kube.Discover(ctx)
	if err != nil {
		return nil, err
	}
	resources := slices.DeleteFunc(slices.Clone(discovery.Resources), func(r kube.Resource) bool {
		return !isContent(r) || rules.Watched(r.GroupVersionKind().GroupKind())
	})
	inventories, err := c.listObjects(ctx, rules, resources, []*tenancy.Namespace{ns}, true)
	for _, inv := range inventories {
		for name, u := range inv.byNamespace[ns.Name] {
			// A controller may copy its object's annotations to those that it makes.
			if tenancy.IsMarked(u) && metav1.GetControllerOf(u) == nil {
				found = append(found, Propagated{
					Kind: inv.kind.Kind, Name: name, Mode: u.GetAnnotations()[v2.AnnotationPropagate],
					State: "not watched",
				})
			}
		}
	}
	return found, err
}

// readAround reads a namespace, the tree around it, and the rules.
func (c *Client) readAround(ctx context.Context, name string) (*tenancy.Namespace, *view, *tenancy.Rules, error) {
	ns, err := c.namespace(ctx, name)
	if err != nil {
		return nil, nil, nil, err
	}
	v, err := c.readView(ctx, name)
	if err != nil {
		return nil, nil, nil, err
	}
	v.Add(ns)
	rules, err := c.rules(ctx)
	return ns, v, rules, err
}

func (d *Description) describeKeys(rules *tenancy.Rules, lineage []*tenancy.Namespace, sub *v2.SubNamespace) {
	ns := lineage[len(lineage)-1]
	var fromSpec tenancy.Metadata
	if sub != nil {
		fromSpec = rules.Inherit(ns, nil, &sub.Spec)
	}
	// What the operator applied is known even to a user who sees nothing above.
	inheritable := rules.Inherit(&tenancy.Namespace{}, ns, nil)
	keys := func(applied []string, of func(tenancy.Metadata) map[string]string) []Key {
		found := []Key{}
		for _, key := range sortedKeys(of(ns.Metadata)) {
			k := Key{Key: key, Value: of(ns.Metadata)[key]}
			_, specified := of(fromSpec)[key]
			_, inherited := of(inheritable)[key]
			if inherited && slices.Contains(applied, key) {
				k.From = ns.Upstream()
			}
			for i := len(lineage) - 2; inherited && i >= 0 && has(of(lineage[i].Metadata), key, k.Value); i-- {
				k.From = lineage[i].Name
			}
			if specified && has(of(tenancy.Metadata(sub.Spec)), key, k.Value) {
				k.From = "SubNamespace"
			}
			if k.From != "" {
				found = append(found, k)
			}
		}
		return found
	}
	d.Labels = keys(ns.Applied.Labels, func(m tenancy.Metadata) map[string]string { return m.Labels })
	d.Annotations = keys(ns.Applied.Annotations, func(m tenancy.Metadata) map[string]string { return m.Annotations })
	exceptions, _ := rules.LabelExceptions(ns) // invalid ones grant nothing
	d.Labels = slices.DeleteFunc(d.Labels, func(label Key) bool { return exceptions.Has(label.Key) })
	for _, key := range sortedKeys(exceptions) {
		d.Labels = append(d.Labels, Key{Key: key, Value: exceptions[key], From: "exception"})
	}
	for i, label := range d.Labels {
		d.Labels[i].Locked = rules.Locked(label.Key)
	}
}

func has(values map[string]string, key, value string) bool {
	got, ok := values[key]
	return ok && got == value
}

func (d *Description) describeObjects(v *view, lineage []*tenancy.Namespace, inv inventory) {
	if inv, lineage = inv.visiblePart(lineage); len(lineage) == 0 {
		d.Unseen = append(d.Unseen, inv.kind.Kind)
		return
	}
	const refused = "selector refused"
	states := map[tenancy.Action]string{
		tenancy.UpToDate: "copy", tenancy.Create: "missing", tenancy.Update: "out of step",
		tenancy.Delete: "to be deleted", tenancy.Conflict: "conflict", tenancy.Unportable: "unportable",
		tenancy.Suspend: "invalid mode",
	}
	for _, step := range inv.rules.Plan(inv.kind, lineage, inv) {
		origin := cmp.Or(step.Source, step.Live)
		p := Propagated{Kind: inv.kind.Kind, Name: step.Name, Mode: origin.Mode, From: inv.from(origin),
			State: states[step.Action], Select: origin.Selector()}
		if step.Source != nil {
			p.From = cmp.Or(p.From, origin.Namespace)
		}
		switch {
		case step.Action == tenancy.Suspend && step.Refusal != nil:
			p.State = refused
		case inv.maySkipTop(step):
			p.State = "copy"
		case step.Action != tenancy.Leave:
		case step.Live.InvalidMode:
			p.State = states[tenancy.Suspend]
		case inv.from(step.Live) != "" && (step.Live.Mode != v2.PropagateUpdate || step.Namespace == inv.top):
			p.State = "copy"
		case step.Source != nil:
			p.State = "own"
		default:
			p.State, p.From = "source", ""
			if _, found := inv.rules.SourceProblem(v, inv.kind, step.Live); found {
				p.State = refused
			}
		}
		d.Objects = append(d.Objects, p)
	}
}
