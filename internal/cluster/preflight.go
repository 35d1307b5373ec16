package cluster

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/pando-k8s/pando/internal/text/shorten"

	"github.com/pando-k8s/pando/internal/cluster/versions"
)

// What a host needs.
const (
	MaxClockOffset        = 30 * time.Second
	minDiskBytes          = 4 << 30
	minControlPlaneMemory = 1700 << 20
	minNftablesKernel     = "5.13"
)

// preflight lists all that keeps a host from becoming a node.
func (s *snapshot) preflight(m *machine) []Problem {
	var problems []Problem
	check := func(failed bool, remedy, format string, args ...any) {
		if failed {
			problems = append(problems, m.problem(fmt.Sprintf(format, args...), remedy))
		}
	}
	f := m.Facts
	if why := f.OS.whyUnsupported(); why != "" {
		return []Problem{m.problem(fmt.Sprintf("it runs %s, which Pando does not support: %s", f.OS, why),
			"use a host with a current Debian, Ubuntu, Enterprise Linux or SUSE")}
	}
	check(!f.Systemd, "use a host that boots with it", "it does not run systemd")
	check(f.Arch != "amd64" && f.Arch != "arm64", "use an amd64 or arm64 host", "its architecture is %s", f.Arch)
	check(len(f.ConflictingPaths) > 0, "remove that yourself, or use another host",
		"it already has %s, which Pando did not put there", shorten.List(f.ConflictingPaths))
	taken := s.takenPorts(m)
	check(len(taken) > 0, "stop what listens there", "ports are in use: %s", strings.Join(taken, ", "))
	check(f.Swap && !s.spec.AllowSwap, "turn it off (swapoff -a, and in "+cmp.Or(f.SwapManager, "/etc/fstab")+
		"), or set spec.kubeadm.kubeletConfiguration.failSwapOn to false", "swap is on")
	check(len(f.UnusableDirs) > 0, "mount them writable and without noexec",
		"Pando cannot install or run programs in %s", shorten.List(f.UnusableDirs))
	check(f.LoopbackResolver != "" && s.spec.HostResolvers,
		"list other nameservers in a file under spec.files, and set spec.kubeadm.kubeletConfiguration.resolvConf to its path",
		"its nameserver %s is on loopback, so CoreDNS would forward to itself", f.LoopbackResolver)
	check(f.ClockOffset.Abs() > MaxClockOffset, "synchronise the clocks, or certificates will be refused",
		"its clock is %s off this machine's", f.ClockOffset.Abs().Round(time.Second))
	check(len(f.MissingCgroups) > 0, "enable them on the kernel's command line",
		"it lacks cgroup controllers: %s", shorten.List(f.MissingCgroups))
	check(len(f.MissingFeatures) > 0, f.OS.howToGetModules(), "its kernel lacks %s", shorten.List(f.MissingFeatures))
	check(len(f.MissingTools) > 0, f.OS.howToInstall(f.MissingTools), "it lacks programs: %s", shorten.List(f.MissingTools))
	check(s.lacksNftables(m), "set spec.network.proxyMode to iptables", "%s", nftablesTooOld(m))
	check(m.Record.Phase == NoRecord && f.DiskBytes < minDiskBytes, "make room",
		"it has %d MiB of disk free under /var/lib, and needs %d", f.DiskBytes>>20, minDiskBytes>>20)
	check(m.ControlPlane && f.MemoryBytes < minControlPlaneMemory, "use a larger host",
		"it has %d MiB of memory, and a control plane needs %d", f.MemoryBytes>>20, minControlPlaneMemory>>20)
	for _, network := range f.Networks {
		check(network.Overlaps(s.spec.PodCIDR), "choose another range",
			"its network %s overlaps spec.network.podCIDR %s", network.Masked(), s.spec.PodCIDR)
		check(network.Overlaps(s.spec.ServiceCIDR), "choose another range",
			"its network %s overlaps spec.network.serviceCIDR %s", network.Masked(), s.spec.ServiceCIDR)
	}
	if !m.IP.IsValid() {
		return append(problems, m.noAddress())
	}
	check(m.node != nil && m.node.IP.IsValid() && m.node.IP != m.IP,
		"give this host another name, and remove the old one with state: absent",
		"the cluster has a node of this name on another machine, at %s", m.address())
	return problems
}

