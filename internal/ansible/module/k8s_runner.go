package module

import (
	"context"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/pando-k8s/pando/internal/poll"
	"github.com/pando-k8s/pando/kube"
	"github.com/pando-k8s/pando/manifest"
)

const (
	// largeTask is the number of definitions from which a task reads them in lists, and overlaps its writes.
	largeTask = 20
	// concurrency is how many writes then overlap.
	concurrency = 16
	// newKindTimeout is how long the server may take to serve a kind that the same task has defined.
	newKindTimeout = 15 * time.Second
)

// independentKinds are those that the server accepts in any order among themselves. All others are written one at a
// time, after all that precedes them.
var independentKinds = []string{
	"ConfigMap", "Secret", "Service", "ServiceAccount", "Role", "Deployment", "StatefulSet", "DaemonSet", "CronJob",
	"Ingress", "NetworkPolicy", "HorizontalPodAutoscaler", "PodDisruptionBudget", "PersistentVolumeClaim",
}

// item is one definition, and what has become of it.
type item struct {
	definition object
	ref        kube.Ref
	// listed says that live, which is nil for an absent object, is known from a list.
	listed bool
	live   object

	result *result
	err    error
}

// runner takes the definitions of one k8s task in their order.
type runner struct {
	*k8s
	task  *task
	items []*item
	// large allows lists and overlapping writes. A wait rules them out, since it promises an order.
	large bool
	// definedKinds are those of the CustomResourceDefinitions that the task has written so far.
	definedKinds []string
}

func newRunner(m *k8s, t *task, definitions []object) *runner {
	r := &runner{k8s: m, task: t, large: len(definitions) >= largeTask && !m.Wait}
	for _, definition := range definitions {
		r.items = append(r.items, &item{definition: definition})
	}
	return r
}

// run stops at the first failure, unless the task continues on errors.
func (r *runner) run(ctx context.Context) ([]*item, error) {
	for rest := r.items; len(rest) > 0; {
		batch := rest[:r.batchSize(rest)]
		rest = rest[len(batch):]
		for i, it := range batch {
			if it.err = r.prepare(ctx, it); it.err != nil && !r.ContinueOnError {
				batch = batch[:i+1]
				break
			}
		}
		r.listLive(ctx, batch)
		r.handleAll(ctx, batch)
		for _, it := range batch {
			if it.err != nil && (!r.ContinueOnError || ctx.Err() != nil) {
				return nil, it.err
			} else if it.err != nil {
				it.result = r.task.tolerate(it.err)
			}
			kind, _ := field(it.definition, "spec", "names", "kind").(string)
			if it.ref.Resource.Kind == "CustomResourceDefinition" && it.result.Changed {
				r.definedKinds = append(r.definedKinds, kind)
			}
		}
	}
	return r.items, nil
}

// batchSize returns how many of the first items can be read together: different objects of one kind, or of
// independent kinds.
func (r *runner) batchSize(items []*item) int {
	seen, first := map[[3]string]bool{}, wrap(items[0].definition).GetKind()
	for i, it := range items {
		u := wrap(it.definition)
		id := [3]string{u.GetKind(), u.GetNamespace(), u.GetName()}
		fits := u.GetKind() == first || isIndependent(items[0]) && isIndependent(it)
		if i > 0 && (!r.large || !fits || seen[id]) {
			return i
		}
		seen[id] = true
	}
	return len(items)
}

func isIndependent(it *item) bool {
	gvk := wrap(it.definition).GroupVersionKind()
	return slices.Contains(independentKinds, gvk.Kind) && kube.IsBuiltInGroup(gvk.Group)
}

