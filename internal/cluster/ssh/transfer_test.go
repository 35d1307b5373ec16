package ssh_test

// These tests of package transfer are here for the real sshd. Each host has a loopback address and a folder of its own.

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/pando-k8s/pando/internal/cluster"
	"github.com/pando-k8s/pando/internal/cluster/bundle"
	"github.com/pando-k8s/pando/internal/cluster/ssh"
	"github.com/pando-k8s/pando/internal/cluster/transfer"
)

// programs holds contents by name.
type programs map[string][]byte

func (p programs) OpenFile(f bundle.File) (io.Reader, error) { return bytes.NewReader(p[f.Name]), nil }

type site struct {
	*testing.T
	exchange *transfer.Exchange
	notes    cluster.Notes
	programs programs
	size     int64
	// sent counts the bytes on the way to all hosts.
	sent atomic.Int64
}

type machine struct {
	transfer.Host
	dir, standIns string
}

// newSite has programs that compress to about half.
func newSite(t *testing.T, size int) *site {
	t.Parallel()
	ssh.Installed(t, "systemd-socket-activate")
	s := &site{T: t, programs: programs{"empty": nil}}
	s.exchange = transfer.NewExchange(false, &s.notes)
	for i, name := range []string{"kubelet", "it's $HOME"} {
		noise := make([]byte, size/4+i)
		_, _ = rand.NewChaCha8([32]byte{byte(i)}).Read(noise)
		for chunk := range slices.Chunk(noise, 256) {
			s.programs[name] = append(append(s.programs[name], chunk...), chunk...)
		}
		s.size += int64(len(s.programs[name]))
	}
	return s
}

var lastAddress atomic.Uint32

func (s *site) add(name, user string, settings ...string) *machine {
	m := &machine{dir: s.TempDir() + "/bin"}
	m.Host = transfer.Host{
		Name: name, Arch: "amd64", IP: netip.AddrFrom4([4]byte{127, 21, 0, byte(lastAddress.Add(1))}),
	}
	listener, err := net.Listen("tcp", m.address())
	ssh.Check(s.T, err)
	m.Port = uint16(listener.Addr().(*net.TCPAddr).Port)
	ssh.Check(s.T, listener.Close())
	m.Conn, m.standIns = ssh.StartHost(s.T, user, &s.sent, settings...)
	s.exchange.SetHost(m.Host, nil)
	return m
}

func (m *machine) address() string { return netip.AddrPortFrom(m.IP, m.Port).String() }

func (m *machine) listens() bool {
	conn, err := net.Dial("tcp", m.address())
	if err == nil {
		conn.Close()
	}
	return err == nil
}

// remove hides a program in the mount namespace of the host's sshd.
func (s *site) remove(m *machine, program string) {
	_, err := m.Conn.Run(s.Context(), ssh.Script(`mount --bind /dev/null "$(command -v "$1")"`, program))
	ssh.Check(s.T, err)
}

func (s *site) send(m *machine) error {
	var list []transfer.Program
	for name, content := range s.programs {
		file := bundle.File{Name: name, SHA256: fmt.Sprintf("%x", sha256.Sum256(content)), Size: int64(len(content))}
		list = append(list, transfer.Program{File: file, Path: filepath.Join(m.dir, name)})
	}
	return s.exchange.SendPrograms(s.Context(), m.Name, s.programs, list)
}

// wantComplete requires the programs, and nothing else.
func (s *site) wantComplete(m *machine) {
	s.Helper()
	for name, content := range s.programs {
		path := filepath.Join(m.dir, name)
		if info, err := os.Stat(path); err != nil || info.Mode() != 0o755 || ssh.Read(s.T, path) != string(content) {
			s.Errorf("%s has another %s: %v, %v", m.Name, name, info, err)
		}
	}
	ssh.Eventually(s.T, m.Name+" has no other file", func() bool {
		entries, _ := os.ReadDir(m.dir)
		return len(entries) == len(s.programs)
	})
}

func TestNineHostsCostOneCompressedCopy(t *testing.T) {
	s := newSite(t, 4<<20)
	var machines []*machine
	for i := range 9 {
		machines = append(machines, s.add(fmt.Sprint("h", i), []string{"root", "ops"}[i%2], "AllowTcpForwarding no"))
	}
	var group errgroup.Group
	for _, m := range machines {
		group.Go(func() error { return s.send(m) })
	}
	ssh.Check(t, group.Wait())
	for _, m := range machines {
		if s.wantComplete(m); m.listens() {
			t.Errorf("%s still listens", m.Name)
		}
	}
	if notes := s.notes.Take(); s.sent.Load() > s.size*3/4 || len(notes) > 0 {
		t.Errorf("sent %d bytes for %d, with the notes %v", s.sent.Load(), s.size, notes)
	}
}

