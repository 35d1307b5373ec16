package host

import (
	"encoding/base64"
	"fmt"
	"maps"
	"net/netip"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/pando-k8s/pando/api/v1alpha1"
	"github.com/pando-k8s/pando/internal/cluster"
	"github.com/pando-k8s/pando/internal/cluster/bundle"
	"github.com/pando-k8s/pando/internal/cluster/kubeadm"
)

// The files in testdata are what observe.sh printed on lab hosts, without keys and certificates.
// Those named released-* are of a cluster that Pando's first release built from released-cluster.yaml.
// Their CNI plugins are Debian's, which do not tell their version.

// recordedHost is a host of that cluster, and what it reports.
type recordedHost struct {
	*testing.T
	Node
	output string
}

func recorded(t *testing.T, name string, index int) *recordedHost {
	t.Helper()
	var declared v1alpha1.Cluster
	spec, err := os.ReadFile("testdata/released-cluster.yaml")
	if err == nil {
		err = yaml.UnmarshalStrict(spec, &declared)
	}
	config, errs := kubeadm.New(&declared)
	output, outputErr := os.ReadFile("testdata/" + name + ".txt")
	if err != nil || outputErr != nil || len(errs) > 0 {
		t.Fatal(err, outputErr, errs)
	}
	resolved := &ResolvedSpec{Declared: declared.Spec, Kubeadm: config, Spec: cluster.Spec{
		Name: declared.Name, Version: declared.Spec.Version, Bridge: true, LocalProxy: true, EtcdDir: config.EtcdDir,
		PodCIDR: config.PodCIDR, ServiceCIDR: config.ServiceCIDR, Revisions: config.Revisions(nil),
	}}
	return &recordedHost{t,
		Node{ResolvedSpec: resolved, Host: new(cluster.NewHost(declared.Spec.Hosts[index]))}, string(output)}
}

// without drops the lines that match a pattern, of which there must be one.
func (h *recordedHost) without(pattern string) *recordedHost {
	h.Helper()
	rest := regexp.MustCompile(`(?m)^`+pattern+`.*\n`).ReplaceAllString(h.output, "")
	if rest == h.output {
		h.Fatalf("no line matches %s", pattern)
	}
	h.output = rest
	return h
}

func (h *recordedHost) withFile(key, content string) *recordedHost {
	h.without(key + " ").output += key + " " + base64.StdEncoding.EncodeToString([]byte(content)) + "\n"
	return h
}

func (h *recordedHost) observe() *Observation {
	h.Helper()
	o, err := h.interpret(h.Host, parseReport(h.output), netip.Addr{}, nil, false)
	if err != nil {
		h.Fatal(err)
	}
	return o
}

