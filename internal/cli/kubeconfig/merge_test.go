package kubeconfig

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	certutil "k8s.io/client-go/util/cert"

	"github.com/pando-k8s/pando/internal/cluster/host"
)

func access(name, ca, token string) *clientcmdapi.Config {
	return &clientcmdapi.Config{
		Clusters: map[string]*clientcmdapi.Cluster{
			name: {Server: "https://" + name, CertificateAuthorityData: []byte(ca)},
		},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{name: {Token: token}},
		Contexts:       map[string]*clientcmdapi.Context{name: {Cluster: name, AuthInfo: name}},
		CurrentContext: name,
	}
}

const existing = `apiVersion: v1
kind: Config
current-context: work
clusters:
- {name: work, cluster: {server: "https://work", certificate-authority: certs/ca.pem}}
- {name: edge, cluster: {server: "https://old", certificate-authority-data: Y2E=, proxy-url: "socks5://localhost:1080"}}
users:
- {name: me, user: {exec: {apiVersion: client.authentication.k8s.io/v1, command: login}}}
- {name: edge, user: {token: expired}}
contexts:
- {name: work, context: {cluster: work, user: me}}
- {name: staging, context: {cluster: work, user: me}}
- {name: edge, context: {cluster: edge, user: edge, namespace: shop}}
`

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestRenewingKeepsTheRest(t *testing.T) {
	dir := t.TempDir()
	target, link := filepath.Join(dir, "target"), filepath.Join(dir, "config")
	check(t, os.WriteFile(target, []byte(existing), 0o640))
	check(t, os.Symlink("target", link))
	merged, err := Merge(link, access("edge", "ca", "fresh"))
	if err != nil || merged != (Merged{Path: link}) {
		t.Fatalf("got %+v, %v", merged, err)
	}
	c, err := clientcmd.LoadFromFile(target)
	check(t, err)
	info, err := os.Stat(target)
	check(t, err)
	entries, err := os.ReadDir(dir)
	check(t, err)
	got := fmt.Sprintln(c.CurrentContext, c.Clusters["work"].CertificateAuthority, c.AuthInfos["me"].Exec.Command,
		c.Clusters["edge"].Server, c.Clusters["edge"].ProxyURL, c.AuthInfos["edge"].Token, c.Contexts["edge"].Namespace,
		info.Mode(), entries)
	if want := "work certs/ca.pem login https://edge socks5://localhost:1080 fresh shop -rw-r----- [L config - " +
		"target]\n"; got != want {
		t.Errorf("got  %swant %s", got, want)
	}
}

func TestANewFileIsPrivateAndLosesNoParallelMerge(t *testing.T) {
	path := filepath.Join(t.TempDir(), ".kube", "config")
	t.Setenv("KUBECONFIG", path)
	if merged, err := Merge("", access("first", "ca", "t")); err != nil || merged != (Merged{path, true}) {
		t.Fatalf("got %+v, %v", merged, err)
	}
	var group errgroup.Group
	for i := range 5 {
		group.Go(func() error {
			_, err := Merge(path, access(fmt.Sprint(i), "ca", "t"))
			return err
		})
	}
	check(t, group.Wait())
	c, err := clientcmd.LoadFromFile(path)
	check(t, err)
	if info, _ := os.Stat(path); info.Mode() != 0o600 || len(c.Contexts) != 6 || c.CurrentContext != "first" {
		t.Errorf("got mode %s and %+v", info.Mode(), c)
	}
}

func TestOthersEntriesAreNeverReplaced(t *testing.T) {
	for _, c := range []struct{ file, name, want string }{
		{existing, "edge", "delete-cluster edge"},
		{existing, "staging", `context "staging"`},
		{existing, "me", `for the cluster "work"`},
		{"users: [{name: a, user: {token: [s3cret", "edge", "not a valid kubeconfig"},
	} {
		path := filepath.Join(t.TempDir(), "config")
		check(t, os.WriteFile(path, []byte(c.file), 0o600))
		if _, err := Merge(path, access(c.name, "other ca", "t")); err == nil ||
			!strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want %q", c.name, err, c.want)
		}
		if after, _ := os.ReadFile(path); string(after) != c.file {
			t.Errorf("%s: the file changed", c.name)
		}
	}
}

func TestAClusterIsKnownAcrossRotationsOfItsCA(t *testing.T) {
	newCA := func() string {
		certificate, _, err := certutil.GenerateSelfSignedCertKey("ca", nil, nil)
		check(t, err)
		return string(certificate)
	}
	path := filepath.Join(t.TempDir(), "config")
	mergeWith := func(ca, firstCA string) error {
		config := access("edge", ca, "t")
		Identify(config, host.Fingerprint([]byte(firstCA)))
		_, err := Merge(path, config)
		return err
	}
	first, second, third, other := newCA(), newCA(), newCA(), newCA()
	// The last is what a restore of an early backup brings back.
	for i, ca := range []string{first, first + second, second + first, second, third, first} {
		check(t, mergeWith(ca, first))
		c, err := clientcmd.LoadFromFile(path)
		check(t, err)
		if entry := c.Clusters["edge"]; string(entry.CertificateAuthorityData) != ca ||
			i == 0 && len(entry.Extensions) > 0 {
			t.Errorf("merge %d: got %+v", i, entry)
		}
		for _, othersFirst := range []string{other, second} {
			if err := mergeWith(other, othersFirst); err == nil {
				t.Fatalf("after merge %d, another cluster replaced the entry", i)
			}
		}
	}
}
