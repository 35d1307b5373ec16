//go:build linux

package lab

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"time"
)

// Kind says what a lab's hosts run on.
type Kind string

const (
	// Namespaces hosts are Debian 12 on this machine's kernel. They are quick.
	Namespaces Kind = "namespaces"
	// AppArmor hosts are Debian 13 on a kernel of their own, with cgroup v2, loadable modules and AppArmor.
	AppArmor Kind = "apparmor"
	// SELinux hosts are like AppArmor hosts, but enforce Debian's SELinux policy.
	SELinux Kind = "selinux"
)

// Scale stretches a timeout that suits namespace hosts to suit this kind.
func (k Kind) Scale(d time.Duration) time.Duration {
	if k == Namespaces {
		return d
	}
	return 8 * d
}

// machine is all that differs between the kinds of host.
type machine interface {
	// rootFS returns the folder that every disk starts from.
	rootFS(ctx context.Context) (string, error)
	// createDisk makes the host's disk from that folder, base, and the files in the host's upper/.
	createDisk(ctx context.Context, h *Host, base string) error
	// bootScript is the host's first process. It starts in the host's folder, in fresh namespaces that hold the
	// cables eth0 and eth1. Its arguments are the host's name, address, internal address and any IPv6 one.
	bootScript() string
	// command runs a program on the host as root.
	command(ctx context.Context, h *Host, argv []string) *exec.Cmd
}

func (k Kind) machine() machine {
	if k == Namespaces {
		return namespaces{}
	}
	return userModeLinux{securityModule: string(k)}
}

func kindFile(dir string) string { return filepath.Join(dir, "kind") }

// recordedKind is empty for a lab that is not up.
func recordedKind(dir string) Kind {
	text, _ := os.ReadFile(kindFile(dir))
	return Kind(text)
}

func (l *Lab) recordKind() error {
	if l.Kind != Namespaces && l.Kind != AppArmor && l.Kind != SELinux {
		return fmt.Errorf("the lab has no %s hosts: use %s, %s or %s", l.Kind, Namespaces, AppArmor, SELinux)
	}
	if recorded := recordedKind(l.Dir); recorded != "" && recorded != l.Kind {
		return fmt.Errorf("the lab in %s has %s hosts: take it down before you ask for %s", l.Dir, recorded, l.Kind)
	}
	return os.WriteFile(kindFile(l.Dir), []byte(l.Kind), 0o644)
}
