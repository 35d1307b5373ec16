package cluster

import "fmt"

// rotate changes a host as a step of a rotation does.
func (s *State) rotate(host *HostState, step Step) {
	r := step.Record.Rotation
	host.Record = step.Record
	switch {
	case step.Action == UseNewKey && r.Kind == CARotation:
		host.CA = s.newCA(r)
		host.renew(ComponentCertificate, s.Now.Add(step.CertificateLife))
	case step.Action == SyncCredentials:
		for _, other := range s.Hosts {
			if r := other.Record; r.Phase == Joined && r.ControlPlane && r.Keys.CA == host.Record.Keys.CA {
				host.CA = other.CA
			}
		}
	}
}

// newCA returns the fingerprint of a rotation's CA if some host has it already, and otherwise a stand-in.
func (s *State) newCA(r Rotation) string {
	for _, host := range s.Hosts {
		own := host.Record.Rotation
		if own.Kind == r.Kind && own.Number == r.Number && (own.Done == UseNewKey || own.Done == DropOldKey) {
			return host.CA
		}
	}
	return fmt.Sprint("the CA of rotation ", r.Number)
}
