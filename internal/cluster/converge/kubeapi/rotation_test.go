package kubeapi

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	certutil "k8s.io/client-go/util/cert"

	"github.com/pando-k8s/pando/internal/cluster"
	"github.com/pando-k8s/pando/internal/cluster/keys"
	"github.com/pando-k8s/pando/internal/cluster/kubeadm"
	"github.com/pando-k8s/pando/internal/sandbox"
	"github.com/pando-k8s/pando/internal/testing/sandboxtest"
	"github.com/pando-k8s/pando/internal/text/shell"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// kubesprayKey is laid out as Kubespray writes it.
const kubesprayKey = `apiVersion: apiserver.config.k8s.io/v1
kind: EncryptionConfiguration
resources:
  - resources: [secrets]
    providers:
    - secretbox: {keys: [{name: key, secret: MDEyMzQ1Njc4OTAxMjM0NTY3ODkwMTIzNDU2Nzg5MDE=}]}
    - identity: {}
`

const rotationObjects = `
{apiVersion: v1, kind: ServiceAccount, metadata: {name: ci}}
---
apiVersion: v1
kind: Secret
metadata: {name: ci, annotations: {kubernetes.io/service-account.name: ci}}
type: kubernetes.io/service-account-token
---
{apiVersion: v1, kind: Secret, metadata: {name: fixed}, immutable: true, stringData: {key: value}}
---
apiVersion: v1
kind: Pod
metadata: {name: alone}
spec: {containers: [{name: c, image: i}]}
---
apiVersion: v1
kind: Pod
metadata: {name: tokenless}
spec: {automountServiceAccountToken: false, containers: [{name: c, image: i}]}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: shop}
spec:
  replicas: 2
  selector: {matchLabels: {app: shop}}
  template: {metadata: {labels: {app: shop}}, spec: {containers: [{name: c, image: i}]}}
`

// TestRotationsAgainstAnAPIServer has a server of its own, which it restarts with other keys.
func TestRotationsAgainstAnAPIServer(t *testing.T) {
	dir := t.TempDir()
	keyFile := filepath.Join(dir, "encryption.yaml")
	files := keys.Files{kubeadm.EncryptionFile: []byte(kubesprayKey)}
	set := must(keys.Generate(cluster.Rotation{Kind: cluster.EncryptionKeyRotation}, files, keys.Host{}, true))
	enter := func(phase cluster.Action) {
		if err := os.WriteFile(keyFile, must(set.Changes(phase, files, keys.Host{}))[0].Content, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	enter(cluster.TrustNewKey)
	var pki string
	server := sandboxtest.StartWith(t, func(o *sandbox.Options) {
		script := "#!/bin/sh\nexec " + shell.Join(o.APIServer, "--encryption-provider-config", keyFile) + ` "$@"`
		o.APIServer, pki = filepath.Join(dir, filepath.Base(o.APIServer)), filepath.Join(o.Dir, "pki")
		if err := os.WriteFile(o.APIServer, []byte(script), 0o700); err != nil {
			t.Fatal(err)
		}
	})
	c := &Client{clientset: kubernetes.NewForConfigOrDie(server.Config), config: server.Config}
	ctx, namespace := t.Context(), server.Namespace(t)
	must(server.TryKubectl(t, rotationObjects, "-n", namespace, "create", "-f", "-"))
	secrets := c.clientset.CoreV1().Secrets(namespace)
	secret := func(name string) *corev1.Secret { return must(secrets.Get(ctx, name, metav1.GetOptions{})) }

	t.Run("the workloads that must restart", func(t *testing.T) {
		want := []string{"Deployment " + namespace + "/shop", "Pod " + namespace + "/alone"}
		sandboxtest.Eventually(t, "they are listed", func() error {
			if got, err := c.WorkloadsWithCA(ctx); !slices.Equal(got, want) {
				return errors.Join(err, fmt.Errorf("got %q", got))
			}
			return nil
		})
	})

	t.Run("an old CA leaves the ConfigMaps", func(t *testing.T) {
		old, _, _ := certutil.GenerateSelfSignedCertKey("old", nil, nil)
		ca := must(os.ReadFile(filepath.Join(pki, "ca.crt")))
		server.Kubectl(t, "-n", "kube-public", "create", "configmap", "cluster-info",
			"--from-literal", "kubeconfig={clusters: [{name: '', cluster: {server: 'https://api'}}]}")
		published := func() string {
			return server.Kubectl(t, "get", "-n", "kube-system", "configmap", aggregationName,
				"-o", "jsonpath={.data}") +
				server.Kubectl(t, "get", "-n", "kube-public", "configmap", "cluster-info", "-o", "jsonpath={.data}")
		}
		oldLine := strings.Split(string(old), "\n")[1]
		if err := c.PublishCAs(ctx, slices.Concat(ca, old), old); err != nil ||
			!strings.Contains(published(), oldLine) {
			t.Fatal(err, published())
		}
		err := errors.Join(c.PublishCAs(ctx, ca, ca), c.AwaitRootCAs(ctx, ca), c.RestartSystemPods(ctx, "ca"))
		if got := published(); err != nil || strings.Contains(got, oldLine) ||
			!strings.Contains(got, "certificate-authority-data") || !strings.Contains(got, "https://api") {
			t.Error(err, got)
		}
	})

	t.Run("token Secrets", func(t *testing.T) {
		tokenKeys := keys.Files{
			kubeadm.PKIDir + "/sa.pub": must(os.ReadFile(filepath.Join(pki, "service-account.key"))),
		}
		set := must(keys.Generate(cluster.Rotation{Kind: cluster.ServiceAccountKeyRotation},
			tokenKeys, keys.Host{}, true))
		token := server.Kubectl(t, "-n", namespace, "create", "token", "ci")
		if !set.IsOldToken(token) || set.IsNewToken(token) || set.IsOldToken("text") {
			t.Error("the key of a token is not recognized")
		}
		// The server's key stands for the new one.
		server.Kubectl(t, "-n", namespace, "patch", "secret", "ci", "-p", `{"stringData":{"token":"of another key"}}`)
		if err := c.ReissueTokens(ctx, set.IsOldToken); err != nil ||
			!set.IsOldToken(string(secret("ci").Data["token"])) {
			t.Errorf("the Secret has no new token: %v", err)
		}
		if got := fmt.Sprint(must(c.TokenSecrets(ctx))); got != "[Secret "+namespace+"/ci]" {
			t.Errorf("got %s", got)
		}
	})

	t.Run("Secrets outlive the old key", func(t *testing.T) {
		restartIn := func(phase cluster.Action) {
			enter(phase)
			if err := server.KillAPIServer(); err != nil {
				t.Fatal(err)
			}
			sandboxtest.Eventually(t, "the API server is back", func() error { return c.Ready(ctx) })
		}
		restartIn(cluster.UseNewKey)
		versions := []string{secret("fixed").ResourceVersion}
		for range 2 {
			if err := c.RewriteSecrets(ctx, time.Minute); err != nil {
				t.Fatal(err)
			}
			versions = append(versions, secret("fixed").ResourceVersion)
		}
		if versions[0] == versions[1] || versions[1] != versions[2] {
			t.Errorf("the Secret was not written exactly once: %q", versions)
		}
		restartIn(cluster.DropOldKey)
		if bytes.Contains(must(os.ReadFile(keyFile)), []byte("MDEy")) ||
			string(secret("fixed").Data["key"]) != "value" {
			t.Error("the old key is left, or the Secret is lost")
		}
	})
}
