package cluster

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/pando-k8s/pando/internal/cluster/versions"
	"github.com/pando-k8s/pando/internal/text/shorten"
)

// What a host needs.
const (
	MaxClockOffset        = 30 * time.Second
	minDiskBytes          = 4 << 30
	minControlPlaneMemory = 1700 << 20
	minNftablesKernel     = "5.13"
)

// preflight lists all that keeps a host from becoming a node.
func preflight(s *snapshot, h *hostView) []Problem {
	var problems []Problem
	check := func(failed bool, remedy, format string, args ...any) {
		if failed {
			problems = append(problems, h.problem(fmt.Sprintf(format, args...), remedy))
		}
	}
	f := h.Facts
	if why := f.OS.whyUnsupported(); why != "" {
		return []Problem{h.problem(fmt.Sprintf("it runs %s, which Pando does not support: %s", f.OS, why),
			"use a host with a current Debian, Ubuntu, Enterprise Linux or SUSE")}
	}
	check(!f.Systemd, "use a host that boots with it", "it does not run systemd")
	check(f.Arch != "amd64" && f.Arch != "arm64", "use an amd64 or arm64 host", "its architecture is %s", f.Arch)
	check(len(f.ConflictingPaths) > 0, "remove that yourself, or use another host",
		"it already has %s, which Pando did not put there", shorten.List(f.ConflictingPaths))
	inUse := portsInUse(s, h)
	check(len(inUse) > 0, "stop what listens there", "ports are in use: %s", strings.Join(inUse, ", "))
	check(f.Swap && !h.AllowSwap, "turn it off (swapoff -a, and in "+cmp.Or(f.SwapManager, "/etc/fstab")+
		"), or set spec.kubeadm.kubeletConfiguration.failSwapOn to false", "swap is on")
	check(len(f.UnusableDirs) > 0, "mount them writable and without noexec",
		"Pando cannot install or run programs in %s", shorten.List(f.UnusableDirs))
	check(f.LoopbackResolver != "" && s.spec.HostResolvers,
		"list other nameservers in a file under spec.files, "+
			"and set spec.kubeadm.kubeletConfiguration.resolvConf to its path",
		"its nameserver %s is on loopback, so CoreDNS would forward to itself", f.LoopbackResolver)
	check(f.ClockOffset.Abs() > MaxClockOffset, "synchronise the clocks, or certificates will be refused",
		"its clock is %s off this machine's", f.ClockOffset.Abs().Round(time.Second))
	check(len(f.MissingCgroups) > 0, "enable them on the kernel's command line",
		"it lacks cgroup controllers: %s", shorten.List(f.MissingCgroups))
	check(len(f.MissingFeatures) > 0, f.OS.howToGetModules(), "its kernel lacks %s", shorten.List(f.MissingFeatures))
	check(len(f.MissingTools) > 0, f.OS.howToInstall(f.MissingTools),
		"it lacks programs: %s", shorten.List(f.MissingTools))
	check(lacksNftables(s, h), "set spec.network.proxyMode to iptables", "%s", nftablesTooOld(h))
	check(h.Record.Phase == NoRecord && f.DiskBytes < minDiskBytes, "free some space",
		"it has %d MiB of disk free under /var/lib, and needs %d", f.DiskBytes>>20, minDiskBytes>>20)
	check(h.ControlPlane && f.MemoryBytes < minControlPlaneMemory, "use a larger host",
		"it has %d MiB of memory, and a control plane needs %d", f.MemoryBytes>>20, minControlPlaneMemory>>20)
	for _, network := range f.Networks {
		// The tunnel of a pod network such as Calico or Cilium keeps its address when a restore or a reset stops it.
		leftOver := !s.spec.Bridge && network.IsSingleIP() && network.Addr() != h.IP
		check(network.Overlaps(s.spec.PodCIDR) && !leftOver, "choose another range",
			"its network %s overlaps spec.network.podCIDR %s", network.Masked(), s.spec.PodCIDR)
		check(network.Overlaps(s.spec.ServiceCIDR), "choose another range",
			"its network %s overlaps spec.network.serviceCIDR %s", network.Masked(), s.spec.ServiceCIDR)
	}
	if !h.IP.IsValid() {
		return append(problems, noAddress(h))
	}
	check(h.node != nil && h.node.IP.IsValid() && h.node.IP != h.IP,
		"give this host another name, and remove the old one with state: absent",
		"the cluster has a node of this name on another machine, at %s", h.address())
	return problems
}

