package cluster

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
)

// keyring is what a simulated host has of one kind of key. Keys are numbers, and a cluster begins with key 0.
type keyring struct {
	// uses is the key that it signs or encrypts with, or that its certificates or its pods' tokens are from.
	uses int
	// also is another key that it accepts, and spare the new one that a control plane holds for the others.
	also, spare int
}

func (k keyring) accepts(key int) bool { return k.uses == key || k.also == key }

type simKeys map[RotationKind]keyring

func (h *simHost) editKeys(kind RotationKind, edit func(*keyring)) {
	ring, keys := h.keys[kind], simKeys{}
	edit(&ring)
	maps.Copy(keys, h.keys)
	keys[kind], h.keys = ring, keys
}

var rotationKinds = []RotationKind{CARotation, EncryptionKeyRotation, ServiceAccountKeyRotation}

// keysToJoinWith returns the keys of a working control plane or, for an init, new ones.
func (w *world) keysToJoinWith(step Step) (ca string, keys simKeys) {
	for _, h := range w.inUse() {
		if step.Action != Init && w.serving(h.Record.Node) {
			return h.CA, h.keys
		}
	}
	return fmt.Sprint("ca of init ", w.inits+btoi(step.Action == Init)), nil
}

// inUse lists the hosts that are in the cluster: those that should be, and control planes that still serve.
func (w *world) inUse() (hosts []*simHost) {
	for _, declared := range w.spec.Hosts {
		if h := w.hosts[declared.Name]; h.Record.Phase == Joined && (present(declared) || w.serving(declared.Name)) {
			hosts = append(hosts, h)
		}
	}
	return hosts
}

func (w *world) rotationActs(step Step) []act {
	h := w.hosts[step.Host]
	intent := step.Intent(h.Record)
	r := intent.Rotation
	if step.Action == RefreshTokens {
		r.Kind, r.Number = ServiceAccountKeyRotation, max(r.Number, step.Record.Keys.ServiceAccount)
	}
	key := -1
	for _, other := range w.inUse() {
		if !other.off && r.HasNewKeys(other.Record) {
			key = other.keys[r.Kind].spare
		}
	}
	edit := func(change func(*keyring)) func() { return func() { h.editKeys(r.Kind, change) } }
	done := w.needingQuorum(local(func() { h.Record = step.Record }))
	var change func()
	switch step.Action { //nolint:exhaustive // only the steps of a rotation come here
	case BeginRotation:
		w.serial++
		key = w.serial
		return []act{local(edit(func(k *keyring) { k.spare = key })), done}
	case PublishCA, AwaitClients:
		return []act{done}
	case RewriteSecrets:
		w.checkAll(step, r.Kind, true, func(k keyring) bool { return k.uses == key })
		return []act{w.needingQuorum(local(func() { w.rewritten = key })), done}
	case RefreshTokens:
		w.checkAll(step, r.Kind, true, func(k keyring) bool { return k.uses == key })
		return []act{w.needingQuorum(local(edit(func(k *keyring) { k.uses = key }))), done}
	case FinishRotation:
		return []act{w.needingQuorum(local(func() {})), inUnit(func() { h.Record = step.Record })}
	case SyncCredentials:
		ca, keys := w.keysToJoinWith(step)
		change = func() { h.CA, h.keys = ca, keys }
	case TrustNewKey:
		change = edit(func(k *keyring) { k.also, k.spare = key, key })
	case UseNewKey:
		w.checkAll(step, r.Kind, true, func(k keyring) bool { return k.accepts(key) })
		change = edit(func(k *keyring) {
			if k.uses != key {
				k.uses, k.also = key, k.uses
			}
			if r.Kind == CARotation {
				h.CA = fmt.Sprint("ca ", key)
			}
		})
	case DropOldKey:
		w.checkAll(step, r.Kind, r.Kind == EncryptionKeyRotation, func(k keyring) bool { return k.uses == key })
		if r.Kind != CARotation && w.rewritten != key {
			w.fail("%s before the Secrets were rewritten", step)
		}
		change = edit(func(k *keyring) { k.also = key })
	}
	if key < 0 && step.Action != SyncCredentials {
		w.fail("%s, but no control plane has the new key", step)
	}
	if step.RestartsControlPlane && w.quorum() && h.Record.Rotation.Started == "" {
		sameVersion := step // which needs no snapshot, whatever the spec asks for next
		sameVersion.Version = cmp.Or(h.Revisions[APIServer][VersionKey], h.Revisions[Kubelet][VersionKey])
		w.checkControlPlaneRestart(sameVersion)
	}
	// A power cut between two files leaves an API server that cannot start, until the step is repeated.
	return []act{
		local(func() { h.Record = intent }),
		inUnit(func() {
			h.restarting = slices.Contains(step.Components, Etcd)
			h.apiStopped = slices.Contains(step.Components, APIServer)
		}),
		inUnit(change),
		inUnit(func() { h.restarting, h.apiStopped = false, false }),
		done,
	}
}

// checkAll checks, before a step, the keys of every host in use that would be cut off if they were wrong.
func (w *world) checkAll(step Step, kind RotationKind, onlyServers bool, ready func(keyring) bool) {
	for _, h := range w.inUse() {
		server := h.Record.ControlPlane || kind == CARotation && h.etcd != 0
		if (server || !onlyServers) && !ready(h.keys[kind]) {
			w.fail("%s while %s has %+v", step, h.Record.Node, h.keys[kind])
		}
		if kind == EncryptionKeyRotation && server && !(&hostView{HostState: h.HostState}).readsEncryptionKeys() {
			w.fail("%s while the API server of %s cannot decrypt", step, h.Record.Node)
		}
	}
}

// checkKeys checks that no rotation is left, and that all hosts have one CA and one key of each kind.
func (w *world) checkKeys() {
	hosts := w.inUse()
	first := slices.IndexFunc(hosts, func(h *simHost) bool { return h.Record.ControlPlane })
	for _, h := range hosts {
		for _, kind := range rotationKinds {
			own, wanted := h.keys[kind], hosts[first].keys[kind].uses
			applies := h.Record.ControlPlane || kind != EncryptionKeyRotation
			acceptsOld := own.also != wanted && (h.Record.ControlPlane || kind == CARotation)
			if applies && (own.uses != wanted || acceptsOld) || h.Record.Rotation != (Rotation{}) {
				w.fail("%s ends with %+v for its %s, at %+v", h.Record.Node, own, kind, h.Record.Rotation)
			}
		}
	}
}

func (s *Spec) setEncryption(on bool) {
	if s.Settings = s.Settings.withEncryption(on); on {
		s.set(APIServer, encryptionFlag, "encryption.yaml")
	}
}

// editKeys asks for a rotation, or switches encryption on. Its first call must precede the cluster's creation.
func (w *world) editKeys(spec *Spec) {
	leaving := slices.ContainsFunc(spec.Hosts, func(h Host) bool {
		return !present(h) && (w.serving(h.Name) || w.hosts[h.Name].etcd != 0)
	})
	switch kind := rotationKinds[w.rand.IntN(len(rotationKinds))]; {
	case spec.Settings[EncryptionField] == "":
		spec.setEncryption(w.rand.IntN(2) == 0)
	case kind != EncryptionKeyRotation || spec.Settings[EncryptionField] == "true":
		w.op.Rotate = NextRotation(*spec, w.observe(*spec), kind)
		w.log("a rotation is requested: %+v", w.op.Rotate)
	case !leaving:
		w.log("encryption is switched on")
		spec.setEncryption(true)
	}
}
