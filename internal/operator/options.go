package operator

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"strconv"
	"time"

	"k8s.io/client-go/rest"

	"github.com/pando-k8s/pando/internal/operator/clusters"
	"github.com/pando-k8s/pando/internal/operator/install"
)

// Options configures Run.
type Options struct {
	Controllers install.Controllers
	// ConfigFile is reloaded when it changes. Without one, the defaults apply.
	ConfigFile string
	// The addresses to listen on. An empty one is its usual port: on every interface in a pod, and else on loopback.
	// "0" turns the metrics or the probes off.
	WebhookAddr, MetricsAddr, ProbeAddr string
	// CascadingDeletion allows deleting a namespace that has sub-namespaces.
	CascadingDeletion bool
	// PropagateGenerated turns on the deprecated propagate-generated annotation.
	PropagateGenerated bool
	// CertLifetime is how long a webhook certificate is valid.
	CertLifetime time.Duration
	// Clusters needs no Egress: that follows the config file.
	Clusters clusters.Options
}

// inPod reports whether cfg has the identity of the pod that this process runs in.
// The environment would not tell: a sandbox can run in a pod of another cluster.
func inPod(cfg *rest.Config) bool {
	return cfg.BearerTokenFile == "/var/run/secrets/kubernetes.io/serviceaccount/token"
}

func (o Options) withAddresses(inPod bool) Options {
	host := "127.0.0.1"
	if inPod {
		host = ""
	}
	o.WebhookAddr = cmp.Or(o.WebhookAddr, host+":9443")
	o.MetricsAddr = cmp.Or(o.MetricsAddr, host+":8080")
	o.ProbeAddr = cmp.Or(o.ProbeAddr, host+":8081")
	return o
}

// address is where the webhooks listen.
type address struct {
	host string
	port int
}

// checkAddress fails if addr is taken, before anything on the cluster is pointed at it. Port 0 picks a free one.
func checkAddress(ctx context.Context, addr string) (address, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", addr)
	if err != nil {
		return address{}, fmt.Errorf("%w; choose another --webhook-addr", err)
	}
	defer listener.Close()
	host, _, err := net.SplitHostPort(addr)
	return address{host: host, port: listener.Addr().(*net.TCPAddr).Port}, err
}

// callableHost is the host by which an API server outside a cluster's network calls the address.
func (a address) callableHost() string {
	if a.host == "" || net.ParseIP(a.host).IsUnspecified() {
		return "127.0.0.1"
	}
	return a.host
}

func (a address) callable() string { return net.JoinHostPort(a.callableHost(), strconv.Itoa(a.port)) }
