package bundle

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"log"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"golang.org/x/sync/errgroup"
)

const kubeletPath = "/k8s/release/v1.34.3/bin/linux/amd64/kubelet"

// officialFiles lays out the download sites as their projects do, below /k8s and /github.
func officialFiles(archs ...string) map[string][]byte {
	files := map[string][]byte{}
	runcSums := "-----BEGIN PGP SIGNED MESSAGE-----\nHash: SHA256\n\n"
	for _, arch := range archs {
		for _, name := range []string{"kubeadm", "kubelet", "kubectl"} {
			at := "/k8s/release/v1.34.3/bin/linux/" + arch + "/" + name
			files[at], files[at+".sha256"] = program(arch, name), []byte(blobOf(program(arch, name)).SHA256)
		}
		archive := func(at, suffix string, names ...string) {
			members := map[string][]byte{"./LICENSE": []byte("Apache")}
			for _, name := range names {
				members[name] = program(arch, name)
			}
			at = "/github/" + strings.ReplaceAll(at, "ARCH", arch)
			files[at] = gzipped(tarOf(members))
			files[at+suffix] = fmt.Appendf(nil, "%s  %s\n", blobOf(files[at]).SHA256, path.Base(at))
		}
		archive("containerd/containerd/releases/download/v2.3.8/containerd-static-2.3.8-linux-ARCH.tar.gz",
			".sha256sum",
			"bin/containerd", "bin/containerd-shim-runc-v2", "bin/containerd-stress", "bin/ctr")
		archive("containernetworking/plugins/releases/download/v1.10.0/cni-plugins-linux-ARCH-v1.10.0.tgz", ".sha256",
			"./bridge", "./host-local", "./loopback", "./portmap", "./macvlan")
		archive("kubernetes-sigs/cri-tools/releases/download/v1.34.0/crictl-v1.34.0-linux-ARCH.tar.gz",
			".sha256", "crictl")
		files["/github/opencontainers/runc/releases/download/v1.5.4/runc."+arch] = program(arch, "runc")
		runcSums += blobOf(program(arch, "runc")).SHA256 + "  runc." + arch + "\n"
	}
	files["/github/opencontainers/runc/releases/download/v1.5.4/runc.sha256sum"] = []byte(runcSums)
	return files
}

// mirror is a file server and a registry on loopback, behind a password.
type mirror struct {
	host   string
	source Source

	mu       sync.Mutex
	requests []string
	// fault may answer in place of the server, and then returns true.
	fault func(w http.ResponseWriter, r *http.Request, content []byte) bool
}

const mirrorPassword = "hunter2"

