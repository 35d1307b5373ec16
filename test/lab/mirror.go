//go:build linux

package lab

import (
	"crypto/sha256"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"os"
	"path"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/tarball"

	"github.com/pando-k8s/pando/test/lab/parts"
)

// Mirror stands in for the official download sites and registries, where only the lab's commands can
// reach it. What it serves is as near to theirs as can be built: containerd 2 in its release archive,
// and images with compressed layers behind an index.
type Mirror struct {
	URL string
	// Flags point a command at the mirror.
	Flags []string
	// PinnedImage names an image with /bin/busybox by the digest of its index, as addons often do.
	PinnedImage string
}

// StartMirror serves a Kubernetes version until the test ends.
func (l *Lab) StartMirror(t testing.TB, version string) Mirror {
	t.Helper()
	folder, err := parts.Folder(t.Context(), version)
	require(t, err)
	listener, err := l.Listen(t.Context(), netip.MustParseAddrPort("127.0.0.1:0"))
	require(t, err)
	images := registry.New(registry.Logger(log.New(io.Discard, "", 0)))
	mux := http.NewServeMux()
	mux.Handle("/", releaseFiles(t, folder))
	mux.HandleFunc("/v2/", func(w http.ResponseWriter, r *http.Request) {
		// Each repository has one image, whatever the tag that is asked for.
		if repository, tag, ok := strings.Cut(r.URL.Path, "/manifests/"); ok && !strings.HasPrefix(tag, "sha256:") {
			r.URL.Path = repository + "/manifests/only"
		}
		images.ServeHTTP(w, r)
	})
	server := &httptest.Server{Listener: listener, Config: &http.Server{Handler: mux}}
	server.Start()
	t.Cleanup(server.Close)

	m := Mirror{URL: server.URL}
	for _, site := range []string{"dl.k8s.io", "github.com", "registry.k8s.io", "docker.io"} {
		m.Flags = append(m.Flags, "--mirror", site+"="+server.URL)
	}
	push := func(archive, repository string) v1.Hash {
		image, err := tarball.ImageFromPath(filepath.Join(folder, "images", archive+".tar"), nil)
		require(t, err)
		platform := v1.Descriptor{Platform: &v1.Platform{OS: "linux", Architecture: "amd64"}}
		index := mutate.AppendManifests(empty.Index, mutate.IndexAddendum{Add: image, Descriptor: platform})
		ref, err := name.ParseReference(listener.Addr().String() + "/" + repository)
		require(t, err)
		require(t, remote.WriteIndex(ref, index, remote.WithTransport(&http.Transport{DialContext: l.DialContext})))
		digest, err := index.Digest()
		require(t, err)
		return digest
	}
	for _, repository := range []string{
		"kube-apiserver", "kube-controller-manager", "kube-scheduler", "kube-proxy", "etcd", "pause",
		"coredns/coredns", "library/haproxy",
	} {
		push(path.Base(repository), repository)
	}
	m.PinnedImage = "lab/busybox:1@" + push("pause", "lab/busybox").String()
	return m
}

// releaseFiles serves programs, their archives and their checksums by the start of the file's name.
func releaseFiles(t testing.TB, folder string) http.HandlerFunc {
	t.Helper()
	containerd, err := parts.Containerd(t.Context())
	require(t, err)
	files := map[string]string{}
	for _, program := range []string{"kubeadm", "kubelet", "kubectl", "runc"} {
		files[program] = filepath.Join(folder, "bin", program)
	}
	// crictl is optional, and not to be had: its archive is empty.
	for project, content := range map[string]string{
		"containerd": containerd, "cni": filepath.Join(folder, "cni"), "crictl": t.TempDir(),
	} {
		files[project] = filepath.Join(t.TempDir(), "archive")
		require(t, parts.Run(t.Context(), "tar", "--use-compress-program", "gzip -1", "-cf", files[project],
			"-C", content, "."))
	}
	return func(w http.ResponseWriter, r *http.Request) {
		base := path.Base(r.URL.Path)
		file := files[base[:strings.IndexAny(base+".", ".-")]]
		content, err := os.ReadFile(file)
		switch {
		case err != nil:
			http.NotFound(w, r)
		case strings.Contains(base, ".sha256"):
			fmt.Fprintf(w, "%x\n", sha256.Sum256(content))
		default:
			http.ServeFile(w, r, file)
		}
	}
}
