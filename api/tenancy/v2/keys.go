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

// Keys on namespaces that only an admin may set: somebody with the verb "exempt" on namespaces.
const (
	// LabelTrustedName, set to "true", lets selectors pick a sub-namespace by its name.
	LabelTrustedName = "pando.dev/trusted-name"
	// AnnotationLabelExceptions has labels, as in "a=b,c=d", that one namespace gets in place of those it inherits.
	AnnotationLabelExceptions = "pando.dev/label-exceptions"
)

// TreeLabel returns the key of the label that the operator keeps on a namespace and on all sub-namespaces below it.
// Its value is the number of levels between the two.
func TreeLabel(namespace string) string { return namespace + ".tree.pando.dev/depth" }

// AnnotationTTL says how long after its creation a SubNamespace is deleted, as in "36h" or "7d".
const AnnotationTTL = "pando.dev/ttl"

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
	// AnnotationSelect, on a source, is a label selector for the namespaces that get it.
	AnnotationSelect = "pando.dev/select"
	// AnnotationNoPropagate, set to "true", keeps an object of a kind that propagates by default where it is.
	AnnotationNoPropagate = "pando.dev/no-propagate"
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
