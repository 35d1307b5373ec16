//go:build e2e

package e2e

import (
	"path/filepath"
	"strings"
	"testing"
)

// TestSmoke takes a control plane and a worker through a cluster's life.
func TestSmoke(t *testing.T) {
	s := newCluster(t, 1, 1)
	plan := filepath.Join(t.TempDir(), "plan.json")
	s.contains(s.run(1, "plan", "--save-plan", plan, "-o", "markdown").stdout, "| init | h1 |")
	s.contains(s.run(1, "apply", "--plan", plan, "--adopt").stderr, "--adopt", "nothing was changed")
	s.run(0, "apply", "--plan", plan)
	s.run(0, "plan")
	s.login()
	s.checkNodes("h1", "h2")
	s.checkTraffic("h1", "h2")
	if status := s.status(); !status.Ready {
		t.Errorf("the status is %+v", status)
	}
	if images := s.on(2, "ctr -n k8s.io images ls -q"); strings.Contains(images, "kube-apiserver") ||
		strings.Contains(images, "etcd") {
		t.Errorf("the worker was sent images that it does not need:\n%s", images)
	}

	s.kubectl("create", "secret", "generic", "probe", "--from-literal", "key=plain-to-see")
	s.kubectl("create", "configmap", "probe", "--from-literal", "key=open-to-all")
	if found := s.on(1, `grep -rhao 'plain-to-see\|open-to-all' /var/lib/etcd | sort -u`); found != "open-to-all" {
		t.Errorf("etcd's files hold %q, want the ConfigMap's value and not the Secret's", found)
	}

	before := s.footprint(1) + s.footprint(2)
	s.contains(s.run(0, "apply").stdout, "Nothing to do")
	s.contains(s.run(0, "apply", "--plan", plan).stdout, "Nothing to do")
	if after := s.footprint(1) + s.footprint(2); after != before {
		t.Errorf("a second run changed the hosts from\n%s\nto\n%s", before, after)
	}

	s.contains(s.run(1, "delete").stderr, "destroys its etcd data", "not confirmed")
	s.checkNodes("h1", "h2")
	s.run(0, "delete", "--yes")
	s.checkBare(1)
	s.checkBare(2)
}
