//go:build e2e

package e2e

import (
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/pando-k8s/pando/internal/cluster/versions"
	"github.com/pando-k8s/pando/test/lab/parts"
)

var (
	flagInHelp = regexp.MustCompile(`(?m)^\s+(?:-\w, )?--([a-z0-9_-]+)`)
	gateInHelp = regexp.MustCompile(`(\w+)=true\|false \(`)
)

// programs are those of one release. They are run only with arguments that make them print something and exit.
type programs struct {
	*testing.T
	dir, etcd string
}

func (p programs) output(program string, args ...string) string {
	path := p.dir + "/" + program
	if program == "etcd" {
		path = p.etcd
	}
	// what it says tells more than its exit code
	output, _ := exec.CommandContext(p.Context(), path, args...).CombinedOutput()
	return string(output)
}

func (p programs) rejectsFlag(program, flag string) bool {
	output := p.output(program, "--"+flag+"=1", "--help")
	return strings.Contains(output, "unknown flag: --"+flag) || strings.Contains(output, "not defined: -"+flag)
}

// rejectsGate asks the scheduler, which checks its gates before it finds that its configuration file is missing.
func (p programs) rejectsGate(gate, value string) bool {
	output := p.output("kube-scheduler", "--feature-gates="+gate+"="+value, "--secure-port=0", "--config=/nonexistent")
	return strings.Contains(output, "unrecognized feature gate") || strings.Contains(output, "is locked to")
}

func (p programs) rejectsKubeadmGate(gate, version string) bool {
	return !strings.Contains(p.output("kubeadm", "config", "images", "list", "--kubernetes-version", version,
		"--feature-gates", gate+"=true"), "/pause:")
}

func (p programs) inHelp(program string, pattern *regexp.Regexp) (names []string) {
	for _, match := range pattern.FindAllStringSubmatch(p.output(program, "--help"), -1) {
		names = append(names, strings.ReplaceAll(match[1], "_", "-"))
	}
	if len(names) == 0 {
		p.Fatalf("the help of %s has nothing like %s", program, pattern)
	}
	return slices.Compact(slices.Sorted(slices.Values(names)))
}

// TestVersionTable compares each row of the table with the real programs of that release, and of the one before.
func TestVersionTable(t *testing.T) {
	var before programs
	for i, release := range versions.Releases() {
		version, err := parts.Resolve(release.String())
		if err != nil {
			t.Fatal(err)
		}
		p := programs{T: t}
		if p.dir, err = parts.Kubernetes(t.Context(), version); err != nil {
			t.Fatal(err)
		}
		if p.etcd, err = parts.Etcd(t.Context(), version); err != nil {
			t.Fatal(err)
		}
		p.checkImages(release, version)
		if i == 0 {
			before = p
		}
		p.checkFlags(release, before)
		p.checkGates(release, version, before)
		before = p
	}
}

func (p programs) checkImages(release versions.Release, version string) {
	images := p.output("kubeadm", "config", "images", "list", "--kubernetes-version", version)
	c := release.Components
	_, etcd, _ := strings.Cut(images, "/etcd:")
	// Pando ships a later patch of etcd than kubeadm names, since etcd's next upgrade asks for one.
	if !strings.Contains(images, "/coredns:"+c.CoreDNS+"\n") || !strings.Contains(images, "/pause:"+c.Pause+"\n") ||
		versions.Minor(etcd) != versions.Minor(c.Etcd) || versions.Older(c.Etcd, etcd) {
		p.Errorf("the table has %+v for %s, and kubeadm lists:\n%s", c, release, images)
	}
}

func (p programs) checkFlags(release versions.Release, before programs) {
	for _, program := range []string{"kube-apiserver", "kube-controller-manager", "kube-scheduler", "kubelet", "etcd"} {
		listed := func(flag string) bool { return release.RejectsFlag(program, flag) != "" }
		if program == "etcd" {
			listed = func(flag string) bool { return versions.EtcdRemoved(release.Components.Etcd, flag) != "" }
		}
		kept := p.inHelp(program, flagInHelp)
		for _, flag := range slices.Concat(before.inHelp(program, flagInHelp), release.Removals.Flags[program]) {
			if strings.HasSuffix(flag, "*") || flag == "pod-infra-container-image" ||
				slices.Contains(kept, flag) && !listed(flag) {
				continue
			}
			// etcd's help is written by hand, and names some flags that it does not have.
			if rejected := p.rejectsFlag(program, flag); rejected != listed(flag) &&
				(!rejected || !before.rejectsFlag(program, flag)) {
				p.Errorf("%s of %s rejects --%s: %t, and the table says otherwise", program, release, flag, rejected)
			}
		}
	}
}

func (p programs) checkGates(release versions.Release, version string, before programs) {
	// The help lists only the gates that are alpha or beta, so one that has left it is locked, removed or stable.
	gates, kept := release.Removals.Gates, p.inHelp("kube-scheduler", gateInHelp)
	gates.Removed = slices.Concat(gates.Removed,
		slices.DeleteFunc(before.inHelp("kube-scheduler", gateInHelp), func(gate string) bool {
			return slices.Contains(kept, gate)
		}))
	for _, gate := range slices.Compact(
		slices.Sorted(slices.Values(slices.Concat(gates.Removed, gates.LockedOn, gates.LockedOff)))) {
		for _, value := range []string{"true", "false"} {
			if rejected := p.rejectsGate(gate, value); rejected != (release.RejectsGate(gate, value == "true") != "") {
				p.Errorf("%s rejects %s=%s: %t, and the table says otherwise", release, gate, value, rejected)
			}
		}
	}
	for _, gate := range slices.Concat(release.Removals.KubeadmGates, versions.Newest().Removals.KubeadmGates) {
		if rejected := p.rejectsKubeadmGate(gate, version); rejected != (release.RejectsKubeadmGate(gate) != "") {
			p.Errorf("the kubeadm of %s rejects %s: %t, and the table says otherwise", release, gate, rejected)
		}
	}
}
