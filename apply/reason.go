package apply

// A Reason is the cause of an error, a note, a warning or a leftover whose remedy depends on the program that uses
// this package: a command advises a flag, and a controller a field of its resource. See [Options.Remedy].
type Reason string

// The reasons, each with what resolves it. Later releases may add more.
const (
	// ReasonImmutable is a change that cannot be made in place. See Options.Recreate.
	ReasonImmutable Reason = "Immutable"
	// ReasonConflict is a field that another field manager owns. See Options.ForceConflicts.
	ReasonConflict Reason = "Conflict"
	// ReasonToolConflict follows ReasonConflict if that manager is another installer. See Options.TakeOver.
	ReasonToolConflict Reason = "ToolConflict"
	// ReasonLeftover is a field that an earlier tool or a manual edit has left behind. See Options.TakeOver.
	ReasonLeftover Reason = "Leftover"
	// ReasonTooBig is an object that does not fit the last-applied annotation. See Options.ClientSide.
	ReasonTooBig Reason = "TooBig"
	// ReasonOtherNamespace is an object outside Options.Namespace. See Options.EnforceNamespace.
	ReasonOtherNamespace Reason = "OtherNamespace"
	// ReasonSubresource is a status, a Scale or an Eviction, which has to be sent to a subresource.
	ReasonSubresource Reason = "Subresource"

	// ReasonSetName is a set whose name is invalid or taken. See Options.ApplySet.
	ReasonSetName Reason = "SetName"
	// ReasonSetNamespace is a set whose namespace does not exist. See Options.Namespace.
	ReasonSetNamespace Reason = "SetNamespace"
	// ReasonForeignSet is a set that another tool has made. See Options.ForceConflicts.
	ReasonForeignSet Reason = "ForeignSet"
	// ReasonEmptyInput is an input with no objects, which would prune the whole set. See Options.AllowEmpty.
	ReasonEmptyInput Reason = "EmptyInput"
	// ReasonSetMoves is an input that would move most of a set to another namespace. See Options.AllowEmpty.
	ReasonSetMoves Reason = "SetMoves"
	// ReasonPruneLimit is a run that would prune too many members. See Options.MaxPrune.
	ReasonPruneLimit Reason = "PruneLimit"
	// ReasonDataLoss is a member that is kept because pruning it would destroy data. See Options.PruneData.
	ReasonDataLoss Reason = "DataLoss"
	// ReasonHasChildren is a namespace that is kept because others inherit from it. Those have to be deleted first.
	ReasonHasChildren Reason = "HasChildren"
)