func noAddress(h *hostView) Problem {
	return h.problem(cmp.Or(h.InternalAddress, h.Address)+" does not lead to an IPv4 address of the host",
		"set internalAddress to the one over which nodes talk")
}

func lacksNftables(s *snapshot, h *hostView) bool {
	return s.spec.ProxyMode == "nftables" && versions.Older(h.Facts.Kernel, minNftablesKernel)
}

func nftablesTooOld(h *hostView) string {
	return fmt.Sprintf("kube-proxy's nftables mode needs Linux %s, and it runs %s", minNftablesKernel, h.Facts.Kernel)
}

func portsInUse(s *snapshot, h *hostView) []string {
	const kubeletHealth, controllerManager, scheduler, etcdMetrics = 10248, 10257, 10259, 2381
	const kubeProxyMetrics, kubeProxyHealth = 10249, 10256
	needed := []uint16{kubeletHealth, KubeletPort}
	if s.spec.ProxyMode != "" {
		needed = append(needed, kubeProxyMetrics, kubeProxyHealth)
	}
	if s.spec.LocalProxy && h.Record.Phase == NoRecord {
		needed = append(needed, LocalProxyPort)
	}
	if h.ControlPlane {
		needed = append(needed, APIPort, controllerManager, scheduler)
	}
	if h.vital() && s.spec.ManagesEtcd() {
		needed = append(needed, EtcdClientPort, EtcdPeerPort, etcdMetrics)
	}
	var inUse []string
	for _, port := range needed {
		if slices.Contains(h.Facts.Listening, port) {
			inUse = append(inUse, fmt.Sprint(port))
		}
	}
	return inUse
}

// checkDuplicateHosts finds new hosts that are listed twice, or are clones of another.
func checkDuplicateHosts(s *snapshot) []Problem {
	var problems []Problem
	byID, byIP := map[string]*hostView{}, map[netip.Addr]*hostView{}
	for _, h := range s.hosts {
		if !h.wanted() || !h.reached() {
			continue
		}
		id := h.Facts.MachineID
		if other := byIP[h.IP]; other != nil && h.IP.IsValid() {
			reason := fmt.Sprintf("it is the same machine as %s, or has its address %s", other.Name, h.IP)
			problems = append(problems, h.problem(reason, "list each machine once"))
		} else if other := byID[id]; other != nil && id != "" && (h.fresh() || other.fresh()) {
			reason := "it is the same machine as " + other.Name + ", or a clone with its /etc/machine-id"
			problems = append(problems,
				h.problem(reason, "list each machine once; on a clone, empty that file and reboot"))
		}
		byID[id], byIP[h.IP] = h, h
	}
	return problems
}

// checkBridgeNetwork finds new hosts that the bridge network cannot route to: a route needs an on-link next hop.
func checkBridgeNetwork(s *snapshot) []Problem {
	if !s.spec.Bridge || s.spec.Network.Overlay {
		return nil
	}
	var problems []Problem
	var anchor *hostView
	for _, h := range s.hosts {
		if h.wanted() && h.IP.IsValid() && (anchor == nil || h.joined() && !anchor.joined()) {
			anchor = h
		}
	}
	for _, h := range s.hosts {
		if h.wanted() && h.fresh() && h.IP.IsValid() && (!onLink(h, anchor) || !onLink(anchor, h)) {
			problems = append(problems, h.problem(
				fmt.Sprintf("the bridge plugin needs all hosts on one network, and its %s is not on that of %s (%s)",
					h.IP, anchor.Name, anchor.IP),
				"set internalAddress to a network that they share, or use plugin vxlan"))
		}
	}
	return problems
}

// onLink reports whether other is on the network of the host's node address.
func onLink(h, other *hostView) bool {
	ipv6 := other.Network.IPv6
	return slices.ContainsFunc(h.Facts.Networks, func(n netip.Prefix) bool {
		return n.Addr() == h.IP && n.Contains(other.IP)
	}) && (!ipv6.IsValid() || !h.Network.IPv6.IsValid() || h.neighbours(ipv6))
}
