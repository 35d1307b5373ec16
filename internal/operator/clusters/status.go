package clusters

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/version"

	"github.com/pando-k8s/pando/api/v1alpha1"
	"github.com/pando-k8s/pando/internal/cluster"
	"github.com/pando-k8s/pando/internal/operator/cache"
	"github.com/pando-k8s/pando/internal/operator/conditions"
	"github.com/pando-k8s/pando/internal/text/shorten"
)

const (
	conditionAvailable = "Available"
	conditionBackedUp  = "BackedUp"
	// maxListed bounds the lists of steps and problems, so that the status of a large cluster fits in etcd.
	maxListed = 50
)

// status is the status that a reconcile builds up, and writes to the server when it differs.
type status struct {
	v1alpha1.ClusterStatus

	stored   v1alpha1.ClusterStatus
	declared *v1alpha1.Cluster
	clusters *cache.Cache[*v1alpha1.Cluster]
	events   eventLog
}

func newStatus(clusters *cache.Cache[*v1alpha1.Cluster], declared *v1alpha1.Cluster, events eventLog) *status {
	return &status{
		ClusterStatus: *declared.Status.DeepCopy(), stored: declared.Status,
		declared: declared, clusters: clusters, events: events,
	}
}

// setObservation records what was observed and decided. What cannot be observed now keeps its last value.
func (s *status) setObservation(seen observation, warnings []cluster.Problem) {
	s.Healing = seen.decision.Healing.Record
	s.setHosts(seen.summary.Hosts)
	s.setVersionAndExpiry(seen)
	s.setPlan(seen.decision.Plan.Steps)
	s.Notes = toProblems(slices.Concat(seen.decision.Plan.Warnings, warnings))
	if !seen.state.Available {
		message := "the cluster does not answer: " + seen.state.UnavailableReason
		s.setCondition(conditionAvailable, metav1.ConditionFalse, "NotAvailable", message)
		return
	}
	s.Initialization.ControlPlaneInitialized = true
	s.Initialization.Provisioned = s.Initialization.Provisioned || s.declared.Spec.ControlPlaneEndpoint != nil
	s.setCondition(conditionAvailable, metav1.ConditionTrue, conditionAvailable, "")
}

func (s *status) setHosts(hosts []cluster.HostStatus) {
	s.Hosts = nil
	var ready, nodes int
	for _, host := range hosts {
		s.Hosts = append(s.Hosts, toHost(host))
		if host.State.ShouldBeNode() {
			nodes++
		}
		if host.State == cluster.HostReady {
			ready++
		}
	}
	s.ReadyHosts = fmt.Sprintf("%d/%d", ready, nodes)
}

// setVersionAndExpiry records the oldest API server, and the first certificate of a control plane to expire.
func (s *status) setVersionAndExpiry(seen observation) {
	var expiry *metav1.Time
	var oldest *version.Version
	for _, host := range seen.summary.Hosts {
		if !seen.isControlPlane(host.Name) {
			continue
		}
		state := seen.state.Hosts[host.Name]
		for _, c := range state.Certificates {
			if c.Kind != cluster.KubeletCertificate && (expiry == nil || c.Expires.Before(expiry.Time)) {
				expiry = new(metav1.NewTime(c.Expires))
				s.CertificatesExpire = expiry
			}
		}
		v, err := version.ParseSemantic(state.Revisions[cluster.APIServer][cluster.VersionKey])
		if err == nil && (oldest == nil || v.LessThan(oldest)) {
			oldest, s.Version = v, "v"+v.String()
		}
	}
}

func (s *status) setPlan(steps []cluster.Step) {
	s.PendingSteps, s.Plan = int32(len(steps)), toSteps(steps)
}

func (s *status) setCondition(conditionType string, value metav1.ConditionStatus, reason, message string) {
	condition := metav1.Condition{Type: conditionType, Status: value, Reason: reason, Message: message}
	conditions.Set(&s.Conditions, s.declared.Generation, condition)
}

// write stores the status with a result, unless the server has exactly that. A new reason also creates an Event.
func (s *status) write(ctx context.Context, res result) error {
	s.ObservedGeneration, s.Holds = s.declared.Generation, toProblems(res.blockers)
	conditions.SetState(&s.Conditions, s.declared.Generation, res.state, res.reason, res.message)
	if res.state != conditions.Paused {
		s.setCondition(string(conditions.Paused), metav1.ConditionFalse, "NotPaused", "")
	}
	before := meta.FindStatusCondition(s.stored.Conditions, string(conditions.Ready))
	if equality.Semantic.DeepEqual(s.ClusterStatus, s.stored) {
		return nil
	}
	if err := s.patch(ctx); err != nil {
		return fmt.Errorf("write the status: %w", err)
	}
	s.stored = *s.DeepCopy()
	switch {
	case before != nil && before.Reason == res.reason:
	case res.state == conditions.Stalled:
		s.events.record(corev1.EventTypeWarning, res.reason, "Reconcile", res.message)
	default:
		s.events.record(corev1.EventTypeNormal, res.reason, "Reconcile", res.message)
	}
	return nil
}

// patch never changes another Cluster of the same name. Unlike an update, it does not conflict with edits of labels.
func (s *status) patch(ctx context.Context) error {
	type operation struct {
		Op    string `json:"op"`
		Path  string `json:"path"`
		Value any    `json:"value"`
	}
	body, err := json.Marshal([]operation{{"test", "/metadata/uid", s.declared.UID},
		{"add", "/status", &s.ClusterStatus}})
	if err != nil {
		return err
	}
	client, options := s.clusters.Client(s.declared.Namespace), metav1.PatchOptions{FieldManager: fieldManager}
	_, err = s.clusters.Record(client.Patch(ctx, s.declared.Name, types.JSONPatchType, body, options, "status"))
	return err
}

func toHost(host cluster.HostStatus) v1alpha1.HostStatus {
	out := v1alpha1.HostStatus{
		Name: host.Name, State: string(host.State), Version: host.Version, Address: host.Address,
		Etcd: string(host.Etcd), EtcdSizeMiB: int32(host.EtcdDatabase.SizeMiB()),
	}
	if host.NodeIP.IsValid() {
		out.InternalAddress = host.NodeIP.String()
	}
	return out
}

func toSteps(steps []cluster.Step) (out []v1alpha1.ClusterStep) {
	for _, s := range steps[:min(len(steps), maxListed)] {
		out = append(out, v1alpha1.ClusterStep{
			Action: string(s.Action), Host: s.Host, Addon: s.Addon, Reason: shorten.Message(s.Reason),
			Destroys: s.Destroys,
		})
	}
	return out
}

func toProblems(problems []cluster.Problem) (out []v1alpha1.ClusterProblem) {
	for _, p := range problems[:min(len(problems), maxListed)] {
		out = append(out, v1alpha1.ClusterProblem{Host: p.Host, Reason: shorten.Message(p.Reason), Remedy: p.Remedy})
	}
	return out
}
