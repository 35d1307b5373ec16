package converge

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/netip"
	"sync"

	"github.com/pando-k8s/pando/internal/cluster"
	"github.com/pando-k8s/pando/internal/cluster/converge/kubeapi"
	"github.com/pando-k8s/pando/internal/cluster/etcd"
	"github.com/pando-k8s/pando/internal/cluster/host"
	"github.com/pando-k8s/pando/internal/cluster/ssh"
	"github.com/pando-k8s/pando/internal/cluster/transfer"
)

// hostConn is the connection to one host, with its lock and its latest observation.
// Conn is nil if the host could not be dialed. Only a reboot replaces it, under mu.
type hostConn struct {
	host.Node
	dial func(context.Context) (*ssh.Host, error)
	// transfers is shared by all hosts of the cluster.
	transfers *transfer.Exchange

	mu       sync.Mutex // guards the fields below
	hostLock *ssh.Lock
	// holder is who took hostLock.
	holder string
	seen   *host.Observation
	// upToDate says that seen is still valid, and busy that a step of this run is executing.
	upToDate, busy bool
	client         *kubeapi.Client
	// clientKubeconfig is the admin.conf that client was made from.
	clientKubeconfig []byte
}

func (h *hostConn) name() string { return h.Host.Name }

func (h *hostConn) observation() *host.Observation {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.seen
}

func (h *hostConn) state() cluster.HostState { return h.observation().State }

// setObservation caches an observation. That of a host where a step is running is out of date at once.
func (h *hostConn) setObservation(seen *host.Observation) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.seen, h.upToDate = seen, seen.State.Running == ""
	h.joinExchange()
}

// failedObservation describes a host that could not be dialed or observed.
func failedObservation(err error) *host.Observation {
	state := cluster.HostState{Reach: cluster.Refused, Error: err.Error()}
	if errors.Is(err, ssh.ErrUnreachable) {
		state.Reach = cluster.Unreachable
	}
	return &host.Observation{State: state}
}

// needsObserving reports whether the host may have changed, or has been disconnected, since it was last observed.
func (h *hostConn) needsObserving() bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.Conn == nil || h.busy {
		return false
	}
	select {
	case <-h.Conn.Done():
		return !h.upToDate || h.seen.State.Reach == cluster.Reached
	default:
		return !h.upToDate
	}
}

func (h *hostConn) invalidate() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.upToDate = false
}

// setBusy is called before and after a step, and invalidates the observation.
func (h *hostConn) setBusy(busy bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.busy, h.upToDate = busy, false
}

func (h *hostConn) belongsElsewhere() bool {
	state := h.state()
	return state.BelongsElsewhere(h.Spec.Name, h.name())
}

func (h *hostConn) lock(ctx context.Context, holder string) error {
	conn := h.Conn
	lock, err := conn.Lock(ctx, host.LockFile, holder)
	if held, ok := errors.AsType[*ssh.HeldError](err); ok {
		return &LockedError{Host: h.name(), Holder: held.Holder}
	}
	if err != nil {
		return fmt.Errorf("%s: %w", h.name(), err)
	}
	h.mu.Lock()
	h.hostLock, h.holder, h.upToDate = lock, holder, false
	h.joinExchange()
	h.mu.Unlock()
	go func() {
		<-lock.Lost()
		conn.Close() // without the lock, nothing more may be done on the host
	}()
	return nil
}

func (h *hostConn) isLocked() bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.hostLock != nil
}

func (h *hostConn) close() {
	if h.isLocked() {
		h.hostLock.Release()
	}
	if h.Conn != nil {
		h.Conn.Close()
	}
}

// redial replaces the connection with a new one, which has no lock.
func (h *hostConn) redial(ctx context.Context) error {
	conn, err := h.dial(ctx)
	if err != nil {
		return err
	}
	h.close()
	h.mu.Lock()
	defer h.mu.Unlock()
	h.Conn, h.hostLock, h.client, h.upToDate = conn, nil, nil, false
	return nil
}

// api returns a client of a control plane's own API server, which it reaches through the host's sshd.
func (h *hostConn) api() (*kubeapi.Client, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	credentials := h.seen.Credentials
	if h.client != nil && bytes.Equal(h.clientKubeconfig, credentials.Kubeconfig) {
		return h.client, nil
	}
	user, err := kubeapi.ClientCertificate(credentials.Kubeconfig)
	if err != nil {
		return nil, fmt.Errorf("/etc/kubernetes/admin.conf: %w", err)
	}
	address := netip.AddrPortFrom(h.seen.State.Record.IP, cluster.APIPort)
	client, err := kubeapi.New(address, credentials.CA, user, h.Conn.DialContext)
	if err != nil {
		return nil, err
	}
	h.client, h.clientKubeconfig = client, credentials.Kubeconfig
	return client, nil
}

// etcd returns a client of a control plane's own etcd member, which it reaches through the host's sshd.
func (h *hostConn) etcd() (etcd.Client, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	seen := h.seen
	config, err := etcd.TLSConfig(seen.Credentials.EtcdCA, seen.Credentials.EtcdCert, seen.Credentials.EtcdKey)
	address := netip.AddrPortFrom(cmp.Or(seen.State.Record.IP, seen.State.IP), cluster.EtcdClientPort)
	return etcd.Client{Address: address.String(), Dial: h.Conn.DialContext, TLS: config}, err
}

// withLogs appends the host's relevant logs to an error, if there is one.
func (h *hostConn) withLogs(ctx context.Context, err error) error {
	if err == nil || ctx.Err() != nil || h.Conn == nil {
		return err
	}
	if logs := h.Diagnose(ctx); logs != "" {
		return fmt.Errorf("%w\nlogs of %s:\n%s", err, h.name(), logs)
	}
	return err
}
