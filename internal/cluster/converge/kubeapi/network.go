package kubeapi

import (
	"cmp"
	"context"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net/netip"
	"regexp"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	certificatesv1 "k8s.io/api/certificates/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/pando-k8s/pando/internal/cluster"
	"github.com/pando-k8s/pando/internal/cluster/network"
)

// Network observes those parts of the network that matter for what is declared.
func (c *Client) Network(ctx context.Context, declared cluster.Network) (state cluster.NetworkState, err error) {
	if !declared.Policy {
		state.UnenforcedPolicy, err = c.unenforcedPolicy(ctx)
	}
	if err == nil && len(declared.Images) > 0 {
		state.NotReady, err = c.networkNotReady(ctx)
	}
	if err == nil && declared.APIAddress.IsValid() {
		state.APIAddress, err = c.APIAddress(ctx)
	}
	if err == nil && declared.SignsKubelets {
		state.PendingRequests, err = c.pendingRequests(ctx)
	}
	if err != nil {
		return state, fmt.Errorf("observe the network: %w", err)
	}
	return state, nil
}

// enforcers matches the images of the programs that are known to enforce NetworkPolicy.
var enforcers = regexp.MustCompile(
	`antrea|azure-npm|calico|cilium|kindnetd|kube-network-policies|kube-ovn|kube-router|network-policy-agent|` +
		`ovn-kube|weave-npc`)

func (c *Client) unenforcedPolicy(ctx context.Context) (string, error) {
	policies, err := c.clientset.NetworkingV1().NetworkPolicies("").List(ctx, metav1.ListOptions{Limit: 1})
	if err != nil || len(policies.Items) == 0 {
		return "", err
	}
	others, err := c.clientset.AppsV1().DaemonSets("").List(ctx, metav1.ListOptions{LabelSelector: "!" + network.Label})
	if err != nil {
		return "", err
	}
	enforces := func(c corev1.Container) bool { return enforcers.MatchString(c.Image) }
	for _, daemonSet := range others.Items {
		if slices.ContainsFunc(daemonSet.Spec.Template.Spec.Containers, enforces) {
			return "", nil
		}
	}
	return policies.Items[0].Namespace + "/" + policies.Items[0].Name, nil
}

// networkNotReady looks only in the components' own namespaces, since anyone can put the label on a pod of theirs.
func (c *Client) networkNotReady(ctx context.Context) (problems []cluster.Problem, _ error) {
	ours := metav1.ListOptions{LabelSelector: network.Label}
	for _, namespace := range []string{metav1.NamespaceSystem, network.MetalLBNamespace} {
		daemonSets, err := c.clientset.AppsV1().DaemonSets(namespace).List(ctx, ours)
		if err != nil {
			return nil, err
		}
		pods, err := c.clientset.CoreV1().Pods(namespace).List(ctx, ours)
		if err != nil {
			return nil, err
		}
		for _, daemonSet := range daemonSets.Items {
			if lacksPods(&daemonSet) {
				reason := fmt.Sprintf("DaemonSet %s/%s has not started all its pods", namespace, daemonSet.Name)
				problems = append(problems, cluster.Problem{Reason: reason, Remedy: "see its Events"})
			}
		}
		for _, pod := range pods.Items {
			if why := whyNotReady(&pod); why != "" {
				problems = append(problems, cluster.Problem{
					Host:   pod.Spec.NodeName,
					Reason: fmt.Sprintf("pod %s/%s is not ready: %s", namespace, pod.Name, why),
					Remedy: "see its Events and its log",
				})
			}
		}
	}
	return problems, nil
}

// lacksPods counts pods that are yet to be made. A node that is down keeps its pod, so it does not count.
func lacksPods(d *appsv1.DaemonSet) bool {
	return d.Status.ObservedGeneration < d.Generation || d.Status.CurrentNumberScheduled < d.Status.DesiredNumberScheduled
}

// whyNotReady returns "" for a pod that is ready, or that has ended and been replaced.
func whyNotReady(pod *corev1.Pod) string {
	ready := slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
	})
	if ready || pod.Status.Phase == corev1.PodFailed || pod.Status.Phase == corev1.PodSucceeded {
		return ""
	}
	for _, container := range pod.Status.ContainerStatuses {
		if waiting := container.State.Waiting; waiting != nil {
			return cmp.Or(waiting.Reason, "Waiting")
		}
	}
	return cmp.Or(string(pod.Status.Phase), "Pending")
}

// APIAddress returns the floating address that has been assigned, or else an invalid one.
func (c *Client) APIAddress(ctx context.Context) (netip.Addr, error) {
	service, err := c.clientset.CoreV1().Services(network.MetalLBNamespace).
		Get(ctx, network.APIService, metav1.GetOptions{})
	switch {
	case apierrors.IsNotFound(err):
		return netip.Addr{}, nil
	case err != nil || len(service.Status.LoadBalancer.Ingress) == 0:
		return netip.Addr{}, err
	}
	return netip.ParseAddr(service.Status.LoadBalancer.Ingress[0].IP)
}

// pendingRequests returns the names in each node's latest request for a serving certificate, if that has no answer.
func (c *Client) pendingRequests(ctx context.Context) (map[string][]string, error) {
	list, err := c.clientset.CertificatesV1().CertificateSigningRequests().List(ctx,
		metav1.ListOptions{FieldSelector: "spec.signerName=" + certificatesv1.KubeletServingSignerName})
	if err != nil {
		return nil, err
	}
	slices.SortStableFunc(list.Items, func(a, b certificatesv1.CertificateSigningRequest) int {
		return a.CreationTimestamp.Compare(b.CreationTimestamp.Time)
	})
	pending := map[string][]string{}
	for _, item := range list.Items {
		node, isNode := strings.CutPrefix(item.Spec.Username, "system:node:")
		refused := slices.ContainsFunc(item.Status.Conditions,
			func(c certificatesv1.CertificateSigningRequestCondition) bool {
				return c.Type != certificatesv1.CertificateApproved
			})
		switch {
		case !isNode:
		case refused || len(item.Status.Certificate) > 0:
			delete(pending, node)
		default:
			pending[node] = requestedNames(item.Spec.Request)
		}
	}
	return pending, nil
}

func requestedNames(text []byte) []string {
	block, _ := pem.Decode(text)
	if block == nil {
		return nil
	}
	request, err := x509.ParseCertificateRequest(block.Bytes)
	if err != nil {
		return nil
	}
	var names []string
	for _, name := range request.DNSNames {
		names = append(names, strings.Trim(fmt.Sprintf("%q", name), `"`)) // a node wrote it, and a terminal shows it
	}
	for _, ip := range request.IPAddresses {
		names = append(names, ip.String())
	}
	return names
}

// readIPv6 adds what a dual-stack Node has beyond its primary family.
func readIPv6(n *corev1.Node, node *cluster.Node) {
	for _, text := range n.Spec.PodCIDRs {
		if prefix, err := netip.ParsePrefix(text); err == nil && prefix.Addr().Is6() {
			node.IPv6PodCIDR = prefix
		}
	}
	for _, address := range slices.Backward(n.Status.Addresses) {
		ip, err := netip.ParseAddr(address.Address)
		if err == nil && ip.Is6() && ip.Zone() == "" && address.Type == corev1.NodeInternalIP {
			node.IPv6 = ip
		}
	}
}