func startMirror(t *testing.T) *mirror {
	t.Helper()
	m := new(mirror)
	files := officialFiles("amd64", "arm64")
	images := registry.New(registry.Logger(log.New(io.Discard, "", 0)))
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, password, _ := r.BasicAuth(); password != mirrorPassword {
			w.Header().Set("WWW-Authenticate", `Basic realm="mirror"`)
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		content, found := files[r.URL.Path]
		if strings.Contains(r.URL.Path, "/blobs/sha256:") && r.Method == http.MethodGet {
			whole := httptest.NewRecorder()
			images.ServeHTTP(whole, httptest.NewRequestWithContext(r.Context(), r.Method, r.URL.Path, nil))
			content, found = whole.Body.Bytes(), true
		}
		m.mu.Lock()
		m.requests = append(m.requests, strings.TrimSpace(r.URL.Path+" "+r.Header.Get("Range")))
		fault := m.fault
		m.mu.Unlock()
		switch {
		case found && fault != nil && fault(w, r, content):
		case found:
			http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(content))
		default:
			images.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(server.Close)
	m.host = strings.TrimPrefix(server.URL, "http://")
	base := "http://me:" + mirrorPassword + "@" + m.host
	m.source = Source{CacheDir: t.TempDir(), Transport: onlyTo(m.host), Mirrors: map[string]string{
		"dl.k8s.io": base + "/k8s", "github.com": base + "/github/",
		"registry.k8s.io": base + "/registry.k8s.io", "docker.io": base + "/v2/docker.io",
	}}
	for _, image := range imageNames() {
		m.push(t, image, image, "amd64", "arm64", "s390x")
	}
	m.reset(nil)
	return m
}

func (m *mirror) push(t *testing.T, image, content string, archs ...string) {
	t.Helper()
	check(t, remote.WriteIndex(must(name.ParseReference(m.host+"/"+image)), testIndex(t, content, archs...),
		remote.WithAuth(&authn.Basic{Username: "me", Password: mirrorPassword})))
}

// reset sets the fault, and returns the requests since the last call.
func (m *mirror) reset(fault func(http.ResponseWriter, *http.Request, []byte) bool) []string {
	m.mu.Lock()
	defer m.mu.Unlock()
	requests := m.requests
	m.requests, m.fault = nil, fault
	return requests
}

// onlyTo keeps a test that forgot a mirror away from the real sites.
type onlyTo string

func (host onlyTo) RoundTrip(r *http.Request) (*http.Response, error) {
	if r.URL.Host != string(host) {
		return nil, fmt.Errorf("a request for %s", r.URL.Host)
	}
	return http.DefaultTransport.RoundTrip(r)
}

func sendPart(w http.ResponseWriter, content []byte) {
	w.Header().Set("Content-Length", fmt.Sprint(len(content)))
	_, _ = w.Write(content[:40])
	_ = http.NewResponseController(w).Flush()
}

func TestDownloadsForBothArchitectures(t *testing.T) {
	t.Parallel()
	m := startMirror(t)
	m.push(t, "docker.io/cni/agent:v1", "agent", "amd64", "arm64")
	pinned := "docker.io/cni/agent@" + must(testIndex(t, "agent", "amd64", "arm64").Digest()).String()
	var mu sync.Mutex
	last := map[string]Progress{}
	m.source.OnProgress = func(p Progress) {
		mu.Lock()
		defer mu.Unlock()
		last[p.Name] = p
	}
	m.reset(nil)
	request := Request{Archs: []string{"arm64", "amd64"}, Images: []string{strings.Replace(pinned, "@", ":v1@", 1)}}
	b, err := build(t, request, m.source)
	check(t, err)
	for _, arch := range request.Archs {
		p := must(b.Platform(arch))
		checkImages(t, b, p)
		if addon, _ := p.Image(Addon); addon.Name != pinned ||
			addon.Digest != must(testImage(t, arch, "agent").Digest()).String() {
			t.Errorf("the addon's image is %+v", addon)
		}
		if file, _ := p.File("bin/runc"); file.blob() != blobOf(program(arch, "runc")) || len(p.Files) != 13 {
			t.Errorf("got files %+v", p.Files)
		}
	}
	for _, p := range last {
		if !p.Finished || p.Done != p.Total || p.Total == 0 {
			t.Errorf("progress ended at %+v", p)
		}
	}
	if len(last) != 2*7+9+1 {
		t.Errorf("progress for %q", slices.Sorted(maps.Keys(last)))
	}
	unwanted := must(testImage(t, "s390x", imageNames()[0]).Digest()).Hex
	if requests := strings.Join(m.reset(nil), "\n"); strings.Contains(requests, unwanted) {
		t.Error("an architecture that nobody asked for was pulled")
	}

	must(build(t, request, m.source))
	for _, path := range m.reset(nil) {
		if strings.Contains(path, "/blobs/") || path == kubeletPath {
			t.Errorf("a second build downloaded %s", path)
		}
	}
}

func TestDownloadsSurviveABadLine(t *testing.T) {
	t.Parallel()
	m := startMirror(t)
	var seen sync.Map
	m.reset(func(w http.ResponseWriter, r *http.Request, content []byte) bool {
		if _, again := seen.LoadOrStore(r.URL.Path, true); again {
			return false
		}
		if strings.HasSuffix(r.URL.Path, "kubeadm") {
			w.WriteHeader(http.StatusServiceUnavailable)
			return true
		}
		sendPart(w, content)
		panic(http.ErrAbortHandler)
	})
	must(build(t, Request{}, m.source))
	requests := m.reset(nil)
	layer := must(must(testImage(t, "amd64", imageNames()[0]).Layers())[1].Digest())
	for _, want := range []string{kubeletPath, "/v2/registry.k8s.io/kube-apiserver/blobs/" + layer.String()} {
		if !slices.Contains(requests, want+" bytes=40-") {
			t.Errorf("%s was not resumed", want)
		}
	}
}

func TestAnInterruptedBuildGoesOn(t *testing.T) {
	t.Parallel()
	m := startMirror(t)
	ctx, interrupt := context.WithCancel(t.Context())
	m.reset(func(w http.ResponseWriter, r *http.Request, content []byte) bool {
		if r.URL.Path == kubeletPath {
			sendPart(w, content)
			<-r.Context().Done()
		}
		return r.URL.Path == kubeletPath
	})
	source := m.source
	source.OnProgress = func(p Progress) {
		if p.Name == "kubelet (amd64)" && p.Done == 40 {
			interrupt()
		}
	}
	_, err := Cached(ctx, Request{Kubernetes: version}, source)
	wantError(t, err, context.Canceled.Error())

	m.reset(nil)
	var group errgroup.Group
	for range 3 {
		group.Go(func() error {
			b, err := Cached(t.Context(), Request{Kubernetes: version}, m.source)
			if err != nil {
				return err
			}
			defer b.Close()
			return b.Verify(t.Context())
		})
	}
	check(t, group.Wait())
	if requests := m.reset(nil); !slices.Contains(requests, kubeletPath+" bytes=40-") ||
		slices.Contains(requests, kubeletPath) {
		t.Errorf("the kubelet was not resumed: %q", requests)
	}
	check(t, must(Cached(t.Context(), Request{Kubernetes: "1.34.3"}, m.source)).Close())
	if requests := m.reset(nil); len(requests) > 0 {
		t.Errorf("a cached bundle took the requests %q", requests)
	}
}

func TestADamagedCacheIsRepaired(t *testing.T) {
	t.Parallel()
	m := startMirror(t)
	cached := must(Cached(t.Context(), Request{Kubernetes: version}, m.source))
	check(t, cached.Close())
	write(t, cached.Path, bytes.Replace(must(os.ReadFile(cached.Path)), []byte("kubelet v"), []byte("kubelet w"), 1))
	for i, file := range must(filepath.Glob(m.source.CacheDir + "/downloads/*")) {
		content := must(os.ReadFile(file))
		content[0]++
		write(t, file, [][]byte{content, content[:10], append(content, 0)}[i%3])
	}
	cached = must(Cached(t.Context(), Request{Kubernetes: version}, m.source))
	defer cached.Close()
	check(t, cached.Verify(t.Context()))
}

func TestBadDownloadsAreRefused(t *testing.T) {
	t.Parallel()
	m := startMirror(t)
	m.push(t, "docker.io/library/old:1", "old", "amd64")
	replacing := func(part, with string) func(http.ResponseWriter, *http.Request, []byte) bool {
		return func(w http.ResponseWriter, r *http.Request, _ []byte) bool {
			if !strings.HasSuffix(r.URL.Path, part) {
				return false
			}
			_, _ = io.WriteString(w, with)
			return true
		}
	}
	layer := must(must(testImage(t, "amd64", imageNames()[0]).Layers())[1].Digest()).Hex
	for _, c := range []struct {
		name    string
		request Request
		fault   func(http.ResponseWriter, *http.Request, []byte) bool
		want    []string
	}{
		{"a changed program", Request{}, replacing("kubelet", "other"), []string{kubeletPath, "not the published"}},
		{"a changed layer", Request{}, replacing(layer, strings.Repeat("x", 1<<20)),
			[]string{"pull registry.k8s.io/kube-apiserver", "not the published"}},
		{"a login page for a checksum", Request{}, replacing("runc.sha256sum", "<html>"),
			[]string{"no SHA-256 for runc.amd64"}},
		{"no such version", Request{Components: Components{Runc: "v0.0.1"}}, nil,
			[]string{"download/v0.0.1/runc", "404"}},
		{"an unknown minor", Request{Kubernetes: "v1.99.0"}, nil, []string{"v1.33 to v1.37"}},
		{"no such image", Request{Images: []string{"nginx"}}, nil, []string{"pull docker.io/library/nginx:latest"}},
		{"an image for one architecture", Request{Archs: []string{"arm64"}, Images: []string{"old:1"}}, nil,
			[]string{"old:1: it is not published for linux/arm64"}},
	} {
		t.Run(c.name, func(t *testing.T) {
			m.reset(c.fault)
			source := m.source
			source.CacheDir = ""
			_, err := build(t, c.request, source)
			wantError(t, err, c.want...)
			if strings.Contains(fmt.Sprint(err), mirrorPassword) {
				t.Errorf("%q shows the password", err)
			}
		})
	}
}

func TestABundleWithoutHAProxyNeedsNoDockerHub(t *testing.T) {
	m := startMirror(t)
	m.source.Mirrors["docker.io"] = m.source.Mirrors["dl.k8s.io"] + "/no-registry"
	b := must(build(t, Request{WithoutHAProxy: true}, m.source))
	if _, found := b.Platforms[0].Image(HAProxy); found {
		t.Error("it has HAProxy")
	}
}
