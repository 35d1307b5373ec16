package tenancy

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// AnnotationProbe turns the dry run of a creation into a question for the operator. The webhook denies the request,
// and the cause in that status is its answer. Commands and operators of different releases share these values.
const AnnotationProbe = "pando.dev/probe"

const (
	// CauseReached answers a Namespace: the API server has called the webhook.
	CauseReached metav1.CauseType = "pando.dev/Reached"
	// CauseTerminating answers a SubNamespace whose namespace is being deleted. Its message says what blocks that.
	CauseTerminating metav1.CauseType = "pando.dev/Terminating"
	// CauseNotTerminating answers any other SubNamespace.
	CauseNotTerminating metav1.CauseType = "pando.dev/NotTerminating"
)
