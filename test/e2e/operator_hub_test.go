//go:build e2e

package e2e

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/pando-k8s/pando/api/v1alpha1"
	"github.com/pando-k8s/pando/internal/operator/install"
	"github.com/pando-k8s/pando/internal/operator/names"
	"github.com/pando-k8s/pando/internal/testing/sandboxtest"
)

// hub is a sandbox that manages a testCluster. Programs on the lab's network reach it at its usual address.
type hub struct {
	*testCluster
	server *sandboxtest.Server
	client client.Client
	// seen is the resource as it was last read.
	seen               v1alpha1.Cluster
	bundles, backups   string
	config, credential string
	began              time.Time
}

// storeAddress is on the lab's own loopback.
const storeAddress = "127.0.0.1:9000"

func newHub(s *testCluster) *hub {
	h := &hub{testCluster: s, server: sandboxtest.Start(s.T), bundles: s.TempDir(), backups: s.TempDir(),
		config: filepath.Join(s.dir, "config.yaml"), began: time.Now()}
	clients, err := install.Connect(h.server.Config)
	s.must(err)
	h.client = clients.Typed
	s.Namespace, s.Spec.Interval = "default", &metav1.Duration{Duration: 2 * time.Second}
	s.must(os.Symlink(s.bundle, filepath.Join(h.bundles, "any-name.tar")))
	s.must(os.WriteFile(h.config, []byte(`downloadHosts: ["`+storeAddress+`"]`), 0o600))
	if output, err := exec.CommandContext(s.Context(), s.pando, "install", "--controllers=clusters,addons",
		"--kubeconfig", h.server.Kubeconfig, "--cache-dir", s.TempDir()).CombinedOutput(); err != nil {
		s.Fatalf("install: %v\n%s", err, output)
	}
	h.credential = h.kubeconfigOf(names.Namespace, names.Operator)
	h.forward()
	s.Cleanup(func() {
		if s.Failed() {
			s.Log(h.server.TryKubectl(s.T, "", "get", "pcl,addons", "-A", "-o", "yaml"))
		}
	})
	return h
}

// forward carries connections from the lab's loopback to the sandbox.
func (h *hub) forward() {
	address := netip.MustParseAddrPort(strings.TrimPrefix(h.server.Config.Host, "https://"))
	listener, err := h.lab.Listen(h.Context(), address)
	h.must(err)
	h.Cleanup(func() { listener.Close() })
	go func() {
		for {
			inside, err := listener.Accept()
			if err != nil {
				return
			}
			go func() {
				defer inside.Close()
				if outside, err := net.Dial("tcp", address.String()); err == nil {
					go func() { _, _ = io.Copy(outside, inside); outside.Close() }()
					_, _ = io.Copy(inside, outside)
				}
			}()
		}
	}()
}

// kubeconfigOf returns a file with just the rights of a ServiceAccount.
func (h *hub) kubeconfigOf(namespace, account string) string {
	config, err := clientcmd.LoadFromFile(h.server.Kubeconfig)
	h.must(err)
	for name := range config.AuthInfos {
		config.AuthInfos[name] = &clientcmdapi.AuthInfo{
			Token: strings.TrimSpace(h.server.Kubectl(h.T, "create", "token", account, "-n", namespace)),
		}
	}
	path := filepath.Join(h.TempDir(), "kubeconfig")
	h.must(clientcmd.WriteToFile(*config, path))
	return path
}

// daemon runs a program on the lab's network until kill is called or the test ends. Its log is shown on a failure.
func (h *hub) daemon(program string, args ...string) (kill func()) {
	log, err := os.CreateTemp(h.dir, "log-")
	h.must(err)
	defer log.Close()
	cmd := h.lab.Command(h.Context(), program, args...)
	cmd.Env, cmd.Stdout, cmd.Stderr = []string{"HOME=" + h.dir, "PATH=" + os.Getenv("PATH")}, log, log
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	started, ended := make(chan error), make(chan struct{})
	go func() {
		// Pdeathsig follows the thread that started the process, and dialling into the lab ends threads.
		runtime.LockOSThread()
		started <- cmd.Start()
		_ = cmd.Wait()
		close(ended)
	}()
	h.must(<-started)
	kill = func() { _ = cmd.Process.Kill(); <-ended }
	h.Cleanup(func() {
		kill()
		text, _ := os.ReadFile(log.Name())
		if strings.Contains(string(text), "PRIVATE KEY") || strings.Contains(string(text), "panic") {
			h.Errorf("the log of %s holds a key or a panic", program)
		}
		if h.Failed() {
			h.Logf("the end of the log of %s:\n%s", program, text[max(0, len(text)-12000):])
		}
	})
	return kill
}

