package host

import (
	"fmt"
	"slices"
	"strings"

	"github.com/pando-k8s/pando/internal/cluster"
	"github.com/pando-k8s/pando/internal/cluster/kubeadm"
)

// adoptionCheck finds what blocks the adoption of a node, from the output of inspect.sh.
type adoptionCheck struct {
	*ResolvedSpec
	report
	cluster.Adoption
	// declaredFiles are those that the spec gives the host.
	declaredFiles []file
}

func (a *adoptionCheck) blockIf(failed bool, remedy, format string, args ...any) {
	if failed {
		a.Blockers = append(a.Blockers, cluster.Problem{Reason: fmt.Sprintf(format, args...), Remedy: remedy})
	}
}

// asAdopted turns the observation of an inspected node into that which would follow its adoption.
func (rs *ResolvedSpec) asAdopted(host *cluster.Host, o *Observation) {
	a := &adoptionCheck{ResolvedSpec: rs, report: o.inspection, declaredFiles: rs.declaredFiles(host)}
	state := &o.State
	state.Record = cluster.HostRecord{
		Format: cluster.HostRecordFormat, Cluster: rs.Spec.Name, Node: host.Name, Phase: cluster.Joined,
		ControlPlane: len(o.Credentials.Kubeconfig) > 0 && a.has("live-kube-apiserver"),
		IP:           state.IP, IPv6: state.Network.IPv6, Settings: rs.Spec.Settings,
	}
	if state.Record.ControlPlane && a.has("live-etcd") || state.EtcdService != nil {
		state.Record.EtcdDir = rs.Spec.EtcdDir
	}
	o.installed = installRecord{Format: recordFormat, Kubernetes: rs.Spec.Version, Programs: map[string]string{}}
	a.checkPrograms(&o.installed)
	a.checkContainerd(&o.installed)
	a.checkKubelet()
	a.blockIf(rs.Spec.Bridge && a.has("network"), "set spec.network.plugin to none, which leaves that network as it is",
		"it has a pod network of its own")

	state.Revisions = cluster.Revisions{}
	add := func(c cluster.Component, existing kubeadm.Existing) {
		state.Revisions[c], a.Blockers = existing.Settings, append(a.Blockers, existing.Blockers...)
	}
	kubelet := rs.Spec.RevisionsOf(host)[cluster.Kubelet]
	add(cluster.Kubelet, rs.Kubeadm.InspectKubelet(kubelet, a.config("kubelet-config"), a.blob("defaults")))
	if state.Record.ControlPlane && a.checkControlPlane(o) {
		a.inspectPods(o, add)
		state.EtcdTag = kubeadm.ImageTag(a.blob("live-etcd"))
		o.installed.Tags.Etcd = state.EtcdTag
	}
	if state.EtcdService != nil || a.usesEtcdService(a.report) { // so that removing the pin alone changes no image
		o.installed.Tags.Etcd = rs.Kubeadm.PinnedTags().Etcd
	}
	a.checkKubespray(host, o)
	state.Staged, state.Adoption = rs.Spec.Version, &a.Adoption
	state.Certificates = o.report.certificates(state.Record.EtcdDir != "")
	state.KubeletFlags = flagNames(strings.Join(rs.keptKubeletArguments(host, o), " "))
	// The other way round is allowed: such a node keeps its flag.
	a.blockIf(rs.Declared.CloudProvider != "" && !slices.Contains(state.KubeletFlags, "cloud-provider"),
		"remove spec.cloudProvider", "its kubelet runs without --cloud-provider")
	rs.readVersions(o)
	rs.findDrift(host, o, nil)
	state.MissingArtifacts, state.Restarts = nil, []string{containerdService, kubeletService}
	if rs.Spec.LocalProxy {
		state.MissingArtifacts = []string{haproxyArtifact}
	}
	if image := rs.missingEtcdImage(host, o); image != "" && state.EtcdService != nil {
		state.MissingArtifacts = append(state.MissingArtifacts, image)
	}
	if len(state.StaleFiles) == 0 {
		state.StaleFiles = []string{"the running containerd, kubelet"}
	}
}

// inspectPods compares a control plane's static pods with those that kubeadm has rendered from the spec.
func (a *adoptionCheck) inspectPods(o *Observation, add func(cluster.Component, kubeadm.Existing)) {
	for _, c := range cluster.StaticPods() {
		live, rendered := "live-"+string(c), "rendered-"+string(c)
		if declared, runs := a.Spec.Revisions[c]; runs && (c != cluster.Etcd || a.has(live) && a.has(rendered)) {
			add(c, kubeadm.InspectPod(c, declared, a.config(live), a.blob(rendered), a.movableFlags()...))
			a.noteChangedFiles(o.State.Revisions[c], o.report.files())
		}
	}
	if a.usesEtcdService(a.report) && o.State.EtcdService == nil { // it goes on using the members on other hosts
		settings := o.State.Revisions[cluster.APIServer]
		delete(settings, "--etcd-servers")
		settings[cluster.EtcdServersKey] = kubeadm.EtcdServers(a.blob("live-kube-apiserver"))
		o.Credentials.EtcdCA = a.blob("kubespray-etcd-ca")
	}
}

