package converge

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net/netip"
	"slices"
	"sync"
	"time"

	"golang.org/x/net/dns/dnsmessage"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/pando-k8s/pando/api/v1alpha1"
	"github.com/pando-k8s/pando/internal/cluster"
	"github.com/pando-k8s/pando/internal/cluster/ssh"
)

// verify waits until every node gets an answer from the cluster's DNS Service. That takes kube-proxy,
// the pod network between nodes, CoreDNS, and its own way to the API through a Service.
func (s *Connection) verify(ctx context.Context, progress Progress) error {
	down := s.matching(func(h *hostConn) bool {
		return h.Host.State == v1alpha1.StatePresent && h.seen.State.Reach != cluster.Reached
	})
	s.mu.Lock()
	podNetwork := s.podNetwork
	s.mu.Unlock()
	// CoreDNS may be on a host that is down, and the network of an addon may forbid nodes to ask it.
	if len(down) > 0 || !s.Kubeadm.DNSAddress.IsValid() || !podNetwork || !s.Spec.Bridge && !s.founded {
		return nil
	}
	defer progress.Waiting(nil)
	pending := s.matching(func(h *hostConn) bool {
		return h.Host.State != v1alpha1.StateAbsent && h.seen.State.Record.Phase == cluster.Joined &&
			!h.seen.State.BelongsElsewhere(s.Spec.Name, h.Host.Name)
	})
	if s.founded {
		if err := s.withAPI(ctx, func(ctx context.Context, api *api) error { return api.spreadDNS(ctx, s.Spec.Hosts) }); err != nil {
			return fmt.Errorf("spread CoreDNS over the nodes: %w", err)
		}
	}
	for began, patience := time.Now(), time.Second; ; patience = min(patience+time.Second/4, 5*time.Second) {
		var waits []cluster.Problem
		if pending, waits = s.askDNS(ctx, pending, patience); len(pending) == 0 {
			return ctx.Err()
		}
		if time.Since(began) > s.options.Timeout {
			return &TimeoutError{s.options.Timeout, waits}
		}
		progress.Waiting(waits)
		if err := sleep(ctx); err != nil {
			return err
		}
	}
}

// askDNS returns the hosts that got no answer, and why.
func (s *Connection) askDNS(ctx context.Context, hosts []*hostConn, patience time.Duration) (failed []*hostConn, waits []cluster.Problem) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	failures := make([]error, len(hosts))
	var group sync.WaitGroup
	for i, h := range hosts {
		group.Go(func() {
			failures[i] = resolve(ctx, h.Conn, s.Kubeadm.DNSAddress, "kubernetes.default.svc."+s.Kubeadm.DNSDomain+".")
		})
	}
	group.Wait()
	for i, h := range hosts {
		if failures[i] != nil && !errors.Is(failures[i], ssh.ErrNoForwarding) {
			failed = append(failed, h)
			waits = append(waits, cluster.Problem{
				Host: h.Host.Name, Reason: "the DNS Service does not answer it",
				Remedy: fmt.Sprintf("see the coredns and kube-proxy pods in kube-system, and that no firewall drops pod traffic (%v)", failures[i]),
			})
		}
	}
	return failed, waits
}

// resolve asks a DNS server, over TCP from the host, for a name that must exist.
func resolve(ctx context.Context, from *ssh.Host, server netip.Addr, name string) error {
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

// spreadDNS moves a CoreDNS pod of a new cluster if all went to the first node that was Ready,
// since that host's loss would take DNS away for minutes.
func (a *api) spreadDNS(ctx context.Context, hosts []cluster.Host) error {
	fit := func(h cluster.Host) bool {
		return h.State == v1alpha1.StatePresent && !slices.ContainsFunc(h.Taints, func(t v1alpha1.Taint) bool { return t.Key != cluster.ControlPlaneRole })
	}
	hosts = slices.DeleteFunc(slices.Clone(hosts), func(h cluster.Host) bool { return !fit(h) })
	if len(hosts) < 2 {
		return nil
	}
	pods := a.CoreV1().Pods(metav1.NamespaceSystem)
	return retryUntilDone(ctx, func() error {
		nodes, err := a.nodes(ctx)
		if err != nil {
			return err
		}
		for _, h := range hosts {
			if slices.ContainsFunc(nodes[h.Name].Taints, func(t v1alpha1.Taint) bool { return t.Key == corev1.TaintNodeNotReady }) {
				return fmt.Errorf("node %s is still tainted as not ready", h.Name)
			}
		}
		list, err := pods.List(ctx, metav1.ListOptions{LabelSelector: "k8s-app=kube-dns"})
		if err != nil {
			return err
		}
		live := slices.DeleteFunc(list.Items, func(pod corev1.Pod) bool { return pod.DeletionTimestamp != nil })
		// A pod that has no node yet will be placed now that all nodes can take it.
		if len(live) < 2 || live[0].Spec.NodeName == "" || live[0].Spec.NodeName != live[1].Spec.NodeName {
			return nil
		}
		return pods.Delete(ctx, live[1].Name, metav1.DeleteOptions{})
	})
}