// operator starts replica n, under the roles that `pando install` gave it.
func (h *hub) operator(n int) (kill func()) {
	return h.daemon(h.pando, "operator", "--kubeconfig", h.credential,
		"--controllers=clusters,addons", "--config-file", h.config,
		"--bundle-dir", h.bundles, "--backup-dir", h.backups,
		"--webhook-addr", fmt.Sprint("127.0.0.1:", 7000+n), "--metrics-addr", fmt.Sprint("127.0.0.1:",
			7100+n), "--health-probe-addr=0")
}

func (h *hub) createSecret(name string, data map[string][]byte) {
	h.must(h.client.Create(h.Context(),
		&corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: h.Namespace, Name: name}, Data: data}))
}

func (h *hub) createLogin(name string) {
	h.createSecret(name,
		map[string][]byte{corev1.SSHAuthPrivateKey: h.file(h.lab.KeyFile), "known_hosts": h.file(h.lab.KnownHostsFile)})
}

func (h *hub) file(path string) []byte {
	data, err := os.ReadFile(path)
	h.must(err)
	return data
}

func (h *hub) read() error {
	h.seen = v1alpha1.Cluster{}
	return h.client.Get(h.Context(), client.ObjectKeyFromObject(&h.Cluster), &h.seen)
}

// declare writes the test's Cluster to the hub.
func (h *hub) declare() {
	h.Helper()
	h.must(retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		if h.read() != nil {
			return h.client.Create(h.Context(), h.Cluster.DeepCopy())
		}
		h.seen.Spec = *h.Spec.DeepCopy()
		return h.client.Update(h.Context(), &h.seen)
	}))
}

// await waits until Ready has the reason for the present spec, and the status holds each of parts.
// It logs what it sees.
func (h *hub) await(reason string, parts ...string) {
	h.Helper()
	var last string
	h.eventually(fmt.Sprintf("the Cluster to be %s with %q", reason, parts), func() error {
		h.must(h.read())
		ready := meta.FindStatusCondition(h.seen.Status.Conditions, "Ready")
		if ready == nil || ready.ObservedGeneration != h.seen.Generation {
			return fmt.Errorf("generation %d has not been seen", h.seen.Generation)
		}
		if now := ready.Reason + ": " + ready.Message; now != last {
			last = now
			h.Logf("%5.1fs  %s", time.Since(h.began).Seconds(), now)
		}
		if ready.Reason != reason && (ready.Reason == "Failed" || ready.Reason == "InvalidSpec") {
			h.FailNow()
		}
		status, err := yaml.Marshal(h.seen.Status)
		h.must(err)
		for _, part := range append(parts, "") {
			if ready.Reason != reason || !strings.Contains(strings.Join(strings.Fields(string(status)), " "), part) {
				return fmt.Errorf("it is %s", last)
			}
		}
		return nil
	})
}

// loginBy has kubectl use the kubeconfig that the operator keeps in a Secret.
func (h *hub) loginBy(name string) {
	h.Helper()
	secret := &corev1.Secret{}
	h.must(h.client.Get(h.Context(), client.ObjectKey{Namespace: h.Namespace, Name: name}, secret))
	h.must(os.WriteFile(h.kubeconfig(), secret.Data["value"], 0o600))
}

// metric returns the value of a series of replica n, or 0.
func (h *hub) metric(n int, series string) (value float64) {
	h.Helper()
	scraper := http.Client{Transport: &http.Transport{DialContext: h.lab.DialContext, DisableKeepAlives: true}}
	response, err := scraper.Get(fmt.Sprintf("http://127.0.0.1:%d/metrics", 7100+n))
	h.must(err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	h.must(err)
	if _, rest, found := strings.Cut(string(text), "\n"+series+" "); found {
		_, err = fmt.Sscan(rest, &value)
		h.must(err)
	}
	return value
}

// awaitPasses returns once replica n has looked at the cluster count more times.
func (h *hub) awaitPasses(n int, count float64) {
	h.Helper()
	goal := h.metric(n, "pando_clusters_passes_total") + count
	h.eventually("more passes", func() error {
		if passes := h.metric(n, "pando_clusters_passes_total"); passes < goal {
			return fmt.Errorf("%v of %v", passes, goal)
		}
		return nil
	})
}
