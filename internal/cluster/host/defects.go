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

// readRecords reads what Pando has noted on the host beside its mark.
// A record that is damaged counts as missing, which leads to the step that writes it again.
func (o *Observation) readRecords(version string) error {
	r, state := o.report, &o.State
	o.receipt, o.staged, state.Update = record[installRecord](r.blob("receipt")), record[installRecord](r.blob("staged")), record[cluster.UpdateInProgress](r.blob("trial"))
	newest := max(o.receipt.Format, o.staged.Format, state.Update.Format)
	if state.Staged = o.receipt.Kubernetes; o.staged.Kubernetes == version {
		state.Staged = version
	}
	state.Revisions = cluster.Revisions{}
	for _, line := range r["revision"] {
		component, text, _ := strings.Cut(line, " ")
		good := record[revision]([]byte(text))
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
		state.SnapshotVersion = strings.TrimSuffix(strings.TrimPrefix(path.Base(r.field("snapshot", 0)), "before-"), ".db")
	}
	if newest > recordFormat {
		return errors.New("a newer Pando has written its records in " + stateDir + "; use that one")
	}
	return nil
}

func record[T any](data []byte) T {
	var value, missing T
	if json.Unmarshal(data, &value) != nil {
		return missing
	}
	return value
}

// findDefects holds a marked host against the blueprint.
func (b *ResolvedSpec) findDefects(host *cluster.Host, o *Observation, payload *bundle.Bundle) {
	state, units := &o.State, o.report.units()
	state.MissingArtifacts = b.lacks(host, o, payload)
	restarts := slices.Clone(o.report["restart"])
	if o.receipt.Format > 0 {
		stale, obsolete := b.filesToMend(host, o, o.receipt)
		for _, f := range slices.Concat(stale, obsolete) {
			state.StaleFiles = append(state.StaleFiles, f.path)
			restarts = append(restarts, f.reader)
		}
	}
	if slices.ContainsFunc(state.MissingArtifacts, runByContainerd) {
		restarts = append(restarts, containerdService)
	}
	if slices.Contains(state.MissingArtifacts, lacksHAProxy) {
		restarts = append(restarts, proxyService)
	}
	if b.Spec.LocalProxy && !o.proxyIntact() {
		state.StaleFiles = append(state.StaleFiles, haproxyFile)
	}
	if len(state.StaleFiles) == 0 && o.report.has("restart") {
		state.StaleFiles = []string{"the running " + strings.Join(o.report["restart"], ", ")}
	}
	for _, service := range b.services(o) {
		if unit := units[service]; !unit.running || !unit.enabled {
			state.StoppedServices = append(state.StoppedServices, service)
		}
		if units[service].running && slices.Contains(restarts, service) {
			state.Restarts = append(state.Restarts, service)
		}
	}
}

// filesToMend is compareFiles without the files that have to wait for an update:
// those that a static pod reads, and that it has not worked with in their declared form.
func (b *ResolvedSpec) filesToMend(host *cluster.Host, o *Observation, given installRecord) (stale, obsolete []file) {
	stale, obsolete = b.compareFiles(host, o, given)
	awaitsUpdate := func(f file) bool {
		key := kubeadm.FileKey(f.path)
		return slices.Contains(o.State.Update.Paths, f.path) || o.State.Record.Phase == cluster.Joined && o.State.Record.ControlPlane &&
			slices.ContainsFunc(cluster.StaticPods(), func(c cluster.Component) bool { return o.State.Revisions[c][key] != b.Spec.Revisions[c][key] })
	}
	return slices.DeleteFunc(stale, awaitsUpdate), slices.DeleteFunc(obsolete, awaitsUpdate)
}

// compareFiles returns the files to write, and those to remove.
func (b *ResolvedSpec) compareFiles(host *cluster.Host, o *Observation, given installRecord) (stale, obsolete []file) {
	wanted := b.files(host, b.traitsOf(o, given))
	existing := o.report.files()
	for _, f := range wanted {
		if existing[f.path] != (fileState{fmt.Sprintf("%x", sha256.Sum256([]byte(f.content))), fmt.Sprintf("%o", f.permissions())}) {
			stale = append(stale, f)
		}
	}
	for _, path := range o.report["owned-files"] {
		if !slices.ContainsFunc(wanted, func(f file) bool { return f.path == path }) {
			obsolete = append(obsolete, file{path: path, reader: readerOf(path)})
		}
	}
	return stale, obsolete
}

// services lists what should be running on the host, as far as it has come.
func (b *ResolvedSpec) services(o *Observation) []string {
	services := []string{containerdService}
	if b.Spec.LocalProxy {
		services = append(services, proxyService)
	}
	if b.traitsOf(o, o.receipt).noDefaultRoute {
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