func (r *runner) handleAll(ctx context.Context, batch []*item) {
	var group errgroup.Group
	group.SetLimit(concurrency)
	if slices.ContainsFunc(batch, func(it *item) bool { return !isIndependent(it) }) {
		group.SetLimit(1)
	}
	// Only the items after a failure are left out, so that each one before it has a result.
	var firstFailure atomic.Int64
	firstFailure.Store(int64(len(batch)))
	for i, it := range batch {
		group.Go(func() error {
			if int64(i) > firstFailure.Load() {
				return nil
			}
			if it.err == nil {
				it.result, it.err = r.handle(ctx, it)
			}
			if it.err != nil && !r.ContinueOnError {
				firstFailure.CompareAndSwap(int64(len(batch)), int64(i))
			}
			return nil
		})
	}
	_ = group.Wait() // The errors are in the items.
}

func (r *runner) handle(ctx context.Context, it *item) (*result, error) {
	if r.State == stateAbsent {
		return r.remove(ctx, it)
	}
	return r.ensure(ctx, it)
}

// prepare finds the definition's resource, and gives the definition its final kind and name.
func (r *runner) prepare(ctx context.Context, it *item) error {
	u := wrap(it.definition)
	resource, err := r.task.resolve(ctx, u.GetAPIVersion(), u.GetKind())
	expected := slices.Contains(r.definedKinds, u.GetKind()) && !r.task.CheckMode && r.State != stateAbsent
	for deadline := time.Now().Add(newKindTimeout); expected && isUnknownKind(err) && time.Now().Before(deadline); {
		if err = poll.Sleep(ctx, firstPause); err == nil {
			resource, err = r.task.resolve(ctx, u.GetAPIVersion(), u.GetKind())
		}
	}
	if err != nil {
		r.definedKinds = slices.DeleteFunc(r.definedKinds, func(kind string) bool { return kind == u.GetKind() })
		return err
	}
	u.SetGroupVersionKind(resource.GroupVersionKind())
	r.task.keepSecret(resource, it.definition)
	if r.AppendHash && u.GetName()+u.GetGenerateName() != "" && resource.Group == "" {
		hashed, warnings, err := manifest.AppendHashes([]manifest.Object{{Unstructured: u}}, manifest.Ansible, "")
		if err != nil {
			return err
		}
		for _, warning := range warnings {
			problem, _, _ := strings.Cut(warning.Message, ";") // The advice after it is for the command.
			r.task.warn(problem)
		}
		it.definition = hashed[0].Object
	}
	it.ref = refTo(resource, it.definition)
	return nil
}

// listLive reads the objects of a batch with one list for each kind and namespace, where that saves requests.
func (r *runner) listLive(ctx context.Context, batch []*item) {
	const fewest = 4
	groups := map[[2]string][]*item{}
	for _, it := range batch {
		if it.err == nil && it.ref.Name != "" && (it.ref.Namespace != "" || !it.ref.Resource.Namespaced) {
			key := [2]string{it.ref.Resource.GroupVersionKind().String(), it.ref.Namespace}
			groups[key] = append(groups[key], it)
		}
	}
	var lists errgroup.Group
	lists.SetLimit(concurrency)
	for _, group := range groups {
		if len(group) >= fewest {
			lists.Go(func() error { r.listGroup(ctx, group); return nil })
		}
	}
	_ = lists.Wait() // None fails.
}

// listGroup gives up on a list that fails, or that has far more objects than the group. They are then read one by one.
func (r *runner) listGroup(ctx context.Context, group []*item) {
	found, limit := map[string]object{}, 10*len(group)
	opts := kube.ListOptions{Namespace: group[0].ref.Namespace, PageSize: int64(limit) + 1}
	for live, err := range r.task.client.List(ctx, group[0].ref.Resource, opts) {
		if err != nil || len(found) == limit {
			return
		}
		found[live.GetName()] = live.Object
	}
	for _, it := range group {
		it.listed, it.live = true, found[it.ref.Name]
	}
}

// live returns the object that an item names, or nil.
func (r *runner) live(ctx context.Context, it *item) (live object, err error) {
	if live = it.live; !it.listed && it.ref.Name != "" {
		live, err = r.task.get(ctx, it.ref)
	}
	r.task.keepSecret(it.ref.Resource, live)
	return live, err
}
