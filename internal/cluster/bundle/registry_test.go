package bundle

import (
	"errors"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	"github.com/google/go-containerregistry/pkg/v1/remote"
)

// publicRegistry serves one image to anyone, until it is told to refuse some paths.
type publicRegistry struct {
	image      string
	downloader *downloader
	refusal    atomic.Pointer[refusal]
}

type refusal struct {
	pathPart string
	status   int
}

func startPublicRegistry(t *testing.T) *publicRegistry {
	t.Helper()
	p, images := new(publicRegistry), registry.New(registry.Logger(log.New(io.Discard, "", 0)))
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if refused := p.refusal.Load(); refused != nil && strings.Contains(r.URL.Path, refused.pathPart) {
			w.WriteHeader(refused.status)
			return
		}
		images.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	host := strings.TrimPrefix(server.URL, "http://")
	p.image = host + "/library/haproxy:3"
	check(t, remote.WriteIndex(must(name.ParseReference(p.image)), testIndex(t, "haproxy", "amd64")))
	p.downloader = must(newDownloader(Source{CacheDir: t.TempDir(), Transport: onlyTo(host)}))
	return p
}

func (p *publicRegistry) pull(t *testing.T) error {
	_, err := p.downloader.pull(t.Context(), p.image, []string{"amd64"})
	return err
}

func TestAMissingCredentialHelperStopsNoPublicPull(t *testing.T) {
	p, dir := startPublicRegistry(t), t.TempDir()
	write(t, filepath.Join(dir, "config.json"), []byte(`{"credsStore": "not-installed"}`))
	t.Setenv("DOCKER_CONFIG", dir)
	check(t, p.pull(t))

	p.refusal.Store(&refusal{"/manifests/", http.StatusUnauthorized})
	wantError(t, p.pull(t), "401", "docker-credential-not-installed")
}

func TestARateLimitNamesTheWayOut(t *testing.T) {
	t.Setenv("DOCKER_CONFIG", t.TempDir())
	for _, part := range []string{"/v2/", "/manifests/", "/blobs/"} {
		p := startPublicRegistry(t)
		p.refusal.Store(&refusal{part, http.StatusTooManyRequests})
		err := p.pull(t)
		wantError(t, err, "429", "try again later")
		if limited, ok := errors.AsType[*RateLimitError](err); !ok ||
			!strings.HasPrefix(p.image, limited.Registry+"/") {
			t.Errorf("%v does not name the registry", err)
		}
	}
}
