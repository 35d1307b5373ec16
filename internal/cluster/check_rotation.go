package cluster

import (
	"cmp"
	"slices"
	"strings"
)

// rotatedFlags lists, for each kind, the flags with which a spec can put other files in the place of kubeadm's.
var rotatedFlags = map[RotationKind][]string{
	CARotation: {
		"--client-ca-file", "--tls-cert-file", "--requestheader-client-ca-file", "--proxy-client-cert-file",
		"--kubelet-client-certificate", "--root-ca-file", "--cluster-signing-cert-file", "--cluster-signing-key-file",
		"--trusted-ca-file", "--peer-trusted-ca-file",
	},
	ServiceAccountKeyRotation: {
		"--service-account-key-file", "--service-account-signing-key-file", "--service-account-private-key-file",
		"--service-account-signing-endpoint",
	},
}

// ownEncryptionField is in Spec.Settings if the spec brings its own EncryptionConfiguration.
const ownEncryptionField = "spec.kubeadm.clusterConfiguration.apiServer.extraArgs.encryption-provider-config"

// checkRotation refuses to rotate keys that the cluster does not have, or that are the user's own.
func checkRotation(s *snapshot, kind RotationKind) (problems []Problem) {
	switch {
	case kind != EncryptionKeyRotation:
	case s.spec.Settings[ownEncryptionField] != "":
		return []Problem{{
			Reason: "the spec sets encryption-provider-config, so the keys for Secrets are not Pando's",
			Remedy: "rotate them in that file",
		}}
	case s.spec.Settings[EncryptionField] == "false":
		return []Problem{{
			Reason: "Secrets are not encrypted, so there is no key to rotate",
			Remedy: "set spec.encryptSecrets to true, and apply",
		}}
	}
	for _, c := range StaticPods() {
		for _, flag := range rotatedFlags[kind] {
			// A server's own certificate matters only where the cluster's clients verify it.
			if s.spec.Revisions[c][flag] != "" && (flag != "--tls-cert-file" || c == APIServer) {
				problems = append(problems, Problem{
					Reason: "the spec sets " + flag + " of " + string(c) + ", but only kubeadm's files are rotated",
					Remedy: "remove that flag, or rotate by hand",
				})
			}
		}
	}
	return problems
}

// missingFromRotation names the hosts without which a phase cannot go on. Every phase needs all control planes and
// all of etcd's members. Another node catches up when it is back, so it holds up only the final phases.
func missingFromRotation(s *snapshot, kind RotationKind, phase rotationPhase) (problems []Problem) {
	const remedy = "bring it back, or remove it with state: absent"
	needsNodes := phase.final && kind != EncryptionKeyRotation
	for _, h := range s.hosts {
		switch {
		case h.reached():
		case h.wanted() && h.ControlPlane, h.member != nil:
			problems = append(problems, h.problem(
				describeRotation(kind)+" cannot go on while it does not answer", remedy))
		case h.wanted() && needsNodes:
			problems = append(problems, h.problem(
				describeRotation(kind)+" cannot drop the old key while it does not answer", remedy))
		}
	}
	for _, name := range s.unlisted {
		if needsNodes || s.state.Nodes[name].ControlPlane {
			problems = append(problems, Problem{
				Host: name, Reason: describeRotation(kind) + " would cut it off, since it is missing from spec.hosts",
				Remedy: "list it, or delete its Node",
			})
		}
	}
	return problems
}

func describeRotation(kind RotationKind) string {
	if kind == CARotation {
		return "the rotation of the CAs"
	}
	return "the rotation of the " + strings.ReplaceAll(string(kind), "-", " ")
}

// rotationWarnings says what a rotation, or a restore from before one, leaves for the user to do.
func rotationWarnings(s *snapshot) (all []Problem) {
	if s.restoring() {
		return restoredKeyWarnings(s)
	}
	r, _ := rotationUnderWay(s)
	if r.Kind != "" {
		all = append(all, Problem{Reason: describeRotation(r.Kind) + " is under way", Remedy: "any apply finishes it"})
	}
	if r.Kind == CARotation || s.op.Rotate.Kind == CARotation {
		all = append(all, Problem{
			Reason: "pods that call the API keep the CA that they read at their start, and work only as long as " +
				"the API servers present a certificate that links it to the new one",
			Remedy: "restart them after the rotation, and get new kubeconfigs",
		})
	}
	if r.Kind != EncryptionKeyRotation && switchesEncryptionOn(s) {
		r.Kind = cmp.Or(r.Kind, EncryptionKeyRotation)
		all = append(all, Problem{
			Reason: "the encryption of Secrets is switched on, and cannot be switched off again",
			Remedy: "to leave them unencrypted, set " + EncryptionField + " to false",
		})
	}
	return append(all, rotationOutageWarnings(s, r.Kind, s.op.Rotate.Kind)...)
}

// rotationOutageWarnings warns where the restarts of rotations of those kinds stop the API. A kind may be empty.
func rotationOutageWarnings(s *snapshot, kinds ...RotationKind) []Problem {
	controlPlanes := s.names(func(h *hostView) bool { return h.wanted() && h.ControlPlane })
	switch members := s.names((*hostView).wantsMember); {
	case cmp.Or(kinds...) != "" && len(controlPlanes) == 1:
		return []Problem{{Reason: "the API is away each time that its only server restarts for the new keys"}}
	case slices.Contains(kinds, CARotation) && len(members) > 0 && len(members) < 3:
		return []Problem{{Reason: "with fewer than three members of etcd, the API is away each time that one restarts"}}
	}
	return nil
}

// KubeconfigWarnings says why a kubeconfig that is issued now may not work, or not for as long as it is valid.
func KubeconfigWarnings(spec Spec, state State) (all []Problem) {
	s := newSnapshot(spec, Operation{}, state)
	if r, _ := rotationUnderWay(s); r.Kind == CARotation {
		all = append(all, Problem{
			Reason: describeRotation(r.Kind) + " is under way, so this kubeconfig may stop working",
			Remedy: "finish it with apply, and then get another",
		})
	}
	if !spec.LocalProxy && s.any(func(h *hostView) bool { return h.Endpoint.Uncertified || h.Endpoint.Admin != "" }) {
		all = append(all, Problem{
			Reason: "this kubeconfig leads to " + spec.Endpoint + ", which is not the cluster's endpoint yet",
			Remedy: "apply the file first",
		})
	}
	return all
}

func restoredKeyWarnings(s *snapshot) (all []Problem) {
	backup := s.op.Restore.Keys
	for _, kind := range []RotationKind{CARotation, EncryptionKeyRotation, ServiceAccountKeyRotation} {
		if !s.any(func(h *hostView) bool { return *h.Record.Keys.count(kind) > *backup.count(kind) }) {
			continue
		}
		warning := Problem{
			Reason: "the backup is from before " + describeRotation(kind) + ", so what that revoked is valid again",
			Remedy: "rotate again after the restore",
		}
		if kind == CARotation {
			warning.Remedy += "; until then, pods that have started since that rotation must restart to reach the API"
		}
		all = append(all, warning)
	}
	return all
}

// awaitsKeys reports whether a step of a rotation is to put the host right, so that healing should leave it alone.
func awaitsKeys(s *snapshot, h *hostView) bool {
	behind := func(controlPlane *hostView) bool {
		return controlPlane.joinedControlPlane() && outOfSync(h, controlPlane)
	}
	return h.Record.Rotation.Started != "" || h.joined() && !h.Record.ControlPlane && s.any(behind)
}
