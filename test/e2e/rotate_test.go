//go:build e2e

package e2e

import (
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"testing"
	"time"

	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/pando-k8s/pando/test/lab/parts"
)

// rotationObjects are a Secret, an administrator's ServiceAccount with a token in a Secret, and a pod that has one.
const rotationObjects = `
{apiVersion: v1, kind: Secret, metadata: {name: kept}, stringData: {key: value}}
---
{apiVersion: v1, kind: ServiceAccount, metadata: {name: robot}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: robot}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cluster-admin}
subjects: [{kind: ServiceAccount, name: robot, namespace: default}]
---
apiVersion: v1
kind: Secret
metadata: {name: robot, annotations: {kubernetes.io/service-account.name: robot}}
type: kubernetes.io/service-account-token
---
apiVersion: v1
kind: Pod
metadata: {name: robot}
spec: {nodeName: h4, serviceAccountName: robot, containers: [{name: pause, image: IMAGE}]}
`

// TestRotateEverything kills each rotation twice under a steady writer, and leaves the rest to a plain apply.
func TestRotateEverything(t *testing.T) {
	s, random := newReadyCluster(t, 3, 1), rand.New(rand.NewPCG(18, 0))
	s.create(rotationObjects)
	s.kubectl("wait", "pod/robot", "--for", "condition=Ready", "--timeout", "2m")
	s.checkTraffic("h4")
	backup, firstKeys, server := s.backUp(), s.on(1, authorities), s.on(4, "pgrep -of 'httpd -f -p 808[0]'")
	firstAdmin := s.savedKubeconfig("first", nil)

	t.Log("the CAs")
	s.contains(s.run(1, "rotate", "ca").stderr, "Pod default/robot must restart", "not confirmed")
	// The writer is like a pod that never restarts: it has a token, and knows only the old CA.
	s.savedKubeconfig("kubeconfig", &clientcmdapi.AuthInfo{Token: s.kubectl("create", "token", "robot")})
	s.rotateUnderLoad("ca", 17, random)
	s.login()
	s.checkRefused("--kubeconfig", firstAdmin)
	s.checkOnlyNewCA()
	s.checkSystemPodsRestarted()

	t.Log("the key for Secrets")
	s.rotateUnderLoad("encryption-key", 14, random)
	for n := 1; n <= 3; n++ {
		s.on(n, `f=/etc/kubernetes/pki/encryption.yaml; [ "$(grep -c secret: $f)" = 1 ] && ! grep -qw key1 $f`)
	}
	s.checkKeptSecret()

	t.Log("the key for tokens")
	oldToken := s.savedKubeconfig("old", &clientcmdapi.AuthInfo{Token: s.kubectl("create", "token", "robot")})
	s.rotateUnderLoad("service-account-key", 19, random)
	s.checkRefused("--kubeconfig", oldToken)
	s.checkPodToken()
	stored := s.kubectl("get", "secret", "robot", "-o", "go-template={{.data.token | base64decode}}")
	s.kubectl("--kubeconfig", s.savedKubeconfig("stored", &clientcmdapi.AuthInfo{Token: stored}), "get", "nodes")
	if after := s.on(4, "pgrep -of 'httpd -f -p 808[0]'"); after != server {
		t.Errorf("the pod on h4 was restarted: process %s became %s", server, after)
	}

	t.Log("a host joins with the new keys, and certificates are renewed under them")
	s.must(s.lab.Host(3).Wipe())
	s.run(0, "apply", "--yes")
	s.run(0, "renew-certs")
	s.on(1, `[ "$(grep -c BEGIN /etc/kubernetes/pki/apiserver.crt)" = 2 ]`)
	s.checkMembers(1, "h1", "h2", "h3")
	s.checkTraffic("h4", "h3")

	t.Log("the backup from before them all")
	s.contains(s.restore(backup).stderr, "is valid again", "sync-credentials")
	if got := s.on(1, authorities); got != firstKeys {
		t.Errorf("the keys are\n%s\nand were\n%s", got, firstKeys)
	}
	s.login()
	s.checkNodes("h1", "h2", "h3", "h4")
	s.checkKeptSecret()
	s.checkPodToken()
	s.checkTraffic("h4", "h2")
	s.run(0, "plan")
}

// rotateUnderLoad kills a rotation of so many steps twice, each time a while after some step, and then applies.
func (s *testCluster) rotateUnderLoad(kind string, steps int, random *rand.Rand) {
	s.Helper()
	stopWriting := s.keepWriting(4)
	for range 2 {
		p := s.start(s.command("rotate", kind, "--yes"))
		for range 1 + random.IntN(steps/2-2) {
			if !p.until(" done (") {
				s.Fatalf("the rotation ended early: %+v", p.wait())
			}
		}
		time.Sleep(time.Duration(random.Int64N(int64(3 * time.Second)))) // which picks the point of the kill
		s.must(p.cmd.Process.Kill())
		if output := p.wait().stderr; strings.Contains(output, "PRIVATE KEY") {
			s.Error("a key was printed")
		}
	}
	s.apply()
	if outage := stopWriting(); outage > 5*time.Second {
		s.Errorf("the API was away for %s during the rotation of the %s", outage, kind)
	}
	s.checkNodes("h1", "h2", "h3", "h4")
	s.on(1, "! ls /var/lib/pando/rotation.json /etc/kubernetes/pki/ca-signer.crt /run/pando/keys 2>/dev/null | grep .")
}

