// Package operator runs Pando's controllers and webhooks under one manager.
package operator

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"
	"sigs.k8s.io/controller-runtime/pkg/webhook"

	"github.com/pando-k8s/pando/internal/operator/addons"
	"github.com/pando-k8s/pando/internal/operator/certs"
	"github.com/pando-k8s/pando/internal/operator/clusters"
	"github.com/pando-k8s/pando/internal/operator/install"
	"github.com/pando-k8s/pando/internal/operator/names"
	"github.com/pando-k8s/pando/internal/operator/quotas"
	"github.com/pando-k8s/pando/internal/operator/tenants"
	"github.com/pando-k8s/pando/internal/operator/webhooks"
)

// operator is one replica. Every replica serves the webhooks; the leader also reconciles.
type operator struct {
	cluster *install.Cluster
	mgr     manager.Manager
	config  *liveConfig
	certs   *certs.Rotator
	lease   *lease

	enabled     install.Controllers
	controllers []runner
	// tenants is nil unless it is enabled. All webhooks belong to it, and are served only then.
	tenants *tenants.Controller

	// address is what the API server calls; it is empty in a pod, which is called through its Service.
	address     string
	installsAPI bool
	attached    atomic.Bool // this replica is the one that the webhooks call
}

// runner is a controller. Only the leader runs it.
type runner interface {
	Run(context.Context) error
	// Ready returns an error until the controller is reconciling.
	Ready() error
}

// Run serves until ctx ends, or the leadership is lost. A process may call it once.
func Run(ctx context.Context, cfg *rest.Config, log logr.Logger, opts Options) error {
	ctx = logr.NewContext(ctx, log)
	cfg = rest.CopyConfig(cfg)
	cfg.QPS = -1 // the queue bounds the requests in flight, and the server's own fairness does the rest
	// The server names a write's field manager after this. Under the command's name, `pando apply` would take
	// what the operator adds to an object, such as a finalizer, for its own, and remove it.
	_, version, _ := strings.Cut(rest.DefaultKubernetesUserAgent(), "/")
	cfg.UserAgent = names.Operator + "/" + version
	opts = opts.withAddresses(inPod(cfg))
	listen, err := checkAddress(ctx, opts.WebhookAddr)
	if err != nil {
		return err
	}
	o := &operator{enabled: opts.Controllers}
	if o.cluster, err = install.Connect(cfg); err != nil {
		return err
	}
	if o.config, err = loadConfig(opts.ConfigFile, install.ClusterScoped(o.cluster.Typed.RESTMapper())); err != nil {
		return err
	}
	if err = o.config.resume(ctx, o.cluster); err != nil {
		return err
	}
	if !inPod(cfg) {
		o.address = listen.callable()
		if err = o.cluster.Prepare(ctx, o.enabled); err != nil && !errors.Is(err, install.ErrRestricted) {
			return err
		}
		o.installsAPI = err == nil
	}
	o.certs = certs.NewRotator(o.cluster.Typed, []string{install.ServiceHost, listen.callableHost()}, opts.CertLifetime)
	if _, err := o.syncCertificates(ctx); err != nil {
		return fmt.Errorf("%w; has 'pando install' been run on this cluster?", err)
	}
	if o.lease, err = newLease(cfg, listen.callable()); err != nil {
		return err
	}
	serving := webhook.Options{Host: listen.host, Port: listen.port, TLSOpts: []func(*tls.Config){o.certs.Serve}}
	o.mgr, err = manager.New(cfg, manager.Options{
		Scheme: o.cluster.Typed.Scheme(), Logger: log,
		BaseContext:    func() context.Context { return context.WithoutCancel(ctx) },
		LeaderElection: true, LeaderElectionResourceLockInterface: o.lease, LeaderElectionReleaseOnCancel: true,
		Metrics: metricsserver.Options{BindAddress: opts.MetricsAddr}, HealthProbeBindAddress: opts.ProbeAddr,
		WebhookServer:           webhook.NewServer(serving),
		GracefulShutdownTimeout: new(15 * time.Second),
	})
	if err != nil {
		return err
	}
	if err := o.wire(opts); err != nil {
		return err
	}
	return o.mgr.Start(ctx)
}

func (o *operator) wire(opts Options) error {
	webhooksReady := healthz.Ping
	if o.enabled.Has(install.Tenants) {
		if err := o.wireTenants(opts); err != nil {
			return err
		}
		webhooksReady = o.mgr.GetWebhookServer().StartedChecker()
	}
	mayReach := func(host string) bool { return o.config.Current().MayDownload(host) }
	if o.enabled.Has(install.Clusters) {
		opts.Clusters.Egress = mayReach
		controller, err := clusters.New(o.mgr, o.cluster.Typed, opts.Clusters)
		if err != nil {
			return err
		}
		o.controllers = append(o.controllers, controller)
	}
	if o.enabled.Has(install.Addons) {
		controller, err := addons.New(o.mgr, o.cluster.Typed, addons.Options{Egress: mayReach})
		if err != nil {
			return err
		}
		o.controllers = append(o.controllers, controller)
	}
	return errors.Join(
		o.mgr.Add(onEveryReplica(o.reloadConfig)),
		o.mgr.Add(manager.RunnableFunc(o.runAsLeader)),
		o.mgr.AddHealthzCheck("ping", healthz.Ping),
		o.mgr.AddReadyzCheck("webhooks", webhooksReady),
		o.mgr.AddReadyzCheck("controllers", o.ready),
	)
}

func (o *operator) wireTenants(opts Options) error {
	counting, err := quotas.New(o.mgr.GetConfig(), o.cluster.Typed, o.cluster.SetCountedResources)
	if err != nil {
		return err
	}
	reconciling := tenants.Options{Rules: o.config.Rules(), PropagateGenerated: opts.PropagateGenerated}
	admission := webhooks.Options{Rules: o.config.Rules, Cascade: opts.CascadingDeletion, Quotas: counting.Gate}
	o.tenants, err = tenants.New(o.mgr, o.cluster.Typed, reconciling)
	o.controllers = append(o.controllers, o.tenants, counting)
	return errors.Join(err,
		webhooks.Register(o.mgr.GetWebhookServer(), o.cluster.Typed, admission),
		o.mgr.Add(onEveryReplica(o.rotateCertificates)),
		o.mgr.Add(onEveryReplica(counting.Gate.Run)),
	)
}

// onEveryReplica is a task that runs whether or not this replica leads.
type onEveryReplica func(context.Context)

func (f onEveryReplica) Start(ctx context.Context) error { f(ctx); return nil }
func (onEveryReplica) NeedLeaderElection() bool          { return false }

// ready passes once a leader is reconciling: this replica, or another that it has seen renew the lease.
func (o *operator) ready(*http.Request) error {
	if o.leads() {
		var waiting []error
		for _, controller := range o.controllers {
			waiting = append(waiting, controller.Ready())
		}
		return errors.Join(waiting...)
	}
	if !o.lease.otherIsAlive.Load() {
		return errors.New("no replica leads yet")
	}
	return nil
}

func (o *operator) leads() bool {
	select {
	case <-o.mgr.Elected():
		return true
	default:
		return false
	}
}
