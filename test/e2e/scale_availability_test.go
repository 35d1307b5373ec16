//go:build e2e

package e2e

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/pando-k8s/pando/api/v1alpha1"
)

// TestNoHostIsSpecial loses the control plane that founded the cluster, and carries on.
func TestNoHostIsSpecial(t *testing.T) {
	s := newCluster(t, 3, 1)
	s.apply()
	s.checkMembers(2, "h1", "h2", "h3")

	s.must(s.lab.Host(1).Stop())
	lost := time.Now()
	s.eventually("the API answers again", func() error {
		if r := s.start(s.command("plan")).wait(); r.code != 0 || !strings.Contains(r.stdout, "h1: left as it is") {
			return fmt.Errorf("the plan is %s", r.stdout)
		}
		return nil
	})
	s.login()

	s.add(5, v1alpha1.RoleWorker)
	s.apply()
	s.host(2).State = v1alpha1.StateAbsent
	s.refused("apply", "would lose quorum", "nothing was changed")
	s.host(2).State = v1alpha1.StatePresent

	// Once the controller has given h1 up, it would have given up any other node that had lost the API.
	s.eventually("h1 is not Ready", func() error {
		_, err := s.tryKubectl("", "wait", "node/h1", "--for", "condition=Ready=Unknown", "--timeout", "20s")
		return err
	})
	for _, node := range []string{"h2", "h3", "h4"} {
		since, err := time.Parse(time.RFC3339,
			s.kubectl("get", "node", node,
				"-o", `jsonpath={.status.conditions[?(@.type=="Ready")].lastTransitionTime}`))
		if s.must(err); since.After(lost) {
			t.Errorf("%s did not stay Ready: its condition changed at %s", node, since)
		}
	}

	s.host(1).State = v1alpha1.StateAbsent
	s.contains(s.run(1, "apply").stderr, "not confirmed")
	s.apply()
	s.checkMembers(2, "h2", "h3")
	s.checkNodes("h2", "h3", "h4", "h5")
	s.checkTraffic("h2", "h4", "h5")

	// The dead host comes back and is cleaned, and a live control plane leaves.
	s.must(s.lab.Host(1).Start())
	s.host(2).State = v1alpha1.StateAbsent
	s.apply()
	s.checkBare(1)
	s.checkBare(2)
	s.checkMembers(3, "h3")
	s.login()
	s.checkNodes("h3", "h4", "h5")
}
