package ssh

import (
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
	"golang.org/x/sync/errgroup"
)

func TestHostKeys(t *testing.T) {
	t.Parallel()
	other := t.TempDir()
	run(t, "ssh-keygen", "-q", "-t", "rsa", "-b", "2048", "-N", "", "-f", other+"/rsa")
	s := startSSHD(t, "HostKey "+other+"/rsa")
	_, stranger := newKey(t, "")
	name := knownhosts.Normalize(s.address())
	known := strings.TrimSpace(s.knownHost())
	for _, c := range []struct {
		name, file string
		acceptNew  bool
		want       error
	}{
		{"known", known, false, nil},
		{"among lines that cannot be read",
			"\ufeff# hosts\r\nbroken\r\nold 1024 35 123\r\n" + known + " a long comment here\r\n", false, nil},
		{"hashed", knownhosts.HashHostname(name) + " " + string(ssh.MarshalAuthorizedKey(s.hostKey)), false, nil},
		{"by its other key", name + " " + read(t, other+"/rsa.pub"), false, nil},
		{"unknown", "", false, ErrUnknownHostKey},
		{"changed", "\n" + knownhosts.Line([]string{name}, stranger), true, ErrChangedHostKey},
		{"revoked", "@revoked " + known, true, ErrChangedHostKey},
	} {
		t.Run(c.name, func(t *testing.T) {
			file := write(t, filepath.Join(t.TempDir(), "known_hosts"), c.file, 0o600)
			_, err := dial(t, newDialer(t,
				Options{Keys: [][]byte{s.key}, KnownHostsFile: file, AcceptNewHostKeys: c.acceptNew}), s.target(""))
			if !errors.Is(err, c.want) {
				t.Errorf("got %v, want %v", err, c.want)
			}
			if c.name == "changed" {
				wantError(t, err, c.want, file+":2", "ssh-keygen -f", ssh.FingerprintSHA256(s.hostKey))
			}
			if read(t, file) != c.file {
				t.Error("the file was changed")
			}
		})
	}

	t.Run("accepted once", func(t *testing.T) {
		home := t.TempDir()
		file := write(t, home+"/.ssh/known_hosts", "# no newline", 0o600)
		mustDial(t, Options{Keys: [][]byte{s.key}, Home: home, AcceptNewHostKeys: true}, s.target(""))
		mustDial(t, Options{Keys: [][]byte{s.key}, Home: home}, s.target(""))
		if got, want := read(t, file), "# no newline\n"+s.knownHost(); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	})
}

func TestCertificates(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	for _, name := range []string{"ca", "host", "user"} {
		run(t, "ssh-keygen", "-q", "-t", "ecdsa", "-N", "", "-f", dir+"/"+name)
	}
	run(t, "ssh-keygen", "-s", dir+"/ca", "-I", "host", "-h", "-n", "127.0.0.1", dir+"/host.pub")
	run(t, "ssh-keygen", "-s", dir+"/ca", "-I", "user", "-n", "root", dir+"/user.pub")
	s := startSSHD(t, "HostKey "+dir+"/host", "HostCertificate "+dir+"/host-cert.pub",
		"TrustedUserCAKeys "+dir+"/ca.pub")
	authority := "@cert-authority " + knownhosts.Normalize(s.address()) + " " + read(t, dir+"/ca.pub")
	mustDial(t, Options{KeyFiles: []string{dir + "/user"}, KnownHosts: []byte(authority)}, s.target(""))
}

func TestPassphrases(t *testing.T) {
	t.Parallel()
	for _, format := range []string{"RFC4716", "PEM"} {
		s, dir := startSSHD(t), t.TempDir()
		run(t, "ssh-keygen", "-q", "-t", "rsa", "-b", "2048", "-a", "1", "-m", format,
			"-N", "right one", "-f", dir+"/key")
		s.authorize(readPublicKey(dir + "/key.pub"))
		check(t, os.Remove(dir+"/key.pub"))
		unwanted, _ := newKey(t, "never asked for")
		options := Options{KeyFiles: []string{write(t, dir+"/unwanted", string(unwanted), 0o600), dir + "/key"},
			KnownHosts: []byte(s.knownHost())}

		_, err := dial(t, newDialer(t, options), s.target(""))
		wantError(t, err, ErrAuth, dir+"/key needs a passphrase")

		var asked atomic.Int32
		options.Ask = func(string) ([]byte, error) {
			return []byte([]string{"typo", "right one", ""}[min(asked.Add(1)-1, 2)]), nil
		}
		dialer := newDialer(t, options)
		var group errgroup.Group
		for range 3 {
			group.Go(func() error {
				_, err := dial(t, dialer, s.target(""))
				return err
			})
		}
		check(t, group.Wait())
		if asked.Load() != 2 {
			t.Errorf("%s: asked %d times, want 2", format, asked.Load())
		}
	}
}

func TestAgent(t *testing.T) {
	t.Parallel()
	s := startSSHD(t)
	socket := s.path("agent")
	agent := exec.CommandContext(t.Context(), "ssh-agent", "-D", "-a", socket)
	check(t, agent.Start())
	t.Cleanup(func() { _ = agent.Wait() })
	eventually(t, "the agent listens", func() bool {
		conn, err := new(net.Dialer).DialContext(t.Context(), "unix", socket)
		return err == nil && conn.Close() == nil
	})
	add := func(key []byte) {
		run(t, "env", "SSH_AUTH_SOCK="+socket, "ssh-add", write(t, s.path("key"), string(key), 0o600))
	}
	options := Options{AgentSocket: socket, KnownHosts: []byte(s.knownHost())}
	_, err := dial(t, newDialer(t, options), s.target(""))
	wantError(t, err, ErrAuth, "found no key")

	add(s.key)
	mustDial(t, options, s.target(""))

	// With the right key last of many, only naming it gets in before sshd hangs up.
	var last ssh.PublicKey
	for range 8 {
		var key []byte
		key, last = newKey(t, "")
		add(key)
	}
	s.authorize(last)
	options.Remedy = func(err error) string { return map[bool]string{true: "pass --ssh-key"}[errors.Is(err, ErrAuth)] }
	_, err = dial(t, newDialer(t, options), s.target(""))
	wantError(t, err, ErrAuth, "--ssh-key")
	options.KeyFiles = []string{write(t, s.path("key.pub"), string(ssh.MarshalAuthorizedKey(last)), 0o600)}
	mustDial(t, options, s.target(""))
}

