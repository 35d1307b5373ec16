package cluster

import "slices"

// applyTakeover is the part of apply for a change of the endpoint, and for etcd's conversion.
func (s *State) applyTakeover(host *HostState, step Step) {
	switch step.Action { //nolint:exhaustive // apply handles the other actions
	case CertifyEndpoint:
		host.Endpoint.Uncertified, host.CertSANs = false, step.HostSpec.CertSANs
	case MoveEndpoint:
		host.Endpoint.Kubelet, host.Endpoint.Admin, host.Backends = "", "", step.Backends
	case RemoveProxy:
		host.Endpoint.UnusedProxy, host.Endpoint.KubesprayProxy = false, false
	case ConvertEtcd:
		host.EtcdService, host.Record, host.Revisions = nil, step.Record, host.Revisions.with(step.Revisions)
		if i := slices.IndexFunc(s.Members, func(m Member) bool { return m.IP == step.Record.IP }); i >= 0 {
			s.Members[i].Name, s.Members[i].Healthy = step.Host, true
		}
	}
}
