package fleet_test

import (
	"encoding/base64"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"filippo.io/age"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/cli-utils/pkg/kstatus/status"

	"github.com/pando-k8s/pando/internal/cluster"
	"github.com/pando-k8s/pando/internal/testing/fakehosts"
	"github.com/pando-k8s/pando/internal/testing/sandboxtest"
)

// awaitKubeconfig returns the Secret's content once it contains part, and is not old.
func (s simulated) awaitKubeconfig(secret *unstructured.Unstructured, part, old string) (text string) {
	s.t.Helper()
	sandboxtest.Eventually(s.t, "a new kubeconfig", func() error {
		encoded, err := s.tryField(secret, "{.data.value}")
		data, _ := base64.StdEncoding.DecodeString(encoded)
		if text = string(data); err == nil && (text == old || !strings.Contains(text, part)) {
			err = fmt.Errorf("it is the old one, or lacks %q", part)
		}
		return err
	})
	return text
}

func (h *clusterHub) kubeconfig(t *testing.T) {
	secret := resource("Secret", "default", "access-kubeconfig", "stringData: {value: theirs}")
	must(t, h.admin.client.Create(t.Context(), secret))
	s := h.declare(t, "access", "ccc", "", func(m *fakehosts.Machines) { m.KubeconfigLife = 24 * time.Hour })
	s.is(status.FailedStatus, "Failed", "Secret access-kubeconfig is not this Cluster's")
	s.awaitKubeconfig(secret, "theirs", "")
	s.delete(secret)
	short := s.awaitKubeconfig(secret, "127.77.0.1:6443", "")
	s.has(secret, `{.type} {.metadata.labels.cluster\.x-k8s\.io/cluster-name} {.metadata.ownerReferences[0].name}`,
		"cluster.x-k8s.io/secret access access")
	s.machines(func(m *fakehosts.Machines) { m.KubeconfigLife = 0 })
	s.awaitKubeconfig(secret, "127.77.0.1:6443", short)
	s.machines(func(m *fakehosts.Machines) { m.Off = []string{"h1"} })
	s.awaitKubeconfig(secret, "127.77.0.2:6443", "")

	s.machines(func(m *fakehosts.Machines) { m.Off = nil })
	s.patch(s.object,
		"metadata: {ownerReferences: [{apiVersion: cluster.x-k8s.io/v1beta2, kind: Cluster, name: outer, uid: x}]}")
	s.isReady(`"kubeconfigSecret":"outer-kubeconfig"`, "Cluster API needs one address")
	s.awaitKubeconfig(resource("Secret", "default", "outer-kubeconfig"), "127.77.0.1:6443", "")
	s.lacks(secret)
}

func (h *clusterHub) scheduledBackups(t *testing.T) {
	identity, err := age.GenerateX25519Identity()
	must(t, err)
	s := h.declare(t, "saved", "c",
		fmt.Sprintf("backup: {schedule: '@yearly', keep: 2, recipients: [%s]}", identity.Recipient()))
	s.isReady(`"location":"default/saved/`, `"reason":"BackedUp"`)
	s.passes(1)
	first := h.shelf("saved")
	if len(first) != 1 {
		t.Fatalf("the backups are %q", first)
	}
	s.edit("backup: {schedule: '@every 1s'}")
	sandboxtest.Eventually(t, "the first backup to go", func() error {
		if files := h.shelf("saved"); len(files) != 2 || slices.Contains(files, first[0]) {
			return fmt.Errorf("there are %q", files)
		}
		return nil
	})
	s.create(resource("Secret", "default", "s3",
		"stringData: {AWS_ACCESS_KEY_ID: user, AWS_SECRET_ACCESS_KEY: sesame}"))
	s.edit("backup: {s3: {endpoint: '" + s.Config.Host + "', bucket: abc, secretRef: {name: s3}}}")
	s.isReady(`"reason":"BackupFailed"`, "downloadHosts in the operator's config does not allow 127.0.0.1:")
	s.awaitEvent("default", "BackupFailed", "downloadHosts")
}

func (h *clusterHub) wipedHost(t *testing.T) {
	s := h.declare(t, "wiped", "cww", "")
	s.isReady()
	s.forget()
	s.machines(func(m *fakehosts.Machines) {
		m.State = cluster.Predict(m.State, cluster.Step{Action: cluster.Reset, Host: "h3"})
	})
	s.is(status.FailedStatus, "Held", "has been wiped", "would destroy its Node", "set its state to absent")
	s.began()
	s.setHost(3, "state", `"absent"`)
	s.isReady()
	s.setHost(3, "state", `"present"`)
	s.isReady(`"readyHosts":"3/3"`)
}

func (h *clusterHub) spare(t *testing.T) {
	s := h.declare(t, "spare", "cwws", "healing: {enabled: true, after: 1s}")
	s.isReady(`"state":"Spare"`)
	s.forget()
	s.machines(func(m *fakehosts.Machines) { m.NotReady = []string{"h2"} })
	s.is(status.FailedStatus, "Unhealthy", "spare h4 takes its place", `"readyHosts":"3/4"`)
	if begun := s.forget(); !slices.Equal(begun[:5],
		[]string{"restart h2", "taint h2", "enlist-spare h2", "install h4", "join-worker h4"}) {
		t.Errorf("the steps were %q", begun)
	}
	s.awaitEvent("default", "Healing", "enlist-spare h2")
	s.machines(func(m *fakehosts.Machines) { m.NotReady = nil })
	s.isReady(`"readyHosts":"4/4"`)
	if begun := s.forget(); !slices.Contains(begun, "untaint h2") {
		t.Errorf("the steps were %q", begun)
	}
}
