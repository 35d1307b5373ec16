//go:build linux

// Package lab runs real hosts, with systemd and sshd, on one Linux machine: in namespaces, or on user-mode Linux.
//
// Each lab has a network of its own with no route out, so all labs use the same
// addresses and none can reach another. It needs root.
package lab

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"golang.org/x/sync/errgroup"

	"github.com/pando-k8s/pando/test/lab/parts"
)

// MaxHosts is the size of the largest lab.
const MaxHosts = 9

// Lab is a set of hosts. All its state is in Dir, so that any process can open it.
type Lab struct {
	Dir string
	// KeyFile logs in to every host, as root or as ops, who may use sudo.
	KeyFile        string
	KnownHostsFile string
	// Kind is that of all its hosts. It can be set until the lab is up.
	Kind Kind

	// name sets the lab's namespace and cgroups apart from those of other labs.
	name string
	// tethered hosts die with this process.
	tethered bool
	// firstFarHost is what SplitAt was given, or 0.
	firstFarHost int
}

// Open returns the lab that lives in dir, whether or not it is up.
func Open(dir string) (*Lab, error) {
	if os.Geteuid() != 0 {
		return nil, errors.New("the lab needs root")
	}
	dir, err := filepath.Abs(dir)
	return &Lab{
		Dir:            dir,
		Kind:           cmp.Or(recordedKind(dir), Namespaces),
		KeyFile:        filepath.Join(dir, "id_ed25519"),
		KnownHostsFile: filepath.Join(dir, "known_hosts"),
		name:           fmt.Sprintf("pando-lab-%.4x", sha256.Sum256([]byte(dir))),
	}, err
}

// Up boots those of hosts 1 to n that are not running, and returns when all accept logins.
func (l *Lab) Up(ctx context.Context, n int) error {
	if n < 1 || n > MaxHosts {
		return fmt.Errorf("a lab has 1 to %d hosts, not %d", MaxHosts, n)
	}
	if err := os.MkdirAll(l.Dir, 0o755); err != nil {
		return err
	}
	if err := l.recordKind(); err != nil {
		return err
	}
	if _, err := l.Kind.machine().rootFS(ctx); err != nil {
		return err
	}
	if !exists(l.KeyFile) {
		if err := newKey(l.KeyFile); err != nil {
			return err
		}
	}
	if err := l.createNetwork(); err != nil {
		return err
	}
	var group errgroup.Group
	for i := range n {
		group.Go(l.Host(i + 1).Start)
	}
	return group.Wait()
}

// Down removes the hosts, their disks and the network. Other files in Dir stay.
func (l *Lab) Down() error {
	var group errgroup.Group
	for i := range MaxHosts {
		group.Go(l.Host(i + 1).remove)
	}
	if err := group.Wait(); err != nil {
		return err
	}
	errs := []error{l.removeNetwork()}
	for _, file := range append(l.keyFiles(), l.KnownHostsFile+".lock", l.hostsFile(), kindFile(l.Dir)) {
		errs = append(errs, os.RemoveAll(file))
	}
	return errors.Join(errs...)
}

func (l *Lab) keyFiles() []string { return []string{l.KeyFile, l.KeyFile + ".pub", l.KnownHostsFile} }

// Host returns host n, counted from 1. Start boots one that Up did not.
func (l *Lab) Host(n int) *Host {
	name := fmt.Sprint("h", n)
	return &Host{
		Name:            name,
		Address:         fmt.Sprintf("%s.1%d", l.networksOf(n)[0].prefix, n),
		InternalAddress: fmt.Sprintf("%s.1%d", networks()[1].prefix, n),
		lab:             l,
		number:          n,
		dir:             filepath.Join(l.Dir, name),
	}
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

func newKey(path string) error {
	return parts.Run(context.Background(), "ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", "", "-f", path)
}
