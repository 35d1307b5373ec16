package operator

import (
	"context"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/pando-k8s/pando/internal/operator/install"
)

// runAsLeader runs the controllers and the other tasks of the leader.
func (o *operator) runAsLeader(ctx context.Context) error {
	if o.address != "" {
		if err := o.attach(ctx); err != nil && ctx.Err() == nil {
			return fmt.Errorf("install the operator's API: %w", err)
		}
	}
	group, ctx := errgroup.WithContext(ctx)
	for _, controller := range o.controllers {
		group.Go(func() error { return controller.Run(ctx) })
	}
	group.Go(func() error { o.saveConfig(ctx); return nil })
	if o.tenants != nil {
		group.Go(func() error { migrate(ctx, o.cluster.Typed); return nil })
		group.Go(func() error { o.publishRules(ctx); return nil })
	}
	return group.Wait()
}

// attach installs the CRDs and webhooks for an operator that runs outside a pod, and points them at this process.
func (o *operator) attach(ctx context.Context) (err error) {
	o.attached.Store(true)
	var moved, installed bool
	// An apply cannot exchange a Service that somebody else wrote for the URL, so this comes first.
	if moved, err = o.syncCertificates(ctx); err != nil {
		return err
	}
	if o.installsAPI {
		if installed, err = o.cluster.InstallAPI(ctx, o.enabled, o.address); err != nil {
			return err
		}
	}
	if o.tenants == nil || !moved && !installed {
		return nil
	}
	if _, err := o.syncCertificates(ctx); err != nil {
		return err
	}
	if err := o.cluster.AwaitAdmission(ctx, time.Minute); err != nil {
		return fmt.Errorf("the API server does not reach the webhooks at %s; "+
			"give --webhook-addr an address that it can call: %w", o.address, err)
	}
	return nil
}

func (o *operator) rotateCertificates(ctx context.Context) {
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		if _, err := o.syncCertificates(ctx); err != nil && ctx.Err() == nil {
			log.FromContext(ctx).Error(err, "cannot sync the webhooks' certificates; retrying")
		}
	}, o.certs.Interval())
}

// syncCertificates renews the certificates, and updates the caBundles.
// Outside a pod, each replica has its own address, and only the leader's is called.
func (o *operator) syncCertificates(ctx context.Context) (changed bool, err error) {
	if !o.enabled.Has(install.Tenants) {
		return false, nil
	}
	trusted, err := o.certs.Sync(ctx)
	if err != nil || o.address != "" && !o.attached.Load() {
		return false, err
	}
	return o.cluster.SetWebhookEndpoint(ctx, install.Endpoint{Address: o.address, Trusted: trusted})
}
