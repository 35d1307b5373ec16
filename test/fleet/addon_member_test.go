package fleet_test

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/yaml"
	"k8s.io/client-go/util/jsonpath"
	"sigs.k8s.io/cli-utils/pkg/kstatus/status"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/pando-k8s/pando/internal/operator/install"
	"github.com/pando-k8s/pando/internal/testing/apiproxy"
	"github.com/pando-k8s/pando/internal/testing/operatortest"
	"github.com/pando-k8s/pando/internal/testing/sandboxtest"
)

// member is one cluster of a fleet, as its admin sees it. Methods without "try" fail the test on an error.
type member struct {
	*sandboxtest.Server
	t      *testing.T
	client client.Client
	// proxy carries what an Addon sends there.
	proxy *apiproxy.Proxy
}

func newMember(t *testing.T, server *sandboxtest.Server) member {
	clients, err := install.Connect(server.Config)
	must(t, err)
	return member{Server: server, t: t, client: clients.Typed, proxy: apiproxy.Start(t, server.Config)}
}

// resource returns an object with the fields of body, which is YAML.
func resource(kind, namespace, name string, body ...string) *unstructured.Unstructured {
	versions := map[string]string{
		"Addon": "pando.dev/v1alpha1", "Cluster": "cluster.x-k8s.io/v1beta2",
		"Deployment": "apps/v1", "Job": "batch/v1",
		"NetworkPolicy": "networking.k8s.io/v1", "CustomResourceDefinition": "apiextensions.k8s.io/v1",
	}
	o := &unstructured.Unstructured{}
	if err := yaml.Unmarshal([]byte(cmp.Or(strings.Join(body, "\n"), "{}")), &o.Object); err != nil {
		panic(err)
	}
	o.SetAPIVersion(cmp.Or(versions[kind], "v1"))
	o.SetKind(kind)
	o.SetNamespace(namespace)
	o.SetName(name)
	return o
}

func (m member) create(objects ...*unstructured.Unstructured) {
	m.t.Helper()
	for _, o := range objects {
		must(m.t, m.client.Create(m.t.Context(), o))
	}
}

func (m member) delete(o *unstructured.Unstructured) {
	m.t.Helper()
	must(m.t, m.client.Delete(m.t.Context(), o, client.PropagationPolicy("Background")))
}

// tryPatch takes a merge patch, in YAML.
func (m member) tryPatch(o *unstructured.Unstructured, patch string) error {
	data, err := yaml.ToJSON([]byte("---\n" + patch))
	must(m.t, err)
	return m.client.Patch(m.t.Context(), o, client.RawPatch(types.MergePatchType, data))
}

func (m member) patch(o *unstructured.Unstructured, patch string) {
	m.t.Helper()
	must(m.t, m.tryPatch(o, patch))
}

func (m member) pando(args ...string) string {
	m.t.Helper()
	out, err := operatortest.Pando(m.t, m.Kubeconfig, args...)
	must(m.t, err)
	return out
}

// tryField reads o again, and formats it through a JSONPath template.
func (m member) tryField(o *unstructured.Unstructured, template string) (string, error) {
	if err := m.client.Get(m.t.Context(), client.ObjectKeyFromObject(o), o); err != nil {
		return "", err
	}
	path := jsonpath.New("").AllowMissingKeys(true)
	var out strings.Builder
	err := errors.Join(path.Parse(template), path.Execute(&out, o.Object))
	return out.String(), err
}

func (m member) shows(o *unstructured.Unstructured, template, want string) error {
	got, err := m.tryField(o, template)
	if err == nil && got != want {
		err = fmt.Errorf("%s %s: %s is %q, want %q; the status is %v",
			o.GetKind(), o.GetName(), template, got, want, o.Object["status"])
	}
	return err
}

func (m member) isWithout(o *unstructured.Unstructured) error {
	if _, err := m.tryField(o, ""); !apierrors.IsNotFound(err) {
		return errors.Join(fmt.Errorf("%s %s is there", o.GetKind(), o.GetName()), err)
	}
	return nil
}

func (m member) has(o *unstructured.Unstructured, template, want string) {
	m.t.Helper()
	must(m.t, m.shows(o, template, want))
}

func (m member) lacks(o *unstructured.Unstructured) {
	m.t.Helper()
	must(m.t, m.isWithout(o))
}

func (m member) await(o *unstructured.Unstructured, template, want string) {
	m.t.Helper()
	sandboxtest.Eventually(m.t, o.GetName(), func() error { return m.shows(o, template, want) })
}

func (m member) awaitGone(o *unstructured.Unstructured) {
	m.t.Helper()
	sandboxtest.Eventually(m.t, o.GetName()+" to go", func() error { return m.isWithout(o) })
}

// awaitAddon waits until kstatus computes want, and the status contains each of parts.
func (m member) awaitAddon(addon *unstructured.Unstructured, want status.Status, parts ...string) {
	m.t.Helper()
	sandboxtest.Eventually(m.t, fmt.Sprintf("Addon %s to be %s with %q", addon.GetName(), want, parts), func() error {
		text, err := m.tryField(addon, "{.status}")
		if err != nil {
			return err
		}
		result, err := status.Compute(addon)
		must(m.t, err)
		for _, part := range append(parts, "") {
			if result.Status != want || !strings.Contains(text, part) {
				return fmt.Errorf("it is %s: %s", result.Status, text)
			}
		}
		return nil
	})
}

func (m member) awaitEvent(namespace, reason, part string) {
	m.t.Helper()
	sandboxtest.Eventually(m.t, "the Event "+reason, func() error {
		events := &unstructured.UnstructuredList{}
		events.SetGroupVersionKind(resource("EventList", "", "").GroupVersionKind())
		must(m.t, m.client.List(m.t.Context(), events, client.InNamespace(namespace),
			client.MatchingFields{"reason": reason}))
		if text := fmt.Sprint(events.Items); !strings.Contains(text, part) {
			return fmt.Errorf("none says %q: %s", part, text)
		}
		return nil
	})
}

// writesThrough returns the writes whose path contains part, the renewals of a lease aside.
func writesThrough(proxy *apiproxy.Proxy, part string) (writes []string) {
	for _, r := range proxy.Requests() {
		if r.Method != http.MethodGet && !strings.Contains(r.Path, "/leases") && strings.Contains(r.Path, part) {
			writes = append(writes, r.Method+" "+r.Path)
		}
	}
	return writes
}
