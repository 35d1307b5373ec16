package certs

import (
	"context"
	"crypto/tls"
	"fmt"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/pando-k8s/pando/internal/operator/names"
)

// Rotator renews the shared certificate, and serves it on one replica.
type Rotator struct {
	rotation
	server  client.Client
	serving atomic.Pointer[tls.Certificate]
}

// NewRotator returns a Rotator for hosts. It has no certificate until Sync has succeeded.
func NewRotator(server client.Client, hosts []string, lifetime time.Duration) *Rotator {
	return &Rotator{rotation: rotation{hosts: hosts, lifetime: lifetime}, server: server}
}

// Interval is how often Sync must be called.
func (r *Rotator) Interval() time.Duration { return min(10*time.Second, r.lifetime/50) }

// Sync brings the shared Secret up to date and takes its certificate into use.
// It returns the certificates that the API server has to trust.
func (r *Rotator) Sync(ctx context.Context) (trusted []byte, err error) {
	var secret *corev1.Secret
	raced := func(err error) bool { return apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) }
	err = retry.OnError(retry.DefaultRetry, raced, func() error {
		secret = &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: names.Namespace, Name: names.WebhookSecret}}
		_, err := controllerutil.CreateOrUpdate(ctx, r.server, secret, func() (err error) {
			secret.Data, err = r.advance(secret.Data, time.Now())
			return err
		})
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("store the webhooks' certificate in Secret %s/%s: %w",
			names.Namespace, names.WebhookSecret, err)
	}
	pair, err := tls.X509KeyPair(secret.Data[corev1.TLSCertKey], secret.Data[corev1.TLSPrivateKeyKey])
	if err != nil {
		return nil, fmt.Errorf("read the webhooks' certificate: %w", err)
	}
	r.serving.Store(&pair)
	return secret.Data[keyTrusted], nil
}

// Serve makes a TLS server use whichever certificate is current.
func (r *Rotator) Serve(config *tls.Config) {
	config.GetCertificate = func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return r.serving.Load(), nil }
}
