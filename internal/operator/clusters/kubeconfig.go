package clusters

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"
	certutil "k8s.io/client-go/util/cert"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/pando-k8s/pando/api/v1alpha1"
	"github.com/pando-k8s/pando/internal/cluster/host"
	"github.com/pando-k8s/pando/internal/operator/clusterapi"
)

const (
	// kubeconfigLifetime is short, since only a new CA revokes a certificate. It is replaced after half of that.
	kubeconfigLifetime = 14 * 24 * time.Hour
	// annotationIssuedFor marks a Secret as the operator's.
	// Unlike the owner's UID, it survives a move to another management cluster.
	annotationIssuedFor = "pando.dev/cluster"
)

// kubeconfigWriter keeps a working kubeconfig in a Secret, in the form that Cluster API expects.
type kubeconfigWriter struct {
	server   client.Client
	declared *v1alpha1.Cluster
	conn     Connection
	events   eventLog
}

// sync writes the Secret unless it is up to date, and names it in the status.
func (w kubeconfigWriter) sync(ctx context.Context, seen observation, status *status) error {
	if !seen.state.Available {
		return nil
	}
	name := cmp.Or(ownerOf(w.declared), w.declared.Name)
	secret := &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: w.declared.Namespace, Name: name + clusterapi.KubeconfigSuffix},
		Type:       clusterapi.SecretType,
	}
	err := w.server.Get(ctx, client.ObjectKeyFromObject(secret), secret)
	switch missing := apierrors.IsNotFound(err); {
	case err != nil && !missing:
	case !missing && secret.Annotations[annotationIssuedFor] != w.declared.Name:
		return fmt.Errorf("Secret %s is not this Cluster's, and is left alone; delete it, "+
			"and the operator writes its own", secret.Name)
	case missing || secret.Labels[clusterapi.LabelClusterName] != name || !metav1.IsControlledBy(secret, w.declared) ||
		isStale(secret.Data[clusterapi.KubeconfigKey], seen):
		err = w.issue(ctx, secret, name)
	}
	if old := status.KubeconfigSecret; err == nil && old != "" && old != secret.Name {
		err = w.deleteSecret(ctx, old)
	}
	if err != nil {
		return fmt.Errorf("keep Secret %s: %w", secret.Name, err)
	}
	status.KubeconfigSecret = secret.Name
	return nil
}

func (w kubeconfigWriter) issue(ctx context.Context, secret *corev1.Secret, name string) error {
	config, err := w.conn.Kubeconfig(ctx, "pando:operator", kubeconfigLifetime)
	if err != nil {
		return err
	}
	data, err := clientcmd.Write(*config)
	if err != nil {
		return err
	}
	secret.Data = map[string][]byte{clusterapi.KubeconfigKey: data}
	metav1.SetMetaDataLabel(&secret.ObjectMeta, clusterapi.LabelClusterName, name)
	metav1.SetMetaDataAnnotation(&secret.ObjectMeta, annotationIssuedFor, w.declared.Name)
	secret.OwnerReferences = []metav1.OwnerReference{{
		APIVersion: v1alpha1.GroupVersion.String(), Kind: "Cluster",
		Name: w.declared.Name, UID: w.declared.UID, Controller: new(true),
	}}
	if secret.ResourceVersion == "" {
		err = w.server.Create(ctx, secret)
	} else {
		err = w.server.Update(ctx, secret)
	}
	if err == nil {
		w.events.record(corev1.EventTypeNormal, "KubeconfigIssued", "Issue",
			"wrote a kubeconfig to Secret "+secret.Name)
	}
	return err
}

func (w kubeconfigWriter) deleteSecret(ctx context.Context, name string) error {
	secret := &corev1.Secret{}
	err := w.server.Get(ctx, client.ObjectKey{Namespace: w.declared.Namespace, Name: name}, secret)
	if err == nil && secret.Annotations[annotationIssuedFor] == w.declared.Name {
		err = w.server.Delete(ctx, secret, client.Preconditions{UID: &secret.UID})
	}
	return client.IgnoreNotFound(err)
}

// isStale reports whether a kubeconfig is damaged, halfway to its expiry, from or for other CAs than the cluster has
// now, or points to an API server that is down or leaving while another one is ready.
func isStale(data []byte, seen observation) bool {
	config, err := clientcmd.Load(data)
	if err != nil || config.Contexts[config.CurrentContext] == nil {
		return true
	}
	current := config.Contexts[config.CurrentContext]
	server, user := config.Clusters[current.Cluster], config.AuthInfos[current.AuthInfo]
	if server == nil || user == nil {
		return true
	}
	certificates, err := certutil.ParseCertsPEM(user.ClientCertificateData)
	if err != nil || certificates[0].NotAfter.Sub(seen.state.Now) < kubeconfigLifetime/2 ||
		!seen.controlPlane().IssuesUnder(host.Fingerprints(server.CertificateAuthorityData)) {
		return true
	}
	address, err := url.Parse(server.Server)
	if err == nil && !seen.spec.LocalProxy {
		return address.Host != seen.spec.Endpoint
	}
	return err != nil || !seen.isBestServer(address.Hostname())
}
