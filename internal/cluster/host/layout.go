package host

import (
	"crypto/sha256"
	"fmt"
	"net"
	"regexp"
	"slices"
	"strings"

	"github.com/pando-k8s/pando/internal/cluster"
	"github.com/pando-k8s/pando/internal/cluster/kubeadm"
)

// layout judges how a node that Pando did not make is set up, by what inspect.sh printed.
type layout struct {
	*ResolvedSpec
	report
	cluster.Adoption
}

func (l *layout) check(failed bool, remedy, format string, args ...any) {
	if failed {
		l.Blockers = append(l.Blockers, cluster.Problem{Reason: fmt.Sprintf(format, args...), Remedy: remedy})
	}
}

// asAdopted turns the observation of an inspected node into that which would follow its adoption.
func (b *ResolvedSpec) asAdopted(host *cluster.Host, o *Observation) {
	l, state := &layout{ResolvedSpec: b, report: o.inspection}, &o.State
	state.Record = cluster.HostRecord{
		Format: cluster.HostRecordFormat, Cluster: b.Spec.Name, Node: host.Name, Phase: cluster.Joined,
		ControlPlane: len(o.Credentials.Kubeconfig) > 0 && l.has("live-kube-apiserver"), IP: state.IP, Settings: b.Spec.Settings,
	}
	if state.Record.ControlPlane && l.has("live-etcd") {
		state.Record.EtcdDir = b.Spec.EtcdDir
	}
	o.receipt = installRecord{Format: recordFormat, Kubernetes: b.Spec.Version, Programs: map[string]string{}}
	l.checkPrograms(&o.receipt)
	l.checkContainerd(&o.receipt)
	l.checkKubelet()
	l.check(b.Spec.Bridge && l.has("network"), "set spec.network.plugin to none, which leaves that network as it is", "it has a pod network of its own")

	state.Revisions = cluster.Revisions{}
	add := func(c cluster.Component, found kubeadm.Found) {
		state.Revisions[c], l.Blockers = found.Settings, append(l.Blockers, found.Objections...)
	}
	add(cluster.Kubelet, b.Kubeadm.FindKubelet(b.Spec.Revisions[cluster.Kubelet], l.blob("kubelet-config"), l.blob("defaults")))
	if state.Record.ControlPlane && l.checkControlPlane(o) {
		for _, c := range cluster.StaticPods() {
			if declared, runs := b.Spec.Revisions[c]; runs && (c != cluster.Etcd || l.has("rendered-etcd")) {
				add(c, kubeadm.FindPod(c, declared, l.blob("live-"+string(c)), l.blob("rendered-"+string(c))))
				b.noteChangedFiles(state.Revisions[c], o.report.files())
			}
		}
		state.EtcdTag = kubeadm.ImageTag(l.blob("live-etcd"))
		o.receipt.Tags.Etcd = state.EtcdTag
	}
	state.Staged, state.Certificates, state.Adoption = b.Spec.Version, o.report.certificates(state.Record.EtcdDir != ""), &l.Adoption
	state.KubeletFlags = flagNames(strings.Join(kubeletArguments(o.inspection), " "))
	b.readVersions(o)
	b.findDefects(host, o, nil)
	state.MissingArtifacts, state.Restarts = nil, []string{containerdService, kubeletService}
	if len(state.StaleFiles) == 0 {
		state.StaleFiles = []string{"the running containerd, kubelet"}
	}
}

// noteChangedFiles makes a component's settings differ from the declared ones if a file that it reads does.
func (b *ResolvedSpec) noteChangedFiles(settings cluster.Settings, existing map[string]fileState) {
	for _, f := range b.Declared.Files {
		if key := kubeadm.FileKey(f.Path); settings[key] != "" && existing[f.Path].digest != fmt.Sprintf("%x", sha256.Sum256([]byte(f.Content))) {
			settings[key] = "as found"
		}
	}
}

// checkPrograms puts them in the receipt without digests, so that the next upgrade replaces every one.
func (l *layout) checkPrograms(r *installRecord) {
	for _, name := range l.report["found"] {
		r.Programs[binDir+name] = ""
	}
	for _, name := range []string{"kubeadm", "kubelet", "containerd", "containerd-shim-runc-v2", "ctr", "runc"} {
		l.check(!slices.Contains(l.report["found"], name), "Pando adopts nodes of kubeadm and containerd", "it has no %s on root's PATH", name)
	}
	version := l.field("kubeadm-version", 0)
	l.check(version != "" && version != l.Spec.Version, "adopt a cluster at the one version that all its nodes run, and upgrade afterwards",
		"its kubeadm is at %s, and spec.version is %s", version, l.Spec.Version)
	for _, service := range []string{containerdService, kubeletService} {
		l.check(!slices.Contains(l.report["running"], service), "only a node that works can be adopted", "%s.service is not running", service)
	}
	l.check(slices.Contains(l.report["running"], "docker"), "Pando needs containerd to itself", "it runs Docker")
}

