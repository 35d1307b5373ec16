package addon

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"context"
	"crypto/ed25519"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/static"
	"github.com/google/go-containerregistry/pkg/v1/types"
	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"

	"github.com/pando-k8s/pando/api/v1alpha1"
	"github.com/pando-k8s/pando/internal/addon/chart"
	"github.com/pando-k8s/pando/manifest"
)

// files has contents by name. One that starts with "-> " is a symbolic link.
type files map[string]string

// site is one server with a Git repository at /repo, a registry, and plain files below /charts/.
type site struct {
	*testing.T
	*httptest.Server
	dir     string
	fetcher Fetcher
	secrets map[string]files

	mu       sync.Mutex
	password string
	requests []string
}

func newSite(t *testing.T) *site {
	s := &site{T: t, dir: t.TempDir(), secrets: map[string]files{}}
	program, err := exec.LookPath("git")
	s.must(err)
	mux := http.NewServeMux()
	mux.Handle("/repo/", &cgi.Handler{Path: program, Args: []string{"http-backend"}, Stderr: io.Discard,
		Env: []string{"GIT_PROJECT_ROOT=" + s.dir, "GIT_HTTP_EXPORT_ALL=1"}})
	mux.Handle("/v2/", registry.New(registry.Logger(log.New(io.Discard, "", 0))))
	mux.Handle("/charts/", http.FileServer(http.Dir(s.dir)))
	s.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.mu.Lock()
		want := s.password
		s.requests = append(s.requests, r.Method+" "+r.URL.Path)
		s.mu.Unlock()
		if _, password, _ := r.BasicAuth(); want != "" && password != want {
			w.Header().Set("WWW-Authenticate", `Basic realm="site"`)
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		mux.ServeHTTP(w, r)
	}))
	t.Cleanup(s.Close)
	s.fetcher.Object = func(_ context.Context, kind, name string) (Data, error) {
		data := Data{Name: kind + " " + name, Files: map[string][]byte{}, Salt: name}
		for key, text := range s.secrets[name] {
			data.Files[key] = []byte(text)
		}
		return data, nil
	}
	return s
}

func (s *site) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s *site) host() string { return s.Listener.Addr().String() }

func (s *site) requirePassword(password string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.password = password
}

// takeRequests returns those since the last call.
func (s *site) takeRequests() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	requests := strings.Join(s.requests, ", ")
	s.requests = nil
	return requests
}

func (s *site) write(dir string, content files) {
	s.Helper()
	for name, text := range content {
		path := filepath.Join(s.dir, dir, name)
		s.must(os.MkdirAll(filepath.Dir(path), 0o755))
		if target, isLink := strings.CutPrefix(text, "-> "); isLink {
			s.must(os.Symlink(target, path))
		} else {
			s.must(os.WriteFile(path, []byte(strings.ReplaceAll(text, "$HOST", s.host())), 0o644))
		}
	}
}

func (s *site) git(args ...string) string {
	s.Helper()
	cmd := exec.CommandContext(s.Context(), "git",
		append([]string{"-c", "user.name=Test", "-c", "user.email=test@example.com"}, args...)...)
	cmd.Dir, cmd.Env = filepath.Join(s.dir, "repo"), append(os.Environ(), "GIT_CONFIG_GLOBAL="+os.DevNull)
	output, err := cmd.CombinedOutput()
	if err != nil {
		s.Fatalf("git %s: %v: %s", args, err, output)
	}
	return strings.TrimSpace(string(output))
}

func (s *site) commit(content files) (id string) {
	s.Helper()
	s.write("repo", content)
	s.git("init", "-q", "-b", "main")
	s.git("add", ".")
	s.git("commit", "-qm", "Change")
	return s.git("rev-parse", "HEAD")
}

func (s *site) archive(dir string, content files) []byte {
	var out bytes.Buffer
	zipped := gzip.NewWriter(&out)
	w := tar.NewWriter(zipped)
	for name, text := range content {
		header := &tar.Header{Name: dir + name, Mode: 0o644, Size: int64(len(text))}
		if target, isLink := strings.CutPrefix(text, "-> "); isLink {
			header.Typeflag, header.Linkname, header.Size, text = tar.TypeSymlink, target, 0, ""
		}
		s.must(w.WriteHeader(header))
		_, err := io.WriteString(w, text)
		s.must(err)
	}
	s.must(errors.Join(w.Close(), zipped.Close()))
	return out.Bytes()
}

const (
	fluxLayer  = "application/vnd.cncf.flux.content.v1.tar+gzip"
	chartLayer = "application/vnd.cncf.helm.chart.content.v1.tar+gzip"
)

func (s *site) push(tag string, layer types.MediaType, data []byte) (digest string) {
	s.Helper()
	base := mutate.ConfigMediaType(mutate.MediaType(empty.Image, types.OCIManifestSchema1),
		"application/vnd.cncf.flux.config.v1+json")
	image, err := mutate.AppendLayers(base, static.NewLayer(data, layer))
	s.must(err)
	ref, err := name.ParseReference(s.host() + "/" + tag)
	s.must(err)
	s.must(remote.Write(ref, image))
	sum, err := image.Digest()
	s.must(err)
	return sum.String()
}

