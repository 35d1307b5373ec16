package tenancy

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"reflect"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	v2 "github.com/pando-k8s/pando/api/tenancy/v2"
)

// Object is what the rules need to know of an object of a watched kind.
// Of one that is neither a source nor a copy, that is little more than its name.
type Object struct {
	Metadata
	Namespace, Name string
	UID             types.UID
	ResourceVersion string
	// Mode is the propagate annotation if that is valid, and From the from annotation.
	Mode, From string
	// Synced is set on a copy that is updated and deleted along with its source. That requires proof that
	// the operator or Accurate created it in this namespace, which the annotations alone do not give.
	Synced bool
	// InvalidMode is set on a source whose propagate annotation is neither create nor update.
	InvalidMode bool
	// HNCCopy is set on a copy that HNC made. It is no source, and any source that reaches it replaces it.
	HNCCopy bool

	selector              *selector // nil unless a source has one
	implicit              bool      // a source by the config, without the propagate annotation
	syncedByManagedFields bool      // the proof is in managedFields, and so survives a restart
	written               Keys      // the labels and annotations that came from the source
	placeholder           bool      // created by Kubernetes, and still empty
	token                 bool      // a ServiceAccount's token
	digest                [sha256.Size]byte
	content               string // JSON; kept only for what can be a source
}

// NewObject summarizes u, and shares nothing with it. previous is the last summary under the same name, or nil:
// a copy stays a copy when its labels, annotations and managedFields are stripped.
func (r *Rules) NewObject(u *unstructured.Unstructured, previous *Object) (*Object, error) {
	annotations := u.GetAnnotations()
	o := &Object{
		Namespace: u.GetNamespace(), Name: u.GetName(), UID: u.GetUID(), ResourceVersion: u.GetResourceVersion(),
		From: annotations[v2.AnnotationFrom],
	}
	mode, annotated := annotations[v2.AnnotationPropagate]
	if mode == v2.PropagateCreate || mode == v2.PropagateUpdate {
		o.Mode = mode
	}
	copied := copiedAs(u, o.Mode)
	wasCopy := previous != nil && previous.UID == o.UID && previous.Synced
	o.syncedByManagedFields = copied == v2.PropagateUpdate
	o.Synced = o.syncedByManagedFields || wasCopy && copied == ""
	o.InvalidMode = annotated && o.Mode == "" && !o.Synced
	if !o.Synced {
		r.applyDefaults(o, u, annotations)
		o.placeholder = !annotated && isPlaceholder(u)
	}
	if !o.Propagates() {
		return o, nil
	}

	delete(annotations, corev1.LastAppliedConfigAnnotation) // it is as large as the object
	o.Metadata = Metadata{Labels: u.GetLabels(), Annotations: annotations}
	o.written = writtenKeys(u)
	isSecret := u.GroupVersionKind().GroupKind() == kindSecret
	o.token = isSecret && u.Object["type"] == string(corev1.SecretTypeServiceAccountToken)
	content, err := json.Marshal(portableContent(u))
	if err != nil {
		return nil, fmt.Errorf("read %s %s/%s: %w", u.GetKind(), o.Namespace, o.Name, err)
	}
	o.digest = sha256.Sum256(content)
	if !o.Synced && !o.InvalidMode {
		o.content = string(content)
		o.selector = r.selectorOf(annotations)
	}
	return o, nil
}

// Propagates reports whether o is a source or a copy.
func (o *Object) Propagates() bool { return o.Synced || o.isSource() }

func (o *Object) isSource() bool { return o.Mode != "" || o.InvalidMode }

// Equivalent reports whether o and other differ in nothing that the rules depend on, as after a change of status.
func (o *Object) Equivalent(other *Object) bool {
	same := *other
	same.ResourceVersion = o.ResourceVersion
	return reflect.DeepEqual(*o, same)
}

// DeepCopy returns an Object that shares nothing with o.
func (o *Object) DeepCopy() *Object {
	out := *o
	out.Metadata, out.written = o.clone(), o.written.clone()
	return &out
}
