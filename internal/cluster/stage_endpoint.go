package cluster

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/pando-k8s/pando/internal/text/shorten"
)

// A change of the endpoint takes three stages, and the old one works until the last. Where the new one is each node's
// own proxy, repairHosts has started it by then.
//
//  1. moveEndpoint adds its name to the API servers' certificates, and points the hosts' kubeconfigs at it.
//  2. updateCluster and applyAddons find that kubeadm's ConfigMaps, kube-proxy and the network's addons differ.
//  3. retireEndpoint removes the old proxies, and the old name from the certificates.

func moveEndpoint(s *snapshot) Decision {
	d, active := firstActiveStage(s, []stage{
		{decide: certifyEndpoint, actions: []Action{CertifyEndpoint}},
		{decide: moveHosts},
	})
	if active && len(d.Steps) > 0 {
		d.Blockers = s.updateBlockers
	}
	return d
}

// certifyEndpoint only adds names. It includes control planes that are to be removed, since they still serve.
func certifyEndpoint(s *snapshot) Decision {
	var d Decision
	moving := s.any(func(h *hostView) bool { return h.wanted() && h.Endpoint.moves() })
	for _, h := range s.hosts {
		if !h.joinedControlPlane() || !h.Endpoint.Uncertified && (!moving || !lacksCertSAN(h)) {
			continue
		}
		if h.busy() {
			d.add(awaitStep(h, CertifyEndpoint))
			continue
		}
		step := h.step(CertifyEndpoint, "its API server has to answer at "+s.spec.Endpoint+" too")
		withBoth := *h.Host
		withBoth.CertSANs = slices.Compact(slices.Sorted(slices.Values(
			slices.Concat(h.Host.CertSANs, h.HostState.CertSANs))))
		step.HostSpec = &withBoth
		d.Steps = append(d.Steps, step)
	}
	return d
}

// awaitStep keeps later stages back while a host is busy with a step other than the one that it needs.
func awaitStep(h *hostView, needed Action) Decision {
	if h.Running == needed {
		return Decision{}
	}
	return waitFor(h.problem(fmt.Sprintf("its step %s has to end first", h.Running), ""))
}

// moveHosts does not wait for Nodes to be Ready: the old endpoint may be why they are not.
func moveHosts(s *snapshot) Decision {
	var d Decision
	moving := len(s.names(func(h *hostView) bool { return h.Running == MoveEndpoint }))
	for _, h := range s.hosts {
		switch {
		case !h.wanted() || !h.joined() || !h.Endpoint.moves():
		case h.busy():
			d.add(awaitStep(h, MoveEndpoint))
		case moving < s.spec.MaxUnavailable:
			moving++
			previous := cmp.Or(h.Endpoint.Kubelet, h.Endpoint.Admin)
			step := h.step(MoveEndpoint, "it reaches the API at another endpoint")
			step.Changes, step.Backends = []string{"endpoint: " + previous + " -> " + s.spec.Endpoint}, s.backends
			if h.Endpoint.Kubelet != "" {
				step.Restarts = []string{"kubelet"}
			}
			d.Steps = append(d.Steps, step)
		}
	}
	return d
}

// retireEndpoint also removes any other name that has been dropped from the API servers' certificates.
func retireEndpoint(s *snapshot) Decision {
	var d Decision
	for _, h := range s.hosts {
		switch changes := certSANChanges(h); {
		case !h.idleNode():
		case h.Endpoint.UnusedProxy || h.Endpoint.KubesprayProxy:
			d.Steps = append(d.Steps, removeProxyStep(s, h))
		case len(changes) > 0:
			d.Steps = append(d.Steps, reissueStep(h, changes))
		}
	}
	return d
}

func removeProxyStep(s *snapshot, h *hostView) Step {
	step := h.step(RemoveProxy, "it reaches the API at "+s.spec.Endpoint+" now")
	step.Requested = true
	var ports []string
	if h.Endpoint.UnusedProxy {
		ports = append(ports, fmt.Sprint("127.0.0.1:", LocalProxyPort))
	}
	switch {
	case h.Endpoint.KubesprayProxy && s.spec.LocalhostAPI:
		step.Reason = fmt.Sprint("Pando's proxy takes the place of Kubespray's on 127.0.0.1:", APIPort)
	case h.Endpoint.KubesprayProxy:
		ports = append(ports, fmt.Sprintf("127.0.0.1:%d (which spec.localhostAPI would keep)", APIPort))
	}
	if len(ports) > 0 {
		step.Destroys = "its proxy on " + strings.Join(ports, " and ") + ", which a pod network such as Cilium may use"
	}
	return step
}

func reissueStep(h *hostView, changes []string) Step {
	return h.step(ReissueAPIServerCertificate, "the names of its API server have changed: "+shorten.List(changes))
}

// checkEndpoint refuses to bring in the nodes' proxies during an upgrade, since a repair takes them from the bundle
// of the version that a node runs.
func checkEndpoint(s *snapshot) []Problem {
	lacksProxy := func(h *hostView) bool {
		return h.wanted() && h.joined() && h.Endpoint.moves() && len(h.Backends) == 0 && h.upgrading()
	}
	if !s.spec.LocalProxy || s.restoring() || !s.any(lacksProxy) {
		return nil
	}
	return []Problem{{
		Reason: "spec.controlPlaneEndpoint cannot be removed while spec.version changes",
		Remedy: "apply one of the two first",
	}}
}

// checkEndpointStays refuses an endpoint that answers now, and that the run itself would take away from the nodes.
func checkEndpointStays(s *snapshot) []Problem {
	if s.spec.LocalProxy {
		return nil
	}
	var all groupedProblems
	name, port := splitEndpoint(s.spec.Endpoint)
	endpoint := "spec.controlPlaneEndpoint " + s.spec.Endpoint
	for _, h := range s.hosts {
		ownAPIServer := port == fmt.Sprint(APIPort) && (name == h.Address || name == h.Record.IP.String())
		switch {
		case h.wanted() && h.Endpoint.IsUnusedProxy:
			all.add(h.Name, endpoint+" is Pando's own proxy, which a cluster with that field does not have",
				"remove the field to keep the proxy, or name your load balancer")
		case h.absent() && h.joinedControlPlane() && ownAPIServer:
			all.add(h.Name, "it is marked absent, but "+endpoint+" is its API server, through which nodes reach the API",
				"change or remove that field too")
		}
	}
	if floating := s.state.Network.APIAddress; floating.IsValid() && name == floating.String() {
		all.add("", endpoint+" is the floating address that goes away with spec.network.apiAddress",
			"keep that field in its place, or first apply with neither")
	}
	return all.list()
}

// endpointWarnings says that the name of the previous endpoint leaves the certificates, which the last step does.
func endpointWarnings(s *snapshot) []Problem {
	for _, h := range s.hosts {
		previous := cmp.Or(h.Endpoint.Admin, s.state.Revisions[KubeProxy][PreviousEndpointKey])
		name, _ := splitEndpoint(previous)
		dropped := slices.Contains(certSANsBeyond(h, h.HostState.CertSANs, h.Host.CertSANs), name)
		// No kubeconfig outside the cluster names a node's own proxy.
		if h.remainingControlPlane() && dropped && name != "127.0.0.1" {
			return []Problem{{
				Reason: "kubeconfigs that name the previous endpoint " + previous + " stop working",
				Remedy: "get new ones afterwards, or keep " + name +
					" in spec.kubeadm.clusterConfiguration.apiServer.certSANs",
			}}
		}
	}
	return nil
}
