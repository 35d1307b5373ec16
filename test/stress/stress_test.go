//go:build e2e

package stress

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/pando-k8s/pando/internal/testing/porttest"
	"github.com/pando-k8s/pando/internal/testing/sandboxtest"
	"github.com/pando-k8s/pando/test/lab/parts"
)

// pando starts the command as the user. The function waits for it, and returns what it printed.
func (s *fixture) pando(t *testing.T, binary, stdin string, args ...string) func() (string, error) {
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	t.Cleanup(cancel)
	var output strings.Builder
	cmd := exec.CommandContext(ctx, binary, append(args, "--kubeconfig", s.proxy.Kubeconfig, "--cache-dir=")...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(stdin), &output, &output
	s.terminate = func() { _ = cmd.Process.Signal(syscall.SIGTERM) }
	must(t, cmd.Start())
	return func() (string, error) {
		err := cmd.Wait()
		if ctx.Err() != nil {
			t.Fatalf("it hangs:\n%s", &output)
		}
		return output.String(), err
	}
}

func configMaps(namespace, prefix string, count int, metadata string) (text string) {
	for i := range count {
		text += fmt.Sprintf("---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: %s-%d, namespace: %s, labels: "+
			"{round: %[1]s}, %[4]s}}\n", prefix, i, namespace, metadata)
	}
	return text
}

// TestStressApply replaces each of 100 objects with a new one, and strikes while it writes, or while it prunes.
func TestStressApply(t *testing.T) {
	binary, err := parts.Pando(t.Context())
	must(t, err)
	s := newFixture(t)
	args := []string{"apply", "-f", "-", "--applyset", "set", "--prune", "--wait"}
	for i, f := range s.faults(t) {
		for j, methods := range []string{"POST PATCH", "DELETE"} {
			t.Run(f.name+"/"+methods, func(t *testing.T) {
				round := fmt.Sprintf("r%d-%d", i, j)
				input, struck := configMaps("default", round, 100, ""), s.arm(t, f, methods)
				output, err := s.pando(t, binary, input, args...)()
				select {
				case <-struck:
				default:
					t.Fatal("the fault never struck")
				}
				if (err != nil) != (f.says != nil) {
					t.Errorf("it ended with %v:\n%s", err, output)
				}
				for _, text := range f.says {
					if !strings.Contains(output, text) {
						t.Errorf("no %q in:\n%s", text, output[max(0, len(output)-1500):])
					}
				}
				s.lift(t)
				if err != nil {
					if output, err := s.pando(t, binary, input, args...)(); err != nil {
						t.Fatalf("the second run: %v\n%s", err, output)
					}
				}
				if got := s.Kubectl(t, "get", "configmaps", "-l", "round", "-o",
					"jsonpath={range .items[*]}{.metadata.labels.round} {end}"); got != strings.Repeat(round+" ", 100) {
					t.Errorf("the objects are of the rounds %s", got)
				}
			})
		}
	}
}

// TestStressOperator strikes while an Addon delivers ten sources, and ten sub-namespaces get their copies.
func TestStressOperator(t *testing.T) {
	binary, err := parts.Pando(t.Context())
	must(t, err)
	s := newFixture(t)
	kubeconfig, err := os.ReadFile(s.proxy.Kubeconfig)
	must(t, err)
	s.Kubectl(t, "create", "secret", "generic", "self-kubeconfig", "--from-literal=value="+string(kubeconfig))
	s.Kubectl(t, "label", "secret", "self-kubeconfig", "cluster.x-k8s.io/cluster-name=self")
	const propagate = "annotations: {accurate.cybozu.com/propagate: update}"
	for i, f := range s.faults(t) {
		t.Run(f.name, func(t *testing.T) {
			defer s.keepOperator(t, binary)()
			root := fmt.Sprint("root", i)
			tree := fmt.Sprintf("---\n{apiVersion: v1, kind: Namespace, metadata: {name: %s, labels: "+
				"{accurate.cybozu.com/type: root}}}\n", root)
			for n := range 10 {
				tree += fmt.Sprintf("---\n{apiVersion: accurate.cybozu.com/v2, kind: SubNamespace, metadata: {name: "+
					"%s-%d, namespace: %[1]s}}\n", root, n)
			}
			create := func(manifests string) {
				_, err := s.TryKubectl(t, manifests, "create", "-f", "-")
				must(t, err)
			}
			create(tree)
			s.Kubectl(t, "create", "configmap", root, "--from-literal=a="+configMaps(root, root, 10, propagate))
			struck := s.arm(t, f, "POST PATCH")
			create(fmt.Sprintf("---\n{apiVersion: pando.dev/v1alpha1, kind: Addon, metadata: {name: %s}, spec: "+
				"{clusterSelector: {}, sources: [configMap: {name: %[1]s}]}}", root))
			<-struck
			if f.says != nil && f.name != "SIGTERM" {
				s.proxy.Reset()
				sandboxtest.Eventually(t, "the operator to meet the fault", func() error {
					if n := len(s.proxy.Requests()); n < 30 {
						return fmt.Errorf("it made %d requests", n)
					}
					return nil
				})
				s.lift(t)
			}
			sandboxtest.Eventually(t, "every copy", func() error {
				names, _ := s.TryKubectl(t, "", "get", "configmaps", "-A", "-l", "round="+root, "-o", "name")
				ready, err := s.TryKubectl(t, "", "get", "addon", root, "-o", "jsonpath={.status.ready}")
				if count := strings.Count(names, "\n"); err != nil || count != 110 || ready != "1/1" {
					return fmt.Errorf("%d objects, and the Addon is at %q: %w", count, ready, err)
				}
				return nil
			})
			s.lift(t)
			s.Kubectl(t, "wait", "subnamespaces", "--all", "-n", root, "--for=jsonpath={.status.state}=Ready")
		})
	}
}

// keepOperator runs the operator, and as a kubelet would starts it again when it ends. It returns once that is ready.
func (s *fixture) keepOperator(t *testing.T, binary string) (stop func()) {
	probe := porttest.Reserve(t).String()
	var log strings.Builder
	ctx, cancel := context.WithCancel(t.Context())
	signals, done := make(chan struct{}, 1), make(chan struct{})
	s.terminate = func() { signals <- struct{}{} }
	go func() {
		defer close(done)
		for ctx.Err() == nil {
			life, end := context.WithCancel(ctx)
			cmd := exec.CommandContext(life, binary, "operator", "--kubeconfig", s.proxy.Kubeconfig,
				"--webhook-addr=127.0.0.1:0", "--metrics-addr=0", "--health-probe-addr", probe)
			cmd.Stderr, cmd.Cancel = &log, func() error { return cmd.Process.Signal(syscall.SIGTERM) }
			go func() {
				select {
				case <-signals:
					end()
				case <-life.Done():
				}
			}()
			_ = cmd.Run() // one that loses its lease exits
			end()
		}
	}()
	stop = func() {
		cancel()
		<-done
		if text := log.String(); t.Failed() || strings.Contains(text, "panic") {
			t.Errorf("the end of the operator's log:\n%s", text[max(0, len(text)-4000):])
		}
	}
	sandboxtest.Eventually(t, "the operator", func() error {
		response, err := http.Get("http://" + probe + "/readyz")
		if err != nil {
			return err
		}
		defer response.Body.Close()
		if response.StatusCode != http.StatusOK {
			return fmt.Errorf("it answers %s", response.Status)
		}
		return nil
	})
	return stop
}
