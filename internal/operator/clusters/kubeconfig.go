package clusters

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"
	certutil "k8s.io/client-go/util/cert"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/pando-k8s/pando/api/v1alpha1"
	"github.com/pando-k8s/pando/internal/cluster"
	"github.com/pando-k8s/pando/internal/cluster/host"
)

const (
	// kubeconfigLife is short, since a certificate cannot be revoked. It is replaced at half of that.
	kubeconfigLife = 14 * 24 * time.Hour
	// annotationIssuedFor marks a Secret as ours. Unlike the owner's UID, it survives a move to another management cluster.
	annotationIssuedFor = "pando.dev/cluster"
)

// keepKubeconfig keeps a working kubeconfig in a Secret, as Cluster API has it.
func (p *pass) keepKubeconfig(ctx context.Context) error {
	if !p.state.Available {
		return nil
	}
	name := cmp.Or(ownerOf(p.declared), p.declared.Name)
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: p.declared.Namespace, Name: name + kubeconfigSuffix}, Type: secretType}
	err := p.server.Get(ctx, client.ObjectKeyFromObject(secret), secret)
	switch missing := apierrors.IsNotFound(err); {
	case err != nil && !missing:
	case !missing && secret.Annotations[annotationIssuedFor] != p.declared.Name:
		return fmt.Errorf("Secret %s is not this Cluster's, and is left alone; delete it, and the operator writes its own", secret.Name)
	case missing || secret.Labels[labelClusterName] != name || !metav1.IsControlledBy(secret, p.declared) || p.stale(secret.Data[kubeconfigKey]):
		err = p.issue(ctx, secret, name)
	}
	if old := p.status.KubeconfigSecret; err == nil && old != "" && old != secret.Name {
		err = p.deleteKubeconfig(ctx, old)
	}
	if err != nil {
		return fmt.Errorf("keep Secret %s: %w", secret.Name, err)
	}
	p.status.KubeconfigSecret = secret.Name
	return nil
}

func (p *pass) issue(ctx context.Context, secret *corev1.Secret, name string) error {
	config, err := p.site.Kubeconfig(ctx, "pando:operator", kubeconfigLife)
	if err != nil {
		return err
	}
	data, err := clientcmd.Write(*config)
	if err != nil {
		return err
	}
	secret.Data = map[string][]byte{kubeconfigKey: data}
	metav1.SetMetaDataLabel(&secret.ObjectMeta, labelClusterName, name)
	metav1.SetMetaDataAnnotation(&secret.ObjectMeta, annotationIssuedFor, p.declared.Name)
	secret.OwnerReferences = []metav1.OwnerReference{{
		APIVersion: v1alpha1.GroupVersion.String(), Kind: "Cluster", Name: p.declared.Name, UID: p.declared.UID, Controller: new(true),
	}}
	if secret.ResourceVersion == "" {
		err = p.server.Create(ctx, secret)
	} else {
		err = p.server.Update(ctx, secret)
	}
	if err == nil {
		p.event(corev1.EventTypeNormal, "KubeconfigIssued", "Issue", "wrote a kubeconfig to Secret "+secret.Name)
	}
	return err
}

func (p *pass) deleteKubeconfig(ctx context.Context, name string) error {
	secret := &corev1.Secret{}
	err := p.server.Get(ctx, client.ObjectKey{Namespace: p.declared.Namespace, Name: name}, secret)
	if err == nil && secret.Annotations[annotationIssuedFor] == p.declared.Name {
		err = p.server.Delete(ctx, secret, client.Preconditions{UID: &secret.UID})
	}
	return client.IgnoreNotFound(err)
}

// stale reports whether a kubeconfig is damaged, half-way to its end, of another CA,
// or leads to a host that does not serve while one that stays does.
func (p *pass) stale(data []byte) bool {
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
	if err != nil || certificates[0].NotAfter.Sub(p.state.Now) < kubeconfigLife/2 || host.Fingerprint(server.CertificateAuthorityData) != p.ca() {
		return true
	}
	address, err := url.Parse(server.Server)
	return err != nil || p.spec.LocalProxy && !p.bestServer(address.Hostname())
}

// bestServer reports whether no control plane would do better than the one at an address.
func (p *pass) bestServer(address string) bool {
	better := false
	for _, host := range p.spec.Hosts {
		if seen := p.state.Hosts[host.Name]; seen.APIServerReady && host.State != v1alpha1.StateAbsent {
			if strings.EqualFold(address, host.Address) || address == seen.Record.IP.String() {
				return true
			}
			better = true
		}
	}
	return !better
}

// ca returns the fingerprint of the cluster's CA, which is its identity.
func (p *pass) ca() string {
	for _, host := range p.spec.Hosts {
		if seen := p.state.Hosts[host.Name]; seen.Reach == cluster.Reached && p.isControlPlane(host.Name) {
			return seen.CA
		}
	}
	return ""
}
