package sandboxtest_test

import (
	"errors"
	"testing"

	"github.com/pando-k8s/pando/internal/testing/sandboxtest"
)

func TestMain(m *testing.M) { sandboxtest.Main(m) }

func TestControllersCreateAndCollectDependents(t *testing.T) {
	server := sandboxtest.Shared(t)
	namespace := server.Namespace(t)
	pods := func() string { return server.Kubectl(t, "-n", namespace, "get", "pods", "-o", "name") }

	server.Kubectl(t, "-n", namespace, "create", "deployment", "web", "--image=web")
	sandboxtest.Eventually(t, "the Deployment's pod", func() error {
		if pods() == "" {
			return errors.New("there is none")
		}
		return nil
	})
	server.Kubectl(t, "-n", namespace, "delete", "deployment", "web")
	sandboxtest.Eventually(t, "garbage collection", func() error {
		if left := pods(); left != "" {
			return errors.New(left)
		}
		return nil
	})
}
