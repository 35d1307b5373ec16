package host

import (
	"fmt"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"github.com/pando-k8s/pando/api/v1alpha1"
	"github.com/pando-k8s/pando/internal/cluster"
	"github.com/pando-k8s/pando/internal/cluster/kubeadm"
)

const (
	header        = "# Written by Pando.\n"
	unitDir       = "/etc/systemd/system/"
	registriesDir = "/etc/containerd/certs.d"
	// registryLoginsFile is where the kubelet looks for logins that all pods share.
	registryLoginsFile = "/var/lib/kubelet/config.json"
)

// traits are what a host's files depend on, beside the spec. The zero value gives the files that every host has.
type traits struct {
	ip, ipv6        netip.Addr
	containerdMajor int
	pauseImage      string
	// confined hosts lack CAP_SYS_RESOURCE, and so cannot lower an OOM score.
	confined bool
	// haproxyRoot is empty for oldHAProxyRoot.
	haproxyRoot string
	// noDropIns leaves the imports out of containerd's configuration.
	noDropIns bool
	// Each of these adds a file.
	noDefaultRoute, noNameserver, crictl bool
	// servesLocalhost follows from the host's roles. kubesprayProxy says that the port for that is still taken.
	servesLocalhost, kubesprayProxy bool
}

const (
	// offlineResolvConf is what the kubelet gives to pods on a host that has no nameserver.
	offlineResolvConf = "/etc/pando/resolv.conf"
	crictlConfig      = "/etc/crictl.yaml"
)

// traitsOf describes a host that has what the install record lists.
func (rs *ResolvedSpec) traitsOf(o *Observation, current installRecord) traits {
	r := o.report
	owned := func(path string) bool { return slices.Contains(r["owned-files"], path) }
	_, crictl := current.Programs[binDir+"crictl"]
	_, configured := r.files()[crictlConfig]
	declared := slices.Contains(o.declaredPaths, crictlConfig)
	// The operator would also see a node in the moment after it has lost a DHCP lease.
	mayBeBrief := o.unattended && o.State.Record.Phase == cluster.Joined
	t := traits{
		ip: o.State.IP, containerdMajor: current.ContainerdMajor, pauseImage: current.PauseImage,
		ipv6:        o.State.Network.IPv6,
		confined:    r.confined(),
		haproxyRoot: current.HAProxyRoot,
		// The route does no harm beside a default route, which may well go again.
		noDefaultRoute: !r.has("default-route") || owned(unit(routeService).path),
		noNameserver: len(r.nameservers()) == 0 && !rs.Kubeadm.OwnResolvConf &&
			(!mayBeBrief || owned(offlineResolvConf)),
		crictl: crictl && !declared && (!configured || owned(crictlConfig)),
	}
	t.kubesprayProxy = r.has("kubespray-proxy")
	// A configuration that an earlier release wrote stays until there is a drop-in, so that nothing restarts for it.
	t.noDropIns = !r.has("containerd-drop-in") && !slices.ContainsFunc(o.declaredPaths, IsContainerdDropIn)
	t.noDropIns = t.noDropIns && r.files()[containerdConfigFile].digest == sha256Hex(containerdConfig(t))
	return t
}

// possibleFiles returns the files that the host has under any traits.
func (rs *ResolvedSpec) possibleFiles(host *cluster.Host) []file {
	return rs.files(host, traits{noDefaultRoute: true, noNameserver: true, crictl: true})
}

// files returns every file that Pando keeps on the host, but for those that follow the cluster's membership.
func (rs *ResolvedSpec) files(host *cluster.Host, t traits) []file {
	t.servesLocalhost = rs.servesLocalhost(host)
	return slices.Concat(rs.systemFiles(t), rs.registryFiles(), kernelFiles(rs.poolOf(host)), rs.declaredFiles(host))
}

func (rs *ResolvedSpec) systemFiles(t traits) []file {
	kubelet := unit(kubeletService)
	if t.noNameserver {
		const flags = "$KUBELET_KUBEADM_ARGS"
		kubelet = unit(kubeletService, flags, "--resolv-conf="+offlineResolvConf+" "+flags)
	}
	files := []file{
		unit(containerdService),
		kubelet,
		{containerdConfigFile, containerdConfig(t), 0o644, containerdService},
		rs.kernelScript(),
		{"/etc/sysctl.d/99-zz-pando.conf",
			header + "net.ipv4.ip_forward = 1\n-net.bridge.bridge-nf-call-iptables = 1\n", 0o644, ""},
	}
	if rs.Spec.LocalProxy {
		files = append(files, proxyFiles(t)...)
	}
	if t.noDefaultRoute {
		files = append(files, unit(routeService, "@SERVICES@", rs.Spec.ServiceCIDR.String(), "@NODE@", t.ip.String()))
	}
	if t.noNameserver {
		// CoreDNS does not start without a nameserver. The node refuses its queries at once, so no lookup hangs.
		files = append(files, file{offlineResolvConf, fmt.Sprintf("%snameserver %s\n", header, t.ip), 0o644, ""})
	}
	if t.crictl {
		files = append(files, file{crictlConfig, header + "runtime-endpoint: " + kubeadm.CRISocket + "\n", 0o644, ""})
	}
	if rs.Spec.Bridge {
		files = append(files, rs.bridgeFiles(t)...)
	}
	if proxy := rs.Declared.Proxy; proxy.HTTP != "" || proxy.HTTPS != "" {
		// Not in the unit itself, whose environment every user of the host can read from systemd.
		files = append(files, file{proxyEnvFile, rs.proxyEnvironment(), 0o600, containerdService})
	}
	return files
}

