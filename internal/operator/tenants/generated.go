package tenants

import (
	"context"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	v2 "github.com/pando-k8s/pando/api/tenancy/v2"
)

// annotationPropagateGenerated is deprecated. On an object, it gives the mode for the objects that it controls.
const annotationPropagateGenerated = "accurate.cybozu.com/propagate-generated"

// generated annotates an object as a source when its controlling owner asks for that.
type generated struct {
	server client.Client
	queue  workqueue.TypedRateLimitingInterface[objectID]
}

type objectID struct {
	kind schema.GroupVersionKind
	key  client.ObjectKey
}

func newGenerated(server client.Client) *generated {
	backoff := workqueue.DefaultTypedControllerRateLimiter[objectID]()
	return &generated{server: server, queue: workqueue.NewTypedRateLimitingQueue(backoff)}
}

func ownerIfUnannotated(obj metav1.Object) *metav1.OwnerReference {
	annotations := obj.GetAnnotations()
	if annotations[v2.AnnotationPropagate] != "" || annotations[v2.AnnotationFrom] != "" {
		return nil
	}
	return metav1.GetControllerOf(obj)
}

func (g *generated) enqueue(u *unstructured.Unstructured) {
	if ownerIfUnannotated(u) != nil {
		g.queue.Add(objectID{u.GroupVersionKind(), client.ObjectKeyFromObject(u)})
	}
}

func (g *generated) run(ctx context.Context) {
	context.AfterFunc(ctx, g.queue.ShutDown)
	for {
		id, shutdown := g.queue.Get()
		if shutdown {
			return
		}
		if err := client.IgnoreNotFound(g.annotate(ctx, id)); err != nil && ctx.Err() == nil {
			log.FromContext(ctx).Error(err, "cannot follow propagate-generated; retrying",
				"kind", id.kind.Kind, "object", id.key)
			g.queue.AddRateLimited(id)
		} else {
			g.queue.Forget(id)
		}
		g.queue.Done(id)
	}
}

func (g *generated) annotate(ctx context.Context, id objectID) error {
	obj, err := g.get(ctx, id)
	if err != nil {
		return err
	}
	ref := ownerIfUnannotated(obj)
	if ref == nil {
		return nil
	}
	key := client.ObjectKey{Namespace: obj.Namespace, Name: ref.Name}
	owner, err := g.get(ctx, objectID{schema.FromAPIVersionAndKind(ref.APIVersion, ref.Kind), key})
	if err != nil {
		return fmt.Errorf("read the owner: %w", err)
	}
	mode := owner.Annotations[annotationPropagateGenerated]
	if owner.UID != ref.UID || mode != v2.PropagateCreate && mode != v2.PropagateUpdate {
		return nil
	}
	patch := client.MergeFromWithOptions(obj.DeepCopy(), client.MergeFromWithOptimisticLock{})
	metav1.SetMetaDataAnnotation(&obj.ObjectMeta, v2.AnnotationPropagate, mode)
	return g.server.Patch(ctx, obj, patch, client.FieldOwner("pando-generated"))
}

func (g *generated) get(ctx context.Context, id objectID) (*metav1.PartialObjectMetadata, error) {
	obj := &metav1.PartialObjectMetadata{}
	obj.SetGroupVersionKind(id.kind)
	return obj, g.server.Get(ctx, id.key, obj)
}
