package cluster

import (
	"slices"
)

// resumeRotation repeats a step that may have left a host between two sets of keys, if the cluster is down.
// With an API, such a step takes its ordinary turn.
func resumeRotation(s *snapshot) Decision {
	r, _ := rotationUnderWay(s)
	if s.state.Available || s.running(rotationActions...) {
		return Decision{}
	}
	for _, h := range s.hosts {
		for i, phase := range rotationPhases[r.Kind] {
			if h.joined() && !h.busy() && h.Record.Rotation.Started == phase.action {
				if step := rotationStep(s, h, r, i); step.RestartsControlPlane {
					return take(step)
				}
			}
		}
	}
	return Decision{}
}

// continueRotation finishes the rotation that is under way, whatever the run was asked to do. It also begins the one
// that switches encryption on, since the API servers need its key before an update tells them to use it.
func continueRotation(s *snapshot) Decision {
	if s.running(rotationActions...) {
		return Decision{}
	}
	r, holder := rotationUnderWay(s)
	if d := syncCredentials(s, holder); !d.empty() {
		return d
	}
	if holder == nil && switchesEncryptionOn(s) {
		r = Rotation{Kind: EncryptionKeyRotation, Number: clusterKeys(s).Encryption + 1}
	}
	return nextRotationSteps(s, r)
}

func switchesEncryptionOn(s *snapshot) bool {
	unencrypted := func(h *hostView) bool {
		return h.remainingControlPlane() && h.Record.Settings[EncryptionField] == "false"
	}
	return s.spec.Settings[EncryptionField] == "true" && s.any(unencrypted)
}

// beginRotation begins the rotation that was requested, unless it has been done.
func beginRotation(s *snapshot) Decision {
	r, keys := Rotation{Kind: s.op.Rotate.Kind, Number: s.op.Rotate.Number}, clusterKeys(s)
	if r.Kind == "" || *keys.count(r.Kind) >= r.Number {
		return Decision{}
	}
	if problems := checkRotation(s, r.Kind); len(problems) > 0 {
		return Decision{Blockers: problems}
	}
	d := nextRotationSteps(s, r)
	for i := range d.Steps {
		d.Steps[i].Destroys = destroyedByRotation[r.Kind]
	}
	return d
}

// destroyedByRotation is asked about at the first step, since any run finishes the rest.
var destroyedByRotation = map[RotationKind]string{
	CARotation:                "the old CAs, and with them every kubeconfig and certificate that they signed",
	EncryptionKeyRotation:     "the old key, once every Secret has been rewritten",
	ServiceAccountKeyRotation: "the old key, and with it every token that is kept outside the cluster",
}

// nextRotationSteps returns the steps of the first phase that some host has yet to take.
func nextRotationSteps(s *snapshot, r Rotation) Decision {
	for i, phase := range rotationPhases[r.Kind] {
		pending := pendingHosts(s, r, i)
		if len(pending) == 0 {
			continue
		}
		if problems := missingFromRotation(s, r.Kind, phase); len(problems) > 0 {
			return Decision{Blockers: problems}
		}
		if r.Kind == EncryptionKeyRotation && phase.action == UseNewKey {
			if d, waiting := awaitEncryptionFlag(s); waiting {
				return d
			}
		}
		if phase.audience != oneControlPlane {
			return rotateHosts(s, r, i, pending)
		}
		for _, h := range pending {
			if h.idleNode() && h.APIServerReady {
				return take(rotationStep(s, h, r, i))
			}
		}
		return waitFor(noAPIServerReady)
	}
	return Decision{}
}

// pendingHosts lists the hosts that have yet to take the step of a phase or, if one is enough, that could.
func pendingHosts(s *snapshot, r Rotation, i int) (pending []*hostView) {
	audience := rotationPhases[r.Kind][i].audience
	for _, h := range s.hosts {
		switch {
		case !takesPart(s, h) || !audience.includes(h):
		case r.progress(h.Record) <= i:
			pending = append(pending, h)
		case audience == oneControlPlane:
			return nil
		}
	}
	return pending
}

// rotateHosts takes control planes and etcd's members one at a time, and the other nodes in batches. Control planes
// go first, since they hand out the keys and sign for the others; but last when the old keys are dropped, so that
// no node is cut off before it has been checked.
func rotateHosts(s *snapshot, r Rotation, i int, pending []*hostView) Decision {
	var workers Decision
	var next *hostView
	urgency := func(h *hostView) int {
		switch {
		case h.Record.Rotation.Started != "":
			return 3
		case h.Record.ControlPlane && !h.APIServerReady:
			return 2
		case h.Record.ControlPlane:
			return 1
		}
		return 0
	}
	for _, h := range pending {
		switch {
		case h.busy():
			return waitFor(h.problem("another step is under way", ""))
		case !h.Record.HasStaticPods():
			if len(workers.Steps) < s.spec.MaxUnavailable {
				workers.Steps = append(workers.Steps, rotationStep(s, h, r, i))
			}
		case next == nil || urgency(h) > urgency(next):
			next = h
		}
	}
	if next == nil || rotationPhases[r.Kind][i].final && len(workers.Steps) > 0 {
		return workers
	}
	step := rotationStep(s, next, r, i)
	if !step.RestartsControlPlane {
		return take(step)
	}
	return ifControlPlaneCanRestart(s, next, slices.Contains(step.Components, Etcd), step)
}

