package addon

import (
	"context"
	"fmt"
	"slices"

	"k8s.io/client-go/rest"

	"github.com/pando-k8s/pando/apply"
	"github.com/pando-k8s/pando/internal/cluster/bundle"
	"github.com/pando-k8s/pando/kube"
)

// Set is the addons that one Cluster lists, read and parsed.
type Set struct {
	cluster string
	addons  []clusterAddon
	// downloaded has what URLs have served, and archive all else that is remote.
	downloaded []bundle.NamedText
	archive    *archive
}

type clusterAddon struct {
	name    string
	absent  bool
	fetched *Fetched
	outline
}

// engine does not wait, since an addon's pods may need a pod network that a later addon installs.
func (a clusterAddon) engine(client *kube.Client) *Engine {
	return NewEngine(client, Options{ApplySet: "pando-addon-" + a.name, Remedy: clusterRemedy})
}

// clusterRemedy says what the author of a Cluster can do about a problem that the apply engine reports.
func clusterRemedy(reason apply.Reason, _ apply.ObjectID) string {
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

func (s *Set) find(name string) (clusterAddon, bool) {
	if i := slices.IndexFunc(s.addons, func(a clusterAddon) bool { return a.name == name }); i >= 0 {
		return s.addons[i], true
	}
	return clusterAddon{}, false
}

func (s *Set) goal(a clusterAddon, config *rest.Config) Goal {
	return Goal{Fetched: a.fetched, Name: s.cluster, Config: config}
}

// Difference counts the objects that applying an addon would write and delete.
type Difference struct{ Writes, Deletes int }

// Observe compares each addon with the cluster, and returns the differences by name. It writes nothing.
func (s *Set) Observe(ctx context.Context, config *rest.Config) (map[string]Difference, error) {
	client, err := kube.New(config, kube.Options{})
	if err != nil {
		return nil, err
	}
	differences := map[string]Difference{}
	earlierPending := false
	for _, a := range s.addons {
		switch difference, err := s.compare(ctx, a, config, client); {
		case err == nil:
			differences[a.name] = difference
		case earlierPending && !a.absent && ctx.Err() == nil:
			// It may need a kind or a namespace that an earlier addon has yet to create.
			differences[a.name] = Difference{Writes: a.objects}
		default:
			return nil, fmt.Errorf("addon %s: %w", a.name, err)
		}
		earlierPending = earlierPending || differences[a.name].Writes > 0
	}
	return differences, nil
}

func (s *Set) compare(
	ctx context.Context, a clusterAddon, config *rest.Config, client *kube.Client,
) (Difference, error) {
	if a.absent {
		result, err := a.engine(client).PlanDelete(ctx)
		if err != nil {
			return Difference{}, err
		}
		return count(result.Changes), nil
	}
	result, err := a.engine(client).Preview(ctx, s.goal(a, config))
	difference := count(result.Changes)
	if (result.Pending || result.RetiresHelm) && difference == (Difference{}) {
		difference.Writes = 1 // the record of its charts, after any hooks
	}
	return difference, err
}

func count(changes []apply.Change) (d Difference) {
	for _, change := range changes {
		switch change.Action {
		case apply.Create, apply.Update, apply.Recreate, apply.Claim:
			d.Writes++
		case apply.Delete:
			d.Deletes++
		default:
		}
	}
	return d
}

// Apply makes the cluster match one addon, and deletes what that addon does not declare any more.
func (s *Set) Apply(ctx context.Context, config *rest.Config, name string) error {
	a, ok := s.find(name)
	if !ok {
		return fmt.Errorf("there is no addon %s", name)
	}
	client, err := kube.New(config, kube.Options{})
	if err != nil {
		return err
	}
	if a.absent {
		_, err = a.engine(client).Delete(ctx)
	} else {
		_, err = a.engine(client).Deliver(ctx, s.goal(a, config))
	}
	if err != nil {
		return fmt.Errorf("addon %s: %w", name, err)
	}
	return nil
}
