package converge

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/pando-k8s/pando/internal/cluster/converge/kubeapi"
)

// gateway is the control plane through which steps reach the API and etcd: the one that was last seen to work.
type gateway struct {
	timeout time.Duration
	current atomic.Pointer[hostConn]
}

func (g *gateway) host() *hostConn        { return g.current.Load() }
func (g *gateway) set(h *hostConn)        { g.current.Store(h) }
func (g *gateway) setDefault(h *hostConn) { g.current.CompareAndSwap(nil, h) }

// withAPI calls use with a client of the gateway's API server, and a context that ends after the timeout.
func (g *gateway) withAPI(ctx context.Context, use func(context.Context, *kubeapi.Client) error) error {
	api, err := g.host().api()
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, g.timeout)
	defer cancel()
	return use(ctx, api)
}

// syncNode gives a host's Node its declared labels and taints, and uncordons it if Pando cordoned it.
func (g *gateway) syncNode(ctx context.Context, h *hostConn) error {
	return g.withAPI(ctx, func(ctx context.Context, api *kubeapi.Client) error { return api.SyncNode(ctx, h.Host) })
}
