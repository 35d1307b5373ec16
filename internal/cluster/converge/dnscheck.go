package converge

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net/netip"
	"sync"
	"time"

	"golang.org/x/net/dns/dnsmessage"

	"github.com/pando-k8s/pando/api/v1alpha1"
	"github.com/pando-k8s/pando/internal/cluster"
	"github.com/pando-k8s/pando/internal/cluster/converge/kubeapi"
	"github.com/pando-k8s/pando/internal/cluster/converge/retry"
	"github.com/pando-k8s/pando/internal/cluster/host"
	"github.com/pando-k8s/pando/internal/cluster/ssh"
)

// dnsCheck is the last test of a run: every node must get an answer from the cluster's DNS Service. That needs
// kube-proxy, the pod network between the nodes, CoreDNS, and CoreDNS's own route to the API through a Service.
type dnsCheck struct {
	resolved *host.ResolvedSpec
	hosts    *hostSet
	gateway  *gateway
	timeout  time.Duration
}

func (d dnsCheck) run(ctx context.Context, canRunPods, newCluster bool, progress Progress) error {
	spec := d.resolved.Spec
	down := d.hosts.filter(func(h *hostConn) bool {
		return h.Host.State == v1alpha1.StatePresent && h.state().Reach != cluster.Reached
	})
	// CoreDNS may be on a host that is down, and an addon's network policies may forbid nodes to query it.
	mayForbid := (!spec.Bridge || spec.Network.Policy) && !newCluster
	if len(down) > 0 || !d.resolved.Kubeadm.DNSAddress.IsValid() || !canRunPods || mayForbid {
		return nil
	}
	defer progress.Waiting(nil)
	pending := d.hosts.filter(func(h *hostConn) bool {
		return h.Host.State != v1alpha1.StateAbsent && h.state().Record.Phase == cluster.Joined && !h.belongsElsewhere()
	})
	if newCluster {
		spread := func(ctx context.Context, api *kubeapi.Client) error { return api.SpreadDNS(ctx, spec.Hosts) }
		if err := d.gateway.withAPI(ctx, spread); err != nil {
			return fmt.Errorf("spread CoreDNS over the nodes: %w", err)
		}
	}
	began := time.Now()
	for queryTimeout := time.Second; ; queryTimeout = min(queryTimeout+time.Second/4, 5*time.Second) {
		var waits []cluster.Problem
		if pending, waits = d.query(ctx, pending, queryTimeout); len(pending) == 0 {
			return ctx.Err()
		}
		if time.Since(began) > d.timeout {
			return &TimeoutError{d.timeout, waits}
		}
		progress.Waiting(waits)
		if err := retry.Sleep(ctx); err != nil {
			return err
		}
	}
}

// query returns the hosts that got no answer, and why.
func (d dnsCheck) query(
	ctx context.Context, hosts []*hostConn, timeout time.Duration,
) (failed []*hostConn, waits []cluster.Problem) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	failures := make([]error, len(hosts))
	var group sync.WaitGroup
	for i, h := range hosts {
		group.Go(func() {
			failures[i] = lookUp(ctx, h.Conn, h.Kubeadm.DNSAddress, "kubernetes.default.svc."+h.Kubeadm.DNSDomain+".")
		})
	}
	group.Wait()
	for i, h := range hosts {
		if failures[i] != nil && !errors.Is(failures[i], ssh.ErrNoForwarding) {
			failed = append(failed, h)
			waits = append(waits, cluster.Problem{
				Host: h.name(), Reason: "the DNS Service does not answer it",
				Remedy: fmt.Sprintf("see the coredns and kube-proxy pods in kube-system, "+
					"and check that no firewall drops pod traffic (%v)", failures[i]),
			})
		}
	}
	return failed, waits
}

// lookUp queries a DNS server, over TCP from the host, for a name that must exist.
// net.Resolver would not do: it answers from this machine's /etc/hosts first, and hides the dialer's errors.
func lookUp(ctx context.Context, from *ssh.Host, server netip.Addr, name string) error {
	question := dnsmessage.Question{Type: dnsmessage.TypeA, Class: dnsmessage.ClassINET}
	var err error
	if question.Name, err = dnsmessage.NewName(name); err != nil {
		return err
	}
	query, err := (&dnsmessage.Message{Questions: []dnsmessage.Question{question}}).Pack()
	if err != nil {
		return err
	}
	conn, err := from.DialContext(ctx, "tcp", netip.AddrPortFrom(server, 53).String())
	if err != nil {
		return err
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	if _, err := conn.Write(append(binary.BigEndian.AppendUint16(nil, uint16(len(query))), query...)); err != nil {
		return err
	}
	var size uint16
	if err := binary.Read(conn, binary.BigEndian, &size); err != nil {
		return err
	}
	packed := make([]byte, size)
	if _, err := io.ReadFull(conn, packed); err != nil {
		return err
	}
	var answer dnsmessage.Message
	if err := answer.Unpack(packed); err != nil {
		return err
	}
	if len(answer.Answers) == 0 {
		return fmt.Errorf("no address for %s: %s", name, answer.RCode)
	}
	return nil
}
