package ssh

import (
	"context"
	"crypto/ed25519"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"
)

const (
	sshdProgram  = "/usr/sbin/sshd"
	sudoPassword = "open sesame"
	sudoers      = "ops ALL=(ALL) NOPASSWD: ALL\ncareful ALL=(ALL) ALL\n"
	// sudoHash is sudoPassword in the shadow file's format.
	sudoHash = "$6$pando$it45gu72Dm176i8dUOELgM0JREf5FSd3kqUJG1JQ2k8RppbASmy4mDizJY2Pa9WfQLg3tiM4OGvX6vh/BHihi0"
)

// sshd is OpenSSH on loopback, in a mount namespace with users of its own: root, ops (sudo
// without a password), careful (sudo with one) and guest (no sudo).
// Programs in its folder sbin stand in for the machine's.
type sshd struct {
	t       *testing.T
	dir     string
	port    int
	key     []byte // logs in as anyone
	hostKey ssh.PublicKey

	connections atomic.Int32
	dropNext    atomic.Int32
}

func startSSHD(t *testing.T, settings ...string) *sshd {
	t.Helper()
	if os.Geteuid() != 0 {
		t.Skip("sshd needs root")
	}
	// Not t.TempDir: the other users have to get in.
	dir, err := os.MkdirTemp("", "sshd-")
	check(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	check(t, os.Chmod(dir, 0o755))
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	check(t, err)
	t.Cleanup(func() { _ = listener.Close() })

	s := &sshd{t: t, dir: dir, port: listener.Addr().(*net.TCPAddr).Port}
	var public ssh.PublicKey
	s.key, public = newKey(t, "")
	s.authorize(public)
	hostKey, hostPublic := newKey(t, "")
	s.hostKey = hostPublic
	write(t, s.path("host_key"), string(hostKey), 0o600)
	var passwd, shadow string
	for user, id := range map[string]int{"root": 0, "sshd": 64000, "ops": 64001, "careful": 64002, "guest": 64003} {
		passwd += fmt.Sprintf("%s:x:%d:%d::%s:/bin/bash\n", user, id, id, dir)
		shadow += fmt.Sprintf("%s:%s:19000::::::\n", user, sudoHash)
	}
	hostname, _ := os.Hostname()
	write(t, s.path("hosts"), "127.0.0.1 localhost "+hostname+"\n", 0o644)
	write(t, s.path("passwd"), passwd, 0o644)
	write(t, s.path("shadow"), shadow, 0o600)
	write(t, s.path("sudoers"), sudoers, 0o440)
	check(t, os.Mkdir(s.path("sbin"), 0o755))
	write(t, s.path(".bashrc"), "echo Welcome, says a login script\n", 0o644)
	write(t, s.path("config"), strings.ReplaceAll(strings.Join(append(settings,
		"HostKey DIR/host_key", "AuthorizedKeysFile DIR/authorized_keys", "StrictModes no", "UsePAM no",
		"PasswordAuthentication no", "KbdInteractiveAuthentication no", "LogLevel QUIET",
		"SetEnv PATH=/usr/local/sbin:/usr/bin:/bin", ""), "\n"), "DIR", dir), 0o644)
	if _, err := os.Stat(sshdProgram); err != nil {
		t.Fatal("these tests need the packages openssh-server and sudo")
	}
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			go s.serve(conn.(*net.TCPConn))
		}
	}()
	return s
}

func (s *sshd) serve(conn *net.TCPConn) {
	socket, err := conn.File()
	_ = conn.Close()
	if err != nil {
		return
	}
	defer socket.Close()
	if s.dropNext.Add(-1) >= 0 {
		return
	}
	s.connections.Add(1)
	cmd := s.command("-i")
	cmd.Stdin, cmd.Stdout = socket, socket
	_ = cmd.Run()
}

func (s *sshd) command(flags ...string) *exec.Cmd {
	const script = `
		for file in passwd shadow sudoers hosts; do mount --bind "$0/$file" "/etc/$file"; done
		mount --bind "$0/sbin" /usr/local/sbin
		mount -t tmpfs -o mode=755 tmpfs /run; mkdir /run/sshd
		exec "$@" -f "$0/config"`
	args := append([]string{"--mount", "sh", "-ec", script, s.dir, sshdProgram}, flags...)
	return exec.CommandContext(s.t.Context(), "unshare", args...)
}