var tomlSetting = regexp.MustCompile(`(?m)^\s*([\w.-]+) = (.*)$`)

// checkContainerd lists the settings that Pando's configuration would drop, and objects if containers depend on one.
// It gives no values, since those of registries may be passwords.
func (l *layout) checkContainerd(r *installRecord) {
	r.ContainerdMajor = major(strings.Join(l.report["containerd-version"], ""))
	defaults := string(l.blob("containerd-defaults"))
	var lost []string
	for _, setting := range tomlSetting.FindAllStringSubmatch(string(l.blob("containerd-config")), -1) {
		switch key, value := setting[1], strings.Trim(setting[2], `"'`); {
		case key == "sandbox_image" || key == "sandbox":
			r.PauseImage = value
		case strings.Contains(defaults, " "+key+" = "+setting[2]+"\n") || strings.Contains("\n"+defaults, "\n"+key+" = "+setting[2]+"\n"):
		case slices.Contains([]string{"", "0", "false", "[]", "{}", registriesDir}, value):
		case slices.Contains([]string{"SystemdCgroup", "restrict_oom_score_adj", "imports", "version"}, key), slices.Contains(lost, key):
		default:
			lost = append(lost, key)
		}
	}
	for _, key := range lost {
		vital := []string{"root", "state", "address", "snapshotter", "default_runtime_name", "runtime_type", "BinaryName", "bin_dir", "bin_dirs", "conf_dir"}
		l.check(slices.Contains(vital, key), "Pando runs containerd with its default", "its containerd has its own %s", key)
		l.LostSettings = append(l.LostSettings, "containerd: "+key+" goes back to its default")
	}
	l.check(l.has("containerd-argument"), "move them to /etc/containerd/config.toml", "its containerd is started with flags")
}

// unitArguments are those that Pando's unit passes to the kubelet.
func unitArguments() []string {
	return []string{"--config=/var/lib/kubelet/config.yaml", "--kubeconfig=/etc/kubernetes/kubelet.conf", "--bootstrap-kubeconfig=/etc/kubernetes/bootstrap-kubelet.conf"}
}

// kubeletArguments returns all others that the kubelet runs with, wherever they come from.
func kubeletArguments(inspection report) []string {
	return slices.DeleteFunc(slices.Clone(inspection["kubelet-argument"]), func(a string) bool { return slices.Contains(unitArguments(), a) })
}

func (l *layout) checkKubelet() {
	for _, argument := range kubeletArguments(l.report) {
		name, value, _ := strings.Cut(argument, "=")
		l.check(name == "--config" || name == "--kubeconfig" || name == "--root-dir" && value != "/var/lib/kubelet" ||
			name == "--container-runtime-endpoint" && !strings.HasSuffix(value, "/run/containerd/containerd.sock"),
			"Pando needs kubeadm's default", "its kubelet runs with %s", argument)
		l.check(strings.ContainsAny(argument, " \t\"'\\$`"), "move it to the kubelet's configuration file", "the kubelet's flag %s has a space or a quote in it", name)
	}
}

var serverLine = regexp.MustCompile(`(?m)^\s*server: "?https://([^\s"/]+)`)

// checkControlPlane also reports whether there are manifests to compare.
func (l *layout) checkControlPlane(o *Observation) bool {
	if server := serverLine.FindSubmatch(o.Credentials.Kubeconfig); server != nil {
		host, port, _ := net.SplitHostPort(string(server[1]))
		l.check(string(server[1]) != l.Kubeadm.Endpoint || l.Spec.LocalProxy, fmt.Sprintf("set spec.controlPlaneEndpoint to {host: %s, port: %s}", host, port),
			"it reaches the API at %s", server[1])
	}
	for _, path := range l.Kubeadm.SharedFiles() {
		l.check(strings.HasSuffix(path, ".key") && l.has("live-etcd") == l.Spec.StackedEtcd() && !slices.Contains(l.report["key"], path),
			"Pando needs the CAs' keys on every control plane", "it lacks %s", path)
	}
	switch stacked := l.has("live-etcd"); {
	case stacked != l.Spec.StackedEtcd():
		l.check(stacked, "take out spec.etcd.external", "it runs etcd as a static pod")
		l.check(!stacked, "describe the one that it uses in spec.etcd.external", "it runs no etcd as a static pod")
	case stacked:
		l.check(!o.report.has("etcd-data"), "set spec.kubeadm.clusterConfiguration.etcd.local.dataDir", "etcd's data is not in %s", l.Spec.EtcdDir)
	}
	l.check(l.has("unrendered") && l.field("kubeadm-version", 0) == l.Spec.Version, "check spec.kubeadm", "its kubeadm refuses the spec's configuration")
	return !l.has("unrendered")
}
