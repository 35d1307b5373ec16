package host

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/pando-k8s/pando/internal/cluster"
	"github.com/pando-k8s/pando/internal/cluster/bundle"
	"github.com/pando-k8s/pando/internal/cluster/kubeadm"
)

// readRecords reads Pando's records other than the host record.
// A record that is damaged counts as missing, which leads to the step that writes it again.
func (o *Observation) readRecords(version string) error {
	r, state := o.report, &o.State
	o.installed = decodeRecord[installRecord](r.blob("receipt"))
	o.staged = decodeRecord[installRecord](r.blob("staged"))
	state.Update = decodeRecord[cluster.UpdateInProgress](r.blob("trial"))
	newest := max(o.installed.Format, o.staged.Format, state.Update.Format)
	if state.Staged = o.installed.Kubernetes; o.staged.Kubernetes == version {
		state.Staged = version
	}
	state.Revisions = cluster.Revisions{}
	for _, line := range r["revision"] {
		component, text, _ := strings.Cut(line, " ")
		good := decodeRecord[revision]([]byte(text))
		state.Revisions[cluster.Component(component)], newest = good.Settings, max(newest, good.Format)
	}
	for _, component := range r["drifted"] {
		state.Drifted = append(state.Drifted, cluster.Component(component))
	}
	state.KubeletConfigLost = r.has("kubelet-config-lost")
	image := r.field("etcd-image", 1)
	state.EtcdTag = image[strings.LastIndex(image, ":")+1:]
	state.EtcdLost = state.Record.Phase == cluster.Joined && state.Record.EtcdDir != "" && r.has("no-etcd-data")
	if r.has("snapshot") {
		name := path.Base(r.field("snapshot", 0))
		state.SnapshotVersion = strings.TrimSuffix(strings.TrimPrefix(name, "before-"), ".db")
	}
	if newest > recordFormat {
		return errors.New("a newer Pando has written its records in " + stateDir + "; use that one")
	}
	return nil
}

func decodeRecord[T any](data []byte) T {
	var value, missing T
	if json.Unmarshal(data, &value) != nil {
		return missing
	}
	return value
}

// findDrift compares a host that Pando manages with the spec.
func (rs *ResolvedSpec) findDrift(host *cluster.Host, o *Observation, b *bundle.Bundle) {
	state, units := &o.State, o.report.units()
	rs.readEndpoint(o)
	state.MissingArtifacts = rs.missingArtifacts(host, o, b)
	restarts := slices.Clone(o.report["restart"])
	if o.installed.Format > 0 {
		stale, obsolete := rs.filesToRepair(host, o, o.installed)
		for _, f := range slices.Concat(stale, obsolete) {
			state.StaleFiles = append(state.StaleFiles, f.path)
			restarts = append(restarts, f.reader)
		}
	}
	if slices.ContainsFunc(state.MissingArtifacts, runByContainerd) {
		restarts = append(restarts, containerdService)
	}
	if slices.Contains(state.MissingArtifacts, haproxyArtifact) {
		restarts = append(restarts, proxyService)
	}
	if rs.Spec.LocalProxy && !rs.proxyIntact(host, o) {
		state.StaleFiles = append(state.StaleFiles, haproxyFile)
	}
	if len(state.StaleFiles) == 0 && o.report.has("restart") {
		state.StaleFiles = []string{"the running " + strings.Join(o.report["restart"], ", ")}
	}
	for _, service := range rs.services(o) {
		if unit := units[service]; !unit.running || !unit.enabled {
			state.StoppedServices = append(state.StoppedServices, service)
		}
		if units[service].running && slices.Contains(restarts, service) {
			state.Restarts = append(state.Restarts, service)
		}
	}
}

// filesToRepair is compareFiles without the files that have to wait for an update:
// those that a static pod reads, and that it has not worked with in their declared form.
func (rs *ResolvedSpec) filesToRepair(
	host *cluster.Host, o *Observation, current installRecord,
) (stale, obsolete []file) {
	stale, obsolete = rs.compareFiles(host, o, current)
	awaitsUpdate := func(f file) bool {
		key := kubeadm.FileKey(f.path)
		differs := func(c cluster.Component) bool { return o.State.Revisions[c][key] != rs.Spec.Revisions[c][key] }
		controlPlane := o.State.Record.Phase == cluster.Joined && o.State.Record.ControlPlane
		return slices.Contains(o.State.Update.Paths, f.path) ||
			controlPlane && slices.ContainsFunc(cluster.StaticPods(), differs)
	}
	return slices.DeleteFunc(stale, awaitsUpdate), slices.DeleteFunc(obsolete, awaitsUpdate)
}

// compareFiles returns the files to write, and those to remove.
func (rs *ResolvedSpec) compareFiles(
	host *cluster.Host, o *Observation, current installRecord,
) (stale, obsolete []file) {
	wanted := rs.files(host, rs.traitsOf(o, current))
	existing := o.report.files()
	for _, f := range wanted {
		if existing[f.path] != f.state() && !rs.unknown(f.path) {
			stale = append(stale, f)
		}
	}
	for _, path := range o.report["owned-files"] {
		stillUsed := !rs.Spec.LocalProxy && belongsToProxy(path)
		if !stillUsed && !slices.ContainsFunc(wanted, func(f file) bool { return f.path == path }) {
			obsolete = append(obsolete, file{path: path, reader: readerOf(path)})
		}
	}
	return stale, obsolete
}

// services lists what should be running on the host, as far as it has come.
func (rs *ResolvedSpec) services(o *Observation) []string {
	services := []string{containerdService}
	if rs.Spec.LocalProxy {
		services = append(services, proxyService)
	}
	if rs.traitsOf(o, o.installed).noDefaultRoute {
		services = append(services, routeService)
	}
	if o.State.Subnet.IsValid() {
		services = append(services, networkService)
	}
	if o.State.Record.Phase == cluster.Joined {
		services = append(services, kubeletService)
	}
	return services
}

// state returns what a host reports of the file once it has been written.
func (f file) state() fileState {
	return fileState{sha256Hex(f.content), fmt.Sprintf("%o", f.permissions())}
}

func sha256Hex(text string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(text))) }
