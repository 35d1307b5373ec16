package charts_test

import (
	"encoding/base64"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/registry"
)

const password = "hunter2-of-the-repository"

// publish packages three versions of a chart into repo/ with the real Helm.
func (f *fixture) publish() {
	f.write("web/Chart.yaml", "{apiVersion: v2, name: web, version: 0.0.0}")
	f.write("web/templates/c.yaml",
		`{apiVersion: v1, kind: ConfigMap, metadata: {name: web}, data: {v: "{{ .Chart.Version }}"}}`)
	for _, version := range []string{"1.9.0", "1.10.0+build", "2.0.0-rc.1"} {
		f.helm("package ./web -d ./repo --version " + version)
	}
}

func (f *fixture) serveWithPassword(handler http.Handler) *httptest.Server {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, given, _ := r.BasicAuth(); given != password {
			w.Header().Set("WWW-Authenticate", `Basic realm="test"`)
			http.Error(w, "log in", http.StatusUnauthorized)
			return
		}
		handler.ServeHTTP(w, r)
	}))
	f.Cleanup(server.Close)
	return server
}

func (f *fixture) wantVersion(flags, want string) {
	f.Helper()
	if output := f.pando(0, "apply --release web --chart "+flags); strings.Contains(output, password) {
		f.Errorf("the output shows the password: %s", output)
	}
	f.wantField("configmap web", ".data.v", want)
}

func TestARepositoryWithATokenInItsURL(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.publish()
	f.helm("repo index ./repo")
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Query().Get("sig") != password {
			http.Error(w, "no token", http.StatusForbidden)
			return
		}
		http.FileServer(http.Dir(f.dir)).ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	f.wantVersion(server.URL+"/repo/web?sig="+password, "1.10.0+build")
	f.write("top/Chart.yaml", "{apiVersion: v2, name: top, version: 1.0.0, dependencies: "+
		"[{name: web, version: 1.9.0, repository: '"+server.URL+"/repo?sig="+password+"'}]}")
	f.wantVersion("./top", "1.9.0")
}

func TestChartFromARepository(t *testing.T) {
	f := newFixture(t)
	f.publish()
	f.helm("repo index ./repo")
	url := f.serveWithPassword(http.FileServer(http.Dir(f.dir))).URL + "/repo"
	f.wantVersion("./repo/web-1.9.0.tgz", "1.9.0")
	f.withoutWrites(1, "apply --release web --chart "+url+"/web", "401")

	withLogin := strings.Replace(url, "://", "://me:"+password+"@", 1)
	f.wantVersion(withLogin+"/web", "1.10.0+build")
	f.wantVersion(withLogin+"/web-1.9.0.tgz", "1.9.0")
	output := f.withoutWrites(1, "apply --release web --chart "+withLogin+"/wep", `did you mean "web"?`)
	output += f.withoutWrites(1, "apply --release web --chart-version 3 --chart "+withLogin+"/web",
		"there are 2.0.0-rc.1, 1.10.0+build, 1.9.0")
	if strings.Contains(output, password) {
		t.Errorf("an error shows the password: %s", output)
	}

	t.Setenv("HELM_REPOSITORY_CONFIG", f.path("repositories.yaml"))
	f.helm("repo add --repository-config ./repositories.yaml --username me --password " + password + " ours " + url)
	f.wantVersion(url+"/web --chart-version 2.0.0-rc.1", "2.0.0-rc.1")
	f.wantVersion("ours/web --chart-version ~1.9", "1.9.0")

	t.Log("a dependency is downloaded at the version in Chart.lock")
	f.write("top/Chart.yaml",
		"{apiVersion: v2, name: top, version: 1.0.0, dependencies: [{name: web, version: 1.x, repository: '"+url+"'}]}")
	f.wantVersion("./top", "1.10.0+build")
	f.write("top/Chart.lock", "dependencies: [{name: web, version: 1.9.0, repository: '"+url+"'}]")
	f.wantVersion("./top", "1.9.0")

	f.must(os.Rename(f.path("repo/web-2.0.0-rc.1.tgz"), f.path("repo/web-1.9.0.tgz")))
	f.withoutWrites(1, "apply --release web --chart ours/web --chart-version 1.9.0",
		"but the repository's index.yaml says")
}

func TestThePasswordOfARepositoryStaysOnItsHost(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.publish()
	elsewhere := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "" {
			t.Error("another host was sent the password")
		}
		http.FileServer(http.Dir(f.path("repo"))).ServeHTTP(w, r)
	}))
	defer elsewhere.Close()
	f.helm("repo index ./repo --url " + elsewhere.URL)
	url := f.serveWithPassword(http.FileServer(http.Dir(f.path("repo")))).URL
	f.wantVersion(strings.Replace(url, "://", "://me:"+password+"@", 1)+"/web --chart-version 1.9.0", "1.9.0")
}

func TestChartFromARegistry(t *testing.T) {
	f := newFixture(t)
	f.publish()
	host := f.serveWithPassword(registry.New(registry.Logger(log.New(io.Discard, "", 0)))).Listener.Addr().String()
	f.helm("registry login --plain-http --registry-config ./helm.json -u me -p " + password + " " + host)
	for _, version := range []string{"1.9.0", "1.10.0+build", "2.0.0-rc.1"} {
		f.helm("push --plain-http --registry-config ./helm.json ./repo/web-" + version +
			".tgz oci://" + host + "/charts")
	}
	url := "oci://" + host + "/charts/web"
	f.withoutWrites(1, "apply --release web --chart "+url, "401")

	t.Setenv("HELM_REGISTRY_CONFIG", f.path("helm.json"))
	f.wantVersion(url, "1.10.0+build")
	f.wantVersion(url+":2.0.0-rc.1", "2.0.0-rc.1")

	t.Setenv("HELM_REGISTRY_CONFIG", f.path("missing.json"))
	t.Setenv("DOCKER_CONFIG", f.dir)
	f.write("config.json",
		fmt.Sprintf(`{"auths": {%q: {"auth": %q}}}`, host, base64.StdEncoding.EncodeToString([]byte("me:"+password))))
	f.wantVersion(url+" --chart-version 1.9.0", "1.9.0")
	f.wantVersion(url+" --chart-version 1.10.0+build", "1.10.0+build")
}
