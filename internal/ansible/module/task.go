package module

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/pando-k8s/pando/internal/redact"
	"github.com/pando-k8s/pando/kube"
)

const jsonPatchModule = "k8s_json_patch"

// fieldManager is a name that `pando apply` knows for an installer's, whose fields it can take over.
const fieldManager = "ansible"

// module is the parameters of one module, and what it does with them.
type module interface {
	run(context.Context, *task) (*result, error)
}

// newModule returns a module with its defaults, or nil.
func newModule(name string) module {
	target := target{APIVersion: "v1"}
	wait := waiting{waitLimits: waitLimits{WaitTimeout: 120, WaitSleep: 5}}
	switch name {
	case "k8s":
		return &k8s{target: target, waiting: wait, State: statePresent}
	case "k8s_info":
		return &info{target: target, waiting: wait}
	case "k8s_scale":
		return &scale{target: target, waitLimits: waitLimits{Wait: true, WaitTimeout: 20, WaitSleep: 5}}
	case jsonPatchModule:
		return &jsonPatch{target: target, waiting: wait}
	}
	return nil
}

// target holds the parameters that name an object.
type target struct {
	APIVersion string `param:"api_version,api,version"`
	Kind       string `param:"kind"`
	Name       string `param:"name"`
	Namespace  string `param:"namespace"`
}

// task is what the modules share in one run.
type task struct {
	request
	cacheDir string
	client   *kube.Client

	mu       sync.Mutex
	warnings []string
	secrets  redact.Redactor
}

func (t *task) run(ctx context.Context) (*result, error) {
	m := newModule(t.Module)
	if m == nil {
		return nil, fmt.Errorf("the pando on the task's host has no module %q; upgrade it", t.Module)
	}
	var c connection
	if err := decodeParams("(pando.k8s."+t.Module+") module", t.Args, &c, m); err != nil {
		return nil, err
	}
	if err := c.connect(t); err != nil {
		return nil, fmt.Errorf("Could not create API client: %w", err)
	}
	return m.run(ctx, t)
}

func (t *task) warn(message string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if !slices.Contains(t.warnings, message) {
		t.warnings = append(t.warnings, message)
	}
}

func (t *task) allWarnings() (warnings []string) {
	for _, message := range t.warnings {
		warnings = append(warnings, t.hide(message))
	}
	return warnings
}

// keepSecret hides the content of a Secret, or of a patch of one, in all messages.
func (t *task) keepSecret(r kube.Resource, document any) {
	if name := r.String(); name == "secrets" || name == "tokenreviews.authentication.k8s.io" {
		t.mu.Lock()
		defer t.mu.Unlock()
		t.secrets.AddSecret(document)
	}
}

func (t *task) hide(message string) string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.secrets.Text(redact.URLCredentials(message))
}

func (t *task) writeOptions() kube.WriteOptions {
	return kube.WriteOptions{DryRun: t.CheckMode, FieldManager: fieldManager}
}

// resolve finds a kind, or a resource by any of its names. A version without a group fits every group.
func (t *task) resolve(ctx context.Context, apiVersion, kind string) (r kube.Resource, err error) {
	gv, err := schema.ParseGroupVersion(apiVersion)
	switch {
	case kind == "":
		return r, errors.New("kind is required, as a parameter or in the definition")
	case err != nil || gv.Version == "" || strings.Contains(kind, "/"):
		err = &kube.UnknownError{Name: apiVersion + " " + kind}
	case gv.Group != "":
		r, err = t.client.ResolveKind(ctx, gv.WithKind(kind))
		if isUnknownKind(err) {
			r, err = t.client.Resolve(ctx, apiVersion+"/"+kind)
		}
	default:
		r, err = t.client.Resolve(ctx, kind)
		if err == nil && r.Version != gv.Version {
			r, err = t.client.ResolveKind(ctx,
				schema.GroupVersionKind{Group: r.Group, Version: gv.Version, Kind: r.Kind})
		}
	}
	if isUnknownKind(err) {
		return r, fmt.Errorf("Failed to find exact match for %s.%s: %w", apiVersion, kind, err)
	}
	return r, err
}

func isUnknownKind(err error) bool {
	_, unknown := errors.AsType[*kube.UnknownError](err)
	return unknown
}

// query names one object or, without a name, all that match.
type query struct {
	kube.Ref
	labels, fields []string
}

// find returns the objects that exist.
func (t *task) find(ctx context.Context, q query) (found []object, err error) {
	if q.Name != "" {
		live, err := t.get(ctx, q.Ref)
		if live == nil {
			return nil, err
		}
		return []object{live}, nil
	}
	for item, err := range t.client.List(ctx, q.Resource, kube.ListOptions{
		Namespace: q.Namespace, LabelSelector: strings.Join(q.labels, ","), FieldSelector: strings.Join(q.fields, ","),
	}) {
		if err != nil {
			return nil, retrieveError(q.Ref, err)
		}
		found = append(found, item.Object)
	}
	return found, nil
}

// get returns nil for an object that does not exist, or that cannot exist, such as a review.
func (t *task) get(ctx context.Context, ref kube.Ref) (object, error) {
	if ref.Resource.Namespaced && ref.Namespace == "" {
		t.warn(nameOf(ref) + " counts as absent, since the task names no namespace")
		return nil, nil
	}
	live, err := t.client.Get(ctx, ref)
	switch {
	case err == nil:
		return live.Object, nil
	case apierrors.IsNotFound(err) && !isUnknownKind(err), apierrors.IsMethodNotSupported(err):
		return nil, nil
	}
	return nil, retrieveError(ref, err)
}

// mustGet is get for an object that has to exist.
func (t *task) mustGet(ctx context.Context, ref kube.Ref) (object, error) {
	live, err := t.client.Get(ctx, ref)
	if err != nil {
		return nil, retrieveError(ref, err)
	}
	return live.Object, nil
}

func retrieveError(ref kube.Ref, err error) error {
	return fmt.Errorf("Failed to retrieve requested object: %s: %w", nameOf(ref), err)
}

// warnOfUnusedSelectors points out selectors that a name overrides.
func (t *task) warnOfUnusedSelectors(q query) {
	if q.Name != "" && len(q.labels)+len(q.fields) > 0 {
		t.warn("label_selectors and field_selectors have no effect on an object that is read by its name")
	}
}

func wrap(o object) *unstructured.Unstructured { return &unstructured.Unstructured{Object: o} }

func refTo(r kube.Resource, o object) kube.Ref {
	ref := kube.Ref{Resource: r, Name: wrap(o).GetName()}
	if r.Namespaced {
		ref.Namespace = wrap(o).GetNamespace()
	}
	return ref
}

// nameOf reads like "Deployment shop/web".
func nameOf(ref kube.Ref) string {
	if ref.Resource.Namespaced && ref.Namespace != "" && ref.Name != "" {
		return ref.Resource.Kind + " " + ref.Namespace + "/" + ref.Name
	}
	return strings.TrimSpace(ref.Resource.Kind + " " + ref.Name)
}
