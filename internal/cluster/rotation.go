package cluster

import (
	"cmp"
	"slices"
)

// The actions of a rotation. Their values are also stored in host records.
const (
	BeginRotation  Action = "begin-rotation"  // make the new keys on a control plane, unused
	TrustNewKey    Action = "trust-new"       // accept the new keys beside the old
	PublishCA      Action = "publish-ca"      // put both CAs where pods and joining nodes look for them
	UseNewKey      Action = "use-new"         // sign or encrypt with the new keys, and reissue the host's certificates
	RewriteSecrets Action = "rewrite-secrets" // encrypt every Secret again, or have those with tokens get new ones
	RefreshTokens  Action = "refresh-tokens"  // have the kubelet give its pods new ServiceAccount tokens
	AwaitClients   Action = "await-clients"   // give pods the time to read their new tokens
	DropOldKey     Action = "drop-old"        // stop accepting the old keys
	FinishRotation Action = "finish-rotation" // remove what is left of the old keys and of the rotation

	// SyncCredentials brings a node back that missed a rotation, or went through one that a restore has undone.
	SyncCredentials Action = "sync-credentials"
)

var rotationActions = []Action{
	BeginRotation, TrustNewKey, PublishCA, UseNewKey, RewriteSecrets, RefreshTokens, AwaitClients, DropOldKey,
	FinishRotation, SyncCredentials,
}

// RotationKind says which keys a rotation replaces. The values are stored on hosts and in backups.
type RotationKind string

// CARotation replaces the CAs of the cluster, of the front proxy and of etcd together.
const (
	CARotation                RotationKind = "ca"
	EncryptionKeyRotation     RotationKind = "encryption-key"
	ServiceAccountKeyRotation RotationKind = "service-account-key"
)

// Rotation is how far a host has come in a rotation that it has not finished.
type Rotation struct {
	Kind   RotationKind `json:"kind"`
	Number int          `json:"number"`
	// Done is the last step that was seen to work, and Started one that has begun since.
	Done    Action `json:"done,omitempty"`
	Started Action `json:"started,omitempty"`
}

// KeyHistory counts the rotations of each kind that a host's keys and certificates have come through.
type KeyHistory struct {
	// ClusterID is set once a rotation has begun: see HostState.ClusterID.
	ClusterID      string `json:"clusterID,omitempty"`
	CA             int    `json:"ca,omitempty"`
	Encryption     int    `json:"encryption,omitempty"`
	ServiceAccount int    `json:"serviceAccount,omitempty"`
}

func (k *KeyHistory) count(kind RotationKind) *int {
	switch kind {
	case CARotation:
		return &k.CA
	case EncryptionKeyRotation:
		return &k.Encryption
	default:
		return &k.ServiceAccount
	}
}

// EncryptionField is the key of Spec.Settings that says whether Secrets are encrypted, as "true" or "false".
const EncryptionField = "spec.encryptSecrets"

func (s Settings) withEncryption(on bool) Settings {
	changed := Settings(cloneMap(s))
	if changed[EncryptionField] = "false"; on {
		changed[EncryptionField] = "true"
	}
	return changed
}

// mayChangeEncryption reports whether the field is EncryptionField, and may differ from what the host joined with.
// Encryption can be switched on. A restore can also switch it off, under the nodes that are no control planes.
func mayChangeEncryption(field string, h *hostView) bool {
	return field == EncryptionField && (h.spec.Settings[field] == "true" || !h.Record.ControlPlane)
}

// audience says which hosts take the step of a phase.
type audience int

const (
	oneControlPlane audience = iota // on behalf of the cluster
	allControlPlanes
	allNodes
)

// rotationPhase is a step that all its hosts have taken before the next phase begins.
type rotationPhase struct {
	action   Action
	audience audience
	reason   string
	// restarts are the static pods that have to load what it changes.
	restarts []Component
	// final phases cut off whoever has missed an earlier one.
	final bool
}

