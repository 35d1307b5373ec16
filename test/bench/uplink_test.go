//go:build bench && linux

package bench

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/pando-k8s/pando/test/lab"
	"github.com/pando-k8s/pando/test/lab/parts"
)

// TestUplink counts every byte that leaves the machine which runs Pando, for a control plane and its workers.
func TestUplink(t *testing.T) {
	r := newReport(t, "Bytes from the user's machine", "The bundle")
	mebibytes := func(n int64) string { return fmt.Sprintf("%d MiB", n>>20) }
	for _, hosts := range []int{5, 9} {
		t.Run(fmt.Sprint(hosts), func(t *testing.T) {
			c := newLabCluster(t, 1, hosts-1)
			for _, run := range []struct{ name, version string }{{"Create", parts.V133}, {"Upgrade", parts.V134}} {
				bundle, err := os.Stat(lab.Bundle(t, run.version))
				must(t, err)
				apply := c.pando("apply", run.version)
				sent, err := c.Uplink(t.Context(), func() { apply() })
				must(t, err)
				r.add(fmt.Sprintf("%s %d hosts", run.name, hosts), mebibytes(sent), mebibytes(bundle.Size()),
					atMost("%.2f×", float64(sent)/float64(bundle.Size()), 1))
			}
		})
	}
}

// TestManyHosts plans a cluster of one node, and of hosts that have left it. Each of those is an address of h2, and
// gets a login and an observation of its own, through the bastion h3. The floor only logs in to the same addresses.
func TestManyHosts(t *testing.T) {
	c := newLabCluster(t, 1, 0)
	c.apply(parts.V134)
	must(t, c.Up(t.Context(), 3))
	addresses := []string{c.Host(1).Address}
	// This sshd stands in for 99. The bastion's keeps its defaults.
	script := "echo 'MaxStartups 200' >/etc/ssh/sshd_config.d/many.conf; systemctl restart ssh\n" +
		"cat /etc/ssh/*ed25519_key.pub\n"
	for i := range 99 {
		addresses = append(addresses, fmt.Sprint("10.77.0.", 101+i))
		script += "ip address add " + addresses[i+1] + "/24 dev eth0\n"
	}
	hostKey, err := c.Host(2).Run(script)
	must(t, err)
	known, err := os.ReadFile(c.KnownHostsFile)
	must(t, err)
	for _, address := range addresses[1:] {
		known = fmt.Appendf(known, "%s %s\n", address, strings.TrimSpace(hostKey))
	}
	knownHosts := filepath.Join(t.TempDir(), "known_hosts")
	must(t, os.WriteFile(knownHosts, known, 0o600))

	few, fewCPU := c.look(addresses[:10], knownHosts)
	many, manyCPU := c.look(addresses, knownHosts)
	fewLogins, manyLogins := c.logIn(addresses[:10], knownHosts), c.logIn(addresses, knownHosts)
	r := newReport(t, "Many hosts, with nothing to do", "ssh HOST true")
	r.add("Look at 10 hosts", few.String(), seconds(fewLogins), verdict{})
	r.add("Look at 100 hosts", many.String(), seconds(manyLogins), verdict{})
	r.add("100 hosts against 10", "", fmt.Sprintf("%.1f×", ratio(manyLogins, fewLogins)),
		atMost("%.1f×", ratio(many.time, few.time), 3))
	r.add("Pando's own processor time, 100 against 10", seconds(manyCPU)+", "+seconds(fewCPU), "",
		noTarget("%.1f×", ratio(manyCPU, fewCPU)))
}

// look times a plan, which must be empty, and also returns Pando's own processor time.
func (c labCluster) look(addresses []string, knownHosts string) (u usage, processor time.Duration) {
	hosts := "  ssh: {user: root, bastion: {address: " + c.Host(3).Address + ", user: root}}\n  hosts:\n"
	for i, address := range addresses[1:] {
		hosts += fmt.Sprintf("  - {name: w%d, address: %s, roles: [worker], state: absent}\n", i, address)
	}
	home := c.t.TempDir()
	spec := filepath.Join(home, "cluster.yaml")
	text := strings.Replace(c.Spec(parts.V134, 1, 0), "  ssh: {user: root}\n  hosts:\n", hosts, 1)
	if !strings.Contains(text, hosts) {
		c.t.Fatalf("the lab's spec has no place for more hosts:\n%s", text)
	}
	must(c.t, os.WriteFile(spec, []byte(text), 0o644))
	u = median(func() usage {
		cmd := c.Command(c.t.Context(), pandoPath(c.t), "cluster", "plan", "-f", spec,
			"--ssh-key", c.KeyFile, "--known-hosts", knownHosts, "--ssh-timeout", "1m")
		cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + home}
		var plan strings.Builder
		cmd.Stdout = &plan
		u := measure(c.t, cmd, 0)
		if !strings.Contains(plan.String(), "Nothing to do") {
			c.t.Fatal(plan.String())
		}
		processor = cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
		return u
	})
	return u, processor
}

// logIn times OpenSSH's client logging in to all addresses at once, with no bastion.
func (c labCluster) logIn(addresses []string, knownHosts string) time.Duration {
	return median(func() usage {
		cmd := c.Command(c.t.Context(), "xargs", "-P0", "-I{}", "ssh", "-F", "none", "-i", c.KeyFile, "-oBatchMode=yes",
			"-oKexAlgorithms=curve25519-sha256", "-oUserKnownHostsFile="+knownHosts, "root@{}", "true")
		cmd.Stdin = strings.NewReader(strings.Join(addresses, "\n"))
		return measure(c.t, cmd, 0)
	}).time
}
