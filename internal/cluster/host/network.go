package host

import (
	"context"
	"fmt"
	"net/netip"
	"regexp"
	"strings"

	"github.com/pando-k8s/pando/internal/cluster"
	"github.com/pando-k8s/pando/internal/cluster/ssh"
)

const haproxyFile = "/etc/pando/haproxy/haproxy.cfg"

// SetProxyBackends sets the API servers behind the host's proxy.
func (n *Node) SetProxyBackends(ctx context.Context, step cluster.Step) error {
	_, err := n.Conn.Run(ctx, ssh.Script(proxyBackendsScript, n.proxyConfig(n.Host, step.Backends)))
	return err
}

// SetRoutes sets the host's pod range, and its routes to those of other nodes.
func (n *Node) SetRoutes(ctx context.Context, step cluster.Step, seen *Observation) error {
	if err := n.write(ctx, file{path: runDir + "/routes", content: step.Routes.Text, mode: 0o644}); err != nil {
		return err
	}
	return n.runStep(ctx, step.Action, routeScript, seen.State.IP.String(), cniConfig(step.Subnet, step.IPv6Subnet),
		fmt.Sprint(n.encapsulation()))
}

func (rs *ResolvedSpec) proxyConfig(host *cluster.Host, backends []netip.Addr) string {
	if rs.servesAPIAddress(host) {
		return withAPIAddress(haproxyConfig(backends))
	}
	return haproxyConfig(backends)
}

// haproxyConfig passes TLS through untouched: only the health checks skip verification.
func haproxyConfig(backends []netip.Addr) string {
	text := fmt.Sprintf(header+`global
  maxconn 400
  # A process that a reload replaced checks no health, so its connections must move on.
  hard-stop-after 10s
  log stdout format raw daemon notice

listen kubernetes
  bind 127.0.0.1:%d
  mode tcp
  log global
  timeout connect 2s
  timeout check 5s
  timeout client 4h
  timeout server 4h
  balance random
  retries 3
  option redispatch 1
  option httpchk GET /readyz
  http-check expect status 200
  default-server check check-ssl verify none inter 2s fastinter 500ms downinter 500ms `+
		"fall 2 rise 1 on-marked-down shutdown-sessions\n", cluster.LocalProxyPort)
	for _, ip := range backends {
		text += fmt.Sprintf("  server %s %s\n", ip, netip.AddrPortFrom(ip, cluster.APIPort))
	}
	return text
}

// cniConfig leaves masquerading to network.sh, since the plugin's own would hide pods from those on other nodes.
// route.sh fills in the MTU.
func cniConfig(subnet, ipv6 netip.Prefix) string {
	ranges := fmt.Sprintf(`"subnet":%q`, subnet)
	if ipv6.IsValid() {
		ranges = fmt.Sprintf(`"ranges":[[{%s}],[{"subnet":%q}]]`, ranges, ipv6)
	}
	return fmt.Sprintf(`{"cniVersion":"1.0.0","name":"pando","plugins":[
{"type":"bridge","bridge":"cni0","mtu":0,"isDefaultGateway":true,"forceAddress":true,"hairpinMode":true,"ipMasq":false,
 "ipam":{"type":"host-local","dataDir":"/run/pando/ipam",%s}},
{"type":"portmap","capabilities":{"portMappings":true}}]}`, ranges)
}

var (
	serverPattern = regexp.MustCompile(`(?m)^  server \S+ (\S+)`)
	subnetPattern = regexp.MustCompile(`"subnet":\s*"([^"]*)"`)
	mtuPattern    = regexp.MustCompile(`"mtu":\d+`)
)

// readNetwork reads back what SetProxyBackends and SetRoutes wrote.
// An edited CNI configuration counts as routes that are out of date.
func (o *Observation) readNetwork() {
	for _, match := range serverPattern.FindAllSubmatch(o.report.blob("haproxy-config"), -1) {
		if backend, err := netip.ParseAddrPort(string(match[1])); err == nil {
			o.State.Backends = append(o.State.Backends, backend.Addr())
		}
	}
	cni := strings.TrimSpace(string(o.report.blob("cni")))
	for i, match := range subnetPattern.FindAllStringSubmatch(cni, 2) {
		if subnet, _ := netip.ParsePrefix(match[1]); i == 0 {
			o.State.Subnet = subnet
		} else {
			o.State.Network.IPv6Subnet = subnet
		}
	}
	if mtuPattern.ReplaceAllString(cni, `"mtu":0`) == cniConfig(o.State.Subnet, o.State.Network.IPv6Subnet) {
		o.State.Routes = o.report.field("routes", 0)
	}
}

// proxyIntact reports whether HAProxy's configuration is as Pando writes it.
func (rs *ResolvedSpec) proxyIntact(host *cluster.Host, o *Observation) bool {
	return string(o.report.blob("haproxy-config")) == rs.proxyConfig(host, o.State.Backends)
}
