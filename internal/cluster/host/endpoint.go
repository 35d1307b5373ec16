package host

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/netip"
	"path"
	"slices"
	"strings"

	"github.com/pando-k8s/pando/internal/cluster"
)

// localhostFile is the part of HAProxy's configuration for spec.localhostAPI.
const localhostFile = "/etc/pando/haproxy/localhost.cfg"

var (
	moveEndpointScript         = script("revisions", "move-endpoint")
	removeProxyScript          = script("haproxy", "remove-proxy")
	removeKubesprayProxyScript = script("revisions", "before-adoption", "remove-kubespray-proxy")
)

// readEndpoint compares the way by which a host reaches the API with the declared one.
func (rs *ResolvedSpec) readEndpoint(o *Observation) {
	r, state, endpoint := o.report, &o.State, rs.Kubeadm.Endpoint
	if !rs.Spec.LocalProxy {
		state.Backends = nil // a proxy that is on its way out stays as it is
	}
	if state.Record.Phase != cluster.Joined {
		return
	}
	other := func(key string, accepted ...string) string {
		if slices.Contains(accepted, r.field(key, 0)) {
			return ""
		}
		return r.field(key, 0)
	}
	e := cluster.HostEndpoint{
		Kubelet:     other("kubelet-endpoint", endpoint),
		UnusedProxy: !rs.Spec.LocalProxy && (r.units()[proxyService].exists || r.has("haproxy-config")),
	}
	name, _, _ := net.SplitHostPort(endpoint)
	e.IsUnusedProxy = e.UnusedProxy && r.proxyListensAt(endpoint)
	// A spec may also name Kubespray's proxy as its endpoint.
	e.KubesprayProxy = r.has("kubespray-proxy") && (rs.Spec.LocalProxy || name != "localhost" && name != "127.0.0.1")
	if state.Record.ControlPlane {
		// kubeadm points the kubelet of a control plane at its own API server.
		own := netip.AddrPortFrom(state.Record.IP, cluster.APIPort).String()
		e.Kubelet, e.Admin = other("kubelet-endpoint", endpoint, own), other("admin-endpoint", endpoint)
		serving := firstCertificate(r.blob("serving-cert"))
		e.Uncertified = serving != nil && serving.VerifyHostname(name) != nil
	}
	state.Endpoint = e
}

// proxyListensAt reports whether an endpoint leads to Pando's proxy on the host, if that has one.
func (r report) proxyListensAt(endpoint string) bool {
	name, port, _ := net.SplitHostPort(endpoint)
	servesLocalhost := slices.Contains(r["owned-files"], localhostFile) && !r.has("kubespray-proxy")
	return (name == "127.0.0.1" || strings.EqualFold(name, "localhost")) &&
		(port == fmt.Sprint(cluster.LocalProxyPort) || port == fmt.Sprint(cluster.APIPort) && servesLocalhost)
}

// MoveEndpoint points the host's kubeconfigs at the declared endpoint, and restarts the kubelet if its own changes.
func (n *Node) MoveEndpoint(ctx context.Context, seen *Observation) error {
	from, to := seen.State.Endpoint, n.Kubeadm.Endpoint
	return n.runStep(ctx, cluster.MoveEndpoint, moveEndpointScript, from.Admin, to, from.Kubelet, to)
}

// UndoMoveEndpoint takes MoveEndpoint back, given the same observation.
func (n *Node) UndoMoveEndpoint(ctx context.Context, seen *Observation) error {
	var args []string
	for _, previous := range []string{seen.State.Endpoint.Admin, seen.State.Endpoint.Kubelet} {
		if previous == "" {
			args = append(args, "", "")
		} else {
			args = append(args, n.Kubeadm.Endpoint, previous)
		}
	}
	return n.runStep(ctx, cluster.MoveEndpoint, moveEndpointScript, args...)
}

// RemoveProxy removes the proxies to the API that the host no longer uses.
func (n *Node) RemoveProxy(ctx context.Context, seen *Observation) error {
	if seen.State.Endpoint.UnusedProxy {
		if err := n.runStep(ctx, cluster.RemoveProxy, removeProxyScript); err != nil {
			return err
		}
	}
	if !seen.State.Endpoint.KubesprayProxy {
		return nil
	}
	var config string
	if n.servesLocalhost(n.Host) {
		config = localhostConfig(false)
	}
	return n.runStep(ctx, cluster.RemoveProxy, removeKubesprayProxyScript, config)
}

// servesLocalhost reports whether the host's proxy listens on the API's port too. On a control plane the API does.
func (rs *ResolvedSpec) servesLocalhost(host *cluster.Host) bool {
	return rs.Spec.LocalhostAPI && !host.ControlPlane
}

// proxyFiles returns the files of the host's proxy, but for the configuration that lists the control planes.
func proxyFiles(t traits) []file {
	root := cmp.Or(t.haproxyRoot, oldHAProxyRoot)
	if !t.servesLocalhost {
		return []file{unit(proxyService, "@ROOT@", root)}
	}
	return []file{
		unit(proxyService, "@ROOT@", root, "haproxy.cfg", "haproxy.cfg -f /etc/haproxy/"+path.Base(localhostFile)),
		{localhostFile, localhostConfig(t.kubesprayProxy), 0o644, proxyService},
	}
}

// localhostConfig returns the content of localhostFile, which opens no port while Kubespray's proxy has it.
func localhostConfig(taken bool) string {
	if taken {
		return header
	}
	return fmt.Sprintf(header+`frontend localhost
  bind 127.0.0.1:%d
  mode tcp
  timeout client 4h
  default_backend kubernetes
`, cluster.APIPort)
}

// belongsToProxy reports whether a managed file is one that only RemoveProxy may take away.
func belongsToProxy(name string) bool {
	return name == localhostFile || name == unitDir+proxyService+".service"
}
