//go:build linux

package lab

import (
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"path/filepath"
	"testing"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/tarball"

	"github.com/pando-k8s/pando/test/lab/parts"
)

// StartPrivateRegistry serves, to the hosts and only with the login, the image team/app:1, which has /bin/busybox.
// It returns its address. It speaks plain HTTP.
func (l *Lab) StartPrivateRegistry(t testing.TB, version string, login authn.Basic) string {
	t.Helper()
	folder, err := parts.Folder(t.Context(), version)
	require(t, err)
	return l.StartRegistry(t, filepath.Join(folder, "images", "pause.tar"), "team/app:1", login)
}

// StartRegistry serves the image in an archive to the hosts, over plain HTTP and as repositoryAndTag, and returns
// its address. With the zero login it asks for none.
func (l *Lab) StartRegistry(t testing.TB, archive, repositoryAndTag string, login authn.Basic) string {
	t.Helper()
	listener, err := l.Listen(t.Context(), netip.MustParseAddrPort(networks()[0].gateway()+":0"))
	require(t, err)
	images := registry.New(registry.Logger(log.New(io.Discard, "", 0)))
	guarded := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if user, password, _ := r.BasicAuth(); user != login.Username || password != login.Password {
			w.Header().Set("WWW-Authenticate", `Basic realm="lab"`)
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		images.ServeHTTP(w, r)
	})
	server := &httptest.Server{Listener: listener, Config: &http.Server{Handler: guarded}}
	server.Start()
	t.Cleanup(server.Close)

	image, err := tarball.ImageFromPath(archive, nil)
	require(t, err)
	ref, err := name.ParseReference(listener.Addr().String()+"/"+repositoryAndTag, name.Insecure)
	require(t, err)
	transport := &http.Transport{DialContext: l.DialContext}
	require(t, remote.Write(ref, image, remote.WithAuth(&login), remote.WithTransport(transport)))
	return listener.Addr().String()
}
