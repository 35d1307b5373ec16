package tenancy_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/pando-k8s/pando/internal/operator/names"
	"github.com/pando-k8s/pando/internal/testing/sandboxtest"
)

// imageMustPull plays the kubelet of one node. test/e2e has a real one.
func imageMustPull(t *testing.T, c *cluster) {
	admin, node, operator := c.admin(t), ref("Node", "", "n1"), ref("Deployment", names.Namespace, names.Operator)
	admin.delete(operator)
	admin.create(node)
	admin.patchStatus(node, `{"status":{"conditions":[{"type":"Ready","status":"True"}]}}`)
	install := func(flags ...string) error {
		_, err := admin.tryPando(append([]string{"install", "--controllers=clusters"}, flags...)...)
		return err
	}
	refused(t, install(), "is not published, and no node has it, so nothing was changed")
	admin.lacks(operator)

	installWith := func(image, status string, flags ...string) error {
		done := make(chan error, 1)
		go func() { done <- install(flags...) }()
		sandboxtest.Eventually(t, "a new pod of "+image, func() error {
			pods, err := admin.tryList("Pod", names.Namespace)
			for _, pod := range pods {
				if field(&pod, "{.spec.containers[0].image}") == image && field(&pod, "{.status.containerStatuses}") == "" {
					admin.patchStatus(&pod, `{"status":{"containerStatuses":[{"name":"operator",`+status+`}]}}`)
					return nil
				}
			}
			return errors.Join(errors.New("there is none"), err)
		})
		return <-done
	}
	const pulled = `"imageID":"sha256:1","state":{"running":{}}`
	must(t, installWith("example.test/pando:2", pulled, "--image=example.test/pando:2"))
	must(t, install())

	// The old pod, which has its image, says nothing of the new one.
	const late, missing = "example.test/pando:3", `"state":{"waiting":{"reason":"ErrImagePull","message":"not found"}}`
	refused(t, install("--image=example.test/pando:typo", "--timeout=1s"), "no node has pulled the operator's image")
	refused(t, installWith(late, missing, "--image="+late), "cannot pull its image "+late)

	// Each further run has the image pulled again.
	refused(t, installWith(late, missing), "(ErrImagePull: not found)")
	must(t, installWith(late, pulled))
}

func TestVersionFlag(t *testing.T) {
	t.Parallel()
	anyone := &user{t: t, kubeconfig: "none"}
	printed := anyone.pando("--version")
	equal(t, printed, anyone.pando("version"))
	equal(t, strings.HasPrefix(printed, "pando "), true)
}