const (
	proxyEnvFile     = "/etc/pando/proxy.env"
	kernelScriptFile = "/etc/pando/kernel.sh"
)

// kernelScript runs before containerd starts, and so before the kubelet.
func (rs *ResolvedSpec) kernelScript() file {
	text := asset("units/kernel.sh")
	if rs.Kubeadm.ProtectsKernel {
		text += asset("units/kernel-defaults.sh")
	}
	return file{kernelScriptFile, text, 0o644, ""}
}

// unit returns a service's unit file, given pairs of a text in it and what takes its place.
func unit(service string, replacements ...string) file {
	content := strings.NewReplacer(replacements...).Replace(asset("units/" + service + ".service"))
	return file{unitDir + service + ".service", content, 0o644, service}
}

// readerOf names the service that has to restart when a file is taken away.
func readerOf(path string) string {
	switch {
	case path == proxyEnvFile || IsContainerdDropIn(path):
		return containerdService
	case path == registryLoginsFile:
		return kubeletService
	}
	return ""
}

// Reserved reports whether Pando or kubeadm writes path, so that spec.files must not.
func (rs *ResolvedSpec) Reserved(path string) bool {
	files := append(rs.systemFiles(traits{noDefaultRoute: true}), rs.registryFiles()...)
	own := slices.ContainsFunc(files, func(f file) bool { return f.path == path }) ||
		path == modulesFile || path == sysctlsFile
	within := func(dir string) bool { return strings.HasPrefix(path+"/", dir+"/") }
	written := kubeadmFiles(cluster.HostRecord{ControlPlane: true, EtcdDir: rs.Spec.EtcdDir})
	return own || slices.Contains(written, path) && (path != kubeadm.EncryptionFile || rs.Kubeadm.OwnEncryption) ||
		slices.ContainsFunc([]string{stateDir, runDir, "/etc/pando", haproxyDir, "/var/lib/kubelet",
			"/var/lib/containerd"}, within)
}

// registryFiles returns containerd's hosts.toml files, which it reads at each pull, and the kubelet's logins.
// Valid names and URLs are printable ASCII, which Go and TOML quote alike.
func (rs *ResolvedSpec) registryFiles() []file {
	var files []file
	for _, registry := range rs.Declared.Registries {
		dir, trust := registriesDir+"/"+registry.Name, ""
		if registry.CA != "" {
			files = append(files, file{path: dir + "/ca.crt", content: registry.CA, mode: 0o644})
			trust = fmt.Sprintf("ca = %q\n", dir+"/ca.crt")
		}
		text := header + trust
		for _, mirror := range registry.Mirrors {
			text += fmt.Sprintf("\n[host.%q]\ncapabilities = [\"pull\", \"resolve\"]\n%s", mirror, trust)
			if u, err := url.Parse(mirror); err == nil && strings.HasPrefix(u.Path, "/v2/") {
				text += "override_path = true\n"
			}
		}
		if len(registry.Mirrors) == 0 {
			text += "\n[host]\n" // containerd 1.x refuses a file without the table
		}
		files = append(files, file{path: dir + "/hosts.toml", content: text})
	}
	if slices.ContainsFunc(rs.Declared.Registries, func(r v1alpha1.Registry) bool { return r.SecretRef != nil }) {
		files = append(files, file{path: registryLoginsFile, content: rs.RegistryLogins, reader: kubeletService})
	}
	return files
}

func (rs *ResolvedSpec) proxyEnvironment() string {
	proxy := rs.Declared.Proxy
	direct := append([]string{"localhost", "127.0.0.1", rs.Spec.PodCIDR.String(), rs.Spec.ServiceCIDR.String(), ".svc",
		"." + rs.Kubeadm.DNSDomain},
		proxy.NoProxy...)
	if n := rs.Spec.Network; n.DualStack() {
		direct = append(direct, n.IPv6PodCIDR.String(), n.IPv6ServiceCIDR.String())
	}
	return fmt.Sprintf("%sHTTP_PROXY=%q\nHTTPS_PROXY=%q\nNO_PROXY=%q\n",
		header, proxy.HTTP, proxy.HTTPS, strings.Join(direct, ","))
}
