package parts

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
)

//go:embed image.go
var imageWriter string

// sources are the places that a bundle's contents come from.
type sources struct {
	debian, kubernetes, containerd, cniPlugins string // folders
	runc, etcd, coreDNS, pause                 string // programs
}

// Folder returns a bundle's contents as loose files: bin/, cni/ and an archive for each image in images/.
func Folder(ctx context.Context, version string) (string, error) {
	r, err := releaseOf(version)
	if err != nil {
		return "", err
	}
	s, err := buildSources(ctx, r)
	if err != nil {
		return "", err
	}
	files, images := s.files(), s.images(r)
	return Cached("folder-"+r.version, []string{fmt.Sprint(files, images), imageWriter}, func(dir string) error {
		for _, folder := range []string{"bin", "cni", "images"} {
			if err := os.Mkdir(filepath.Join(dir, folder), 0o755); err != nil {
				return err
			}
		}
		for name, source := range files {
			if err := os.Link(source, filepath.Join(dir, name)); err != nil {
				return err
			}
		}
		for name, image := range images {
			if err := image.save(filepath.Join(dir, "images", name+".tar"), s.debian); err != nil {
				return fmt.Errorf("image %s: %w", image.name, err)
			}
		}
		return nil
	})
}

// buildSources compiles one program at a time, while the downloads go on.
func buildSources(ctx context.Context, r release) (sources, error) {
	var s sources
	var errs [8]error
	var downloads sync.WaitGroup
	downloads.Go(func() { s.debian, errs[0] = debianPrograms(ctx) })
	downloads.Go(func() { s.kubernetes, errs[1] = Kubernetes(ctx, r.version) })
	s.etcd, errs[2] = Etcd(ctx, r.version)
	s.coreDNS, errs[3] = goTool{module: "lab-coredns", args: []string{"."}}.program(ctx, "lab-coredns")
	s.pause, errs[4] = goTool{module: "lab-pause", args: []string{"."}}.program(ctx, "lab-pause")
	if r.module != "" {
		s.containerd, errs[5] = Containerd(ctx)
		s.runc, errs[6] = Runc(ctx, BundledRunc)
		s.cniPlugins, errs[7] = cniPlugins(ctx)
	}
	downloads.Wait()
	if r.module == "" {
		s.containerd, s.runc, s.cniPlugins = s.debian+"/usr/bin", s.debian+"/usr/sbin/runc", s.debian+"/usr/lib/cni"
	}
	return s, errors.Join(errs[:]...)
}

func (s sources) files() map[string]string {
	files := map[string]string{"bin/runc": s.runc}
	for _, name := range []string{"kubeadm", "kubelet", "kubectl"} {
		files["bin/"+name] = s.kubernetes + "/" + name
	}
	for _, name := range []string{"containerd", "containerd-shim-runc-v2", "ctr"} {
		files["bin/"+name] = s.containerd + "/" + name
	}
	for _, name := range []string{"bridge", "host-local", "loopback", "portmap", "ptp"} {
		files["cni/"+name] = s.cniPlugins + "/" + name
	}
	return files
}

func (s sources) images(r release) map[string]image {
	images := map[string]image{
		"etcd": {
			name:     "registry.k8s.io/etcd:" + r.etcd,
			programs: map[string]string{"usr/local/bin/etcd": s.etcd},
		},
		"coredns": {
			name: "registry.k8s.io/coredns/coredns:" + r.coreDNS, entrypoint: "/coredns",
			programs: map[string]string{"coredns": s.coreDNS},
		},
		"pause": {
			name: PauseImage(r.version), entrypoint: "/pause",
			programs: map[string]string{"pause": s.pause, "bin/busybox": s.debian + "/bin/busybox"},
			links: linksTo("busybox", "bin/",
				"sh", "cat", "echo", "hostname", "httpd", "nc", "nslookup", "sleep", "wget"),
		},
		"haproxy": haproxyImage(s.debian, "2.6"),
	}
	for _, name := range []string{"kube-apiserver", "kube-controller-manager", "kube-scheduler", "kube-proxy"} {
		images[name] = image{
			name:     "registry.k8s.io/" + name + ":" + r.version,
			programs: map[string]string{"usr/local/bin/" + name: s.kubernetes + "/" + name},
		}
	}
	proxy := images["kube-proxy"]
	proxy.programs["usr/sbin/nft"] = s.debian + "/usr/sbin/nft"
	proxy.programs["usr/sbin/xtables-nft-multi"] = s.debian + "/usr/sbin/xtables-nft-multi"
	proxy.links = linksTo("xtables-nft-multi", "usr/sbin/",
		"iptables", "iptables-save", "iptables-restore", "ip6tables", "ip6tables-save", "ip6tables-restore")
	extensions, _ := filepath.Glob(s.debian + "/usr/" + libraryFolder + "/xtables/*.so")
	for _, extension := range extensions {
		proxy.programs[strings.TrimPrefix(extension, s.debian+"/")] = extension
	}
	images["kube-proxy"] = proxy
	return images
}

func linksTo(target, folder string, names ...string) map[string]string {
	links := map[string]string{}
	for _, name := range names {
		links[folder+name] = target
	}
	return links
}
