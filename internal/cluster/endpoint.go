package cluster

import "net/url"

// HostEndpoint says how far a host is from reaching the API at the declared endpoint alone.
// The zero value is a host that does.
type HostEndpoint struct {
	// Kubelet and Admin are the other endpoints, as host:port, that its kubelet.conf and its admin.conf name.
	Kubelet, Admin string
	// Uncertified says that the certificate of its API server lacks the declared endpoint's name.
	Uncertified bool
	// UnusedProxy says that it has Pando's proxy, though the spec names an endpoint.
	UnusedProxy bool
	// IsUnusedProxy says that this endpoint is where that very proxy listens.
	IsUnusedProxy bool
	// KubesprayProxy says that it runs Kubespray's static pod on localhost.
	KubesprayProxy bool
}

// moves reports whether one of the host's kubeconfigs has to change.
func (e HostEndpoint) moves() bool { return e.Kubelet != "" || e.Admin != "" }

// PreviousEndpointKey is added to kube-proxy's observed settings while it names another endpoint than the declared one.
// No spec has it, so that clusters whose endpoint has never changed do not differ.
const PreviousEndpointKey = "previous endpoint"

// endpointField is in the host records that earlier releases wrote, when the endpoint could not change.
const endpointField = "spec.controlPlaneEndpoint"

// splitEndpoint returns the host and the port of host:port.
func splitEndpoint(endpoint string) (name, port string) {
	u := url.URL{Host: endpoint}
	return u.Hostname(), u.Port()
}
