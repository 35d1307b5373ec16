package host

import (
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/pando-k8s/pando/internal/cluster"
	"github.com/pando-k8s/pando/internal/cluster/bundle"
)

func (r report) facts(bridge bool) cluster.Facts {
	facts := cluster.Facts{
		Arch:            bundle.Arch(r.field("uname", 1)),
		Kernel:          r.field("uname", 0),
		OS:              parseOSRelease(string(r.blob("os-release"))),
		MachineID:       strings.TrimSpace(string(r.blob("machine-id"))),
		BootID:          r.field("boot-id", 0),
		Systemd:         r.has("systemd"),
		Listening:       r.listeners(),
		Swap:            r.has("swap"),
		SwapManager:     r.swapManager(),
		CgroupV1:        r.has("cgroup-v1"),
		NoIptables:      r.has("no-iptables"),
		UnusableDirs:    r["unusable"],
		MemoryBytes:     r.number("memory", 1) << 10,
		DiskBytes:       r.number("disk", 0) * r.number("disk", 1),
		MissingFeatures: r["no-feature"],
		MissingTools:    r["no-tool"],
	}
	facts.Networks, _ = r.networks()
	if bridge && r.has("no-firewall") {
		facts.MissingTools = append(slices.Clone(facts.MissingTools), cluster.FirewallTool)
	}
	controllers := strings.Fields(strings.Join(r["cgroups"], " "))
	for _, needed := range []string{"cpu", "cpuset", "memory", "pids"} {
		if !slices.Contains(controllers, needed) {
			facts.MissingCgroups = append(facts.MissingCgroups, needed)
		}
	}
	nameservers := r.nameservers()
	if i := slices.IndexFunc(nameservers, netip.Addr.IsLoopback); i >= 0 {
		facts.LoopbackResolver = nameservers[i].String()
	}
	if r.has("port-check") { // of another run, or of one that was killed
		facts.Listening = slices.DeleteFunc(facts.Listening, func(port uint16) bool {
			checked := []uint16{cluster.APIPort, cluster.KubeletPort, cluster.EtcdClientPort, cluster.EtcdPeerPort}
			return slices.Contains(checked, port)
		})
	}
	return facts
}

// listeners reads the TCP ports from lines of /proc/net/tcp.
func (r report) listeners() []uint16 {
	var ports []uint16
	for _, line := range r["listener"] {
		_, hex, _ := strings.Cut(word(line, 1), ":")
		if port, err := strconv.ParseUint(hex, 16, 16); err == nil {
			ports = append(ports, uint16(port))
		}
	}
	return ports
}

// nameservers lists those in the file that the kubelet gives to pods.
func (r report) nameservers() []netip.Addr {
	var servers []netip.Addr
	for line := range strings.Lines(string(r.blob("resolv-conf"))) {
		if ip, err := netip.ParseAddr(word(line, 1)); err == nil && word(line, 0) == "nameserver" {
			servers = append(servers, ip)
		}
	}
	return servers
}

func (r report) swapManager() string {
	switch device := r.field("swap", 0); {
	case strings.HasPrefix(device, "/dev/zram"):
		return "the configuration of zram, such as /etc/systemd/zram-generator.conf"
	case device == "/var/swap":
		return "dphys-swapfile.service"
	}
	return ""
}

func parseOSRelease(text string) cluster.OS {
	var os cluster.OS
	for line := range strings.Lines(text) {
		key, value, _ := strings.Cut(strings.TrimSpace(line), "=")
		switch value = strings.Trim(value, `"'`); key {
		case "ID":
			os.ID = value
		case "ID_LIKE":
			os.Like = strings.Fields(value)
		case "VARIANT_ID":
			os.Variant = value
		case "VERSION_ID":
			os.Version = value
		case "PRETTY_NAME":
			os.Name = value
		}
	}
	return os
}

// flagNames returns the names of the flags in a command line, spelled as pflag reads them.
func flagNames(arguments string) []string {
	var names []string
	isSeparator := func(r rune) bool { return strings.ContainsRune(" \t\n\"'", r) }
	for _, argument := range strings.FieldsFunc(arguments, isSeparator) {
		if flag, isFlag := strings.CutPrefix(argument, "--"); isFlag {
			name, _, _ := strings.Cut(flag, "=")
			names = append(names, strings.ReplaceAll(name, "_", "-"))
		}
	}
	return names
}