// savedKubeconfig copies the present kubeconfig to a file of that name, with another user if one is given.
func (s *testCluster) savedKubeconfig(name string, user *clientcmdapi.AuthInfo) string {
	s.Helper()
	config, err := clientcmd.LoadFromFile(s.kubeconfig())
	s.must(err)
	if user != nil {
		config.AuthInfos[config.Contexts[config.CurrentContext].AuthInfo] = user
	}
	path := s.dir + "/" + name
	s.must(clientcmd.WriteToFile(*config, path))
	return path
}

// checkRefused requires the API to turn kubectl away, given those flags.
func (s *testCluster) checkRefused(flags ...string) {
	s.Helper()
	if _, err := s.tryKubectl("", append(flags, "get", "nodes")...); !strings.Contains(fmt.Sprint(err), "logged in") {
		s.Errorf("an old credential gets %v", err)
	}
}

func (s *testCluster) checkKeptSecret() {
	s.Helper()
	if got := s.kubectl("get", "secret", "kept", "-o", "jsonpath={.data.key}"); got != "dmFsdWU=" {
		s.Errorf("the Secret holds %q", got)
	}
	s.kubectl("get", "secrets", "-A")
}

// checkPodToken requires the API to accept the token that a running pod has now.
func (s *testCluster) checkPodToken() {
	s.Helper()
	s.eventually("the pod's token works", func() error {
		token, err := s.tryKubectl("", "exec", "robot", "--", "/bin/busybox", "cat",
			"/var/run/secrets/kubernetes.io/serviceaccount/token")
		if err == nil {
			kubeconfig := s.savedKubeconfig("pod", &clientcmdapi.AuthInfo{Token: token})
			_, err = s.tryKubectl("", "--kubeconfig", kubeconfig, "get", "nodes")
		}
		return err
	})
}

// checkSystemPodsRestarted waits for the restarts that a new CA begins, and requires every host to reach the API
// through its Service afterwards.
func (s *testCluster) checkSystemPodsRestarted() {
	s.Helper()
	for _, workload := range []string{"daemonset/kube-proxy", "deployment/coredns"} {
		s.eventually(workload+" has restarted", func() error {
			_, err := s.tryKubectl("", "-n", "kube-system", "rollout", "status", workload, "--timeout", "20s")
			return err
		})
	}
	service := s.kubectl("get", "service", "kubernetes", "-o", "jsonpath={.spec.clusterIP}")
	for i, host := range s.Spec.Hosts {
		s.eventually(host.Name+" reaches the API through its Service", func() error {
			_, err := s.lab.Host(i + 1).Run(
				"curl -fsS -m 5 --cacert /etc/kubernetes/pki/ca.crt https://" + service + "/readyz")
			return err
		})
	}
}

// checkOnlyNewCA requires every host, and every ConfigMap that publishes a CA, to have just that of h1.
func (s *testCluster) checkOnlyNewCA() {
	s.Helper()
	ca := strings.TrimSpace(s.on(1, "cat /etc/kubernetes/pki/ca.crt"))
	s.must(os.WriteFile(s.dir+"/cluster-info",
		[]byte(s.kubectl("-n", "kube-public", "get", "configmap", "cluster-info", "-o", "jsonpath={.data.kubeconfig}")),
		0o600))
	info, err := clientcmd.LoadFromFile(s.dir + "/cluster-info")
	s.must(err)
	for place, got := range map[string]string{
		"h3": s.on(3, "cat /etc/kubernetes/pki/ca.crt"), "h4": s.on(4, "cat /etc/kubernetes/pki/ca.crt"),
		"cluster-info":     string(info.Clusters[""].CertificateAuthorityData),
		"kube-root-ca.crt": s.kubectl("get", "configmap", "kube-root-ca.crt", "-o", `jsonpath={.data.ca\.crt}`),
		"aggregated servers": s.kubectl("-n", "kube-system", "get", "configmap", "extension-apiserver-authentication",
			"-o", "jsonpath={.data.client-ca-file}"),
	} {
		if strings.TrimSpace(got) != ca || strings.Count(got, "BEGIN") != 1 {
			s.Errorf("%s has\n%s", place, got)
		}
	}
}

// TestRotateAClusterOfTheFirstRelease has one control plane, whose Secrets were not encrypted.
func TestRotateAClusterOfTheFirstRelease(t *testing.T) {
	var released string
	s := newReadyClusterAt(t, parts.V134, 1, 1, builtByRelease, func(s *testCluster) {
		released, s.Spec.EncryptSecrets = s.pando, new(false)
	})
	underTest := s.pando
	s.kubectl("create", "secret", "generic", "kept", "--from-literal", "key=value")
	s.run(0, "plan")
	s.contains(s.run(1, "rotate", "encryption-key", "--yes").stderr, "no key to rotate")

	s.Spec.EncryptSecrets = nil
	s.apply()
	s.on(1, "grep -aq 'default/kept.*k8s:enc:secretbox:v1:key-' /var/lib/etcd/member/wal/*.wal")
	s.checkKeptSecret()
	s.pando = released
	s.contains(s.run(2, "plan").stderr, "a newer Pando manages it (its mark has format 2)")
	s.pando = underTest

	t.Log("a worker goes down during a rotation")
	p := s.start(s.command("rotate", "ca", "--yes"))
	p.until("publish-ca done")
	s.must(p.cmd.Process.Kill())
	p.wait()
	s.must(s.lab.Host(2).Stop())
	s.refused("apply", "h2: the rotation of the CAs cannot drop the old key")
	s.must(s.lab.Host(2).Start())
	s.run(0, "rotate", "ca", "--yes")
	s.checkRefused()
	s.login()
	s.checkSystemPodsRestarted()
	s.checkNodes("h1", "h2")
	s.checkTraffic("h2")
	s.run(0, "plan")
}
