package clusters

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/pando-k8s/pando/internal/text/shorten"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/version"

	"github.com/pando-k8s/pando/api/v1alpha1"
	"github.com/pando-k8s/pando/internal/cluster"
)

const (
	conditionAvailable = "Available"
	conditionBackedUp  = "BackedUp"
	// maxListed bounds the lists of steps and problems, so that the status of a large cluster fits in etcd.
	maxListed = 50
)

// describe puts what was seen and decided in the status. What cannot be seen just now stays as it last was.
func (p *pass) describe() {
	s := &p.status
	p.summary = cluster.Describe(p.care.Spec, p.op, p.state)
	s.Hosts, s.Healing = nil, p.care.Healing.Record
	var working, nodes int
	var expiry *metav1.Time
	var oldest *version.Version
	for _, host := range p.summary.Hosts {
		s.Hosts = append(s.Hosts, toHost(host))
		if host.State.ShouldBeNode() {
			nodes++
		}
		if host.State == cluster.HostReady {
			working++
		}
		if seen := p.state.Hosts[host.Name]; p.isControlPlane(host.Name) {
			for _, c := range seen.Certificates {
				if c.Kind != cluster.KubeletCertificate && (expiry == nil || c.Expires.Before(expiry.Time)) {
					expiry = new(metav1.NewTime(c.Expires))
					s.CertificatesExpire = expiry
				}
			}
			if v, err := version.ParseSemantic(seen.Revisions[cluster.APIServer][cluster.VersionKey]); err == nil && (oldest == nil || v.LessThan(oldest)) {
				oldest, s.Version = v, "v"+v.String()
			}
		}
	}
	s.ReadyHosts = fmt.Sprintf("%d/%d", working, nodes)
	p.setPlan(p.care.Plan.Steps)
	s.Notes = toProblems(slices.Concat(p.care.Plan.Warnings, p.unusable, p.ownerNotes()))
	if p.state.Available {
		s.Initialization = v1alpha1.ClusterInitialization{ControlPlaneInitialized: true, Provisioned: s.Initialization.Provisioned || p.declared.Spec.ControlPlaneEndpoint != nil}
		p.setCondition(conditionAvailable, metav1.ConditionTrue, conditionAvailable, "")
	} else {
		p.setCondition(conditionAvailable, metav1.ConditionFalse, "NotAvailable", "the cluster does not answer: "+p.state.UnavailableReason)
	}
}

// isControlPlane reports whether a host was seen to be one of this cluster's.
func (p *pass) isControlPlane(host string) bool {
	seen := p.state.Hosts[host]
	return seen.Record.Phase == cluster.Joined && seen.Record.ControlPlane && !seen.BelongsElsewhere(p.spec.Name, host)
}

func toHost(host cluster.HostStatus) v1alpha1.HostStatus {
	status := v1alpha1.HostStatus{Name: host.Name, State: string(host.State), Version: host.Version, Address: host.Address, Etcd: string(host.Etcd)}
	if host.NodeIP.IsValid() {
		status.InternalAddress = host.NodeIP.String()
	}
	return status
}

func (p *pass) setPlan(steps []cluster.Step) {
	p.status.PendingSteps, p.status.Plan = int32(len(steps)), toSteps(steps)
}

func toSteps(steps []cluster.Step) (out []v1alpha1.ClusterStep) {
	for _, s := range steps[:min(len(steps), maxListed)] {
		out = append(out, v1alpha1.ClusterStep{Action: string(s.Action), Host: s.Host, Addon: s.Addon, Reason: shorten.Message(s.Reason), Destroys: s.Destroys})
	}
	return out
}

func toProblems(problems []cluster.Problem) (out []v1alpha1.ClusterProblem) {
	for _, p := range problems[:min(len(problems), maxListed)] {
		out = append(out, v1alpha1.ClusterProblem{Host: p.Host, Reason: shorten.Message(p.Reason), Remedy: p.Remedy})
	}
	return out
}

func (p *pass) setCondition(kind string, status metav1.ConditionStatus, reason, message string) {
	meta.SetStatusCondition(&p.status.Conditions, metav1.Condition{
		Type: kind, Status: status, Reason: reason, Message: shorten.Message(message),
		ObservedGeneration: p.declared.Generation, LastTransitionTime: metav1.NewTime(time.Now().Truncate(time.Second)),
	})
}

// report writes the status with a verdict, unless the server has just that. A new reason is also an Event.
func (p *pass) report(ctx context.Context, v verdict) error {
	s := &p.status
	s.ObservedGeneration, s.Holds = p.declared.Generation, toProblems(v.holds)
	readiness := map[state]metav1.ConditionStatus{ready: metav1.ConditionTrue, reconciling: metav1.ConditionFalse, stalled: metav1.ConditionFalse, paused: metav1.ConditionUnknown}
	p.setCondition(string(ready), readiness[v.state], v.reason, v.message)
	if v.state != paused {
		p.setCondition(string(paused), metav1.ConditionFalse, "NotPaused", "")
	}
	for _, abnormal := range []state{reconciling, stalled} {
		if abnormal != v.state {
			meta.RemoveStatusCondition(&s.Conditions, string(abnormal))
		}
	}
	if v.state != ready {
		p.setCondition(string(v.state), metav1.ConditionTrue, v.reason, v.message)
	}
	before := meta.FindStatusCondition(p.stored.Conditions, string(ready))
	if equality.Semantic.DeepEqual(*s, p.stored) {
		return nil
	}
	if err := p.patch(ctx, []string{"status"}, operation{"add", "/status", s}); err != nil {
		return fmt.Errorf("write the status: %w", err)
	}
	p.stored = *s.DeepCopy()
	switch {
	case before != nil && before.Reason == v.reason:
	case v.state == stalled:
		p.event(corev1.EventTypeWarning, v.reason, "Reconcile", v.message)
	default:
		p.event(corev1.EventTypeNormal, v.reason, "Reconcile", v.message)
	}
	return nil
}

// operation is a part of a JSON patch.
type operation struct {
	Op    string `json:"op"`
	Path  string `json:"path"`
	Value any    `json:"value"`
}

// patch never reaches another Cluster of the same name. Unlike an update, it does not conflict with edits of the labels.
func (p *pass) patch(ctx context.Context, subresource []string, operations ...operation) error {
	body, err := json.Marshal(append([]operation{{"test", "/metadata/uid", p.declared.UID}}, operations...))
	if err == nil {
		_, err = p.clusters.Record(p.clusters.Client(p.declared.Namespace).Patch(ctx, p.declared.Name, types.JSONPatchType, body,
			metav1.PatchOptions{FieldManager: "pando-operator"}, subresource...))
	}
	return err
}

// event also logs.
func (p *pass) event(kind, reason, action, note string) {
	p.log.Info(note, "reason", reason)
	p.recorder.Eventf(p.declared, kind, reason, action, "%s", note)
}