func TestSSHConfig(t *testing.T) {
	s, jump, home := startSSHD(t), startSSHD(t), t.TempDir()
	write(t, home+"/.ssh/id_ed25519", string(jump.key), 0o600)
	write(t, home+"/.ssh/key for ops", string(s.key), 0o600)
	write(t, home+"/.ssh/known_hosts", s.knownHost()+jump.knownHost(), 0o600)
	ssh, err := exec.LookPath("ssh")
	check(t, err)
	config := fmt.Sprintf(`Host gate
  HostName 127.0.0.1
  Port %[1]d
  IdentityFile ~/.ssh/id_ed25519
Host jumped
  ProxyJump gate
Host numeric
  ProxyJump root@127.0.0.1:%[1]d
Host proxied
  ProxyCommand %[3]s -F none -i %%d/.ssh/id_ed25519 -o UserKnownHostsFile=%%d/.ssh/known_hosts `+
		`-p %[1]d -W %%h:%%p root@127.0.0.1
Host broken
  ProxyCommand sh -c "echo no session manager >&2"
Host loop
  ProxyJump loop2
Host loop2
  ProxyJump loop
Host direct jumped numeric proxied broken loop*
  HostName 127.0.0.1
  Port %[2]d
  User ops
  IdentityFile "~/.ssh/key for %%r"
`, jump.port, s.port, ssh)
	try := func(t *testing.T) {
		for _, alias := range []string{"direct", "jumped", "numeric", "proxied"} {
			before := jump.connections.Load()
			out, err := mustDial(t, Options{Home: home}, Target{Address: alias}).Run(t.Context(),
				Cmd("printenv", "SUDO_USER"))
			if jumped := jump.connections.Load() > before; err != nil || string(out) != "ops\n" ||
				jumped == (alias == "direct") {
				t.Errorf("%s: got %q, %v, jumped %t", alias, out, err, jumped)
			}
		}
		_, err := dial(t, newDialer(t, Options{Home: home}), Target{Address: "broken"})
		wantError(t, err, ErrUnreachable, "no session manager")
		_, err = dial(t, newDialer(t, Options{Home: home}), Target{Address: "loop"})
		wantError(t, err, nil, "loop")
	}
	t.Run("through OpenSSH", func(t *testing.T) {
		write(t, home+"/.ssh/config", "Match exec false\n  User nobody\n"+config, 0o600)
		try(t)
		// A pattern is for the names that are typed, not for the address that the bastion's own name stands for.
		write(t, home+"/.ssh/config", config+"Host 127.0.0.*\n  ProxyJump gate\n", 0o600)
		mustDial(t, Options{Home: home, Keys: [][]byte{s.key}}, s.target(""))
	})
	t.Run("without OpenSSH", func(t *testing.T) {
		write(t, home+"/.ssh/config", config, 0o600)
		path := t.TempDir()
		for _, program := range []string{"unshare", "sh", "mount", "mkdir"} {
			found, err := exec.LookPath(program)
			check(t, err)
			check(t, os.Symlink(found, filepath.Join(path, program)))
		}
		t.Setenv("PATH", path)
		try(t)
	})
}

func TestHostsShareOneBastion(t *testing.T) {
	t.Parallel()
	s, gate := startSSHD(t), startSSHD(t)
	target := s.target("")
	target.Bastion = new(gate.target("guest"))
	_, err := dial(t, newDialer(t, s.options()), target)
	wantError(t, err, ErrUnknownHostKey, "bastion")

	gate.connections.Store(0)
	dialer := newDialer(t,
		Options{Keys: [][]byte{s.key, gate.key}, KnownHosts: []byte(s.knownHost() + gate.knownHost())})
	var group errgroup.Group
	for range 4 {
		group.Go(func() error {
			_, err := dial(t, dialer, target)
			return err
		})
	}
	check(t, group.Wait())
	if n := gate.connections.Load(); n != 1 {
		t.Errorf("%d connections to the bastion", n)
	}
}

func TestABusyServerIsTriedAgain(t *testing.T) {
	t.Parallel()
	s := startSSHD(t)
	s.dropNext.Store(2)
	s.host("root")
}

func TestDialErrors(t *testing.T) {
	t.Parallel()
	mute, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	check(t, err)
	target := Target{Address: "127.0.0.1", Port: mute.Addr().(*net.TCPAddr).Port}
	_, err = dial(t, newDialer(t, Options{ConnectTimeout: 100 * time.Millisecond}), target)
	wantError(t, err, ErrUnreachable, "root@127.0.0.1", "100ms")
	check(t, mute.Close())

	dialer := newDialer(t, Options{})
	for _, bad := range []Target{{Address: "-oProxyCommand=x"}, {Address: "a b"}, {},
		{Address: "127.0.0.1", User: "$(id)"}} {
		_, err = dial(t, dialer, bad)
		wantError(t, err, nil, "is not a")
	}
	_, err = NewDialer(Options{KeyFiles: []string{write(t, t.TempDir()+"/key", "not a key", 0o600)}})
	wantError(t, err, nil, "read SSH key")
}
