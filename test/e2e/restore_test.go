//go:build e2e

package e2e

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/pando-k8s/pando/internal/cluster"
	"github.com/pando-k8s/pando/internal/cluster/backup"
	"github.com/pando-k8s/pando/test/lab"
	"github.com/pando-k8s/pando/test/lab/parts"
)

const passphrase = "correct horse"

func (s *testCluster) withPassphrase(passphrase, verb string, args ...string) *process {
	s.Helper()
	cmd := s.command(verb, args...)
	cmd.Env = append(cmd.Env, backup.PassphraseVariable+"="+passphrase)
	return s.start(cmd)
}

func (s *testCluster) backUp() string {
	s.Helper()
	file := filepath.Join(s.dir, "lab.backup")
	if r := s.withPassphrase(passphrase, "backup", "-o", file).wait(); r.code != 0 ||
		strings.Contains(r.stderr, "warning") {
		s.Fatalf("backup: %+v", r)
	}
	return file
}

func (s *testCluster) restore(file string, args ...string) result {
	s.Helper()
	r := s.withPassphrase(passphrase, "restore", append(args, "--from", file, "--yes")...).wait()
	if r.code != 0 {
		s.Fatalf("restore: exit code %d", r.code)
	}
	return r
}

// backUpAndRestore restores a new backup in place. A Secret from before it must be whole, and one from after it gone.
func (s *testCluster) backUpAndRestore() {
	s.Helper()
	s.kubectl("create", "secret", "generic", "before", "--from-literal", "key=value")
	file := s.backUp()
	s.kubectl("create", "secret", "generic", "after")
	s.restore(file)
	if got := s.kubectl("get", "secrets", "-o", "jsonpath={..name} {..data.key}"); got != "before dmFsdWU=" {
		s.Errorf("after the restore, the Secrets are %q", got)
	}
}

// objects lists what no controller makes or replaces by itself, with the UIDs.
func (s *testCluster) objects() []string {
	s.Helper()
	return strings.Fields(s.kubectl("get",
		"namespaces,secrets,configmaps,services,serviceaccounts,deployments,daemonsets,clusterroles,rolebindings", "-A",
		"-o", `jsonpath={range .items[*]}{.kind}/{.metadata.namespace}/{.metadata.name}/{.metadata.uid} {end}`))
}

// TestRestoreOntoWipedHosts loses all three control planes.
func TestRestoreOntoWipedHosts(t *testing.T) {
	s := newReadyCluster(t, 3, 2)
	s.checkTraffic("h4", "h5")
	s.kubectl("create", "secret", "generic", "kept", "--from-literal", "key=value")
	saved := slices.DeleteFunc(s.objects(), func(o string) bool { return strings.Contains(o, "/bootstrap-token-") })
	file := s.backUp()
	s.create(strings.ReplaceAll(strings.ReplaceAll(strings.Replace(webPod, "nodeName: NODE", "nodeName: h5", 1), "8080",
		"9090"), "NODE", "later"))
	s.kubectl("wait", "pod/web-later", "--for", "condition=Ready", "--timeout", "2m")
	server := s.on(4, "pgrep -f 'httpd -f -p 808[0]'")

	for n := 1; n <= 3; n++ {
		s.must(s.lab.Host(n).Wipe())
	}
	s.refused("apply", "has existed", "pando cluster restore")
	content, err := os.ReadFile(file)
	s.must(errors.Join(err, os.WriteFile(file+".cut", content[:len(content)-1], 0o600)))
	s.contains(s.withPassphrase("wrong", "restore", "--from", file, "--yes").wait().stderr,
		"the passphrase or the key is not")
	s.contains(s.withPassphrase(passphrase, "restore", "--from", file+".cut", "--yes").wait().stderr, "damaged")
	s.contains(s.withPassphrase(passphrase, "restore", "--from", file).wait().stderr, "not confirmed")
	s.checkBare(1)

	s.restore(file)
	// The kubeconfig from before still works, since the CA is the same.
	s.checkNodes("h1", "h2", "h3", "h4", "h5")
	s.checkMembers(1, "h1", "h2", "h3")
	now := s.objects()
	if lost := slices.DeleteFunc(saved, func(o string) bool { return slices.Contains(now, o) }); len(lost) > 0 {
		t.Errorf("lost %q", lost)
	}
	if got := s.kubectl("get", "secret", "kept", "-o", "jsonpath={.data.key}"); got != "dmFsdWU=" {
		t.Errorf("the Secret holds %q", got)
	}
	s.eventually("the pod from after the backup stops", func() error {
		_, err := s.lab.Host(5).Run("! pgrep -f 'httpd -f -p 909[0]'")
		return err
	})
	if after := s.on(4, "pgrep -f 'httpd -f -p 808[0]'"); strings.Fields(after)[0] != strings.Fields(server)[0] {
		t.Errorf("the pod on h4 was restarted: process %s became %s", server, after)
	}
	s.checkTraffic("h4", "h5", "h2")
	s.run(0, "plan")
	s.contains(s.restore(file).stdout, "Nothing to do")

	t.Log("one wiped control plane needs no backup")
	podRange := func() string { return s.kubectl("get", "node", "h1", "-o", "jsonpath={.spec.podCIDR}") }
	was := podRange()
	s.must(s.lab.Host(1).Wipe())
	s.applyButFor(func(step cluster.Step) bool {
		// the controller may hand out the same again
		return step.Action == cluster.UpdateRoutes && step.Host != "h1" && podRange() == was
	})
	s.checkMembers(1, "h1", "h2", "h3")
	s.checkNodes("h1", "h2", "h3", "h4", "h5")
}

// TestRestoreInPlace puts etcd's data back under a cluster that works, and kills the first try.
func TestRestoreInPlace(t *testing.T) { restoreInPlace(t, lab.Version(t)) }

// TestRestoreInPlaceWithEtcd35 does the same with the oldest etcd, whose files differ.
func TestRestoreInPlaceWithEtcd35(t *testing.T) { restoreInPlace(t, parts.V133) }

func restoreInPlace(t *testing.T, version string) {
	s := newReadyClusterAt(t, version, 1, 0)
	s.kubectl("create", "configmap", "before")
	file := s.backUp()
	s.kubectl("create", "configmap", "written-after-the-backup")

	killed := s.withPassphrase(passphrase, "restore", "--from", file, "--yes")
	killed.until("set-aside done")
	s.must(killed.cmd.Process.Kill())
	killed.wait()
	s.refused("apply", "pando cluster restore")
	s.restore(file)
	s.checkNodes("h1")
	if got := s.kubectl("get", "configmaps", "-o", "name"); got != "configmap/before\nconfigmap/kube-root-ca.crt" {
		t.Errorf("the ConfigMaps are %q", got)
	}
	s.on(1, "grep -rq written-after-the-backup /var/lib/etcd/before-restore-*")
	s.run(0, "plan")
}
