package planfile

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/pando-k8s/pando/internal/cluster"
)

type clusterPlan struct {
	Name  string         `json:"name"`
	Steps []cluster.Step `json:"steps"`
	// Input has a digest for each part of ClusterInput.Parts.
	Input map[string]string `json:"input"`
	// CA is the digest of the cluster's first CA, which identifies it, if the cluster existed.
	CA string `json:"ca,omitempty"`
}

// ClusterInput is what a run on a cluster's hosts was given.
type ClusterInput struct {
	Name    string
	Options map[string]string
	// Parts are the fields of the spec and all else that is installed, by the names that a refusal shows.
	Parts map[string]any
}

// NewForCluster returns the plan for the steps that were previewed in state.
func NewForCluster(in ClusterInput, state cluster.State, plan cluster.Plan) (*File, error) {
	t, k := newTarget()
	for _, name := range slices.Sorted(maps.Keys(state.Hosts)) {
		if id := state.Hosts[name].Facts.MachineID; id != "" {
			t.add(anchor{Host: name}, id, k)
		}
	}
	if len(t.Anchors) == 0 {
		return nil, errors.New("a plan identifies its hosts by /etc/machine-id, and no host that answers has one")
	}
	p := &clusterPlan{Name: in.Name, Steps: plan.WithoutDigests().Steps, Input: k.ofParts(in), CA: k.ofCA(state)}
	f := &File{Kind: ForCluster, Format: format, Options: in.Options, Cluster: p, Target: t}
	f.Seal = f.sealWith(k)
	return f, nil
}

// Reviewed returns the steps of a plan for a cluster.
func (f *File) Reviewed() *cluster.Plan { return &cluster.Plan{Steps: f.Cluster.Steps} }

// CheckCluster compares the input, the hosts and a new preview with the plan.
// It returns a MismatchError with every difference.
func (f *File) CheckCluster(in ClusterInput, state cluster.State, now cluster.Plan) error {
	k, differences := f.Target.recognizeHosts(state)
	if in.Name != f.Cluster.Name {
		differences = append(differences, fmt.Sprintf("it was made for cluster %q, not %q", f.Cluster.Name, in.Name))
	}
	if k == nil {
		return mismatch(append(differences, "it was made for another cluster: none of its hosts answers here")...)
	}
	differences = append(differences, f.checkSealAndOptions(k, in.Options)...)
	if f.Cluster.CA != "" && f.Cluster.CA != k.ofCA(state) {
		differences = append(differences, "it was made for another cluster: the hosts no longer have its CA")
	}
	for _, part := range differingKeys(f.Cluster.Input, k.ofParts(in)) {
		differences = append(differences, "the input differs in "+part)
	}
	reviewed := f.Reviewed()
	for _, step := range now.WithoutDigests().Steps {
		if difference := reviewed.Uncovered(step); difference != "" {
			differences = append(differences, difference)
		}
	}
	return mismatch(differences...)
}

// recognizeHosts returns the key if any host is the machine that it was, and names those that are not.
func (t target) recognizeHosts(state cluster.State) (k key, differences []string) {
	for _, a := range t.Anchors {
		host := state.Hosts[a.Host]
		if host.Reach != cluster.Reached {
			continue
		}
		if unlocked := t.unlock(a, host.Facts.MachineID); unlocked != nil {
			k = unlocked
		} else {
			differences = append(differences, fmt.Sprintf("host %s is another machine than in the plan", a.Host))
		}
	}
	return k, differences
}

func (k key) ofParts(in ClusterInput) map[string]string {
	digests := map[string]string{}
	for name, value := range in.Parts {
		digests[name] = k.digest("part", name, value)
	}
	return digests
}

func (k key) ofCA(state cluster.State) string {
	for _, name := range slices.Sorted(maps.Keys(state.Hosts)) {
		if host := state.Hosts[name]; host.Record.Phase == cluster.Joined && host.CA != "" {
			return k.digest("ca", host.ClusterID())
		}
	}
	return ""
}
