// Package sandboxtest gives tests a real control plane, run by the sandbox's own code, without the operator.
package sandboxtest

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"

	"github.com/pando-k8s/pando/internal/sandbox"
	"github.com/pando-k8s/pando/internal/sandbox/kubebin"
)

// Server is a running control plane. It has controllers, but no scheduler and no nodes.
type Server struct {
	// Config has full rights and no client-side rate limit. Copy it before changing it.
	Config     *rest.Config
	Kubeconfig string

	dir   string
	plane *sandbox.Plane
}

// Start runs a control plane for this test alone, and stops it at cleanup.
func Start(t testing.TB) *Server {
	t.Helper()
	return StartWith(t, func(*sandbox.Options) {})
}

// StartWith is Start with options that adjust has changed.
func StartWith(t testing.TB, adjust func(*sandbox.Options)) *Server {
	t.Helper()
	s, err := start(t.Context(), adjust)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := s.stop(); err != nil {
			t.Error(err)
		}
	})
	return s
}

func start(ctx context.Context, adjust func(*sandbox.Options)) (*Server, error) {
	opts := sandbox.Options{Disposable: true}
	err := opts.FindBinaries(ctx, os.Stderr)
	if err != nil {
		return nil, err
	}
	if opts.Dir, err = os.MkdirTemp("", "pando-test-"); err != nil {
		return nil, err
	}
	adjust(&opts)
	plane, err := sandbox.Start(ctx, opts)
	if err != nil {
		return nil, errors.Join(err, os.RemoveAll(opts.Dir))
	}
	return &Server{Config: plane.Config, Kubeconfig: plane.Kubeconfig, dir: opts.Dir, plane: plane}, nil
}

func (s *Server) stop() error { return errors.Join(s.plane.Stop(), os.RemoveAll(s.dir)) }

// KillAPIServer ends that process at once. The control plane starts it again, on the same port.
func (s *Server) KillAPIServer() error {
	text, err := os.ReadFile(filepath.Join(s.dir, "run", kubebin.APIServer+".pid"))
	if err != nil {
		return err
	}
	pid, err := strconv.Atoi(strings.TrimSpace(string(text)))
	if err != nil {
		return err
	}
	return syscall.Kill(pid, syscall.SIGKILL)
}

// Namespace creates a fresh namespace and returns its name. The namespace's default
// ServiceAccount exists by then, so pods are admitted.
func (s *Server) Namespace(t testing.TB) string {
	t.Helper()
	client, err := corev1client.NewForConfig(s.Config)
	if err != nil {
		t.Fatal(err)
	}
	fresh := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{GenerateName: "test-"}}
	namespace, err := client.Namespaces().Create(t.Context(), fresh, metav1.CreateOptions{})
	if err != nil {
		t.Fatalf("create a namespace: %v", err)
	}
	Eventually(t, "the default ServiceAccount", func() error {
		_, err := client.ServiceAccounts(namespace.Name).Get(t.Context(), "default", metav1.GetOptions{})
		return err
	})
	return namespace.Name
}

// Kubectl runs the real kubectl and returns its standard output. It fails the test on an error.
func (s *Server) Kubectl(t testing.TB, args ...string) string {
	t.Helper()
	output, err := s.TryKubectl(t, "", args...)
	if err != nil {
		t.Fatal(err)
	}
	return output
}

// TryKubectl runs the real kubectl on stdin and returns its standard output. An error holds its standard error.
func (s *Server) TryKubectl(t testing.TB, stdin string, args ...string) (string, error) {
	t.Helper()
	// Not t.Context, which has ended by the time of a cleanup.
	cmd := exec.CommandContext(context.Background(), KubectlPath(t), args...)
	cmd.Env = append(os.Environ(), "KUBECONFIG="+s.Kubeconfig,
		"KUBECACHEDIR="+filepath.Join(s.dir, "kubectl-cache"), "KUBERC=off")
	cmd.Stdin = strings.NewReader(stdin)
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	output, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("kubectl %s: %w: %s", strings.Join(args, " "), err, bytes.TrimSpace(stderr.Bytes()))
	}
	return string(output), err
}

// KubectlPath returns a kubectl of the API server's release: the one beside it, or else a fetched one.
// One that is merely on PATH could be of any version.
func KubectlPath(t testing.TB) string {
	t.Helper()
	finder := kubebin.FromEnvironment("", os.Stderr)
	apiServer, err := finder.Find(context.Background(), kubebin.APIServer)
	if err != nil {
		t.Fatal(err)
	}
	finder.Dirs = []string{filepath.Dir(apiServer)}
	path, err := finder.Find(context.Background(), kubebin.Kubectl)
	if err != nil {
		t.Fatal(err)
	}
	return path
}