func (m *machine) noAddress() Problem {
	return m.problem(cmp.Or(m.InternalAddress, m.Address)+" does not lead to an IPv4 address of the host",
		"set internalAddress to the one over which nodes talk")
}

func (s *snapshot) lacksNftables(m *machine) bool {
	return s.spec.ProxyMode == "nftables" && versions.Older(m.Facts.Kernel, minNftablesKernel)
}

func nftablesTooOld(m *machine) string {
	return fmt.Sprintf("kube-proxy's nftables mode needs Linux %s, and it runs %s", minNftablesKernel, m.Facts.Kernel)
}

func (s *snapshot) takenPorts(m *machine) []string {
	const kubeletHealth, controllerManager, scheduler, etcdMetrics = 10248, 10257, 10259, 2381
	const kubeProxyMetrics, kubeProxyHealth = 10249, 10256
	needed := []uint16{kubeletHealth, KubeletPort}
	if s.spec.ProxyMode != "" {
		needed = append(needed, kubeProxyMetrics, kubeProxyHealth)
	}
	if s.spec.LocalProxy && m.Record.Phase == NoRecord {
		needed = append(needed, LocalProxyPort)
	}
	if m.ControlPlane {
		needed = append(needed, APIPort, controllerManager, scheduler)
	}
	if m.ControlPlane && s.spec.StackedEtcd() {
		needed = append(needed, EtcdClientPort, EtcdPeerPort, etcdMetrics)
	}
	var taken []string
	for _, port := range needed {
		if slices.Contains(m.Facts.Listening, port) {
			taken = append(taken, fmt.Sprint(port))
		}
	}
	return taken
}

// duplicates finds new hosts that are another host over again: listed twice, or cloned.
func (s *snapshot) duplicates() []Problem {
	var problems []Problem
	byID, byIP := map[string]*machine{}, map[netip.Addr]*machine{}
	for _, m := range s.machines {
		if !m.wanted() || !m.reached() {
			continue
		}
		if twin := byIP[m.IP]; twin != nil && m.IP.IsValid() {
			problems = append(problems, m.problem(fmt.Sprintf("it is the same machine as %s, or has its address %s", twin.Name, m.IP),
				"list each machine once"))
		} else if twin := byID[m.Facts.MachineID]; twin != nil && m.Facts.MachineID != "" && (m.fresh() || twin.fresh()) {
			problems = append(problems, m.problem("it is the same machine as "+twin.Name+", or a clone with its /etc/machine-id",
				"list each machine once; on a clone, empty that file and reboot"))
		}
		byID[m.Facts.MachineID], byIP[m.IP] = m, m
	}
	return problems
}

// splitNetwork finds new hosts that the bridge network cannot route to, since a host route needs a neighbour.
func (s *snapshot) splitNetwork() []Problem {
	if !s.spec.Bridge {
		return nil
	}
	var problems []Problem
	var anchor *machine
	for _, m := range s.machines {
		if m.wanted() && m.IP.IsValid() && (anchor == nil || m.joined() && !anchor.joined()) {
			anchor = m
		}
	}
	for _, m := range s.machines {
		if m.wanted() && m.fresh() && m.IP.IsValid() && (!m.neighbours(anchor) || !anchor.neighbours(m)) {
			problems = append(problems, m.problem(
				fmt.Sprintf("the bridge plugin needs all hosts on one network, and its %s is not on that of %s (%s)", m.IP, anchor.Name, anchor.IP),
				"set internalAddress to a network that they share, or use plugin none with a CNI under addons"))
		}
	}
	return problems
}

func (m *machine) neighbours(other *machine) bool {
	return slices.ContainsFunc(m.Facts.Networks, func(n netip.Prefix) bool { return n.Addr() == m.IP && n.Contains(other.IP) })
}
