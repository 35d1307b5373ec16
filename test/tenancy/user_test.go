package tenancy_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/jsonpath"
	"sigs.k8s.io/cli-utils/pkg/kstatus/status"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/pando-k8s/pando/internal/testing/sandboxtest"
)

// user makes requests under one identity. Methods without "try" fail the test on an error.
type user struct {
	t          *testing.T
	name       string
	server     client.Client
	kubeconfig string
}

func (u *user) tryCreate(o *obj) error { return u.server.Create(u.t.Context(), o) }
func (u *user) tryDelete(o *obj) error { return u.server.Delete(u.t.Context(), o) }

func (u *user) tryPatch(o *obj, patch string) error {
	return u.server.Patch(u.t.Context(), o, client.RawPatch(types.MergePatchType, []byte(patch)))
}

func (u *user) tryGet(o *obj) (*obj, error) {
	got := &obj{}
	got.SetGroupVersionKind(o.GroupVersionKind())
	return got, u.server.Get(u.t.Context(), client.ObjectKeyFromObject(o), got)
}

func (u *user) tryList(kind, namespace string, opts ...client.ListOption) ([]obj, error) {
	list := &unstructured.UnstructuredList{}
	list.SetAPIVersion(ref(kind, "", "").GetAPIVersion())
	list.SetKind(kind + "List")
	err := u.server.List(u.t.Context(), list, append(opts, client.InNamespace(namespace))...)
	return list.Items, err
}

func (u *user) create(objects ...*obj) {
	u.t.Helper()
	for _, o := range objects {
		must(u.t, u.tryCreate(o))
	}
}

func (u *user) delete(o *obj) {
	u.t.Helper()
	must(u.t, u.tryDelete(o))
}

func (u *user) patch(o *obj, patch string) {
	u.t.Helper()
	must(u.t, u.tryPatch(o, patch))
}

func (u *user) get(o *obj) *obj {
	u.t.Helper()
	got, err := u.tryGet(o)
	must(u.t, err)
	return got
}

// field formats o through a JSONPath template.
func field(o *obj, template string) string {
	path := jsonpath.New("").AllowMissingKeys(true)
	var out strings.Builder
	if err := errors.Join(path.Parse(template), path.Execute(&out, o.Object)); err != nil {
		panic(err)
	}
	return out.String()
}

// has fails unless o now gives want through template.
func (u *user) has(o *obj, template, want string) {
	u.t.Helper()
	if got := field(u.get(o), template); got != want {
		u.t.Fatalf("%s %s/%s: %s is %q, want %q", o.GetKind(), o.GetNamespace(), o.GetName(), template, got, want)
	}
}

func (u *user) lacks(o *obj) {
	u.t.Helper()
	if _, err := u.tryGet(o); !apierrors.IsNotFound(err) {
		u.t.Fatalf("%s %s/%s should not exist, but reading it gives %v",
			o.GetKind(), o.GetNamespace(), o.GetName(), err)
	}
}

func (u *user) until(o *obj, check func(*obj) error) {
	u.t.Helper()
	sandboxtest.Eventually(u.t, fmt.Sprintf("%s %s/%s", o.GetKind(), o.GetNamespace(), o.GetName()), func() error {
		got, err := u.tryGet(o)
		if err != nil {
			return err
		}
		return check(got)
	})
}

// await waits until o gives want through template.
func (u *user) await(o *obj, template, want string) {
	u.t.Helper()
	u.until(o, func(got *obj) error {
		if text := field(got, template); text != want {
			return fmt.Errorf("%s is %q, want %q", template, text, want)
		}
		return nil
	})
}

func (u *user) awaitGone(o *obj) {
	u.t.Helper()
	sandboxtest.Eventually(u.t,
		fmt.Sprintf("%s %s/%s to go", o.GetKind(), o.GetNamespace(), o.GetName()), func() error {
			if _, err := u.tryGet(o); !apierrors.IsNotFound(err) {
				return errors.Join(errors.New("it is still there"), err)
			}
			return nil
		})
}

// awaitDeleted waits until a namespace is terminating or gone.
func (u *user) awaitDeleted(name string) {
	u.t.Helper()
	sandboxtest.Eventually(u.t, "the deletion of "+name, func() error {
		got, err := u.tryGet(namespace(name))
		if err == nil && got.GetDeletionTimestamp() == nil {
			return errors.New("it is still active")
		}
		return client.IgnoreNotFound(err)
	})
}

func hasStatus(o *obj, want status.Status) error {
	result, err := status.Compute(o)
	if err == nil && result.Status != want {
		err = fmt.Errorf("kstatus says %s, want %s: %s", result.Status, want, result.Message)
	}
	return err
}

// awaitReady waits as Flux does.
func (u *user) awaitReady(parent, name string) {
	u.t.Helper()
	u.until(sub(parent, name), func(got *obj) error { return hasStatus(got, status.CurrentStatus) })
}

// awaitStalled waits for exactly one condition, whose message contains each of parts.
func (u *user) awaitStalled(parent, name, reason string, parts ...string) {
	u.t.Helper()
	u.until(sub(parent, name), func(got *obj) error {
		conditions := field(got, "{range .status.conditions[*]}{.type}={.status} {.reason};{end}")
		message := field(got, "{.status.conditions[*].message}")
		for _, part := range append(parts, "") {
			if conditions != "Stalled=True "+reason+";" || !strings.Contains(message, part) {
				return fmt.Errorf("the conditions are %s %s", conditions, message)
			}
		}
		return hasStatus(got, status.FailedStatus)
	})
}

// spawn creates a chain of sub-namespaces below parent, and waits until each is ready.
func (u *user) spawn(parent string, names ...string) {
	u.t.Helper()
	for _, name := range names {
		// The authorizer learns of a new RoleBinding a moment after it is stored.
		sandboxtest.Eventually(u.t, "permissions in "+parent, func() error {
			_, err := u.tryList("SubNamespace", parent)
			return err
		})
		u.create(sub(parent, name))
		u.awaitReady(parent, name)
		parent = name
	}
	sandboxtest.Eventually(u.t, "permissions in "+parent, func() error {
		_, err := u.tryList("SubNamespace", parent)
		return err
	})
}

func (u *user) awaitEvent(namespace, reason, part string) {
	u.t.Helper()
	sandboxtest.Eventually(u.t, "the Event "+reason, func() error {
		events, err := u.tryList("Event", namespace)
		for _, event := range events {
			if field(&event, "{.reason}") == reason && strings.Contains(field(&event, "{.message}"), part) {
				return nil
			}
		}
		return errors.Join(errors.New("there is none"), err)
	})
}
