package converge

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"

	"github.com/pando-k8s/pando/internal/cluster"
	"github.com/pando-k8s/pando/internal/cluster/converge/kubeapi"
	"github.com/pando-k8s/pando/internal/cluster/ssh"
)

var healthEndpoints = map[cluster.Component]string{
	cluster.ControllerManager: ":10257/healthz",
	cluster.Scheduler:         ":10259/healthz",
}

// checkHealth returns an error unless a component on the host is healthy.
func (h *hostConn) checkHealth(ctx context.Context, c cluster.Component) error {
	switch c {
	case cluster.Etcd:
		client, err := h.etcd()
		if err == nil {
			_, err = client.Members(ctx) // which needs a member that has caught up with a quorum
		}
		return err
	case cluster.APIServer:
		api, err := h.api()
		if err == nil {
			err = api.Ready(ctx)
		}
		return err
	case cluster.Kubelet:
		return h.healthz(ctx, "http://"+h.Kubeadm.KubeletHealth+"/healthz")
	case cluster.HAProxy:
		return h.healthz(ctx, "https://"+h.Kubeadm.Endpoint+"/readyz")
	}
	port := healthEndpoints[c]
	err := h.healthz(ctx, "https://127.0.0.1"+port)
	if err != nil && h.healthz(ctx, "https://"+h.state().IP.String()+port) == nil {
		return nil // the spec binds it to the host's address
	}
	return err
}

func (h *hostConn) healthz(ctx context.Context, url string) error {
	ctx, cancel := context.WithTimeout(ctx, kubeapi.ReadyTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return err
	}
	// These servers sign their own certificates. SSH has authenticated the host, and the request carries no secret.
	transport := &http.Transport{DialContext: h.Conn.DialContext,
		TLSClientConfig: &tls.Config{InsecureSkipVerify: true}, DisableKeepAlives: true}
	response, err := transport.RoundTrip(request)
	if errors.Is(err, ssh.ErrNoForwarding) {
		return nil // a worker need not allow it; its Node's status is enough
	}
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("%s answers %s", request.URL.Path, response.Status)
	}
	return nil
}
