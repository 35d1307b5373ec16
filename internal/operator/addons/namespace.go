package addons

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/resourceversion"

	"github.com/pando-k8s/pando/api/v1alpha1"
	"github.com/pando-k8s/pando/internal/addon"
	"github.com/pando-k8s/pando/internal/addon/rollout"
	"github.com/pando-k8s/pando/internal/operator/cache"
	"github.com/pando-k8s/pando/internal/operator/clusterapi"
)

// metadata is what is cached of a Secret, a ConfigMap or a Cluster.
type metadata struct {
	name     string
	labels   labels.Set
	paused   bool
	deleting bool
	// owned is set on a Secret that a Cluster owns.
	owned bool
	// version is the resource version. It is empty for a Cluster, so that status updates trigger no reconcile.
	version string
}

func metadataOf(u *unstructured.Unstructured, _ *metadata) (*metadata, error) {
	m := &metadata{name: u.GetName(), labels: u.GetLabels(), deleting: u.GetDeletionTimestamp() != nil}
	if u.GetKind() != clusterapi.KindCluster {
		m.version = u.GetResourceVersion()
		m.owned = slices.ContainsFunc(u.GetOwnerReferences(), func(owner metav1.OwnerReference) bool {
			return owner.Kind == clusterapi.KindCluster
		})
		return m, nil
	}
	paused, _, _ := unstructured.NestedBool(u.Object, "spec", "paused")
	_, annotated := u.GetAnnotations()[clusterapi.AnnotationPaused]
	m.paused = paused || annotated
	return m, nil
}

func (m *metadata) DeepCopy() *metadata {
	out := *m
	out.labels = maps.Clone(m.labels)
	return &out
}

// cluster returns the name of the cluster whose kubeconfig a Secret is, or "".
func (m *metadata) cluster() string {
	name, ok := strings.CutSuffix(m.name, clusterapi.KubeconfigSuffix)
	if ok && m.labels[clusterapi.LabelClusterName] == name {
		return name
	}
	return ""
}

// namespaceCache has the clusters and the sources in one namespace. Only namespaces with Addons are watched.
type namespaceCache struct {
	namespace           string
	secrets, configMaps *cache.Cache[*metadata]
	clusters            []*cache.Cache[*metadata]
	stop                context.CancelFunc
}

// watchNamespace calls changed whenever something in the namespace has changed that an Addon could depend on.
func (c *Controller) watchNamespace(ctx context.Context, namespace string, changed func()) *namespaceCache {
	ctx, stop := context.WithCancel(ctx)
	watch := func(kind schema.GroupVersionKind) *cache.Cache[*metadata] {
		m := cache.New(c.clients, cache.Options[*metadata]{
			Kind: kind, Namespace: namespace,
			Summarize: metadataOf,
			Index:     func(*metadata) string { return "" },
			OnChange: func(before, after *metadata) {
				if !reflect.DeepEqual(before, after) {
					changed()
				}
			},
			OnState: changed,
		})
		c.running.Go(func() { m.Run(ctx) })
		return m
	}
	return &namespaceCache{
		namespace: namespace, stop: stop,
		secrets:    watch(corev1.SchemeGroupVersion.WithKind(kindSecret)),
		configMaps: watch(corev1.SchemeGroupVersion.WithKind(kindConfigMap)),
		clusters: []*cache.Cache[*metadata]{
			watch(clusterapi.ClusterKind),
			watch(v1alpha1.GroupVersion.WithKind("Cluster")),
		},
	}
}

var errLoading = errors.New("the namespace is not listed yet")

// synced fails until every cache has synced, since a missing cluster would seem to have left the selection.
func (n *namespaceCache) synced() error {
	for _, m := range append([]*cache.Cache[*metadata]{n.secrets, n.configMaps}, n.clusters...) {
		switch state := m.State(); state.Phase {
		case cache.Loading:
			return errLoading
		case cache.Failed:
			return fmt.Errorf("watch the namespace: %w", state.Err)
		case cache.Synced, cache.Absent:
		}
	}
	return nil
}

// sourcesVersion changes whenever the spec or the objects that it names may give other content.
func (n *namespaceCache) sourcesVersion(obj *v1alpha1.Addon) sourcesVersion {
	var version strings.Builder
	for _, ref := range addon.References(&obj.Spec) {
		if cached := n.object(ref.Kind, ref.Name); cached != nil {
			fmt.Fprintln(&version, ref.Kind, ref.Name, cached.version)
		}
	}
	return sourcesVersion{generation: obj.Generation, objects: version.String()}
}

// object returns a Secret or a ConfigMap, or nil.
func (n *namespaceCache) object(kind, name string) *metadata {
	if kind == kindSecret {
		return n.secrets.Get(n.namespace, name)
	}
	return n.configMaps.Get(n.namespace, name)
}

// changedSince reports whether a source is newer than the version that a status names.
func (n *namespaceCache) changedSince(read v1alpha1.AddonSourceStatus) bool {
	cached := n.object(read.Kind, read.Name)
	if cached == nil {
		return false
	}
	order, err := resourceversion.CompareResourceVersion(cached.version, read.ResourceVersion)
	return err != nil || order > 0
}

// targets returns every cluster, in order of name.
func (n *namespaceCache) targets(selector labels.Selector) ([]rollout.Target, error) {
	if err := n.synced(); err != nil {
		return nil, err
	}
	var clusters []*metadata
	for _, kind := range n.clusters {
		clusters = append(clusters, kind.All()...)
	}
	return targetsOf(n.secrets.All(), clusters, selector), n.synced() // a cache may have been emptied meanwhile
}

// targetsOf joins kubeconfig Secrets and Clusters by name. The labels of a later Cluster win.
//
// It leaves out a Cluster that is being deleted, and a Secret that has outlived its Cluster. Such a cluster
// may well keep running, and must not lose its objects because its labels went a moment before its kubeconfig.
func targetsOf(secrets, clusters []*metadata, selector labels.Selector) []rollout.Target {
	type member struct {
		rollout.Target
		orphaned, deleting bool
	}
	members := map[string]member{}
	for _, secret := range secrets {
		if name := secret.cluster(); name != "" {
			t := rollout.Target{Name: name, Labels: secret.labels, Kubeconfig: secret.version}
			members[name] = member{Target: t, orphaned: secret.owned}
		}
	}
	for _, cluster := range clusters {
		m := members[cluster.name]
		m.Name, m.Labels, m.orphaned = cluster.name, labels.Merge(m.Labels, cluster.labels), false
		m.Paused, m.deleting = m.Paused || cluster.paused, m.deleting || cluster.deleting
		members[m.Name] = m
	}
	var targets []rollout.Target
	for _, name := range slices.Sorted(maps.Keys(members)) {
		if m := members[name]; !m.orphaned && !m.deleting {
			m.Selected = selector.Matches(m.Labels)
			targets = append(targets, m.Target)
		}
	}
	return targets
}