func (h *recordedHost) wantDrift(want string) {
	h.Helper()
	s := h.observe().State
	if got := fmt.Sprintf("lacks %v, stale %v, stopped %v, restarts %v",
		s.MissingArtifacts, s.StaleFiles, s.StoppedServices, s.Restarts); got != want {
		h.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestHostsOfTheFirstReleaseNeedNothing(t *testing.T) {
	for i, name := range []string{"released-control-plane", "released-worker"} {
		h := recorded(t, name, i)
		h.wantDrift("lacks [], stale [], stopped [], restarts []")
		state := h.observe().State
		if got := fmt.Sprint(state.Installed); got != "map[cni-plugins: containerd:1.6.20 haproxy:2.6.12 runc:1.1.5]" {
			t.Errorf("%s runs %s", name, got)
		}
		if len(state.Revisions) != 5-4*i || state.Record.Phase != cluster.Joined || !state.PodNetwork ||
			!slices.Contains(state.KubeletFlags, "node-ip") {
			t.Errorf("%s is %+v", name, state)
		}
		for c, settings := range state.Revisions {
			if !maps.Equal(settings, h.Spec.Revisions[c]) {
				t.Errorf("%s of %s would restart for %v, since it has %v", c, name, h.Spec.Revisions[c], settings)
			}
		}
	}
}

func TestDriftOfARecordedHost(t *testing.T) {
	worker := func() *recordedHost { return recorded(t, "released-worker", 1) }
	worker().without("default-route").wantDrift(
		"lacks [], stale [/etc/systemd/system/pando-service-route.service], stopped [pando-service-route], restarts []")
	worker().withFile("resolv-conf", "# nameserver 10.0.0.1\nsearch lab\n").wantDrift(
		"lacks [], stale [/etc/systemd/system/kubelet.service /etc/pando/resolv.conf], stopped [], restarts [kubelet]")
	worker().without("haproxy /").wantDrift("lacks [HAProxy], stale [], stopped [], restarts [pando-proxy]")
	worker().without("program /usr/local/bin/containerd-shim").wantDrift(
		"lacks [/usr/local/bin/containerd-shim-runc-v2], stale [], stopped [], restarts [containerd]")

	h := worker()
	h.Declared.Files = []v1alpha1.File{{Path: "/etc/a", Mode: "0000"}, {Path: "/etc/b"}}
	const empty = "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855"
	h.output += "file " + empty + " 600 /etc/a\nfile " + empty + " 600 /etc/b\n"
	h.wantDrift("lacks [], stale [/etc/a], stopped [], restarts []")
}

func TestFactsOfRecordedHosts(t *testing.T) {
	for name, want := range map[string]string{
		"debian12-cgroup-v1": "debian 12, cgroup v1 true, iptables true",
		"debian13-selinux":   "debian 13, cgroup v1 false, iptables false",
	} {
		state := recorded(t, name, 0).observe().State
		f := state.Facts
		if got := fmt.Sprintf("%s %s, cgroup v1 %t, iptables %t",
			f.OS.ID, f.OS.Version, f.CgroupV1, !f.NoIptables); got != want {
			t.Errorf("%s: got %s, want %s", name, got, want)
		}
		problems := slices.Concat(f.MissingCgroups, f.MissingFeatures, f.MissingTools,
			f.ConflictingPaths, f.UnusableDirs)
		if len(problems) > 0 || f.LoopbackResolver != "" || !f.Systemd || state.IP.String() != "10.77.0.11" {
			t.Errorf("%s: a bare host is %+v", name, state)
		}
	}
	h := recorded(t, "debian12-cgroup-v1", 0).withFile("resolv-conf", "nameserver 10.0.0.1\nnameserver ::1\n").
		withFile("os-release", "NAME='Rocky Linux'\nID=\"rocky\"\nID_LIKE=\"rhel centos fedora\"\nVERSION_ID=\"9.6\"\n")
	if f := h.observe().State.Facts; f.LoopbackResolver != "::1" ||
		fmt.Sprint(f.OS.ID, f.OS.Like, f.OS.Version) != "rocky[rhel centos fedora]9.6" {
		t.Errorf("got %+v", f)
	}
}

// offer returns an installation from a bundle in which every program differs from the host's.
func (h *recordedHost) offer(step cluster.Step, v bundle.Versions) *installation {
	platform := &bundle.Platform{Versions: v, Images: []bundle.Image{
		{Name: "docker.io/library/haproxy:3.2.27-alpine", Role: bundle.HAProxy, Digest: "sha256:0123456789abcdef"},
	}}
	for name := range strings.FieldsSeq("bin/kubelet bin/containerd bin/containerd-shim-runc-v2 bin/runc cni/bridge") {
		platform.Files = append(platform.Files, bundle.File{Name: name, SHA256: "new"})
	}
	seen := h.observe()
	return &installation{Node: &h.Node, step: step, seen: seen, artifacts: h.artifactsFor(h.Host, platform),
		record: seen.installed}
}

func TestStagingTakesOnlyWhatChanges(t *testing.T) {
	offered := bundle.Versions{Containerd: "1.5.0", Runc: "1.5.4", CNIPlugins: "1.10.0"}
	for version, want := range map[string]string{
		"v1.34.3": "[/usr/local/bin/runc] map[cni-plugins: containerd:1.6.20 haproxy:2.6.12 runc:1.5.4]",
		"v1.35.12": "[/opt/cni/bin/bridge /usr/local/bin/kubelet /usr/local/bin/runc] map[cni-plugins:1.10.0 " +
			"containerd:1.6.20 haproxy:2.6.12 runc:1.5.4]",
	} {
		h := recorded(t, "released-worker", 1)
		h.Spec.Version = version
		wanted := h.observe().State.Installed
		wanted[cluster.Runc] = "1.5.4"
		in := h.offer(cluster.Step{Action: cluster.StageArtifacts, Versions: wanted}, offered)
		in.chooseUpdates()
		if got := fmt.Sprint(slices.Sorted(maps.Keys(in.artifacts.programs)), in.record.Versions); got != want {
			t.Errorf("%s: got %s, want %s", version, got, want)
		}
		const containerd = binDir + "containerd"
		if in.record.Programs[containerd] != in.seen.installed.Programs[containerd] || in.record.HAProxyRoot != "" ||
			in.record.ContainerdMajor != 1 {
			t.Errorf("%s: the record %+v misstates what stays", version, in.record)
		}
	}
}

func TestARepairNeedsTheVersionThatWasLost(t *testing.T) {
	for _, tt := range []struct {
		lost    string
		offered bundle.Versions
		want    string
	}{
		{"program /usr/local/bin/runc", bundle.Versions{Runc: "1.5.4"}, "<nil>"},
		{"program /usr/local/bin/runc", bundle.Versions{Runc: "1.0.0"}, "it has lost part of runc 1.1.5"},
		{"program /usr/local/bin/containerd-shim", bundle.Versions{Containerd: "1.6.39"}, "<nil>"},
		{"program /usr/local/bin/containerd-shim", bundle.Versions{Containerd: "2.3.8"},
			"pin 1.6.20 under spec.components"},
		{"image registry.k8s.io/etcd", bundle.Versions{}, "set spec.etcd.version to 3.6.5-0"},
	} {
		in := recorded(t, "released-control-plane", 0).without(tt.lost).offer(cluster.Step{}, tt.offered)
		if got := fmt.Sprint(in.checkRepair(in.seen.State, in.artifacts, "b.tar")); !strings.Contains(got, tt.want) {
			t.Errorf("without %s: got %s, want %s", tt.lost, got, tt.want)
		}
	}
}

func TestARepairKeepsWhatTheNodeRuns(t *testing.T) {
	in := recorded(t, "released-worker", 1).without("program /usr/local/bin/runc").
		offer(cluster.Step{Action: cluster.Configure}, bundle.Versions{Containerd: "2.3.8", Runc: "1.5.4"})
	got := fmt.Sprint(in.chooseRepairs(), in.record.Versions)
	if want := "[/usr/local/bin/runc] map[cni-plugins: containerd:1.6.20 haproxy:2.6.12 runc:1.5.4]"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	if in.record.Programs[binDir+"kubelet"] == "new" || in.record.HAProxyRoot != "" {
		t.Errorf("the record %+v lists what was not sent", in.record)
	}
}

func TestADropInMakesAnOldConfigurationImportIt(t *testing.T) {
	h := recorded(t, "released-worker", 1)
	h.output += "containerd-drop-in\n"
	h.wantDrift("lacks [], stale [/etc/containerd/config.toml], stopped [], restarts [containerd]")
}

func TestAFileWhoseSecretIsMissingIsLeftAlone(t *testing.T) {
	h := recorded(t, "released-worker", 1)
	h.Declared.Files = []v1alpha1.File{{Path: "/etc/a", SecretRef: &v1alpha1.SecretKeyRef{Name: "a"}}}
	h.Declared.Registries = []v1alpha1.Registry{{Name: "r", SecretRef: &v1alpha1.SecretRef{Name: "b"}}}
	h.UnknownFiles = []string{"/etc/a"}
	h.output += "file 0 600 /etc/a\nowned-files /etc/a\nowned-files " + registryLoginsFile + "\n"
	h.wantDrift("lacks [], stale [/etc/containerd/certs.d/r/hosts.toml], stopped [], restarts []")
}
