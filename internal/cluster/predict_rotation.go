package cluster

import "fmt"

// rotate changes a host as a step of a rotation does.
func (s *State) rotate(host *HostState, step Step) {
	r := step.Record.Rotation
	host.Record = step.Record
	switch {
	case step.Action == UseNewKey && r.Kind == CARotation:
		host.CA = fmt.Sprint("the CA of rotation ", r.Number)
		host.renew(ComponentCertificate, s.Now.Add(step.CertificateLife))
	case step.Action == SyncCredentials:
		for _, other := range s.Hosts {
			if r := other.Record; r.Phase == Joined && r.ControlPlane && r.Keys.CA == host.Record.Keys.CA {
				host.CA = other.CA
			}
		}
	}
}
