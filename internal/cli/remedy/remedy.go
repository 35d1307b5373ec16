// Package remedy says which flag or command resolves a problem that the apply engine reports.
package remedy

import (
	"fmt"

	"github.com/pando-k8s/pando/apply"
)

// Flags is the apply.Options.Remedy of the commands apply, diff and delete.
func Flags(reason apply.Reason, object apply.ObjectID) string {
	switch reason {
	case apply.ReasonImmutable:
		return "add --recreate to delete it and create it anew"
	case apply.ReasonConflict:
		return "remove that from the manifest, or take it over with --force-conflicts"
	case apply.ReasonToolConflict:
		return "to replace that tool altogether, add --take-over"
	case apply.ReasonLeftover:
		return "add --take-over to remove it"
	case apply.ReasonTooBig:
		return "drop --server-side=false to apply it server-side"
	case apply.ReasonOtherNamespace:
		return "drop -n, or the namespace in the manifest"
	case apply.ReasonSubresource:
		return subresourceCommand(object.Kind)
	case apply.ReasonSetName:
		return "choose another name for --applyset"
	case apply.ReasonSetNamespace:
		return "create it, or choose another with -n"
	case apply.ReasonForeignSet:
		return "apply once with --force-conflicts to take it over"
	case apply.ReasonEmptyInput:
		return "add --allow-empty if that is what you want"
	case apply.ReasonSetMoves:
		return "give each its own set, with -n or another --applyset name; to move the set, add --allow-empty"
	case apply.ReasonPruneLimit:
		return "check the input, or raise --max-prune"
	case apply.ReasonDataLoss:
		return "add --prune-data to prune it"
	case apply.ReasonHasChildren:
		return fmt.Sprintf("'pando ns delete %s --recursive' deletes a whole tree", object.Name)
	}
	return ""
}

func subresourceCommand(kind string) string {
	switch kind {
	case "Scale":
		return "send it with 'pando replace TYPE --subresource scale -f FILE'"
	case "Eviction":
		return "send it with 'pando create pods --subresource eviction -f FILE'"
	}
	return "write it with 'pando patch --subresource status'"
}
