package converge

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/netip"
	"slices"
	"time"

	"github.com/pando-k8s/pando/internal/cluster"
	"github.com/pando-k8s/pando/internal/cluster/converge/kubeapi"
	"github.com/pando-k8s/pando/internal/cluster/converge/retry"
	"github.com/pando-k8s/pando/internal/cluster/ssh"
)

// endpointTimeout is how long a new endpoint has to answer. It allows a load balancer a few rounds of health checks.
const endpointTimeout = 30 * time.Second

// observeKubeProxyEndpoint makes kube-proxy's revision differ from the declared one if it names another endpoint.
func observeKubeProxyEndpoint(ctx context.Context, spec cluster.Spec, api *kubeapi.Client, state *cluster.State) error {
	if spec.ProxyMode == "" || state.Revisions[cluster.KubeProxy] == nil {
		return nil
	}
	endpoint, err := api.KubeProxyEndpoint(ctx)
	if endpoint != "" && endpoint != spec.Endpoint {
		settings := maps.Clone(state.Revisions[cluster.KubeProxy])
		settings[cluster.PreviousEndpointKey] = endpoint
		state.Revisions[cluster.KubeProxy] = settings
	}
	return err
}

// observeFormerAPIAddress looks for a floating address while the proxies that serve it are on their way out.
func observeFormerAPIAddress(ctx context.Context, api *kubeapi.Client, state *cluster.State) (err error) {
	for _, h := range state.Hosts {
		if h.Endpoint.UnusedProxy {
			state.Network.APIAddress, err = api.APIAddress(ctx)
			break
		}
	}
	return err
}

// certifyEndpoint returns once the API server, if it runs, has loaded the new certificate.
func (e *executor) certifyEndpoint(ctx context.Context, t *task) error {
	node := t.host.Node
	node.Host = t.step.HostSpec // with the names that the certificate has now
	if err := node.ReissueAPIServerCertificate(ctx, t.seen); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, e.timeout)
	defer cancel()
	own := netip.AddrPortFrom(t.seen.State.Record.IP, cluster.APIPort).String()
	return retry.Until(ctx, func() error {
		err := t.host.greetEndpoint(ctx, own, t.seen.Credentials.CA)
		if _, stale := errors.AsType[x509.HostnameError](err); stale {
			return err
		}
		return ctx.Err()
	})
}

// moveEndpoint tries the endpoint from the host before it changes anything, and moves a working kubelet back
// unless that reports through it.
func (e *executor) moveEndpoint(ctx context.Context, t *task) error {
	h, endpoint := t.host, e.resolved.Spec.Endpoint
	if !slices.Equal(t.step.Backends, t.seen.State.Backends) {
		if err := h.SetProxyBackends(ctx, t.step); err != nil {
			return err
		}
	}
	if err := h.awaitEndpoint(ctx, t.seen.Credentials.CA, min(e.timeout, endpointTimeout)); err != nil {
		return fmt.Errorf("the cluster's API does not answer it at %s: %w; it stays with its present endpoint\n"+
			"correct spec.controlPlaneEndpoint, or have that pass TCP through to port %d of the control planes",
			endpoint, err, cluster.APIPort)
	}
	var wasReady bool
	err := e.gateway.withAPI(ctx, func(ctx context.Context, api *kubeapi.Client) error {
		nodes, err := api.Nodes(ctx)
		wasReady = nodes[h.name()].Ready
		return err
	})
	if err == nil {
		err = h.MoveEndpoint(ctx, t.seen)
	}
	if err != nil || !wasReady || t.seen.State.Endpoint.Kubelet == "" {
		return h.withLogs(ctx, err)
	}
	failure := e.gateway.withAPI(ctx, func(ctx context.Context, api *kubeapi.Client) error {
		return api.AwaitHeartbeat(ctx, h.name())
	})
	if failure == nil || ctx.Err() != nil {
		return failure
	}
	failure = h.withLogs(ctx, fmt.Errorf("its kubelet does not reach the API at %s: %w", endpoint, failure))
	if err := h.UndoMoveEndpoint(ctx, t.seen); err != nil {
		return fmt.Errorf("%w\nmoving %s back failed too: %w", failure, h.name(), err)
	}
	return fmt.Errorf("%w\n%s was moved back to %s; %w", failure, h.name(), t.seen.State.Endpoint.Kubelet, ErrBadUpdate)
}

func (h *hostConn) awaitEndpoint(ctx context.Context, ca []byte, timeout time.Duration) error {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	return retry.Until(ctx, func() error {
		if err := h.greetEndpoint(ctx, h.Spec.Endpoint, ca); !errors.Is(err, ssh.ErrNoForwarding) {
			return err
		}
		return nil // a worker need not allow it; its kubelet's heartbeat tells
	})
}

// greetEndpoint connects from the host to address, and requires a certificate of ca's for the declared endpoint.
func (h *hostConn) greetEndpoint(ctx context.Context, address string, ca []byte) error {
	ctx, cancel := context.WithTimeout(ctx, kubeapi.ReadyTimeout)
	defer cancel()
	conn, err := h.Conn.DialContext(ctx, "tcp", address)
	if err != nil {
		return err
	}
	defer conn.Close()
	config := &tls.Config{RootCAs: x509.NewCertPool(), MinVersion: tls.VersionTLS12}
	config.RootCAs.AppendCertsFromPEM(ca)
	config.ServerName, _, _ = net.SplitHostPort(h.Spec.Endpoint)
	return tls.Client(conn, config).HandshakeContext(ctx)
}