func (s *sshd) path(name string) string { return filepath.Join(s.dir, name) }

// program returns the path of a program that the test needs, and skips the test without it.
func program(t *testing.T, name string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	if err != nil {
		t.Skipf("%s is not installed", name)
	}
	return path
}

func (s *sshd) authorize(key ssh.PublicKey) {
	write(s.t, s.path("authorized_keys"), string(ssh.MarshalAuthorizedKey(key)), 0o644)
}

func (s *sshd) address() string { return fmt.Sprintf("127.0.0.1:%d", s.port) }

func (s *sshd) knownHost() string { return knownhosts.Line([]string{s.address()}, s.hostKey) + "\n" }

func (s *sshd) target(user string) Target {
	return Target{Address: "127.0.0.1", Port: s.port, User: user}
}

func (s *sshd) options() Options {
	return Options{Keys: [][]byte{s.key}, KnownHosts: []byte(s.knownHost()), ConnectTimeout: time.Minute}
}

func (s *sshd) host(user string) *Host {
	s.t.Helper()
	return mustDial(s.t, s.options(), s.target(user))
}

func newDialer(t *testing.T, options Options) *Dialer {
	t.Helper()
	dialer, err := NewDialer(options)
	check(t, err)
	t.Cleanup(func() { _ = dialer.Close() })
	return dialer
}

func dial(t *testing.T, dialer *Dialer, target Target) (*Host, error) {
	t.Helper()
	host, err := dialer.Dial(t.Context(), target)
	if err == nil {
		t.Cleanup(func() { _ = host.Close() })
	}
	return host, err
}

func mustDial(t *testing.T, options Options, target Target) *Host {
	t.Helper()
	host, err := dial(t, newDialer(t, options), target)
	check(t, err)
	return host
}

// cuttable makes connections that can fall silent without closing, as when a cable is pulled.
type cuttable struct{ cut atomic.Bool }

func (c *cuttable) dial(ctx context.Context, network, address string) (net.Conn, error) {
	conn, err := new(net.Dialer).DialContext(ctx, network, address)
	if err != nil {
		return nil, err
	}
	return &cuttableConn{conn, &c.cut}, nil
}

type cuttableConn struct {
	net.Conn
	cut *atomic.Bool
}

func (c *cuttableConn) Write(p []byte) (int, error) {
	if c.cut.Load() {
		return len(p), nil
	}
	return c.Conn.Write(p)
}

func (c *cuttableConn) Close() error {
	if c.cut.Load() {
		return c.SetReadDeadline(time.Now())
	}
	return c.Conn.Close()
}

func newKey(t *testing.T, passphrase string) ([]byte, ssh.PublicKey) {
	t.Helper()
	public, private, err := ed25519.GenerateKey(nil)
	check(t, err)
	block, err := ssh.MarshalPrivateKey(private, "")
	if passphrase != "" {
		block, err = ssh.MarshalPrivateKeyWithPassphrase(private, "", []byte(passphrase))
	}
	check(t, err)
	sshPublic, err := ssh.NewPublicKey(public)
	check(t, err)
	return pem.EncodeToMemory(block), sshPublic
}

func run(t *testing.T, name string, args ...string) {
	t.Helper()
	if out, err := exec.CommandContext(t.Context(), name, args...).CombinedOutput(); err != nil {
		t.Fatalf("%s: %v: %s", name, err, out)
	}
}

func write(t *testing.T, path, content string, mode os.FileMode) string {
	t.Helper()
	check(t, os.MkdirAll(filepath.Dir(path), 0o755))
	check(t, os.WriteFile(path, []byte(content), mode))
	return path
}

func read(t *testing.T, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	check(t, err)
	return string(content)
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err, kind error, parts ...string) {
	t.Helper()
	if err == nil || kind != nil && !errors.Is(err, kind) {
		t.Fatalf("got error %v, want one of kind %q", err, kind)
	}
	for _, part := range parts {
		if !strings.Contains(err.Error(), part) {
			t.Errorf("error %q lacks %q", err, part)
		}
	}
}

func eventually(t *testing.T, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("timed out waiting until", what)
		}
	}
}
