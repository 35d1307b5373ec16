package clusters

import (
	"cmp"
	"errors"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/pando-k8s/pando/api/v1alpha1"
	"github.com/pando-k8s/pando/internal/cluster"
	"github.com/pando-k8s/pando/internal/operator/cache"
	"github.com/pando-k8s/pando/internal/operator/clusterapi"
)

// owner is what the cache keeps of a Cluster API Cluster.
type owner struct {
	key    client.ObjectKey
	paused bool
}

func (o *owner) DeepCopy() *owner { return new(*o) }

func (c *Controller) watchOwners(clients cache.Clients) *cache.Cache[*owner] {
	return cache.New(clients, cache.Options[*owner]{
		Kind: clusterapi.ClusterKind,
		Summarize: func(u *unstructured.Unstructured, _ *owner) (*owner, error) {
			paused, _, _ := unstructured.NestedBool(u.Object, "spec", "paused")
			return &owner{key: client.ObjectKeyFromObject(u), paused: paused}, nil
		},
		Index: func(*owner) string { return "" },
		OnChange: func(before, after *owner) {
			if was, is := before != nil && before.paused, after != nil && after.paused; was != is {
				for _, owned := range c.clusters.Indexed(cmp.Or(after, before).key.String()) {
					c.wake(client.ObjectKeyFromObject(owned), true)
				}
			}
		},
		OnState: func() {
			for _, declared := range c.clusters.All() {
				if ownerOf(declared) != "" {
					c.wake(client.ObjectKeyFromObject(declared), c.pausedBy(declared) != "")
				}
			}
		},
	})
}

// ownerOf returns the name of the Cluster API Cluster that owns declared, or "".
func ownerOf(declared *v1alpha1.Cluster) string {
	for _, ref := range declared.OwnerReferences {
		if ref.Kind == clusterapi.KindCluster && strings.HasPrefix(ref.APIVersion, clusterapi.Group+"/") {
			return ref.Name
		}
	}
	return ""
}

func ownerKey(declared *v1alpha1.Cluster) string {
	if name := ownerOf(declared); name != "" {
		return client.ObjectKey{Namespace: declared.Namespace, Name: name}.String()
	}
	return ""
}

// pausedBy says what pauses a Cluster, or returns "".
func (c *Controller) pausedBy(declared *v1alpha1.Cluster) string {
	if declared.Spec.Paused {
		return "spec.paused is set"
	}
	if _, annotated := declared.Annotations[clusterapi.AnnotationPaused]; annotated {
		return "it has the annotation " + clusterapi.AnnotationPaused
	}
	if o := c.owners.Get(declared.Namespace, ownerOf(declared)); o != nil && o.paused {
		return "its owner, Cluster " + o.key.Name + " of Cluster API, is paused"
	}
	return ""
}

// checkOwner stops a Cluster whose owner may be paused, or that would be built in a way that its owner cannot use.
func (c *Controller) checkOwner(declared *v1alpha1.Cluster) (res result, stop bool) {
	if ownerOf(declared) == "" {
		return res, false
	}
	if state := c.owners.State(); state.Phase == cache.Loading || state.Phase == cache.Failed {
		err := errors.Join(errors.New("its owner has not been read yet"), state.Err)
		return waiting(reasonWaiting, err.Error()), true
	}
	problems := ownerProblems(declared)
	notBuilt := !declared.Status.Initialization.ControlPlaneInitialized && declared.DeletionTimestamp == nil
	return blocked(reasonHeld, problems), len(problems) > 0 && notBuilt
}

func ownerProblems(declared *v1alpha1.Cluster) []cluster.Problem {
	if ownerOf(declared) == "" || declared.Spec.ControlPlaneEndpoint != nil {
		return nil
	}
	return []cluster.Problem{{
		Reason: "Cluster API needs one address for the control plane",
		Remedy: "set spec.controlPlaneEndpoint",
	}}
}
