//go:build e2e && linux

package lab

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/pando-k8s/pando/test/lab/parts"
)

func login(t *testing.T, l *Lab, target string, command string) (string, error) {
	out, err := parts.Output(l.Command(t.Context(), "ssh", "-F", "none", "-i", l.KeyFile, "-o", "BatchMode=yes",
		"-o", "UserKnownHostsFile="+l.KnownHostsFile, target, command))
	return strings.TrimSpace(out), err
}

func mustLogin(t *testing.T, l *Lab, target, command, want string) {
	t.Helper()
	if got, err := login(t, l, target, command); err != nil || got != want {
		t.Fatalf("%s on %s: got %q, %v; want %q", command, target, got, err, want)
	}
}

func TestHosts(t *testing.T) {
	l, other := Start(t, 2), Start(t, 1)
	h1 := l.Host(1)
	mustLogin(t, l, "root@"+h1.Address,
		"systemctl is-system-running --wait; echo mine >/var/mark; echo mine >/etc/mark", "running")
	mustLogin(t, l, "ops@h2.lab", "sudo -n id -u", "0")
	mustLogin(t, l, "root@"+l.Host(2).InternalAddress, "hostname; command -v python3 kubelet containerd; true", "h2")
	mustLogin(t, other, "root@"+h1.Address, "cat /var/mark /etc/mark 2>/dev/null; true", "")

	routes, err := parts.Output(l.Command(t.Context(), "sh", "-c", "ip route | cut -d' ' -f1"))
	if err != nil || routes != "10.77.0.0/24\n10.78.0.0/24\n" {
		t.Errorf("the lab has the routes %q, %v", routes, err)
	}

	require(t, h1.CutOff())
	if h1.greets() == nil {
		t.Error("a host that is cut off answers")
	}
	_, err = h1.Run("true")
	require(t, errors.Join(err, h1.Reconnect()))
	mustLogin(t, l, "root@h1", "true", "")

	require(t, h1.Stop())
	if _, err := h1.Run("true"); err == nil || h1.greets() == nil {
		t.Error("a host that is off answers")
	}
	require(t, h1.Start())
	mustLogin(t, l, "root@h1", "cat /var/mark /etc/mark", "mine\nmine")

	identity := "cat /etc/machine-id /etc/ssh/ssh_host_ed25519_key.pub"
	before, err := h1.Run(identity)
	require(t, errors.Join(err, h1.Wipe()))
	mustLogin(t, l, "root@h1", "cat /var/mark /etc/mark 2>/dev/null; true", "")
	after, err := h1.Run(identity)
	require(t, err)
	for line := range strings.Lines(before) {
		if strings.Contains(after, line) {
			t.Errorf("a wiped host kept %q", line)
		}
	}
}

func traces(l *Lab) []string { return append(l.Host(1).cgroups(), l.Dir, l.namespace()) }

func TestNothingIsLeftBehind(t *testing.T) {
	var made []string
	t.Run("after a test", func(t *testing.T) { made = traces(Start(t, 1)) })
	if left := slices.DeleteFunc(made, func(path string) bool { return !exists(path) }); len(left) > 0 {
		t.Errorf("left %q", left)
	}
}

func TestAKilledTestsLabGoesToo(t *testing.T) {
	const asVictim = "PANDO_LAB_VICTIM"
	if os.Getenv(asVictim) != "" {
		fmt.Println(Start(t, 1).Dir)
		_, _ = os.Stdin.Read(make([]byte, 1))
		return
	}
	ctx, kill := context.WithCancel(t.Context())
	defer kill()
	victim := exec.CommandContext(ctx, os.Args[0], "-test.run", t.Name())
	victim.Env = append(os.Environ(), asVictim+"=1")
	_, err := victim.StdinPipe()
	require(t, err)
	stdout, err := victim.StdoutPipe()
	require(t, errors.Join(err, victim.Start()))
	dir, err := bufio.NewReader(stdout).ReadString('\n')
	require(t, err)
	l, err := Open(strings.TrimSpace(dir))
	require(t, err)
	if _, running := l.Host(1).pid(); !running {
		t.Fatal("no host runs in", dir)
	}
	made := traces(l)

	kill()
	_ = victim.Wait()
	for deadline := time.Now().Add(timeout); ; time.Sleep(20 * time.Millisecond) {
		if _, running := l.Host(1).pid(); !running {
			break
		} else if time.Now().After(deadline) {
			t.Fatal("the host outlives its test")
		}
	}
	Start(t, 1)
	if left := slices.DeleteFunc(made, func(path string) bool { return !exists(path) }); len(left) > 0 {
		t.Errorf("left %q", left)
	}
}
