package charts_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/pando-k8s/pando/internal/testing/apiproxy"
	"github.com/pando-k8s/pando/internal/testing/sandboxtest"
)

// onItsOwnServer returns a fixture for a chart with cluster-scoped objects, in which every hook succeeds.
func onItsOwnServer(t *testing.T) *fixture {
	server := sandboxtest.Start(t)
	f := &fixture{t, server, apiproxy.Start(t, server.Config), "public", t.TempDir()}
	f.kubectl("create namespace " + f.ns)
	f.startKubelet()
	return f
}

// TestPublicCharts takes the charts, with their dependencies, from the folder that PANDO_CHARTS names.
func TestPublicCharts(t *testing.T) {
	folder := os.Getenv("PANDO_CHARTS")
	if folder == "" {
		t.Skip("PANDO_CHARTS is not set")
	}
	// The values pin what each chart would draw at random, so that the two installs can be compared.
	for name, values := range map[string]struct{ pinned, changed string }{
		"podinfo":               {"", "replicaCount=2"},
		"grafana":               {"adminPassword=pinned", "replicas=2"},
		"argo-cd":               {"", "server.replicas=2"},
		"kube-prometheus-stack": {"grafana.adminPassword=pinned", "nodeExporter.enabled=false"},
	} {
		t.Run(name, func(t *testing.T) {
			chart := filepath.Join(folder, name)
			flags := "--chart " + chart + " --release r"
			f, oracle := onItsOwnServer(t), onItsOwnServer(t)
			f.converge(flags)

			pinned := ""
			if values.pinned != "" {
				pinned = " --set " + values.pinned
				f.converge(flags + pinned)
			}
			oracle.helm("install r " + chart + pinned)
			oracle.write("manifest.yaml", oracle.helm("get manifest r"))
			installed := "-f " + oracle.path("manifest.yaml")
			want := oracle.objectsOf(installed)
			f.wantEqual("the objects", f.objectsOf(installed), want)
			f.wantEqual("the CRDs", f.objects("crds"), oracle.objects("crds"))

			f.converge(flags + pinned + " --set " + values.changed)

			f.pando(0, "rollback r")
			f.wantEqual("the objects after a rollback", f.objectsOf(installed), want)
			f.withoutWrites(0, "apply "+flags+pinned)

			oracle.converge("--take-over " + flags)
			f.wantEqual("the objects that were taken over", oracle.objectsOf(installed), want)
			oracle.helm("uninstall r --ignore-not-found")
			oracle.withoutWrites(0, "diff "+flags)
		})
	}
}
