// Package fakehosts runs the real operator and the real engine over simulated hosts, which do what the engine
// predicts. It is for the controller's own logic, and for numbers of hosts that no lab has.
package fakehosts

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/pando-k8s/pando/api/v1alpha1"
	"github.com/pando-k8s/pando/internal/cluster"
)

// Fleet is a folder with a file for each simulated cluster, so that its hosts outlive the operator.
type Fleet string

// Machines are the hosts of one cluster.
type Machines struct {
	State cluster.State
	// Off hosts do not answer. NotReady ones do, but their Nodes stay NotReady whatever is done to them.
	Off, NotReady []string
	// Blocked is a step that does not end while it is named here, and Failing one that fails.
	Blocked, Failing string
	// LockedBy is another run that holds the lock.
	LockedBy string
	// Begun lists every step that was started. Logins counts the reconciles that connected.
	Begun  []string
	Logins int
	// KubeconfigLife, if set, replaces the life that is asked for.
	KubeconfigLife time.Duration
	// CA and CAKey are in PEM.
	CA, CAKey []byte
}

// Host edits one host.
func (m *Machines) Host(name string, edit func(*cluster.HostState)) {
	host := m.State.Hosts[name]
	edit(&host)
	m.State.Hosts[name] = host
}

func (f Fleet) file(name string) string { return filepath.Join(string(f), name+".json") }

// Add makes bare hosts h1, h2 and so on, one for each letter of roles: c for a control plane, w for a worker and
// s for a spare one. It returns a Cluster of them, and its Secret. Their addresses are loopback's, and never dialed.
func (f Fleet) Add(namespace, name, roles string) (*v1alpha1.Cluster, *corev1.Secret, error) {
	declared := &v1alpha1.Cluster{
		TypeMeta:   metav1.TypeMeta{APIVersion: v1alpha1.GroupVersion.String(), Kind: "Cluster"},
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name},
		Spec:       v1alpha1.ClusterSpec{Version: "v1.34.3", Interval: &metav1.Duration{Duration: time.Second}},
	}
	m := Machines{State: cluster.State{Hosts: map[string]cluster.HostState{}}}
	for i, role := range roles {
		ip := netip.AddrFrom4([4]byte{127, 77, 0, byte(i + 1)})
		host := v1alpha1.Host{
			Name: fmt.Sprint("h", i+1), Address: ip.String(), Roles: []v1alpha1.Role{v1alpha1.RoleWorker},
		}
		switch role {
		case 'c':
			host.Roles[0] = v1alpha1.RoleControlPlane
		case 's':
			host.State = v1alpha1.StateSpare
		}
		declared.Spec.Hosts = append(declared.Spec.Hosts, host)
		m.State.Hosts[host.Name] = cluster.HostState{Reach: cluster.Reached, IP: ip, Facts: cluster.Facts{
			Arch: "amd64", Systemd: true, MachineID: host.Name, Networks: []netip.Prefix{
				netip.PrefixFrom(ip, 24),
			}, MemoryBytes: 1 << 40, DiskBytes: 1 << 40,
		}}
	}
	key, err := newKey()
	if err != nil {
		return nil, nil, err
	}
	if m.CA, m.CAKey, err = newCA(); err != nil {
		return nil, nil, err
	}
	secret := &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name + "-ssh"},
		Data:       map[string][]byte{corev1.SSHAuthPrivateKey: key, "known_hosts": []byte("# none\n")},
	}
	data, err := json.Marshal(m)
	return declared, secret, errors.Join(err, os.WriteFile(f.file(name), data, 0o600))
}

// Edit changes a cluster's machines, and returns them as they then are. With a nil edit it only reads.
func (f Fleet) Edit(name string, edit func(*Machines)) (m Machines, err error) {
	lock, err := os.OpenFile(strings.TrimSuffix(f.file(name), "json")+"lock", os.O_CREATE|os.O_RDWR, 0o600)
	if err != nil {
		return m, err
	}
	defer lock.Close()
	if err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX); err != nil {
		return m, err
	}
	data, err := os.ReadFile(f.file(name))
	if err != nil {
		return m, err
	}
	if err := json.Unmarshal(data, &m); err != nil || edit == nil {
		return m, err
	}
	edit(&m)
	if data, err = json.Marshal(m); err != nil {
		return m, err
	}
	// The operator may be killed at any point.
	if err := os.WriteFile(f.file(name)+".new", data, 0o600); err != nil {
		return m, err
	}
	return m, os.Rename(f.file(name)+".new", f.file(name))
}