// rotationPhases lists the phases of each kind in order. At any point, all hosts accept what any host uses.
var rotationPhases = map[RotationKind][]rotationPhase{
	CARotation: {
		{action: BeginRotation, reason: "new CAs are made"},
		{TrustNewKey, allNodes, "it trusts the new CAs beside the old", StaticPods(), false},
		{action: PublishCA, reason: "cluster-info and every kube-root-ca.crt get the new CA beside the old"},
		{UseNewKey, allNodes, "its certificates are issued again, by the new CAs", StaticPods(), false},
		{DropOldKey, allNodes, "it stops trusting the old CAs", StaticPods(), true},
		{FinishRotation, allControlPlanes, "the old CAs leave the ConfigMaps, and kube-proxy and CoreDNS restart", nil,
			true},
	},
	EncryptionKeyRotation: {
		{action: BeginRotation, reason: "a new key for Secrets is made"},
		{TrustNewKey, allControlPlanes, "it gets the new key, to decrypt with", []Component{APIServer}, false},
		{UseNewKey, allControlPlanes, "it encrypts with the new key", []Component{APIServer}, false},
		{action: RewriteSecrets, reason: "every Secret is encrypted with the new key"},
		{DropOldKey, allControlPlanes, "it drops all other keys", []Component{APIServer}, true},
		{FinishRotation, allControlPlanes, "the spare copy of the new key is removed", nil, true},
	},
	ServiceAccountKeyRotation: {
		{action: BeginRotation, reason: "a new key for ServiceAccount tokens is made"},
		{TrustNewKey, allControlPlanes, "it accepts the new key beside the old", []Component{APIServer}, false},
		{UseNewKey, allControlPlanes, "it signs with the new key", []Component{APIServer, ControllerManager}, false},
		{action: RewriteSecrets, reason: "Secrets of type service-account-token get new tokens"},
		{RefreshTokens, allNodes, "its pods get new tokens, and keep running", nil, false},
		{action: AwaitClients, reason: "pods read their token again once a minute", final: true},
		{DropOldKey, allControlPlanes, "it stops accepting the old key", []Component{APIServer, ControllerManager},
			true},
		{FinishRotation, allControlPlanes, "the spare copy of the new key is removed", nil, true},
	},
}

func (a audience) includes(h *hostView) bool { return a == allNodes || h.Record.ControlPlane }

// progress returns how many phases of a rotation the host is past.
func (r Rotation) progress(record HostRecord) int {
	phases := rotationPhases[r.Kind]
	switch {
	case *record.Keys.count(r.Kind) >= r.Number:
		return len(phases)
	case record.Rotation.Kind != r.Kind || record.Rotation.Number != r.Number:
		return 0
	}
	return 1 + slices.IndexFunc(phases, func(p rotationPhase) bool { return p.action == record.Rotation.Done })
}

// HasNewKeys reports whether the host is a control plane from which others can take the new keys of a rotation.
func (r Rotation) HasNewKeys(record HostRecord) bool {
	own := record.Rotation
	return record.ControlPlane && own.Kind == r.Kind && own.Number == r.Number && own.Done != ""
}

// rotationUnderWay returns the rotation that some control plane has begun and not finished, and that control plane.
// Other hosts finish before the control planes do, so only those can tell.
func rotationUnderWay(s *snapshot) (Rotation, *hostView) {
	for _, h := range s.hosts {
		r := h.Record.Rotation
		overtaken := func(o *hostView) bool { return o.joinedControlPlane() && *o.Record.Keys.count(r.Kind) > r.Number }
		if h.joinedControlPlane() && takesPart(s, h) && rotationPhases[r.Kind] != nil && !s.any(overtaken) {
			return Rotation{Kind: r.Kind, Number: r.Number}, h
		}
	}
	return Rotation{}, nil
}

// takesPart reports whether a rotation has to change the host: one that is marked absent still works for the cluster
// until its member or its Node has been removed.
func takesPart(s *snapshot, h *hostView) bool {
	inCluster := h.member != nil || h.node != nil && h.Record.EtcdDir == ""
	return h.joined() && (h.wanted() || inCluster || !s.state.Available)
}

// NextRotation returns the request for a rotation of a kind: for the one under way, or else for a new one.
func NextRotation(spec Spec, state State, kind RotationKind) RotationRequest {
	s := newSnapshot(spec, Operation{}, state)
	if r, _ := rotationUnderWay(s); r.Kind == kind {
		return RotationRequest{Kind: kind, Number: r.Number}
	}
	keys := clusterKeys(s)
	return RotationRequest{Kind: kind, Number: *keys.count(kind) + 1}
}

// clusterKeys returns the history of the keys that the control planes have, which a host that joins gets too.
func clusterKeys(s *snapshot) (keys KeyHistory) {
	for _, h := range s.hosts {
		if own := h.Record.Keys; h.joinedControlPlane() {
			keys = KeyHistory{
				ClusterID: cmp.Or(keys.ClusterID, own.ClusterID), CA: max(keys.CA, own.CA),
				Encryption:     max(keys.Encryption, own.Encryption),
				ServiceAccount: max(keys.ServiceAccount, own.ServiceAccount),
			}
		}
	}
	return keys
}

// Intent returns the record that announces a step of a rotation, given the host's present one.
func (s Step) Intent(record HostRecord) HostRecord {
	if next := s.Record.Rotation; next.Kind != "" && (next.Kind != record.Rotation.Kind ||
		next.Number != record.Rotation.Number) {
		record.Rotation = Rotation{Kind: next.Kind, Number: next.Number}
	}
	record.Rotation.Started = s.Action
	record.Keys.ClusterID, record.Settings = s.Record.Keys.ClusterID, s.Record.Settings
	return record
}
