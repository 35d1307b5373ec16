package cluster

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/pando-k8s/pando/api/v1alpha1"
)

// TestAnyHistoryConverges edits a spec at random, and kills runs, cuts power and wipes hosts at random points.
// The world fails the test at a second init, at a step that would cost quorum, and at steps that clash.
func TestAnyHistoryConverges(t *testing.T) {
	seen := map[Action]int{}
	for seed := range uint64(400) {
		t.Run(fmt.Sprint("seed", seed), func(t *testing.T) {
			const hosts = 7
			w, spec := newWorld(t, seed, hosts), specOf("c")
			spec.Addons = []Addon{{Name: "one"}, {Name: "two"}}
			if seed%4 == 0 {
				spec.Settings[CloudProviderField], spec.Addons[0].RunsHooks = "external", true
				spec.Addons = append(spec.Addons, Addon{Name: "cloud", CloudController: true})
			}
			spec.RebootIfNeeded = seed%3 == 0
			w.chooseNetwork(&spec)
			for range 5 {
				w.edit(&spec, hosts)
				w.editNetwork(&spec)
				if seed%5 == 2 {
					w.editKeys(&spec)
				}
				if seed%2 == 1 {
					w.editEtcd(&spec)
				}
				w.editEndpoint(&spec)
				for range w.rand.IntN(4) {
					w.run(spec, w.disturb)
					w.reboot()
				}
				w.converge(spec, seen)
				if seed%4 != 0 && w.rand.IntN(6) == 0 {
					w.takeOver(spec, seen, w.disturb)
				}
				w.breakOne(&spec, seen)
			}
			w.op.Delete = true
			w.run(spec, w.disturb)
			w.reboot()
			w.converge(spec, seen)
		})
	}
	for _, action := range []Action{
		Install, Init, JoinControlPlane, JoinWorker, UndoJoin, Configure, RegisterNode, UpdateProxyBackends,
		UpdateRoutes, UpdateLabels, ApplyAddon, Drain, RemoveMember, Reset, DeleteNode,
		StageArtifacts, SnapshotEtcd, UpdateControlPlane, UploadConfig, UpdateNode, RollOut, RecordReboots, Reboot,
		Adopt, CertifyEndpoint, MoveEndpoint, RemoveProxy, ConvertEtcd,
		UpdateApprover, ClearPolicyRules, ReissueAPIServerCertificate, AddMember, ClearEtcd, CompactEtcd,
	} {
		if allSeeds := seen[Init] > 50; allSeeds && seen[action] == 0 {
			t.Errorf("no history led to %s", action)
		}
	}
}

func present(h Host) bool { return h.State == v1alpha1.StatePresent }

// edit adds, removes, brings back and labels hosts, always leaving a control plane, and may upgrade or reconfigure.
func (w *world) edit(spec *Spec, pool int) {
	for range 1 + w.rand.IntN(4) {
		host := &spec.Hosts[w.rand.IntN(len(spec.Hosts))]
		switch choice := w.rand.IntN(5); {
		case choice < 2 && len(spec.Hosts) < pool:
			spec.Hosts = append(spec.Hosts, hostSpec(len(spec.Hosts)+1, rune("cw"[choice])))
		case choice == 2:
			host.Labels = hostSpec(1, map[bool]rune{true: 'c', false: 'w'}[host.ControlPlane]).Labels
			host.Labels[fmt.Sprint("label", w.rand.IntN(3))] = "x"
		case present(*host):
			host.State = v1alpha1.StateAbsent
			if !slices.ContainsFunc(spec.Hosts, func(h Host) bool { return present(h) && h.ControlPlane }) {
				host.State = v1alpha1.StatePresent
			}
		default:
			host.State = v1alpha1.StatePresent
		}
	}
	leaving := slices.ContainsFunc(spec.Hosts, func(h Host) bool {
		return !present(h) && (w.serving(h.Name) || w.hosts[h.Name].etcd != 0)
	})
	w.serial++
	switch choice := w.rand.IntN(4); {
	case leaving: // refused: the two take a run each
	case choice == 0:
		spec.setVersion(fmt.Sprint("v1.34.", 3+w.serial))
	case choice == 1:
		components := append(StaticPods(), Kubelet, KubeProxy, CoreDNS)
		spec.set(components[w.rand.IntN(len(components))], "setting", fmt.Sprint(w.serial))
		spec.set(KubeadmConfig, "digest", fmt.Sprint(w.serial))
	}
	if !leaving && w.rand.IntN(3) == 0 {
		spec.Pins = Versions{Containerd: fmt.Sprintf("2.%d.%d", w.rand.IntN(2), w.rand.IntN(2))}
	}
	// One host is in a pool that changes, and another may have had a kernel update.
	if last := &spec.Hosts[len(spec.Hosts)-1]; !leaving && w.rand.IntN(3) == 0 {
		last.PoolKubelet = Settings{"maxPods": fmt.Sprint(w.serial)}
	}
	for i, h := range spec.Hosts {
		if h.PoolKubelet != nil {
			spec.Hosts[i].PoolKubelet = cloneMap(spec.Revisions[Kubelet])
			spec.Hosts[i].PoolKubelet["maxPods"] = h.PoolKubelet["maxPods"]
		}
	}
	w.hosts[w.order[w.rand.IntN(len(w.order))]].RebootRequired = true
	spec.MaxUnavailable = 1 + w.rand.IntN(2)
	words := []string{spec.Version}
	for _, h := range spec.Hosts {
		words = append(words, fmt.Sprintf("%s(control plane %t, %s)", h.Name, h.ControlPlane, h.State))
	}
	w.log("spec: %s", strings.Join(words, " "))
}

