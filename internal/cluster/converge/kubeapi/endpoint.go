package kubeapi

import (
	"context"
	"errors"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/pando-k8s/pando/internal/cluster/converge/retry"
)

// KubeProxyEndpoint returns the host:port at which kube-proxy reaches the API, or "" if its ConfigMap names none.
func (c *Client) KubeProxyEndpoint(ctx context.Context) (string, error) {
	configMap, err := c.clientset.CoreV1().ConfigMaps(metav1.NamespaceSystem).Get(ctx, "kube-proxy",
		metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return "", nil
	}
	if err != nil {
		return "", fmt.Errorf("read kube-proxy's configuration: %w", err)
	}
	if config, err := clientcmd.Load([]byte(configMap.Data["kubeconfig.conf"])); err == nil {
		if current := config.Contexts[config.CurrentContext]; current != nil &&
			config.Clusters[current.Cluster] != nil {
			return strings.TrimPrefix(config.Clusters[current.Cluster].Server, "https://"), nil
		}
	}
	return "", nil
}

// AwaitHeartbeat returns once a node's kubelet has renewed its Lease after the call. It compares no clocks.
func (c *Client) AwaitHeartbeat(ctx context.Context, node string) error {
	var first string
	return retry.Until(ctx, func() error {
		lease, err := c.clientset.CoordinationV1().Leases(corev1.NamespaceNodeLease).Get(ctx, node, metav1.GetOptions{})
		if err != nil {
			return err
		}
		if first != "" && lease.ResourceVersion != first {
			return nil
		}
		first = lease.ResourceVersion
		return errors.New("it has not renewed its Lease")
	})
}

// HasKubeDNS reports whether the cluster has the Service that kubeadm gives CoreDNS.
func (c *Client) HasKubeDNS(ctx context.Context) (bool, error) {
	_, err := c.clientset.CoreV1().Services(metav1.NamespaceSystem).Get(ctx, "kube-dns", metav1.GetOptions{})
	if err != nil && !apierrors.IsNotFound(err) {
		return false, fmt.Errorf("look for the Service kube-dns: %w", err)
	}
	return err == nil, nil
}
