package fleet_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"sigs.k8s.io/cli-utils/pkg/kstatus/status"

	"github.com/pando-k8s/pando/internal/testing/operatortest"
)

// wait has the hub as its own fleet, since only the hub has controllers.
func (f *addonFleet) wait(t *testing.T) {
	f.hub(t).create(resource("Namespace", "", "truth"))
	f.join(t, "truth", 0, "env: all")
	t.Run("plain", func(t *testing.T) { t.Parallel(); f.waitIsForTheAppliedRevision(t, "plain") })
	t.Run("with hashes", func(t *testing.T) {
		t.Parallel()
		f.waitIsForTheAppliedRevision(t, "hashed", "--append-hash")
	})
}

func (f *addonFleet) waitIsForTheAppliedRevision(t *testing.T, name string, flags ...string) {
	hub := f.hub(t)
	applyAndWait := func(file string) error {
		text, err := os.ReadFile(filepath.Join("testdata", "addon-wait", file))
		must(t, err)
		path := filepath.Join(t.TempDir(), file)
		must(t, os.WriteFile(path, []byte(strings.ReplaceAll(string(text), "agent", name)), 0o600))
		_, err = operatortest.Pando(t, hub.Kubeconfig, append([]string{"apply", "-f", path, "--wait"}, flags...)...)
		return err
	}
	must(t, applyAndWait("a.yaml"))
	hub.has(delivered(name), "{.data.level}", "info")

	refusedFor(t, applyAndWait("b.yaml"), "Deployment kube-system/"+name)
	hub.has(delivered(name), "{.data.level}", "broken")

	must(t, applyAndWait("a.yaml"))
	hub.has(delivered(name), "{.data.level}", "info")
}

// secretInKey leaves the log to operatortest, which fails a test whose operator prints SecretValue.
func (f *addonFleet) secretInKey(t *testing.T) {
	hub := f.hub(t)
	addon, _ := f.declare(t, "leak", "{apiVersion: v1, kind: Secret, metadata: {name: s}, stringData: {password:"+
		operatortest.SecretValue+"}}", everyCluster)
	f.join(t, "leak", 0)
	hub.create(addon)
	hub.awaitAddon(addon, status.FailedStatus, "has a key that is not valid")
	hub.awaitEvent("leak", "InvalidInput", "has a key that is not valid")
	if shown := hub.Kubectl(t, "get", "addons,events", "-n", "leak", "-o", "yaml"); strings.Contains(shown,
		operatortest.SecretValue) {
		t.Errorf("the value is in:\n%s", shown)
	}
}
