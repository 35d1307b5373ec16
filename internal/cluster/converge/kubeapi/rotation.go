package kubeapi

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/pager"
	bootstrapapi "k8s.io/cluster-bootstrap/token/api"

	"github.com/pando-k8s/pando/internal/cluster/converge/retry"
	"github.com/pando-k8s/pando/internal/text/shorten"
)

const (
	// rootCAName is the ConfigMap in each namespace from which pods get the cluster's CA.
	rootCAName = "kube-root-ca.crt"
	// aggregationName is the ConfigMap in kube-system that tells aggregated API servers whom to trust.
	aggregationName = "extension-apiserver-authentication"
)

// PublishCAs makes bundles of CAs, in PEM, the ones that joining nodes and aggregated API servers trust.
// The API servers only ever add to the latter's, so nothing else would remove an old CA there.
func (c *Client) PublishCAs(ctx context.Context, clusterCAs, frontProxyCAs []byte) error {
	err := c.editConfigMap(ctx, metav1.NamespaceSystem, aggregationName, func(data map[string]string) error {
		data["client-ca-file"], data["requestheader-client-ca-file"] = string(clusterCAs), string(frontProxyCAs)
		return nil
	})
	if err != nil {
		return err
	}
	return c.editConfigMap(ctx, metav1.NamespacePublic, bootstrapapi.ConfigMapClusterInfo,
		func(data map[string]string) error {
			config, err := clientcmd.Load([]byte(data[bootstrapapi.KubeConfigKey]))
			if err != nil {
				return err
			}
			for _, server := range config.Clusters {
				server.CertificateAuthorityData = clusterCAs
			}
			text, err := clientcmd.Write(*config)
			data[bootstrapapi.KubeConfigKey] = string(text)
			return err
		})
}

// editConfigMap changes the data of a ConfigMap, if there is one.
func (c *Client) editConfigMap(ctx context.Context, namespace, name string, edit func(map[string]string) error) error {
	configMaps := c.clientset.CoreV1().ConfigMaps(namespace)
	err := retry.Until(ctx, func() error {
		configMap, err := configMaps.Get(ctx, name, metav1.GetOptions{})
		if err != nil || configMap.Data == nil {
			return unlessNotFound(err)
		}
		if err := edit(configMap.Data); err != nil {
			return retry.Permanent(err)
		}
		_, err = configMaps.Update(ctx, configMap, metav1.UpdateOptions{})
		return err
	})
	if err != nil {
		return fmt.Errorf("update ConfigMap %s/%s: %w", namespace, name, err)
	}
	return nil
}

func unlessNotFound(err error) error {
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}

// AwaitRootCAs waits until the controller manager has given every namespace a bundle of CAs.
func (c *Client) AwaitRootCAs(ctx context.Context, bundle []byte) error {
	options := metav1.ListOptions{FieldSelector: "metadata.name=" + rootCAName, ResourceVersion: "0"}
	return retry.Until(ctx, func() error {
		list, err := c.clientset.CoreV1().ConfigMaps("").List(ctx, options)
		if err != nil {
			return err
		}
		var behind []string
		for _, configMap := range list.Items {
			if strings.TrimSpace(configMap.Data["ca.crt"]) != strings.TrimSpace(string(bundle)) {
				behind = append(behind, configMap.Namespace)
			}
		}
		if len(behind) > 0 {
			return fmt.Errorf("the controller manager has not updated ConfigMap %s in %s", rootCAName,
				shorten.List(behind))
		}
		return nil
	})
}

// restartedByRotation are the workloads that RestartSystemPods restarts, as WorkloadsWithCA names them.
var restartedByRotation = []string{"DaemonSet kube-system/kube-proxy", "Deployment kube-system/coredns"}

// RestartSystemPods begins a rolling restart of kube-proxy and CoreDNS, once for each CA.
func (c *Client) RestartSystemPods(ctx context.Context, ca string) error {
	patch := fmt.Appendf(nil, `{"spec":{"template":{"metadata":{"annotations":{"pando.dev/ca":%q}}}}}`, ca)
	apps, options := c.clientset.AppsV1(), metav1.PatchOptions{}
	return retry.Until(ctx, func() error {
		_, err := apps.DaemonSets(metav1.NamespaceSystem).Patch(ctx, "kube-proxy", types.MergePatchType, patch, options)
		if unlessNotFound(err) != nil {
			return fmt.Errorf("restart kube-proxy: %w", err)
		}
		_, err = apps.Deployments(metav1.NamespaceSystem).Patch(ctx, "coredns", types.MergePatchType, patch, options)
		if unlessNotFound(err) != nil {
			return fmt.Errorf("restart CoreDNS: %w", err)
		}
		return nil
	})
}

// WorkloadsWithCA names the workloads, and the pods without one, that have the cluster's CA mounted and that
// a rotation does not restart.
func (c *Client) WorkloadsWithCA(ctx context.Context) ([]string, error) {
	found := map[string]bool{}
	pods := pager.New(func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
		return c.clientset.CoreV1().Pods("").List(ctx, options)
	})
	running := metav1.ListOptions{FieldSelector: "status.phase!=Succeeded,status.phase!=Failed"}
	err := pods.EachListItem(ctx, running, func(object runtime.Object) error {
		if pod := object.(*corev1.Pod); slices.ContainsFunc(pod.Spec.Volumes, holdsRootCA) {
			found[workloadOf(pod)] = true
		}
		return nil
	})
	if err != nil {
		return nil, fmt.Errorf("list pods: %w", err)
	}
	maps.DeleteFunc(found, func(name string, _ bool) bool { return slices.Contains(restartedByRotation, name) })
	return slices.Sorted(maps.Keys(found)), nil
}

func holdsRootCA(volume corev1.Volume) bool {
	projects := func(source corev1.VolumeProjection) bool {
		return source.ConfigMap != nil && source.ConfigMap.Name == rootCAName
	}
	return volume.ConfigMap != nil && volume.ConfigMap.Name == rootCAName ||
		volume.Projected != nil && slices.ContainsFunc(volume.Projected.Sources, projects)
}

func workloadOf(pod *corev1.Pod) string {
	kind, name := "Pod", pod.Name
	if owner := metav1.GetControllerOf(pod); owner != nil {
		kind, name = owner.Kind, owner.Name
	}
	hash := pod.Labels[appsv1.DefaultDeploymentUniqueLabelKey]
	if deployment, found := strings.CutSuffix(name, "-"+hash); found && kind == "ReplicaSet" {
		kind, name = "Deployment", deployment
	}
	return kind + " " + pod.Namespace + "/" + name
}

// Heartbeat returns a value that changes whenever a node's kubelet reports, as a new one does at once.
func (c *Client) Heartbeat(ctx context.Context, node string) (string, error) {
	lease, err := c.clientset.CoordinationV1().Leases(corev1.NamespaceNodeLease).Get(ctx, node, metav1.GetOptions{})
	if err != nil {
		return "", err
	}
	return lease.ResourceVersion, nil
}
