package host

import (
	"encoding/base64"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/pando-k8s/pando/api/v1alpha1"
	"github.com/pando-k8s/pando/internal/cluster"
)

func encoded(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }

func TestADropInKeepsContainerdsOwnSettings(t *testing.T) {
	const (
		runtime  = "[plugins.'io.containerd.cri.v1.runtime']\n"
		runc     = "[plugins.'io.containerd.cri.v1.runtime'.containerd.runtimes.runc]\n"
		defaults = "version = 3\n" + runtime + "enable_unprivileged_ports = true\ndrain = '5m0s'\n" +
			runc + "base_runtime_spec = ''\noptions = {BinaryName = ''}\n"
		live = "version = 4\n" + runtime + "enable_unprivileged_ports = false\ndrain = '5m'\n" +
			runc + "base_runtime_spec = '/etc/containerd/cri-base.json'\n" +
			"options = {BinaryName = '/usr/local/bin/runc'}\n"
	)
	r := report{
		"containerd-version":  {"containerd github.com/containerd/containerd/v2 v2.3.4 abc"},
		"containerd-defaults": {encoded(defaults)}, "containerd-config": {encoded(live)},
	}
	check := func(files ...file) string {
		a := &adoptionCheck{report: r, declaredFiles: files}
		a.checkContainerd(&installRecord{})
		return fmt.Sprint(a.LostSettings, a.Blockers)
	}
	const lost = "[containerd: base_runtime_spec goes back to its default " +
		"containerd: enable_unprivileged_ports goes back to its default] []"
	if got := check(); got != lost {
		t.Errorf("without a drop-in: %s", got)
	}
	dropIn, err := r.containerdDropIn()
	if got := check(file{path: "/etc/containerd/conf.d/own.toml", content: dropIn}); err != nil || got != "[] []" {
		t.Errorf("got %s and %v, with\n%s", got, err, dropIn)
	}
	if got := check(file{path: "/etc/own.toml", content: dropIn}); got != lost {
		t.Errorf("with a file that containerd does not read: %s", got)
	}
}

func TestAnEtcdServiceIsComparedWithTheSpec(t *testing.T) {
	const environment = "# A comment\nETCD_NAME=etcd1\nETCD_DATA_DIR=/var/lib/etcd\nETCD_ELECTION_TIMEOUT=5000\n" +
		"ETCD_INITIAL_ADVERTISE_PEER_URLS=https://10.77.0.11:2380\nETCD_EXPERIMENTAL_INITIAL_CORRUPT_CHECK=True\n" +
		"ETCD_METRICS=\"basic\"\nETCDCTL_ENDPOINTS=https://127.0.0.1:2379\n"
	for name, tt := range map[string]struct{ pin, metrics, old, new, want string }{
		"as it runs":     {pin: "3.5.26-0", want: "map[--election-timeout:5000 imageTag:3.5.26-0] []"},
		"a later patch":  {pin: "3.5.34-0", want: "map[--election-timeout:5000 imageTag:3.5.26] []"},
		"an older patch": {pin: "3.5.21-0", want: "set spec.etcd.version to 3.5.26-0"},
		"a later minor":  {pin: "3.6.5-0", want: "set spec.etcd.version to 3.5.26-0"},
		"no pin":         {want: "set spec.etcd.version to 3.5.26-0"},
		"other data":     {pin: "3.5.26-0", old: "/var/lib/etcd", new: "/data", want: "keeps its data in /data"},
		"behind a NAT":   {pin: "3.5.26-0", old: "10.77.0.11", new: "192.0.2.1", want: "as https://192.0.2.1:2380"},

		"its own metrics":   {pin: "3.5.26-0", metrics: "http://10.77.0.11:2381,http://127.0.0.1:2381", want: "] []"},
		"another's metrics": {pin: "3.5.26-0", metrics: "http://10.77.0.12:2381", want: "listen on 10.77.0.12:2381"},
	} {
		h := recorded(t, "released-control-plane", 0)
		h.Spec.Revisions[cluster.Etcd] = cluster.Settings{cluster.TagKey: tt.pin, "--listen-metrics-urls": tt.metrics}
		h.output += "etcd-service " + encoded(strings.Replace(environment, tt.old, tt.new, 1)) +
			"\netcd-service-version etcd Version: 3.5.26\netcd-service-ca-key\n"
		service := h.observe().State.EtcdService
		if got := fmt.Sprint(service.Settings, service.Blockers); !strings.Contains(got, tt.want) {
			t.Errorf("%s: got %s, want %s", name, got, tt.want)
		}
	}
}