// encryptionFlag is the key of the API server's settings for the flag that makes it read the keys for Secrets.
const encryptionFlag = "--encryption-provider-config"

func (h *hostView) readsEncryptionKeys() bool { return h.Revisions[APIServer][encryptionFlag] != "" }

// awaitEncryptionFlag leaves the decision to updateCluster until every API server can decrypt.
func awaitEncryptionFlag(s *snapshot) (d Decision, waiting bool) {
	for _, h := range s.hosts {
		switch {
		case !takesPart(s, h) || !h.Record.ControlPlane:
		case !h.readsEncryptionKeys() && !h.wanted():
			return block(h.problem("it is marked absent, so its API server would not learn to decrypt Secrets",
				"keep it present for this change, and remove it afterwards")), true
		case !h.readsEncryptionKeys():
			waiting = true
		}
	}
	return Decision{}, waiting
}

// rotationStep returns the step of a phase for a host.
func rotationStep(s *snapshot, h *hostView, r Rotation, i int) Step {
	phases := rotationPhases[r.Kind]
	phase := phases[i]
	step := h.step(phase.action, phase.reason)
	step.Rotates, step.CertificateLife, step.Record = r.Kind, s.spec.CertificateLife, h.Record
	step.Record.Keys.ClusterID = h.ClusterID()
	step.Record.Rotation = Rotation{Kind: r.Kind, Number: r.Number, Done: phase.action}
	if !slices.ContainsFunc(phases[i+1:], func(later rotationPhase) bool { return later.audience.includes(h) }) {
		step.Record.Rotation, *step.Record.Keys.count(r.Kind) = Rotation{}, r.Number
	}
	if r.Kind == EncryptionKeyRotation { // From here on the spec cannot switch encryption off again.
		step.Record.Settings = h.Record.Settings.withEncryption(true)
	}
	for _, c := range phase.restarts {
		if h.Record.Runs(c) && (r.Kind != EncryptionKeyRotation || h.readsEncryptionKeys()) {
			step.Components, step.Restarts = append(step.Components, c), append(step.Restarts, string(c))
		}
	}
	// A new kubelet also starts the static pods at once, where the old one would back off.
	step.RestartsControlPlane = len(step.Components) > 0
	if step.RestartsControlPlane || phase.audience == allNodes {
		step.Restarts = append(step.Restarts, string(Kubelet))
	}
	if s.op.Rotate.Kind == r.Kind && (phase.action == RewriteSecrets || phase.action == PublishCA) {
		step.Changes = s.op.Rotate.Affected
	}
	return step
}

// syncCredentials finds the hosts whose keys are not those of the control planes.
// holder is a control plane on which a rotation is under way, if there is one.
func syncCredentials(s *snapshot, holder *hostView) Decision {
	keys, source := clusterKeys(s), holder
	if holder != nil {
		keys = holder.Record.Keys
	}
	var d Decision
	for _, h := range s.hosts {
		own := h.Record.Keys
		switch {
		case !h.joinedControlPlane():
		case h.wanted() && (own.CA < keys.CA || own.Encryption < keys.Encryption ||
			own.ServiceAccount < keys.ServiceAccount):
			d.add(block(h.problem("it has missed a rotation of the cluster's keys",
				"remove it with state: absent, and then add it again")))
		case source == nil && h.wanted():
			source = h
		}
	}
	for _, h := range s.hosts {
		if source != nil && takesPart(s, h) && !h.busy() && !h.Record.ControlPlane && outOfSync(h, source) {
			step := h.step(SyncCredentials, "it has missed a rotation, or a restore has undone one")
			step.Record, step.Restarts = h.Record, []string{string(Kubelet)}
			step.Record.Keys, step.Record.Rotation, step.CertificateLife = keys, Rotation{}, s.spec.CertificateLife
			step.Record.Keys.ClusterID = source.ClusterID()
			d.Steps = append(d.Steps, step)
		}
	}
	return d
}

// outOfSync reports whether a node's CA or its pods' tokens are not those of a control plane.
func outOfSync(h, controlPlane *hostView) bool {
	own, wanted := h.Record.Keys, controlPlane.Record.Keys
	if controlPlane.Record.Rotation.Kind != "" { // The node may be ahead.
		return own.CA < wanted.CA || own.ServiceAccount < wanted.ServiceAccount ||
			h.Record.Rotation.Started == SyncCredentials
	}
	return own.CA != wanted.CA || own.ServiceAccount != wanted.ServiceAccount || h.Record.Rotation != Rotation{} ||
		h.CA != controlPlane.CA && h.CA != ""
}
