package addon

import (
	"context"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"github.com/pando-k8s/pando/apply"
	"github.com/pando-k8s/pando/kube"
)

// Difference counts the objects that applying an addon would write and delete.
type Difference struct{ Writes, Deletes int }

// Observe compares each addon, by name, with the cluster. It writes nothing.
func (s *Set) Observe(ctx context.Context, config *rest.Config) (map[string]Difference, error) {
	client, err := kube.New(config, kube.Options{})
	if err != nil {
		return nil, err
	}
	differences := map[string]Difference{}
	earlierPending := false
	for _, a := range s.addons {
		plan := a.applier(client).Plan
		if a.absent {
			plan = a.applier(client).PlanDelete
		}
		result, err := plan(ctx, a.objects)
		difference := count(result)
		if err != nil {
			// It may need a kind or a namespace that an earlier addon is yet to bring.
			if !earlierPending || a.absent || ctx.Err() != nil {
				return nil, fmt.Errorf("addon %s: %w", a.name, err)
			}
			difference = Difference{Writes: len(a.objects)}
		}
		differences[a.name] = difference
		earlierPending = earlierPending || difference.Writes > 0
	}
	return differences, nil
}

func count(result *apply.Result) (d Difference) {
	if result == nil {
		return d
	}
	for _, change := range result.Changes {
		switch change.Action {
		case apply.Create, apply.Update, apply.Recreate, apply.Claim:
			d.Writes++
		case apply.Delete:
			d.Deletes++
		}
	}
	return d
}

// Apply makes the cluster match one addon, and deletes what that addon no longer declares.
// It does not wait: an addon's pods may need a pod network that a later one brings.
func (s *Set) Apply(ctx context.Context, config *rest.Config, name string) error {
	i := slices.IndexFunc(s.addons, func(a addon) bool { return a.name == name })
	if i < 0 {
		return fmt.Errorf("there is no addon %s", name)
	}
	client, err := kube.New(config, kube.Options{})
	if err != nil {
		return err
	}
	a := s.addons[i]
	act := a.applier(client).Apply
	if a.absent {
		act = a.applier(client).Delete
	}
	if _, err := act(ctx, a.objects); err != nil {
		return fmt.Errorf("addon %s: %w", name, err)
	}
	return nil
}

// The ApplySet's name is stored in clusters, so it is fixed for good.
func (a addon) applier(client *kube.Client) *apply.Applier {
	return apply.New(client, apply.Options{
		Namespace: metav1.NamespaceSystem, ApplySet: "pando-addon-" + a.name, Prune: true, Remedy: remedy,
	})
}

// remedy says what the author of a Cluster can do about a problem that the apply engine reports.
func remedy(reason apply.Reason, _ apply.ObjectID) string {
	switch reason {
	case apply.ReasonImmutable:
		return "undo the change, or delete the object on the cluster so that it is created anew"
	case apply.ReasonConflict:
		return "remove that from the addon's manifests"
	case apply.ReasonDataLoss:
		return "an addon never prunes data, so delete it on the cluster if it is no longer needed"
	case apply.ReasonSetName, apply.ReasonForeignSet, apply.ReasonSetMoves:
		return "give the addon another name"
	default:
		return ""
	}
}
