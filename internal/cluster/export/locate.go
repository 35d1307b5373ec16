package export

import (
	"cmp"
	"fmt"
	"maps"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"github.com/pando-k8s/pando/internal/cluster"
)

// APIServer returns where a control plane's own API server listens.
func (h Host) APIServer() netip.AddrPort {
	ip, _ := netip.ParseAddr(h.apiServerFlag("advertise-address"))
	return netip.AddrPortFrom(cmp.Or(h.Setup.Record.IP, ip), cluster.APIPort)
}

func (h Host) apiServerFlag(name string) (value string) {
	for _, flag := range parseStaticPod(h.Foreign.Manifests[cluster.APIServer]).flags {
		if flag.Name == name {
			value = flag.Value
		}
	}
	return value
}

// Locate lists the hosts of a cluster, each with the address at which to log in: its Nodes, and the members of
// Kubespray's etcd. If the entry was reached at its Node's external address, so are the others.
func Locate(nodes map[string]cluster.Node, external map[string]string, controlPlane, entry Host) ([]Host, error) {
	var hosts []Host
	useExternal := slices.Contains(slices.Collect(maps.Values(external)), entry.Address)
	for _, name := range slices.Sorted(maps.Keys(nodes)) {
		h := Host{Name: name, Address: name, Node: nodes[name]}
		if h.Node.IP.IsValid() {
			h.Address = h.Node.IP.String()
		}
		if useExternal {
			h.Address = cmp.Or(external[name], h.Address)
		}
		hosts = append(hosts, h)
	}
	if !slices.ContainsFunc(hosts,
		func(h Host) bool { return h.Node.ControlPlane && slices.Contains(controlPlane.Setup.IPs, h.Node.IP) }) {
		return nil, fmt.Errorf("no Node with the label %s has an IPv4 address of that host", cluster.ControlPlaneRole)
	}
	// Any other external etcd is someone else's, and its hosts are not for Pando to log in to.
	if !strings.HasPrefix(controlPlane.apiServerFlag("etcd-cafile"), kubesprayEtcdPKIDir+"/") {
		return hosts, nil
	}
	for server := range strings.SplitSeq(controlPlane.apiServerFlag("etcd-servers"), ",") {
		member, err := url.Parse(server)
		if err != nil {
			continue
		}
		ip, err := netip.ParseAddr(member.Hostname())
		if err == nil && !ip.IsLoopback() && !slices.ContainsFunc(hosts, func(h Host) bool { return h.Node.IP == ip }) {
			name := "etcd-" + strings.NewReplacer(".", "-", ":", "-").Replace(ip.String())
			hosts = append(hosts, Host{Name: name, Address: ip.String(), Node: cluster.Node{IP: ip}})
		}
	}
	return hosts, nil
}