// publish makes these the versions of the chart web in the repository at /charts.
func (s *site) publish(template string, versions ...string) {
	index := "entries:\n  web:\n"
	for _, version := range versions {
		file := "web-" + version + ".tgz"
		s.write("charts", files{file: string(s.archive("web/", chartFiles("", version, template)))})
		index += fmt.Sprintf("  - {version: %s, urls: [%s]}\n", version, file)
	}
	s.write("charts", files{"index.yaml": index})
}

func chartFiles(dir, version, template string) files {
	return files{
		dir + "Chart.yaml":         "{apiVersion: v2, name: web, version: " + version + "}",
		dir + "values.yaml":        "{replicas: 1, tag: latest}",
		dir + "templates/all.yaml": template,
	}
}

func configMap(name, data string) string {
	return "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: " + name + "\ndata:\n  a: " + data + "\n"
}

// serveSSH runs the commands of the user with the key that it returns through git-shell.
func (s *site) serveSSH() (address string, secret files) {
	_, private, err := ed25519.GenerateKey(nil)
	s.must(err)
	key, err := ssh.NewSignerFromKey(private)
	s.must(err)
	config := &ssh.ServerConfig{PublicKeyCallback: func(_ ssh.ConnMetadata, k ssh.PublicKey) (*ssh.Permissions, error) {
		if !bytes.Equal(k.Marshal(), key.PublicKey().Marshal()) {
			return nil, errors.New("unknown key")
		}
		return &ssh.Permissions{}, nil
	}}
	config.AddHostKey(key)
	listener, err := new(net.ListenConfig).Listen(s.Context(), "tcp", "127.0.0.1:0")
	s.must(err)
	s.Cleanup(func() { _ = listener.Close() })
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go s.serveGitShell(conn, config)
		}
	}()
	block, err := ssh.MarshalPrivateKey(private, "")
	s.must(err)
	address = listener.Addr().String()
	return address, files{
		"ssh-privatekey": string(pem.EncodeToMemory(block)),
		"known_hosts":    knownhosts.Line([]string{address}, key.PublicKey()),
	}
}

func (s *site) serveGitShell(conn net.Conn, config *ssh.ServerConfig) {
	defer conn.Close()
	_, channels, global, err := ssh.NewServerConn(conn, config)
	if err != nil {
		return
	}
	go ssh.DiscardRequests(global)
	for offered := range channels {
		channel, requests, err := offered.Accept()
		if err != nil {
			return
		}
		request := <-requests
		var payload struct{ Command string }
		_ = request.Reply(ssh.Unmarshal(request.Payload, &payload) == nil, nil)
		cmd := exec.CommandContext(s.Context(), "git", "shell", "-c", payload.Command)
		cmd.Stdout, cmd.Stderr = channel, channel.Stderr()
		stdin, _ := cmd.StdinPipe()
		go func() { _, _ = io.Copy(stdin, channel); _ = stdin.Close() }()
		_ = cmd.Run()
		_ = channel.Close()
	}
}

// try fetches a spec in YAML, in which $HOST is the site.
func (s *site) try(spec string, last *Fetched) (*Fetched, error) {
	s.Helper()
	var decoded v1alpha1.AddonSpec
	s.must(manifest.Decode("spec", []byte(strings.ReplaceAll(spec, "$HOST", s.host())), &decoded))
	return s.fetcher.Fetch(s.Context(), &decoded, last)
}

func (s *site) fetch(spec string, last *Fetched) *Fetched {
	s.Helper()
	fetched, err := s.try(spec, last)
	s.must(err)
	return fetched
}

func target(name string, labels map[string]string) Target {
	return Target{
		Name: name, Labels: labels, Cluster: chart.Cluster{Capabilities: chart.Capabilities{KubeVersion: "v1.34.0"}},
	}
}

func (s *site) render(fetched *Fetched, to Target) *Content {
	s.Helper()
	content, err := fetched.Render(s.Context(), to)
	s.must(err)
	return content
}

// expect compares what a cluster gets with a text such as "web/a=1 b=2": each ConfigMap's name and its key a.
func (s *site) expect(fetched *Fetched, want string) {
	s.Helper()
	if got := summarize(s.render(fetched, target("c1", nil))); got != want {
		s.Errorf("got %s, want %s", got, want)
	}
}

func summarize(content *Content) string {
	var all []string
	for _, object := range content.Objects() {
		data, _ := object.Object["data"].(map[string]any)
		all = append(all, fmt.Sprintf("%s=%v", filepath.Join(object.GetNamespace(), object.GetName()), data["a"]))
	}
	return strings.Join(all, " ")
}

// refuses requires an error from fetching or rendering that has all of want, and nothing secret.
func (s *site) refuses(spec string, want ...string) {
	s.Helper()
	fetched, err := s.try(spec, nil)
	if err == nil {
		_, err = fetched.Render(s.Context(), target("c1", nil))
	}
	for _, text := range want {
		if err == nil || !strings.Contains(err.Error(), text) || strings.Contains(err.Error(), "s3cret") {
			s.Errorf("%s: got %v, want %q", spec, err, text)
		}
	}
}
