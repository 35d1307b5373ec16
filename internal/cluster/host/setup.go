package host

import (
	"context"
	"encoding/base64"
	"fmt"
	"maps"
	"net/netip"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/pando-k8s/pando/api/v1alpha1"
	"github.com/pando-k8s/pando/internal/cluster"
	"github.com/pando-k8s/pando/internal/cluster/ssh"
)

var setupScript = script("setup")

// Setup is what a host has that a Cluster would declare, read without one. Much of it may be secret.
type Setup struct {
	Hostname string
	// IPs are the host's own, and APIServers are those that its kubelet is led to.
	IPs, APIServers []netip.Addr
	// Record is zero on a host that Pando does not manage.
	Record cluster.HostRecord
	// CA and Kubeconfig are the cluster's certificate and, on a control plane, admin.conf.
	CA, Kubeconfig []byte

	// Files are those that a spec declared, and those that were asked for, sorted by path.
	Files []SetupFile
	// Registries leaves out those that someone else has configured on a host that Pando manages.
	Registries []SetupRegistry
	// RegistryLogins is the Docker config.json that Pando gave the kubelet.
	RegistryLogins []byte
	// Proxy is containerd's, with all that it reaches directly.
	Proxy v1alpha1.Proxy
	// Sysctls and KernelModules are those of the host's pool.
	Sysctls       map[string]string
	KernelModules []string
	// SignsKubelets and LocalhostAPI say that the host does its part of those fields of the spec.
	SignsKubelets, LocalhostAPI bool
}

// SetupFile is a file on a host. Its mode is in octal.
type SetupFile struct {
	Path, Mode, Content string
	// Owned says that Pando wrote it, and Inline that a spec had this very content, and not in a Secret.
	Owned, Inline bool
}

// SetupRegistry is the folder in which containerd looks up a registry.
type SetupRegistry struct {
	Name, Folder string
	// Hosts and CA are the contents of hosts.toml and ca.crt.
	Hosts, CA string
}

// ReadSetup reads a host, and those of paths that exist on it. It changes nothing.
func ReadSetup(ctx context.Context, conn *ssh.Host, paths ...string) (Setup, error) {
	command := ssh.Script(setupScript, paths...)
	command.Secret = true
	output, err := conn.Run(ctx, command)
	if err != nil {
		return Setup{}, fmt.Errorf("read its files: %w", err)
	}
	return parseSetup(parseReport(string(output)))
}

var serverAddress = regexp.MustCompile(`([0-9.]+):[0-9]+\b`)

func parseSetup(r report) (s Setup, err error) {
	s = Setup{
		Hostname: strings.ToLower(r.field("hostname", 0)), CA: r.blob("ca"), Kubeconfig: r.blob("admin"),
		Proxy: proxyOf(r["environment"]), SignsKubelets: r.has("approver"),
		LocalhostAPI: r.has("localhost-api"),
	}
	if r.has("mark") {
		if s.Record, err = parseHostRecord(r.blob("mark")); err != nil {
			return Setup{}, err
		}
		if s.Record.Format > cluster.HostRecordFormat {
			return Setup{}, fmt.Errorf("a newer Pando has written %s; use that one", hostRecordFile)
		}
	}
	networks, _ := r.networks()
	for _, network := range networks {
		s.IPs = append(s.IPs, network.Addr())
	}
	for _, match := range serverAddress.FindAllStringSubmatch(strings.Join(r["server"], "\n"), -1) {
		if ip, err := netip.ParseAddr(match[1]); err == nil && !ip.IsLoopback() && !slices.Contains(s.APIServers, ip) {
			s.APIServers = append(s.APIServers, ip)
		}
	}
	files := r.contents()
	for _, name := range slices.Sorted(maps.Keys(files)) {
		s.add(files[name], files)
	}
	return s, nil
}

func (r report) contents() map[string]SetupFile {
	files := map[string]SetupFile{}
	for _, line := range r["content"] {
		if parts := strings.SplitN(line, " ", 3); len(parts) == 3 {
			content, _ := base64.StdEncoding.DecodeString(strings.TrimPrefix(parts[1], "="))
			files[parts[2]] = SetupFile{
				Path: parts[2], Mode: fmt.Sprintf("%04s", parts[0]), Content: string(content),
				Owned:  slices.Contains(r["owned"], parts[2]),
				Inline: slices.Contains(r["inline"], sha256Hex(string(content))),
			}
		}
	}
	return files
}

// add puts a file under the field of the spec that it comes from, if any.
func (s *Setup) add(f SetupFile, all map[string]SetupFile) {
	folder, name := path.Dir(f.Path), path.Base(f.Path)
	ofRegistry := path.Dir(folder) == registriesDir && (name == "hosts.toml" || name == "ca.crt")
	generated := strings.HasPrefix(all[folder+"/hosts.toml"].Content, header)
	switch {
	case f.Path == sysctlsFile:
		s.Sysctls = map[string]string{}
		for line := range strings.Lines(strings.TrimPrefix(f.Content, header)) {
			key, value, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " = ")
			s.Sysctls[key] = value
		}
	case f.Path == modulesFile:
		s.KernelModules = strings.Fields(strings.TrimPrefix(f.Content, header))
	case f.Path == registryLoginsFile:
		s.RegistryLogins = []byte(f.Content)
	case ofRegistry && (generated || !f.Owned):
		if name == "hosts.toml" && (generated || s.Record.Format == 0) {
			s.Registries = append(s.Registries, SetupRegistry{
				Name: path.Base(folder), Folder: folder, Hosts: f.Content, CA: all[folder+"/ca.crt"].Content,
			})
		}
	case !f.Owned || !isSystemFile(f):
		s.Files = append(s.Files, f)
	}
}

// isSystemFile reports whether Pando writes a file of its own accord.
func isSystemFile(f SetupFile) bool {
	below := func(prefix string) bool { return strings.HasPrefix(f.Path, prefix) }
	return strings.HasPrefix(f.Content, header) || slices.ContainsFunc([]string{
		"/etc/pando/", unitDir + "pando-", unit(containerdService).path, unit(kubeletService).path,
	}, func(prefix string) bool { return below(prefix) && !below(prefix+".d/") })
}

// proxyOf reads lines of NAME=VALUE. As in Go's programs, a name in upper case wins.
func proxyOf(environment []string) (proxy v1alpha1.Proxy) {
	for _, line := range slices.Backward(slices.Sorted(slices.Values(environment))) {
		switch name, value, _ := strings.Cut(line, "="); strings.ToUpper(name) {
		case "HTTP_PROXY":
			proxy.HTTP = value
		case "HTTPS_PROXY":
			proxy.HTTPS = value
		case "NO_PROXY":
			proxy.NoProxy = strings.FieldsFunc(value, func(r rune) bool { return r == ',' || r == ' ' })
		}
	}
	return proxy
}

// inlineEntries lists, for recordOwned, the digests of the files whose content stands in the spec itself.
// An export prints no other file of Pando's, since it may have come from a Secret.
func (n *Node) inlineEntries() (entries []string) {
	for _, f := range slices.Concat(n.poolOf(n.Host).Files, n.Declared.Files) {
		if f.SecretRef == nil {
			entries = append(entries, "inline", sha256Hex(f.Content))
		}
	}
	return entries
}