// A restore checks a control plane as it would a new host, with the files that it has had since before its adoption.
func TestAFileThatIsAsDeclaredIsNotInTheWay(t *testing.T) {
	for found, inTheWay := range map[string]bool{
		sha256Hex("declared") + " 644": false, sha256Hex("declared") + " 640": true, sha256Hex("other") + " 644": true,
	} {
		h := recorded(t, "released-control-plane", 0)
		h.Declared.Files = []v1alpha1.File{{Path: kubespraySchedulerConfig, Content: "declared", Mode: "0644"}}
		h.output += "file " + found + " " + kubespraySchedulerConfig + "\n"
		if got := h.observe().State.Facts.ConflictingPaths; slices.Contains(got, kubespraySchedulerConfig) != inTheWay {
			t.Errorf("with %s, the conflicts are %q", found, got)
		}
	}
}

func TestAnAdoptedNodeKeepsItsBuildsUntilAnUpgrade(t *testing.T) {
	r := installRecord{Kubernetes: "v1.35.4", Programs: map[string]string{
		binDir + "containerd": "", binDir + "runc": "a digest",
	}}
	bundled := cluster.Versions{cluster.Containerd: "2.3.8", cluster.Runc: "1.5.4"}
	for kubernetes, want := range map[string]string{
		"v1.35.4": "map[runc:1.5.4]", "v1.36.8": "map[containerd:2.3.8 runc:1.5.4]",
	} {
		if got := fmt.Sprint(r.offers(bundled, kubernetes)); got != want {
			t.Errorf("the bundle of %s offers %s, want %s", kubernetes, got, want)
		}
	}
}

func TestLocalhostAPIIsRefusedBesideAProxyOnAControlPlane(t *testing.T) {
	h := recorded(t, "released-control-plane", 0)
	h.Spec.LocalhostAPI = true
	h.output += "kubespray-proxy\n"
	a := &adoptionCheck{ResolvedSpec: h.ResolvedSpec, report: report{"kubespray": {""}}}
	if a.checkKubespray(h.Host, h.observe()); !strings.Contains(fmt.Sprint(a.Blockers), "remove spec.localhostAPI") {
		t.Errorf("the blockers are %v", a.Blockers)
	}
}

func TestTheProxyStaysUntilTheHostHasMoved(t *testing.T) {
	h := recorded(t, "released-worker", 1)
	h.output += "kubelet-endpoint 127.0.0.1:7443\n"
	if e := h.observe().State.Endpoint; e != (cluster.HostEndpoint{}) {
		t.Errorf("a host at the declared endpoint is %+v", e)
	}
	h.Spec.LocalProxy, h.Kubeadm.Endpoint = false, "api.example:6443"
	h.wantDrift("lacks [], stale [], stopped [], restarts []")
	state := h.observe().State
	if state.Endpoint != (cluster.HostEndpoint{Kubelet: "127.0.0.1:7443", UnusedProxy: true}) || state.Backends != nil {
		t.Errorf("got %+v, with the backends %v", state.Endpoint, state.Backends)
	}
}

func TestLocalhostsPortWaitsForKubespraysProxy(t *testing.T) {
	h := recorded(t, "released-worker", 1)
	h.Spec.LocalhostAPI = true
	binds := func() bool {
		o := h.observe()
		return slices.ContainsFunc(h.files(h.Host, h.traitsOf(o, o.installed)), func(f file) bool {
			return strings.Contains(f.content, "bind 127.0.0.1:6443")
		})
	}
	if !binds() {
		t.Error("a worker's proxy does not listen there")
	}
	if h.output += "kubespray-proxy\n"; binds() {
		t.Error("HAProxy would not start, since nginx has the port")
	}
}

// TestMoveEndpointScript runs the script on kubeconfigs in a folder of its own, and reads them as observe.sh does.
func TestMoveEndpointScript(t *testing.T) {
	dir := t.TempDir()
	const other = "    server: https://10x77.0.11:6443\n"
	for name, server := range map[string]string{"admin": "https://10.77.0.11:6443", "kubelet": `"https://[::1]:6443"`} {
		text := "clusters:\n- cluster:\n    server: " + server + "\n" + other
		if err := os.WriteFile(filepath.Join(dir, name+".conf"), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	script := "say() { :; }\nsystemctl() { echo \"systemctl $*\"; }\n" + moveEndpointScript +
		asset("scripts/observe-endpoint.sh")
	script = strings.NewReplacer("/etc/kubernetes", dir, "/etc/etcd.env", dir+"/etcd.env").Replace(script)
	output, err := exec.Command("sh", "-euc", script, "sh",
		"10.77.0.11:6443", "api.example:443", "[::1]:6443", "api.example:443").CombinedOutput()
	const want = "systemctl restart kubelet\nkubelet-endpoint api.example:443\nkubelet-endpoint 10x77.0.11:6443\n" +
		"admin-endpoint api.example:443\nadmin-endpoint 10x77.0.11:6443\n"
	if err != nil || string(output) != want {
		t.Errorf("got %v and\n%s", err, output)
	}
}
