//go:build bench

package bench

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/pando-k8s/pando/internal/sandbox"
	"github.com/pando-k8s/pando/internal/testing/sandboxtest"
)

// ansibleFixture runs playbooks through one collection. Its home folder stays, and with it the discovery cache.
type ansibleFixture struct {
	t                *testing.T
	server           *sandboxtest.Server
	collection, home string
}

// play times all of ansible-playbook for one task, and checks whether that has changed anything.
func (f ansibleFixture) play(namespace, src string, changed int) time.Duration {
	playbook := filepath.Join(f.home, "playbook.yaml")
	must(f.t, os.WriteFile(playbook, fmt.Appendf(nil,
		"- {hosts: localhost, gather_facts: false, tasks: [{%s.k8s: {namespace: %s, src: %s}}]}",
		f.collection, namespace, src), 0o600))
	var out strings.Builder
	cmd := command(f.t, f.server.Kubeconfig, "ansible-playbook", playbook,
		"-e", "ansible_python_interpreter=/usr/bin/python3")
	cmd.Stdout = &out
	cmd.Env = append(cmd.Env, "HOME="+f.home, "TMPDIR="+f.home, "LC_ALL=C.UTF-8", "ANSIBLE_PIPELINING=true",
		"PATH="+filepath.Dir(pandoPath(f.t))+":/usr/bin:/bin")
	took := measure(f.t, cmd, 0).time
	if !strings.Contains(out.String(), fmt.Sprintf("changed=%d", changed)) {
		f.t.Fatalf("want changed=%d, got:\n%s", changed, &out)
	}
	return took
}

// TestAnsible runs the same playbooks through pando.k8s and kubernetes.core in turn.
func TestAnsible(t *testing.T) {
	if exec.Command("/usr/bin/python3", "-c", "import kubernetes, ansible_collections.kubernetes.core").Run() != nil {
		t.Skip("it needs Debian's ansible and python3-kubernetes")
	}
	server := sandboxtest.StartWith(t, func(o *sandbox.Options) { o.ControllerManager, o.Disposable = "", false })
	tools := []ansibleFixture{{t, server, "pando.k8s", t.TempDir()}, {t, server, "kubernetes.core", t.TempDir()}}
	measure(t, command(t, "", pandoPath(t), "ansible", "install", tools[0].home+"/.ansible/collections"), 0)

	r := newReport(t, "One Ansible task, with the start of ansible-playbook", "kubernetes.core")
	for _, size := range []struct {
		name        string
		definitions int
		target      float64
	}{{"One definition", 1, 1.5}, {"500 definitions", 500, 5}} {
		var text strings.Builder
		for i := range size.definitions {
			fmt.Fprintf(&text, "---\napiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: c%d\ndata:\n  key: value\n", i)
		}
		src := filepath.Join(t.TempDir(), "objects.yaml")
		must(t, os.WriteFile(src, []byte(text.String()), 0o600))
		var times [2][2][]time.Duration // by whether the run changes something, and by tool
		for round := range 3 {
			for i, tool := range tools {
				namespace := fmt.Sprintf("n%d-%d-%d", size.definitions, round, i)
				server.Kubectl(t, "create", "namespace", namespace)
				times[1][i] = append(times[1][i], tool.play(namespace, src, 1))
				times[0][i] = append(times[0][i], tool.play(namespace, src, 0))
			}
		}
		for i, name := range []string{", created", ", unchanged"} {
			middle := func(tool int) time.Duration { return slices.Sorted(slices.Values(times[1-i][tool]))[1] }
			r.add(size.name+name, seconds(middle(0)), seconds(middle(1)),
				atLeast("%.1f× faster", ratio(middle(1), middle(0)), size.target))
		}
	}
}
