package v2

// Labels on namespaces. They alone define the tree.
const (
	// LabelType is TypeRoot or TypeTemplate.
	LabelType = "accurate.cybozu.com/type"
	// LabelParent names the root or sub-namespace directly above a sub-namespace.
	LabelParent = "accurate.cybozu.com/parent"
	// LabelTemplate names the template that a namespace inherits from.
	LabelTemplate = "accurate.cybozu.com/template"
)

// The values of LabelType.
const (
	TypeRoot     = "root"
	TypeTemplate = "template"
)

// Annotations on the objects that are propagated.
const (
	// AnnotationPropagate marks a source with PropagateCreate or PropagateUpdate.
	AnnotationPropagate = "accurate.cybozu.com/propagate"
	// AnnotationFrom, on a copy, names the namespace directly above.
	AnnotationFrom = "accurate.cybozu.com/from"
	// AnnotationOnConflict, set to OnConflictOverwrite on a source, lets it replace a child's own object.
	AnnotationOnConflict = "pando.dev/on-conflict"
)

// The values of AnnotationPropagate and AnnotationOnConflict.
const (
	// PropagateCreate copies the source where it is missing, and then leaves the copy alone.
	PropagateCreate = "create"
	// PropagateUpdate also keeps the copy in sync, and deletes it with the source.
	PropagateUpdate = "update"

	OnConflictOverwrite = "overwrite"
)

// Finalizer delays a SubNamespace's deletion until its namespace has been deleted.
const Finalizer = "accurate.cybozu.com/finalizer"
