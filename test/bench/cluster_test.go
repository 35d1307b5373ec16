//go:build bench && linux

package bench

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pando-k8s/pando/test/lab"
	"github.com/pando-k8s/pando/test/lab/parts"
)

// labCluster is new hosts for a cluster. Pando and plain kubeadm each get their own, one after the other.
type labCluster struct {
	*lab.Lab
	t                      *testing.T
	controlPlanes, workers int
}

func newLabCluster(t *testing.T, controlPlanes, workers int) labCluster {
	if os.Geteuid() != 0 {
		t.Skip("the lab needs root")
	}
	return labCluster{lab.Start(t, controlPlanes+workers), t, controlPlanes, workers}
}

// pando prepares a run of `pando cluster VERB` for a version.
func (c labCluster) pando(verb, version string) func() usage {
	home := c.t.TempDir()
	spec, bundle := filepath.Join(home, "cluster.yaml"), lab.Bundle(c.t, version)
	if err := os.WriteFile(spec, []byte(c.Spec(version, c.controlPlanes, c.workers)), 0o644); err != nil {
		c.t.Fatal(err)
	}
	return func() usage {
		cmd := c.Command(c.t.Context(), pandoPath(c.t), "cluster", verb, "--yes",
			"-f", spec, "--bundle", bundle, "--ssh-key", c.KeyFile, "--known-hosts", c.KnownHostsFile)
		cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + home}
		var progress strings.Builder
		cmd.Stderr = &progress
		defer func() { c.t.Log("\n" + progress.String()) }()
		return measure(c.t, cmd, 0)
	}
}

// apply runs Pando, and adds the time until every pod is ready, for which the scripts wait too.
// It must leave an empty plan.
func (c labCluster) apply(version string) usage {
	u := c.pando("apply", version)()
	u.time += measure(c.t, c.Host(1).Command(c.t.Context(), "sh", "-c", `export KUBECONFIG=/etc/kubernetes/admin.conf
		ready() { kubectl wait pod --all --timeout 2m --for condition=Ready -n kube-system; }
		ready || ready # a pod that is on its way out fails the first`), 0).time
	c.pando("plan", version)()
	return u
}

func (c labCluster) script(prepare func(context.Context, string, int, int) (*exec.Cmd, error), version string) usage {
	cmd, err := prepare(c.t.Context(), version, c.controlPlanes, c.workers)
	if err != nil {
		c.t.Fatal(err)
	}
	var stages strings.Builder
	cmd.Stdout = &stages
	defer func() { c.t.Log("\n" + stages.String()) }()
	return measure(c.t, cmd, 0)
}

// Pando goes first, so that whatever the first run leaves in the page cache favours the scripts.
func TestCluster(t *testing.T) {
	var plain, plainUpgrade, created, unchanged, upgraded usage
	t.Run("pando", func(t *testing.T) {
		c := newLabCluster(t, 3, 1)
		created = c.apply(parts.V133)
		unchanged = median(c.pando("apply", parts.V133))
		upgraded = c.apply(parts.V134)
		t.Log(created, unchanged, upgraded)
	})
	t.Run("kubeadm", func(t *testing.T) {
		c := newLabCluster(t, 3, 1)
		plain = c.script(c.PlainKubeadm, parts.V133)
		plainUpgrade = c.script(c.PlainUpgrade, parts.V134)
	})
	if plain.time == 0 || upgraded.time == 0 {
		return
	}
	r := newReport(t, "Three control planes and a worker", "Plain kubeadm")
	r.add("Create", seconds(created.time), seconds(plain.time), atMost("%.2f×", ratio(created.time, plain.time), 0.7))
	r.add("Nothing to do", seconds(unchanged.time), seconds(plain.time),
		atMost("%.1f%%", 100*ratio(unchanged.time, plain.time), 3))
	r.add("Memory while creating", created.String(), "", atMost("%.0f MiB", created.peakMiB, bundleMemoryMiB))
	if plainUpgrade.time > 0 {
		r.add("Upgrade", seconds(upgraded.time), seconds(plainUpgrade.time),
			atMost("%.2f×", ratio(upgraded.time, plainUpgrade.time), 1))
	}
}
