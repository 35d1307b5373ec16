package fleet_test

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/cli-utils/pkg/kstatus/status"

	"github.com/pando-k8s/pando/internal/testing/operatortest"
	"github.com/pando-k8s/pando/internal/testing/sandboxtest"
)

// restore creates the objects of a file with their status and their field managers, as a backup would.
func (m member) restore(path string) {
	text, err := os.ReadFile(path)
	must(m.t, err)
	for line := range strings.Lines(string(text)) {
		saved := &unstructured.Unstructured{}
		must(m.t, json.Unmarshal([]byte(line), saved))
		live := saved.DeepCopy()
		live.SetResourceVersion("")
		m.create(live)
		if saved.GetKind() == "Addon" {
			live.Object["status"] = saved.Object["status"]
			must(m.t, m.client.Status().Update(m.t.Context(), live))
		}
		live.SetManagedFields(saved.GetManagedFields())
		must(m.t, m.client.Update(m.t.Context(), live))
	}
}

// released starts from what release 53675bc has stored for testdata/released/set.yaml, and for an Addon whose Job
// has run and expired. It runs alone, since it stops the operator.
func (f *addonFleet) released(t *testing.T) {
	hub, m, addon := f.hub(t), f.member(t, 1), resource("Addon", "released", "app")
	f.operator.Stop(t)
	m.restore("testdata/released/member.jsonl")
	hub.create(resource("Namespace", "", "released"))
	hub.restore("testdata/released/hub.jsonl")
	f.join(t, "released", 1)
	const progress = "{.status.revision} {.status.clusters}"
	before := hub.field(addon, progress)
	m.proxy.Reset()

	out, err := operatortest.Pando(t, m.proxy.Kubeconfig,
		"apply", "-f", "testdata/released/set.yaml", "--applyset", "web", "--prune", "-n", "released")
	if err != nil || strings.TrimSpace(out) != "5 unchanged" {
		t.Errorf("apply printed %q, and returned %v", out, err)
	}
	f.operator.Start(t)
	sandboxtest.Eventually(t, "two checks of the cluster", func() error {
		if n := strings.Count(fmt.Sprint(m.proxy.Requests()), "/secrets/pando.hooks.pando-fleet-released"); n < 3 {
			return fmt.Errorf("it has begun %d", n)
		}
		return nil
	})
	hub.awaitAddon(addon, status.CurrentStatus, "1/1")
	hub.has(addon, progress, before)
	if writes := slices.Concat(writesThrough(m.proxy, "released"), writesThrough(m.proxy, "/secrets"),
		writesThrough(m.proxy, "/jobs")); len(writes) > 0 {
		t.Errorf("after the upgrade, it wrote %q", writes)
	}

	hub.delete(addon)
	hub.awaitGone(addon)
	m.lacks(delivered("released"))
}