func TestHostsThatCannotShareAreSentToDirectly(t *testing.T) {
	t.Parallel()
	for want, spoil := range map[string]func(s *site, from, to *machine){
		"kubelet does not match its checksum": func(s *site, from, _ *machine) {
			ssh.Write(s.T, from.dir+"/kubelet", "x"+string(s.programs["kubelet"][1:]), 0o755)
		},
		"from h1 to h2 failed: on h2, ": func(s *site, from, _ *machine) {
			ssh.Check(s.T, os.Truncate(from.dir+"/kubelet", 9))
		},
		"on h1, it has lost ":      func(s *site, from, _ *machine) { ssh.Check(s.T, os.Remove(from.dir+"/kubelet")) },
		"on h1, it lacks bash":     func(s *site, from, _ *machine) { s.remove(from, "bash") },
		"on h1, send: unreachable": func(s *site, from, _ *machine) { ssh.Check(s.T, from.Conn.Close()) },
		"on h2, it lacks systemd-socket-activate": func(s *site, _, to *machine) {
			s.remove(to, "systemd-socket-activate")
		},
		"of h2: network is unreachable; open that port": func(s *site, from, _ *machine) {
			ssh.Write(s.T, from.standIns+"/bash", "#!/bin/sh\nexec unshare --net /bin/bash \"$@\"", 0o755)
		},
		"Address already in use": func(s *site, _, to *machine) {
			other, err := net.Listen("tcp", to.address())
			ssh.Check(s.T, err)
			s.Cleanup(func() { other.Close() })
			go func() {
				if _, err := other.Accept(); err == nil {
					s.Error("the sender connected to another program")
				}
			}()
		},
	} {
		t.Run(want, func(t *testing.T) {
			s := newSite(t, 100_000)
			from, to := s.add("h1", "root"), s.add("h2", "ops")
			ssh.Check(t, s.send(from))
			spoil(s, from, to)
			ssh.Check(t, s.send(to))
			s.wantComplete(to)
			notes := s.notes.Take()
			if len(notes) != 1 || notes[0].Host != "h2" || !strings.Contains(notes[0].String(), want) {
				t.Errorf("the notes are %v", notes)
			}
		})
	}
}

func TestAHostWithoutGzip(t *testing.T) {
	s := newSite(t, 100_000)
	m := s.add("h1", "root")
	s.remove(m, "gzip")
	ssh.Check(t, s.send(m))
	s.wantComplete(m)
	if notes := fmt.Sprint(s.notes.Take()); !strings.Contains(notes, "h1: it lacks gzip") {
		t.Errorf("the notes are %s", notes)
	}
}

func TestAFullDiskIsAnErrorAndKeepsTheOldProgram(t *testing.T) {
	s := newSite(t, 400_000)
	from, to := s.add("h1", "root"), s.add("h2", "root")
	ssh.Check(t, s.send(from))
	const prepare = `mkdir "$1"; mount -t tmpfs -o size=64k small "$1"; echo old >"$1/kubelet"`
	_, err := to.Conn.Run(t.Context(), ssh.Script(prepare, to.dir))
	ssh.Check(t, err)
	if err := fmt.Sprint(s.send(to)); !strings.Contains(err, to.dir) || !strings.Contains(err, "No space left") {
		t.Errorf("got %s", err)
	}
	left, err := to.Conn.Run(t.Context(), ssh.Script(`cd "$1"; cat kubelet; find . -name '.?*'`, to.dir))
	if err != nil || string(left) != "old\n" {
		t.Errorf("the host has %q, %v", left, err)
	}
}

// startHeldUp starts a transfer to a second host, whose sender waits before it first runs a program.
func (s *site) startHeldUp(program string) (from, to *machine, release func(), ended <-chan error) {
	from, to = s.add("h1", "root", "MaxSessions 1"), s.add("h2", "ops", "MaxSessions 1")
	ssh.Check(s.T, s.send(from))
	hold := ssh.Write(s.T, from.standIns+"/hold", "", 0o644)
	ssh.Write(s.T, from.standIns+"/"+program, fmt.Sprintf(
		"#!/bin/sh\n: >%s.reached\nwhile [ -e %[1]s ]; do sleep .02; done\nexec /bin/%s \"$@\"", hold, program), 0o755)
	result := make(chan error, 1)
	go func() { result <- s.send(to) }()
	ssh.Eventually(s.T, "the sender waits", func() bool {
		_, err := os.Stat(hold + ".reached")
		return err == nil
	})
	return from, to, func() { ssh.Check(s.T, os.Remove(hold)) }, result
}

func TestAHealthCheckOfThePortGetsNothingAndSpoilsNothing(t *testing.T) {
	s := newSite(t, 100_000)
	_, to, release, ended := s.startHeldUp("timeout")
	conn, err := net.Dial("tcp", to.address())
	ssh.Check(t, err)
	defer conn.Close()
	_, err = io.WriteString(conn, "GET /healthz HTTP/1.0\r\n\r\n")
	ssh.Check(t, err)
	if answer, _ := io.ReadAll(conn); len(answer) > 0 {
		t.Errorf("it got %q", answer)
	}
	release()
	ssh.Check(t, <-ended)
	s.wantComplete(to)
	if notes := s.notes.Take(); len(notes) > 0 {
		t.Errorf("the notes are %v", notes)
	}
}

func TestAKilledRunLeavesNothing(t *testing.T) {
	t.Parallel()
	for moment, program := range map[string]string{"before the sender connects": "timeout", "after it has": "cat"} {
		t.Run(moment, func(t *testing.T) {
			s := newSite(t, 100_000)
			from, to, release, ended := s.startHeldUp(program)
			if program == "cat" {
				ssh.Eventually(t, "the port closes behind the sender", func() bool { return !to.listens() })
			} else if !to.listens() {
				t.Fatal("the receiver does not listen")
			}
			ssh.Check(t, to.Conn.Close())
			if err := <-ended; err == nil {
				t.Error("the transfer succeeded")
			}
			ssh.Check(t, from.Conn.Close())
			ssh.Eventually(t, "the port is closed", func() bool { return !to.listens() })
			release()
			ssh.Eventually(t, "no process and no file is left", func() bool {
				entries, _ := os.ReadDir(to.dir)
				entries = slices.DeleteFunc(entries, func(e os.DirEntry) bool { return e.Name() == "empty" })
				return len(entries) == 0 && !anyProcessMentions(to.IP.String()+"\x00")
			})
		})
	}
}

func anyProcessMentions(text string) bool {
	files, _ := filepath.Glob("/proc/[0-9]*/cmdline")
	for _, file := range files {
		if line, _ := os.ReadFile(file); bytes.Contains(line, []byte(text)) {
			return true
		}
	}
	return false
}
