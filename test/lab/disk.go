//go:build linux

package lab

import (
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/pando-k8s/pando/test/lab/parts"
)

// createDisk gives a new host its identity, in upper/, and has its machine make a disk of that and the shared root
// file system.
func (h *Host) createDisk() error {
	if exists(h.path("base")) {
		return nil
	}
	ctx, machine := context.Background(), h.lab.Kind.machine()
	base, err := machine.rootFS(ctx)
	if err != nil {
		return err
	}
	if err := os.RemoveAll(h.dir); err != nil {
		return err
	}
	for _, folder := range []string{"upper/etc/ssh", "work", "root"} {
		if err := os.MkdirAll(h.path(folder), 0o755); err != nil {
			return err
		}
	}
	authorized, err := os.ReadFile(h.lab.KeyFile + ".pub")
	if err != nil {
		return err
	}
	var machineID [16]byte
	_, _ = rand.Read(machineID[:])
	if err := h.writeEtc(map[string]string{
		"hostname":            h.Name + "\n",
		"hosts":               h.lab.hostNames(),
		"machine-id":          fmt.Sprintf("%x\n", machineID),
		"ssh/authorized_keys": string(authorized),
	}); err != nil {
		return err
	}
	if err := h.createHostKey(); err != nil {
		return err
	}
	if err := machine.createDisk(ctx, h, base); err != nil {
		return err
	}
	// Made last, the link also says that the disk is whole.
	return os.Symlink(base, h.path("base"))
}

// writeEtc puts files, named from /etc, on a disk that is being made.
func (h *Host) writeEtc(files map[string]string) error {
	for name, content := range files {
		path := h.path("upper/etc/" + name)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			return err
		}
		if err := os.WriteFile(path, []byte(content), 0o644); err != nil {
			return err
		}
	}
	return nil
}

// createHostKey makes the host's key and puts it in the lab's known hosts, in place of any older one.
func (h *Host) createHostKey() error {
	key := h.path("upper/etc/ssh/ssh_host_ed25519_key")
	if err := newKey(key); err != nil {
		return err
	}
	public, err := os.ReadFile(key + ".pub")
	if err != nil {
		return err
	}
	file := h.lab.KnownHostsFile
	lock, err := parts.Lock(file+".lock", true)
	if err != nil {
		return err
	}
	defer lock.Close()
	var known strings.Builder
	old, _ := os.ReadFile(file)
	for line := range strings.Lines(string(old)) {
		if !strings.HasPrefix(line, h.Address) {
			known.WriteString(line)
		}
	}
	fmt.Fprintf(&known, "%s,%s,%s.lab,%[3]s %s\n", h.Address, h.InternalAddress, h.Name,
		strings.TrimSpace(string(public)))
	if err := os.WriteFile(file+".new", []byte(known.String()), 0o644); err != nil {
		return err
	}
	return os.Rename(file+".new", file)
}
