package ansible

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pando-k8s/pando/internal/testing/sandboxtest"
	"github.com/pando-k8s/pando/internal/tools/release"
)

func TestGalaxyInstallsTheArchiveAndDocShowsTheModules(t *testing.T) {
	c := newController(t, "")
	must(t, os.RemoveAll(filepath.Join(c.dir, ".ansible")))
	archive, err := os.Create(filepath.Join(c.dir, "pando-k8s-v1.2.3.tar.gz"))
	must(t, err)
	defer archive.Close()
	must(t, release.WriteCollection(archive, "v1.2.3"))
	if output := c.run("ansible-galaxy", "collection", "install", "--offline", archive.Name()); !strings.Contains(
		output, "pando.k8s:1.2.3 was installed") {
		t.Fatal(output)
	}
	c.run("ansible-galaxy", "collection", "verify", "--offline", "pando.k8s")

	output := c.run("ansible-doc", "pando.k8s.k8s", "pando.k8s.k8s_info", "pando.k8s.k8s_scale",
		"pando.k8s.k8s_json_patch")
	for text, count := range map[string]int{"persist_config": 4, "EXAMPLES": 4, "RFC 6902": 1, "WARNING": 0} {
		if got := strings.Count(output, text); got != count {
			t.Errorf("ansible-doc shows %q %d times, want %d:\n%s", text, got, count, output)
		}
	}
}

// tokenFor returns a token that may do anything in namespace.
func tokenFor(t *testing.T, server *sandboxtest.Server, namespace string) string {
	server.Kubectl(t, "-n", namespace, "create", "rolebinding", "admin", "--clusterrole", "cluster-admin",
		"--serviceaccount", namespace+":default")
	return strings.TrimSpace(server.Kubectl(t, "-n", namespace, "create", "token", "default"))
}

func TestCredentialsAndSecretsReachNoLog(t *testing.T) {
	server := sandboxtest.Shared(t)
	c, namespace := newController(t, server.Kubeconfig), server.Namespace(t)
	token := tokenFor(t, server, namespace)
	kubeconfig, err := os.ReadFile(server.Kubeconfig)
	must(t, err)
	c.env = append(c.env, "ANSIBLE_VAULT_PASSWORD_FILE="+c.write("vault-password", "open"))
	c.run("ansible-vault", "encrypt", c.write("files/vaulted-kubeconfig", string(kubeconfig)),
		c.write("files/vaulted.yaml", "kind: Secret\nmetadata: {name: vaulted}\nstringData: {k: hunter2-vaulted}"))
	variables, err := json.Marshal(object{"ns": namespace, "server": server.Config.Host, "token": token})
	must(t, err)

	_, output := c.play("credentials.yaml", "-vvvv", "-e", "@"+c.write("variables.json", string(variables)))
	// With -v, Ansible prints the objects that a task returns. The diffs are in a run without it.
	_, diffs := c.play("diffs.yaml", "--diff", "-e", "ns="+namespace)
	for _, secret := range []string{token, "hunter2", base64.StdEncoding.EncodeToString([]byte("hunter"))} {
		if i := strings.Index(output+diffs, secret); i >= 0 {
			t.Errorf("the output has a secret: %s", (output + diffs)[max(0, i-300):i+len(secret)])
		}
	}
	for _, line := range []string{`-        "password": "(hidden) before"`, `+        "password": "(hidden) after"`,
		"+++ after: ConfigMap " + namespace + "/plain", `+        "a": "shown"`} {
		if !strings.Contains(diffs, line) {
			t.Errorf("the diffs lack %s:\n%s", line, diffs)
		}
	}
	server.Kubectl(t, "-n", namespace, "get", "secret/vaulted", "configmap/by-parameter", "configmap/by-variable")
}

// TestOnAnotherHost has ssh talk to a real sshd over a pipe.
func TestOnAnotherHost(t *testing.T) {
	const sshd = "/usr/sbin/sshd"
	if _, err := os.Stat(sshd); err != nil {
		t.Skip("sshd is not installed")
	}
	if os.Geteuid() == 0 {
		must(t, os.MkdirAll("/run/sshd", 0o755)) // As root, sshd does not start without it.
	}
	server := sandboxtest.Shared(t)
	c, namespace := newController(t, ""), server.Namespace(t)
	key := filepath.Join(c.dir, "key")
	c.run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key)
	config := c.write("sshd_config", fmt.Sprintf("HostKey %[1]s\nAuthorizedKeysFile %[1]s.pub\nStrictModes no\n"+
		"UsePAM no\nSubsystem sftp internal-sftp\nSetEnv GORACE=atexit_sleep_ms=0\n", key))
	variables, err := json.Marshal(object{
		"ansible_ssh_private_key_file": key, "ansible_remote_tmp": t.TempDir(),
		"ansible_ssh_args": "-F /dev/null -o UserKnownHostsFile=/dev/null -o StrictHostKeyChecking=no " +
			"-o 'ProxyCommand=" + sshd + " -i -f " + config + "'",
		"ansible_python_interpreter": "/no/python", "ansible_become_allow_same_user": true,
		"can_sudo": exec.Command("sudo", "-n", "true").Run() == nil, "cache": t.TempDir(),
		"ns": namespace, "config": server.Kubeconfig, "program": c.pando,
	})
	must(t, err)
	c.env = append(c.env, "ANSIBLE_BECOME_ALLOW_SAME_USER=true")
	c.play("remote.yaml", "-i", "bastion,", "-e", "@"+c.write("variables.json", string(variables)))
	server.Kubectl(t, "-n", namespace, "get", "configmap", "templated", "from-file", "delegated")
}
