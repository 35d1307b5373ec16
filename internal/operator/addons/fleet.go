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

	"github.com/pando-k8s/pando/api/v1alpha1"
	"github.com/pando-k8s/pando/internal/operator/cache"
)

// Cluster API's conventions.
const (
	kindCluster      = "Cluster"
	kubeconfigSuffix = "-kubeconfig"
	kubeconfigKey    = "value"
	labelClusterName = "cluster.x-k8s.io/cluster-name"
	annotationPaused = "cluster.x-k8s.io/paused"
)

// sketch is all that is kept of a Secret, a ConfigMap or a Cluster.
type sketch struct {
	name   string
	labels labels.Set
	paused bool
	// going marks an object that is being deleted, and owned a Secret that belongs to a Cluster.
	going, owned bool
	// version is empty for a Cluster, whose status may change without end.
	version string
}

func sketchOf(u *unstructured.Unstructured, _ *sketch) (*sketch, error) {
	s := &sketch{name: u.GetName(), labels: u.GetLabels(), going: u.GetDeletionTimestamp() != nil}
	if u.GetKind() != kindCluster {
		s.version = u.GetResourceVersion()
		s.owned = slices.ContainsFunc(u.GetOwnerReferences(), func(owner metav1.OwnerReference) bool { return owner.Kind == kindCluster })
		return s, nil
	}
	paused, _, _ := unstructured.NestedBool(u.Object, "spec", "paused")
	_, annotated := u.GetAnnotations()[annotationPaused]
	s.paused = paused || annotated
	return s, nil
}

func (s *sketch) DeepCopy() *sketch {
	out := *s
	out.labels = maps.Clone(s.labels)
	return &out
}

// cluster returns the name of the cluster whose kubeconfig a Secret is, or "".
func (s *sketch) cluster() string {
	if name, ok := strings.CutSuffix(s.name, kubeconfigSuffix); ok && s.labels[labelClusterName] == name {
		return name
	}
	return ""
}

// fleet is the clusters and the sources in one namespace. Only a namespace that has Addons is watched.
type fleet struct {
	namespace           string
	secrets, configMaps *cache.Cache[*sketch]
	clusters            []*cache.Cache[*sketch]
	stop                context.CancelFunc
}

// watchFleet calls changed whenever something in the namespace has changed that an Addon could depend on.
func (c *Controller) watchFleet(ctx context.Context, namespace string, changed func()) *fleet {
	ctx, stop := context.WithCancel(ctx)
	watch := func(kind schema.GroupVersionKind) *cache.Cache[*sketch] {
		m := cache.New(c.clients, cache.Options[*sketch]{
			Kind: kind, Namespace: namespace,
			Summarize: sketchOf,
			Index:     func(*sketch) string { return "" },
			OnChange: func(before, after *sketch) {
				if !reflect.DeepEqual(before, after) {
					changed()
				}
			},
			OnState: changed,
		})
		c.running.Go(func() { m.Run(ctx) })
		return m
	}
	return &fleet{
		namespace: namespace, stop: stop,
		secrets: watch(corev1.SchemeGroupVersion.WithKind("Secret")), configMaps: watch(corev1.SchemeGroupVersion.WithKind("ConfigMap")),
		clusters: []*cache.Cache[*sketch]{
			watch(schema.GroupVersionKind{Group: "cluster.x-k8s.io", Kind: kindCluster}),
			watch(v1alpha1.GroupVersion.WithKind(kindCluster)),
		},
	}
}

var errLoading = errors.New("the namespace is not listed yet")

// known fails while anything is missing from the picture: a cluster would seem to have left the selection.
func (f *fleet) known() error {
	for _, m := range append([]*cache.Cache[*sketch]{f.secrets, f.configMaps}, f.clusters...) {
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

// targets returns every cluster, in order of name.
func (f *fleet) targets(selector labels.Selector) ([]target, error) {
	if err := f.known(); err != nil {
		return nil, err
	}
	var clusters []*sketch
	for _, kind := range f.clusters {
		clusters = append(clusters, kind.All()...)
	}
	return targetsOf(f.secrets.All(), clusters, selector), f.known() // a mirror may have been emptied meanwhile
}

// targetsOf joins kubeconfig Secrets and Clusters by name. The labels of a later Cluster win.
//
// It leaves out a Cluster that is being deleted, and a Secret that has outlived its Cluster. Such a cluster
// may well keep running, and must not lose its objects because its labels went a moment before its kubeconfig.
func targetsOf(secrets, clusters []*sketch, selector labels.Selector) []target {
	type member struct {
		target
		labels          labels.Set
		orphaned, going bool
	}
	members := map[string]member{}
	for _, secret := range secrets {
		if name := secret.cluster(); name != "" {
			members[name] = member{target: target{name: name, kubeconfig: secret.version}, labels: secret.labels, orphaned: secret.owned}
		}
	}
	for _, cluster := range clusters {
		m := members[cluster.name]
		m.name, m.labels, m.orphaned = cluster.name, labels.Merge(m.labels, cluster.labels), false
		m.paused, m.going = m.paused || cluster.paused, m.going || cluster.going
		members[m.name] = m
	}
	var targets []target
	for _, name := range slices.Sorted(maps.Keys(members)) {
		if m := members[name]; !m.orphaned && !m.going {
			m.selected = selector.Matches(m.labels)
			targets = append(targets, m.target)
		}
	}
	return targets
}
