package addon

import (
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/dynamic"

	"github.com/pando-k8s/pando/api/v1alpha1"
	"github.com/pando-k8s/pando/internal/testing/sandboxtest"
	"github.com/pando-k8s/pando/manifest"
)

func TestAdmissionRefusesPaths(t *testing.T) {
	server := sandboxtest.Shared(t)
	server.Kubectl(t, "apply", "--server-side", "-f", "../../deploy/crds")
	server.Kubectl(t, "wait", "--for=condition=Established", "-f", "../../deploy/crds")
	client := dynamic.NewForConfigOrDie(server.Config)
	const local = "only the pando command reads"
	for source, want := range map[string]string{
		`{chart: {url: "oci://example.com/a", values: {a: {b: 1}}, valuesFrom: [secret: {name: a}]}}`: "",
		`{git: {url: "git@example.com:a.git", path: a, release: a}}`:                                  "",
		`{path: a}`: local, `{chart: {path: a}}`: local, `{chart: {url: /a}}`: local,
		`{oci: {url: "oci://example.com/a", valuesFrom: [path: a]}}`: local,
		`{git: {url: "file:///a"}}`:                                  "git.url",
		`{oci: {url: "oci://example.com/a"}, secret: {name: a}}`:     "exactly one of",
	} {
		for kind, spec := range map[string]string{
			"Addon": "{clusterSelector: {}, sources: [" + source + "]}",
			"Cluster": "{version: v1.34.3, hosts: [{name: a, address: 127.0.0.1, roles: [control-plane]}], " +
				"addons: [{name: a, sources: [" + source + "]}]}",
		} {
			objects, err := manifest.Parse("", []byte(
				"{apiVersion: pando.dev/v1alpha1, kind: "+kind+", metadata: {name: a}, spec: "+spec+"}"))
			if err != nil {
				t.Fatal(err)
			}
			_, err = client.Resource(v1alpha1.GroupVersion.WithResource(strings.ToLower(kind)+"s")).Namespace(
				"default").
				Create(t.Context(), objects[0].Unstructured, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
			if (err == nil) != (want == "") || (err != nil && !strings.Contains(err.Error(), want)) {
				t.Errorf("%s with %s: got %v, want %q", kind, source, err, want)
			}
		}
	}
}
