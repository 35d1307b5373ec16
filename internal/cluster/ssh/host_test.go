package ssh

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"golang.org/x/sync/errgroup"
	"pgregory.net/rapid"
)

func TestArgumentsArriveUnchanged(t *testing.T) {
	t.Parallel()
	for _, shell := range []string{"bash", "dash", "zsh", "fish", "tcsh", "bsd-csh"} {
		t.Run(shell, func(t *testing.T) {
			s := startSSHD(t)
			write(t, s.path("passwd"),
				strings.ReplaceAll(read(t, s.path("passwd")), "/bin/bash", program(t, shell)), 0o644)
			wantArgumentsUnchanged(t, s)
			// A script may be longer than a word of csh. The one from BSD takes fewer than 1,000 arguments,
			// and so lines.
			_, err := s.host("ops").Run(t.Context(), Script(strings.Repeat("true it is one of many lines\n", 500)))
			check(t, err)
		})
	}
}

func wantArgumentsUnchanged(t *testing.T, s *sshd) {
	args := []string{"+", "=", "+a\n=b\n", "\n", "\n\n+", "a\\\nb", "!!", "a!b", "", " ", "a b", "$(id)", "`id`", "'",
		`"`, `\`, `\'`, "a\nb", "*", "~", "-n", "a=b", "; exit 3", "!1", "{a,b}", "é\xff", "#"}
	for seed := range 300 {
		args = append(args, strings.ReplaceAll(rapid.String().Example(seed), "\x00", ""))
	}
	for _, user := range []string{"root", "ops"} {
		c := Script(`printf '%s\0' "$(id -u)" "$GREETING" "$@"`, args...)
		c.Env = []string{"GREETING=$HOME 'x'"}
		out, err := s.host(user).Run(t.Context(), c)
		check(t, err)
		want := append([]string{"0", "$HOME 'x'"}, args...)
		if got := strings.Split(strings.TrimSuffix(string(out), "\x00"), "\x00"); !slices.Equal(got, want) {
			t.Errorf("as %s got %q, want %q", user, got, want)
		}
	}
}

func TestFailuresCarryTheOutput(t *testing.T) {
	t.Parallel()
	host := startSSHD(t).host("root")
	if got := host.RemoteIP().String(); got != "127.0.0.1" {
		t.Errorf("RemoteIP = %s", got)
	}

	c := Script(`cat; printf 'disk \033[2Jfull\n' >&2; exit 3`)
	c.Stdin = strings.NewReader("token")
	out, err := host.Run(t.Context(), c)
	wantError(t, err, nil, "exit status 3", "token", "disk [2Jfull")
	if exit, ok := errors.AsType[*ExitError](err); !ok || exit.Code != 3 || string(out) != "token" {
		t.Errorf("got %q, %#v", out, err)
	}

	c.Stdin, c.Secret = strings.NewReader("token"), true
	if _, err = host.Run(t.Context(), c); err == nil || strings.Contains(err.Error(), "token") {
		t.Errorf("secret output in %q", err)
	}

	_, err = host.Run(t.Context(), Script(`seq 100000; exit 1`))
	wantError(t, err, nil, "...", "99999\n    100000")
	if len(err.Error()) > 3*tailSize {
		t.Errorf("the error is %d bytes long", len(err.Error()))
	}

	_, err = host.Run(t.Context(), Cmd("no-such-program"))
	wantError(t, err, nil, "no-such-program", "exit status 127", "not found")
	_, err = host.Run(t.Context(), Cmd("echo", "a\x00b"))
	wantError(t, err, nil, "NUL")
}

func TestCancellingEndsTheCommand(t *testing.T) {
	t.Parallel()
	s := startSSHD(t)
	host := s.host("ops")
	ctx, cancel := context.WithCancel(t.Context())
	c := Script(`trap 'touch "$1"; exit' TERM; echo; for i in $(seq 600); do sleep .1; done`, s.path("ended"))
	started := &signalWriter{signal: make(chan struct{})}
	c.Stdout = started
	go func() {
		<-started.signal
		cancel()
	}()
	_, err := host.Run(ctx, c)
	wantError(t, err, context.Canceled)
	eventually(t, "the command has ended", func() bool {
		_, err := os.Stat(s.path("ended"))
		return err == nil
	})
	_, err = host.Run(t.Context(), Cmd("true"))
	check(t, err)
}

func TestSudo(t *testing.T) {
	t.Parallel()
	t.Run("sudo", func(t *testing.T) { wantSudoToWork(t, startSSHD(t)) })
	t.Run("sudo-rs", func(t *testing.T) {
		s := startSSHD(t)
		check(t, os.Symlink(program(t, "sudo-rs"), s.path("sbin/sudo")))
		wantSudoToWork(t, s)
	})
	// For a machine without sudo-rs: this has its wording, and like it drops what has come with the password.
	t.Run("a stand-in for sudo-rs", func(t *testing.T) {
		s := startSSHD(t)
		write(t, s.path("sbin/sudo"), `#!/bin/sh
if [ "$2" = -n ] && ! /usr/bin/sudo -k -n true 2>/dev/null; then
	echo "sudo-rs: interactive authentication is required" >&2; exit 1
fi
if [ "$2" = -S ]; then { dd bs=8192 count=1 2>/dev/null | head -n 1; cat; } | /usr/bin/sudo "$@"; exit; fi
exec /usr/bin/sudo "$@"`, 0o755)
		wantSudoToWork(t, s)
	})
}

func TestSudoThatRequiresATerminal(t *testing.T) {
	t.Parallel()
	s := startSSHD(t)
	write(t, s.path("sudoers"), "Defaults requiretty\n"+sudoers, 0o440)
	for _, user := range []string{"ops", "careful"} {
		options := s.options()
		options.Ask = func(string) ([]byte, error) { return []byte(sudoPassword), nil }
		_, err := dial(t, newDialer(t, options), s.target(user))
		wantError(t, err, ErrSudo, "Defaults:"+user+" !requiretty")
	}
	write(t, s.path("sudoers"), "Defaults requiretty\nDefaults:ops !requiretty\n"+sudoers, 0o440)
	s.host("ops")
}

func wantSudoToWork(t *testing.T, s *sshd) {
	s.host("ops")
	for _, user := range []string{"careful", "guest"} {
		_, err := dial(t, newDialer(t, s.options()), s.target(user))
		wantError(t, err, ErrSudo, "NOPASSWD", user)
	}

	answers := []string{"wrong", sudoPassword}
	options := s.options()
	options.Ask = func(string) ([]byte, error) {
		answer := answers[0]
		answers = answers[1:]
		return []byte(answer), nil
	}
	dialer := newDialer(t, options)
	for range 2 { // the second host must not ask again
		host, err := dial(t, dialer, s.target("careful"))
		check(t, err)
		c := Script(`id -u; cat`)
		c.Stdin = strings.NewReader("input")
		out, err := host.Run(t.Context(), c)
		if err != nil || string(out) != "0\ninput" {
			t.Errorf("got %q, %v", out, err)
		}
	}
}

func TestCommandsQueueUnderTheSessionLimit(t *testing.T) {
	t.Parallel()
	for _, limit := range []int{2, 10} {
		s := startSSHD(t, fmt.Sprint("MaxSessions ", limit))
		host := s.host("root")
		_, err := host.Lock(t.Context(), s.path("lock"), "me")
		check(t, err)
		var group errgroup.Group
		for i := range 25 {
			group.Go(func() error {
				out, err := host.Run(t.Context(), Cmd("echo", fmt.Sprint(i)))
				if err == nil && string(out) != fmt.Sprintln(i) {
					err = fmt.Errorf("command %d printed %q", i, out)
				}
				return err
			})
		}
		check(t, group.Wait())
	}
}

func TestAHostThatRunsNoCommands(t *testing.T) {
	t.Parallel()
	s := startSSHD(t, "ForceCommand true")
	check(t, os.Remove(s.path(".bashrc")))
	_, err := dial(t, newDialer(t, s.options()), s.target("root"))
	wantError(t, err, nil, "ran no command", "login shell")
}

func TestOneSessionIsTooFew(t *testing.T) {
	t.Parallel()
	s := startSSHD(t, "MaxSessions 1")
	host := s.host("root")
	_, err := host.Lock(t.Context(), s.path("lock"), "me")
	check(t, err)
	_, err = host.Run(t.Context(), Cmd("true"))
	wantError(t, err, nil, "MaxSessions")
}

func TestFiles(t *testing.T) {
	t.Parallel()
	s := startSSHD(t)
	host := s.host("ops")
	path := s.path("new folder/it's $HOME")
	_, err := host.ReadFile(t.Context(), path)
	wantError(t, err, fs.ErrNotExist, path)

	content := bytes.Repeat([]byte("\x00\xff"+startMarker), 500_000)
	check(t, host.WriteFile(t.Context(), path, 0o640, bytes.NewReader(content), int64(len(content))))
	if info, err := os.Stat(path); err != nil || info.Mode() != 0o640 {
		t.Errorf("stat: %v, %v", info, err)
	}

	broken := errors.New("bad sector")
	wantError(t, host.WriteFile(t.Context(), path, 0o600, strings.NewReader("short"), 6), nil,
		"write "+path, "got 5 bytes of 6")
	wantError(t, host.WriteFile(t.Context(), path, 0o600,
		io.MultiReader(strings.NewReader("a"), iotest.ErrReader(broken)), 2), broken)
	wantError(t, host.WriteFile(t.Context(), filepath.Dir(path), 0o600, strings.NewReader(""), 0), nil, "folder")

	got, err := host.ReadFile(t.Context(), path)
	if err != nil || !bytes.Equal(got, content) {
		t.Errorf("read %d bytes of %d: %v", len(got), len(content), err)
	}
	eventually(t, "no temporary file is left", func() bool {
		entries, _ := os.ReadDir(filepath.Dir(path))
		return len(entries) == 1
	})
}

// Without -d, the sync of uutils ignores its file and flushes every file system.
func TestWriteFileFlushesOnlyItsFile(t *testing.T) {
	t.Parallel()
	s := startSSHD(t)
	write(t, s.path("sbin/sync"), "#!/bin/sh\necho \"$@\" >>"+s.path("synced")+"\nexec /bin/sync \"$@\"", 0o755)
	check(t, s.host("root").WriteFile(t.Context(), s.path("file"), 0o400, strings.NewReader("a"), 1))
	if got := read(t, s.path("synced")); !strings.HasPrefix(got, "-d -- "+s.dir) || strings.Count(got, "\n") != 1 {
		t.Errorf("sync was run with: %s", got)
	}
}

func TestDialThroughAHost(t *testing.T) {
	t.Parallel()
	s := startSSHD(t)
	conn, err := s.host("root").DialContext(t.Context(), "tcp", s.address())
	check(t, err)
	defer conn.Close()
	banner := make([]byte, 4)
	if _, err := io.ReadFull(conn, banner); err != nil || string(banner) != "SSH-" {
		t.Errorf("got %q, %v", banner, err)
	}
	_, err = startSSHD(t, "AllowTcpForwarding no").host("root").DialContext(t.Context(), "tcp", s.address())
	wantError(t, err, ErrNoForwarding)
}

func TestLock(t *testing.T) {
	t.Parallel()
	s := startSSHD(t)
	path := s.path("run/lock")
	first, second := s.host("ops"), s.host("root")
	lock, err := first.Lock(t.Context(), path, "ann's $laptop")
	check(t, err)
	_, err = second.Lock(t.Context(), path, "second")
	if lockCtx, ok := errors.AsType[*HeldError](err); !ok || lockCtx.Holder != "ann's $laptop" {
		t.Fatalf("got %v", err)
	}

	lock.Release()
	lock, err = second.Lock(t.Context(), path, "second")
	check(t, err)

	check(t, second.Close())
	<-lock.Lost()
	_, err = first.Lock(t.Context(), path, "first")
	check(t, err)
}

func TestASilentCutEndsCommandsAndThenTheLock(t *testing.T) {
	t.Parallel()
	s := startSSHD(t)
	var cable cuttable
	var socket net.Conn
	options := s.options()
	options.KeepAlive = time.Second
	options.DialContext = func(ctx context.Context, network, address string) (conn net.Conn, err error) {
		socket, err = cable.dial(ctx, network, address)
		return socket, err
	}
	host, next := mustDial(t, options, s.target("root")), s.host("root")
	lock, err := host.Lock(t.Context(), s.path("lock"), "cut off")
	check(t, err)

	cable.cut.Store(true)
	failed := make(chan error)
	go func() {
		_, err := host.Run(t.Context(), Cmd("true"))
		failed <- err
	}()
	wantError(t, <-failed, ErrUnreachable, "no answer")
	<-lock.Lost()
	<-host.Done()
	_, err = next.Lock(t.Context(), s.path("lock"), "next")
	check(t, err)
	cable.cut.Store(false)
	check(t, socket.Close())
}
