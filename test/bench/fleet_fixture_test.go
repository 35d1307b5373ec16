//go:build bench

package bench

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/go-logr/logr"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/pando-k8s/pando/internal/operator/install"
	"github.com/pando-k8s/pando/internal/testing/fakehosts"
	"github.com/pando-k8s/pando/internal/testing/porttest"
	"github.com/pando-k8s/pando/internal/testing/sandboxtest"
)

func TestMain(m *testing.M) {
	fakehosts.RunOperatorIfAsked()
	log.SetLogger(logr.Discard()) // unset, it prints a stack among the tables
	code := m.Run()
	printMissed()
	os.Exit(code)
}

// fleetFixture is a server, and the operator in a process of its own, with simulated hosts.
type fleetFixture struct {
	t        *testing.T
	server   *sandboxtest.Server
	client   client.Client
	fleet    fakehosts.Fleet
	operator *exec.Cmd
	metrics  string
}

func newFleetFixture(t *testing.T, server *sandboxtest.Server, controllers string, flags ...string) *fleetFixture {
	s := &fleetFixture{t: t, server: server, fleet: fakehosts.Fleet(t.TempDir())}
	s.metrics = porttest.Reserve(t).String()
	probe := porttest.Reserve(t).String()
	s.operator = command(t, "", pandoPath(t), "operator")
	if strings.Contains(controllers, install.Clusters) {
		s.operator = command(t, "", os.Args[0], "operator", fakehosts.Flag, string(s.fleet))
	}
	s.operator.Args = append(s.operator.Args, "--controllers", controllers, "--kubeconfig", server.Kubeconfig,
		"--webhook-addr", "127.0.0.1:0", "--metrics-addr", s.metrics, "--health-probe-addr", probe)
	s.operator.Args = append(s.operator.Args, flags...)
	_, err := s.operator.StdinPipe() // it runs for as long as that is open
	must(t, err)
	must(t, s.operator.Start())
	t.Cleanup(func() { _ = s.operator.Wait() }) // the test's context has killed it
	awaitReady(t, probe)
	clients, err := install.Connect(server.Config)
	must(t, err)
	s.client = clients.Typed
	return s
}

func awaitReady(t *testing.T, probe string) {
	sandboxtest.Eventually(t, "the operator", func() error {
		_, err := fetch("http://" + probe + "/readyz")
		return err
	})
}

func fetch(url string) ([]byte, error) {
	response, err := http.Get(url)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("it answers %s", response.Status)
	}
	return io.ReadAll(response.Body)
}

// declare adds a Cluster of three control planes and seven workers, and returns it with its Secret.
func (s *fleetFixture) declare(name string, interval time.Duration) []client.Object {
	declared, secret, err := s.fleet.Add("default", name, "cccwwwwwww")
	must(s.t, err)
	declared.Spec.Interval = &metav1.Duration{Duration: interval}
	must(s.t, s.client.Create(s.t.Context(), secret))
	must(s.t, s.client.Create(s.t.Context(), declared))
	return []client.Object{declared, secret}
}

// metric sums the operator's series that match a pattern.
func (s *fleetFixture) metric(pattern string) (sum float64) {
	text, err := fetch("http://" + s.metrics + "/metrics")
	must(s.t, err)
	for _, match := range regexp.MustCompile(`(?m)^`+pattern+` (\S+)$`).FindAllSubmatch(text, -1) {
		value, err := strconv.ParseFloat(string(match[1]), 64)
		must(s.t, err)
		sum += value
	}
	return sum
}

// awaitMetric looks once a second, since each look costs the operator time too.
func (s *fleetFixture) awaitMetric(pattern string, least float64) {
	for deadline := time.Now().Add(5 * time.Minute); s.metric(pattern) < least; time.Sleep(time.Second) {
		if time.Now().After(deadline) {
			s.t.Fatalf("%s is %v, want %v", pattern, s.metric(pattern), least)
		}
	}
}
