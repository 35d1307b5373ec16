package kubeapi

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/pando-k8s/pando/internal/cluster/export"
	"github.com/pando-k8s/pando/internal/cluster/network"
)

// Objects reads what an export needs of the cluster, beside its Nodes.
func (c *Client) Objects(ctx context.Context) (objects export.Objects, err error) {
	config, err := c.clientset.CoreV1().ConfigMaps(metav1.NamespaceSystem).Get(ctx, "kubeadm-config",
		metav1.GetOptions{})
	if err != nil {
		return objects, fmt.Errorf("read kubeadm's configuration: %w", err)
	}
	objects.KubeadmConfig = []byte(config.Data["ClusterConfiguration"])
	if objects.HasCoreDNS, err = c.HasCoreDNS(ctx); err != nil {
		return objects, err
	}
	if objects.Addons, err = c.addonNames(ctx); err != nil {
		return objects, fmt.Errorf("list the addons: %w", err)
	}
	if err := c.readNetworkObjects(ctx, &objects); err != nil {
		return objects, fmt.Errorf("read the network's settings: %w", err)
	}
	return objects, nil
}

// addonNames finds a Cluster's addons by the parents of their ApplySets.
func (c *Client) addonNames(ctx context.Context) (names []string, _ error) {
	parents, err := c.clientset.CoreV1().Secrets("").List(ctx,
		metav1.ListOptions{LabelSelector: "applyset.kubernetes.io/id"})
	if err != nil {
		return nil, err
	}
	for _, parent := range parents.Items {
		if name, ok := strings.CutPrefix(parent.Name, "pando-addon-"); ok && !network.IsAddon(name) {
			names = append(names, name)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(names))), nil
}

func (c *Client) readNetworkObjects(ctx context.Context, objects *export.Objects) error {
	ours, err := c.clientset.AppsV1().DaemonSets("").List(ctx, metav1.ListOptions{LabelSelector: network.Label})
	if err != nil {
		return err
	}
	announces := false
	for _, daemonSet := range ours.Items {
		switch part := daemonSet.Namespace + "/" + daemonSet.Labels[network.Label]; part {
		case metav1.NamespaceSystem + "/policy":
			objects.NetworkPolicy = true
		case network.MetalLBNamespace + "/speaker":
			announces = true
		}
	}
	if !announces {
		return nil // any other MetalLB is the user's own
	}
	if objects.APIAddress, err = c.APIAddress(ctx); err != nil {
		return err
	}
	var pool struct {
		Spec struct {
			Addresses []string `json:"addresses"`
		} `json:"spec"`
	}
	body, err := c.clientset.Discovery().RESTClient().Get().
		AbsPath("/apis/metallb.io/v1beta1/namespaces", network.MetalLBNamespace, "ipaddresspools/services").DoRaw(ctx)
	if err == nil {
		err = json.Unmarshal(body, &pool)
	}
	if objects.LoadBalancerAddresses = pool.Spec.Addresses; apierrors.IsNotFound(err) {
		return nil
	}
	return err
}

// ExternalIPs returns the first external address of each Node that has one.
func (c *Client) ExternalIPs(ctx context.Context) (map[string]string, error) {
	list, err := c.clientset.CoreV1().Nodes().List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, fmt.Errorf("list nodes: %w", err)
	}
	addresses := map[string]string{}
	for _, node := range list.Items {
		for _, address := range slices.Backward(node.Status.Addresses) {
			if address.Type == corev1.NodeExternalIP {
				addresses[node.Name] = address.Address
			}
		}
	}
	return addresses, nil
}