func (w *world) disturb() (killed bool) {
	switch w.rand.IntN(25) {
	case 0:
		return true
	case 1:
		w.powerOff(w.order[w.rand.IntN(len(w.order))])
		return true
	case 2, 3, 4:
		w.tick()
	}
	return false
}

func (w *world) reboot() {
	for _, host := range w.hosts {
		host.off = false
	}
}

// converge is an undisturbed run. It must do just what its plan said, and leave nothing for a second.
func (w *world) converge(spec Spec, seen map[Action]int) {
	w.t.Helper()
	w.log("an undisturbed run")
	for len(w.tasks) > 0 {
		w.advance()
	}
	plan := Preview(spec, w.op, w.observe(spec))
	if problems := append(plan.Blockers, w.run(spec, nil)...); len(problems) > 0 {
		w.fail("it does not converge: %v", problems)
	}
	sorted := func(steps []Step) string {
		return outline(slices.SortedFunc(slices.Values(steps), func(a, b Step) int {
			return strings.Compare(a.String(), b.String())
		}))
	}
	if !plan.Partial && sorted(plan.Steps) != sorted(w.taken) {
		w.fail("the plan was\n%s\nand the run took\n%s", sorted(plan.Steps), sorted(w.taken))
	}
	for _, step := range w.taken {
		seen[step.Action]++
	}
	if again := Preview(spec, w.op, w.observe(spec)); len(again.Steps)+len(again.Blockers)+len(again.Waits) > 0 {
		w.fail("the second plan is not empty: %+v", again)
	}
	w.checkNetwork(spec)
	w.checkTakeover(spec)
	w.checkKeys()
	w.checkEtcd(spec)
	for _, declared := range spec.Hosts {
		host, want := w.hosts[declared.Name], present(declared) && !w.op.Delete
		node, isNode := w.nodes[declared.Name]
		switch {
		case !host.off && (host.Record.Phase == Joined) != want, !host.off && !want && host.Record.Phase != NoRecord:
			w.fail("%s ends as %q", declared.Name, host.Record.Phase)
		case want && !maps.Equal(host.Revisions[Kubelet], spec.RevisionsOf(&declared)[Kubelet]):
			w.fail("%s ends at %v", declared.Name, host.Revisions)
		case want && !maps.Equal(host.Installed, w.bundle()):
			w.fail("%s ends with %v", declared.Name, host.Installed)
		case !w.op.Delete && (isNode != want || node.Cordoned):
			w.fail("%s ends with node %t, cordoned %t", declared.Name, isNode, node.Cordoned)
		}
	}
}

// breakOne does lasting harm to a host that the cluster can do without, and converges again.
func (w *world) breakOne(spec *Spec, seen map[Action]int) {
	victim := &spec.Hosts[w.rand.IntN(len(spec.Hosts))]
	host := w.hosts[victim.Name]
	anotherServes := slices.ContainsFunc(w.order, func(name string) bool {
		return name != victim.Name && w.serving(name)
	})
	if !present(*victim) || host.etcd != 0 && len(w.members) < 3 || !anotherServes {
		return
	}
	switch w.rand.IntN(6) {
	case 4:
		w.log("the kubelet's configuration on %s is edited", victim.Name)
		host.Drifted = []Component{Kubelet}
	case 5:
		w.log("%s loses any etcd data", victim.Name)
		host.etcd, host.EtcdLost = 0, host.etcd != 0
	case 0:
		w.log("%s is wiped", victim.Name)
		*host = simHost{HostState: bareHost(host.IP)}
	case 1:
		w.powerOff(victim.Name)
		victim.State = v1alpha1.StateAbsent
	case 2:
		w.log("the kubelet of %s stops", victim.Name)
		host.StoppedServices = []string{"kubelet"}
	case 3:
		w.log("the Node of %s is deleted", victim.Name)
		delete(w.nodes, victim.Name)
	}
	w.converge(*spec, seen)
	w.reboot()
}
