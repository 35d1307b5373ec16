package plan

import (
	"context"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/pando-k8s/pando/apply/internal/merge"
	"github.com/pando-k8s/pando/apply/internal/meta"
)

// Options are apply.Options with the defaults filled in. They are documented there.
type Options struct {
	Namespace        string
	EnforceNamespace bool
	FieldManager     string
	ForceConflicts   bool
	TakeOver         bool
	Recreate         bool
	FullCheck        bool
	ClientSide       bool
	ApplySet         string
	Prune            bool
	AllowEmpty       bool
	MaxPrune         *intstr.IntOrString
	PruneData        bool
	Cascade          metav1.DeletionPropagation
	WaitForJobs      bool
	Timeout          time.Duration
	OnProgress       func(Progress)
	Remedy           func(Reason, meta.ID) string
	Approve          func(context.Context, *Change) error
}

// MergeOptions returns the options that decide how an object is merged.
func (o *Options) MergeOptions() merge.Options {
	return merge.Options{FieldManager: o.FieldManager, ClientSide: o.ClientSide, TakeOver: o.TakeOver}
}

// Advice returns the caller's remedy as a clause to append to a message, or "".
func (o *Options) Advice(reason Reason, id meta.ID) string {
	if o.Remedy != nil {
		if remedy := o.Remedy(reason, id); remedy != "" {
			return "; " + remedy
		}
	}
	return ""
}

// Reason is the cause of a problem for which the caller supplies the remedy.
type Reason string

// The reasons, as documented in package apply.
const (
	ReasonImmutable      Reason = "Immutable"
	ReasonConflict       Reason = "Conflict"
	ReasonToolConflict   Reason = "ToolConflict"
	ReasonLeftover       Reason = "Leftover"
	ReasonTooBig         Reason = "TooBig"
	ReasonOtherNamespace Reason = "OtherNamespace"
	ReasonSubresource    Reason = "Subresource"
	ReasonSetName        Reason = "SetName"
	ReasonSetNamespace   Reason = "SetNamespace"
	ReasonForeignSet     Reason = "ForeignSet"
	ReasonEmptyInput     Reason = "EmptyInput"
	ReasonSetMoves       Reason = "SetMoves"
	ReasonPruneLimit     Reason = "PruneLimit"
	ReasonDataLoss       Reason = "DataLoss"
	ReasonHasChildren    Reason = "HasChildren"
)