// noteChangedFiles makes a component's settings differ from the declared ones if a file that it reads does.
func (rs *ResolvedSpec) noteChangedFiles(settings cluster.Settings, existing map[string]fileState) {
	for _, f := range rs.Declared.Files {
		if key := kubeadm.FileKey(f.Path); settings[key] != "" && existing[f.Path].digest != sha256Hex(f.Content) {
			settings[key] = "as found"
		}
	}
}

// checkPrograms puts the programs in the install record without digests, so that the next upgrade replaces every one.
func (a *adoptionCheck) checkPrograms(r *installRecord) {
	for _, name := range a.report["found"] {
		r.Programs[binDir+name] = ""
	}
	for _, name := range []string{"kubeadm", "kubelet", "containerd", "containerd-shim-runc-v2", "ctr", "runc"} {
		a.blockIf(!slices.Contains(a.report["found"], name), "Pando adopts nodes of kubeadm and containerd",
			"it has no %s on root's PATH", name)
	}
	version := a.field("kubeadm-version", 0)
	a.blockIf(version != "" && version != a.Spec.Version,
		"adopt a cluster at the one version that all its nodes run, and upgrade afterwards",
		"its kubeadm is at %s, and spec.version is %s", version, a.Spec.Version)
	for _, service := range []string{containerdService, kubeletService} {
		a.blockIf(!slices.Contains(a.report["running"], service), "only a node that works can be adopted",
			"%s.service is not running", service)
	}
	a.blockIf(slices.Contains(a.report["running"], "docker"), "Pando needs containerd to itself", "it runs Docker")
}

// unitArguments are those that Pando's unit passes to the kubelet.
func unitArguments() []string {
	return []string{"--config=/var/lib/kubelet/config.yaml", "--kubeconfig=/etc/kubernetes/kubelet.conf",
		"--bootstrap-kubeconfig=/etc/kubernetes/bootstrap-kubelet.conf"}
}

// kubeletArguments returns all others that the kubelet runs with, wherever they come from.
func kubeletArguments(inspection report) []string {
	inUnit := func(a string) bool {
		return slices.Contains(unitArguments(), a) ||
			inspection.has("kubespray") && a == "--config="+kubesprayKubeletConfig
	}
	return slices.DeleteFunc(slices.Clone(inspection["kubelet-argument"]), inUnit)
}

func (a *adoptionCheck) checkKubelet() {
	for _, argument := range kubeletArguments(a.report) {
		name, value, _ := strings.Cut(argument, "=")
		otherPath := name == "--config" || name == "--kubeconfig" || name == "--root-dir" && value != "/var/lib/kubelet"
		otherRuntime := name == "--container-runtime-endpoint" &&
			!strings.HasSuffix(value, "/run/containerd/containerd.sock")
		a.blockIf(otherPath || otherRuntime, "Pando needs kubeadm's default", "its kubelet runs with %s", argument)
		a.blockIf(strings.ContainsAny(argument, " \t\"'\\$`"), "move it to the kubelet's configuration file",
			"the kubelet's flag %s has a space or a quote in it", name)
	}
}

// checkControlPlane also reports whether there are manifests to compare.
func (a *adoptionCheck) checkControlPlane(o *Observation) bool {
	a.checkEndpoint(o)
	stacked := a.has("live-etcd")
	for _, path := range a.Kubeadm.SharedFiles() {
		needed := strings.HasSuffix(path, ".key") && (stacked || !slices.Contains(kubeadm.EtcdCAFiles, path))
		a.blockIf(needed && !slices.Contains(a.report["key"], path),
			"Pando needs the CAs' keys on every control plane", "it lacks %s", path)
	}
	switch {
	case a.usesEtcdService(a.report):
	case stacked != a.Spec.ManagesEtcd():
		a.blockIf(stacked, "remove spec.etcd.external", "it runs etcd as a static pod")
		a.blockIf(!stacked, "describe the one that it uses in spec.etcd.external", "it runs no etcd as a static pod")
	case stacked:
		a.blockIf(!o.report.has("etcd-data"), "set spec.kubeadm.clusterConfiguration.etcd.local.dataDir",
			"etcd's data is not in %s", a.Spec.EtcdDir)
	}
	a.blockIf(a.has("unrendered") && a.field("kubeadm-version", 0) == a.Spec.Version, "check spec.kubeadm",
		"its kubeadm refuses the spec's configuration")
	return !a.has("unrendered")
}
