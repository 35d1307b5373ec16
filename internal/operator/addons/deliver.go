package addons

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/pando-k8s/pando/internal/text/shorten"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/pando-k8s/pando/api/v1alpha1"
	"github.com/pando-k8s/pando/apply"
	"github.com/pando-k8s/pando/kube"
	"github.com/pando-k8s/pando/manifest"
)

// delivery is one run of the apply engine on one cluster.
type delivery struct {
	addon   *v1alpha1.Addon
	cluster *kube.Client
	// jobs are the one-off Jobs that the cluster has been given.
	jobs sets.Set[string]
	// deleted is told what the run has deleted, also when it then fails or is stopped.
	deleted func(objects []string)
}

// report is what came of a delivery that did not fail.
type report struct {
	changed bool
	note    string
}

func (d *delivery) options() apply.Options {
	return apply.Options{
		// The set's name is stored in clusters, so it is fixed for good.
		Namespace: metav1.NamespaceSystem, ApplySet: "pando-fleet-" + d.addon.Namespace + "." + d.addon.Name, Prune: true,
		AllowEmpty:   true, // the sources never are, but all their objects may be Jobs that have run
		FieldManager: "pando-addon", ForceConflicts: true, Recreate: d.addon.Spec.Recreate, Timeout: d.addon.Spec.Rollout.Timeout.Duration,
		Remedy: remedy,
	}
}

// remedy says what the author of an Addon can do about a problem that the apply engine reports.
func remedy(reason apply.Reason, _ apply.ObjectID) string {
	switch reason {
	case apply.ReasonImmutable:
		return "set spec.recreate: true to delete it and create it anew"
	case apply.ReasonDataLoss:
		return "an Addon never prunes data, so delete it on the cluster if it is no longer needed"
	default:
		return ""
	}
}

// apply makes the cluster match c, and waits until all is ready.
func (d *delivery) apply(ctx context.Context, c *content) (report, error) {
	objects, oneOffs, err := d.due(ctx, c)
	if err != nil {
		return report{}, err
	}
	applier := apply.New(d.cluster, d.options())
	result, err := applier.Apply(ctx, objects)
	if result == nil {
		return report{}, err
	}
	d.deleted(deletions(result))
	d.jobs = d.jobs.Intersection(sets.New(slices.Collect(maps.Values(c.oneOffs))...))
	for i, id := range oneOffs {
		if action := result.Changes[i].Action; action != apply.Fail && action != apply.Skip {
			d.jobs.Insert(id)
		}
	}
	outcome := report{changed: result.Changed(), note: kept(result)}
	if err != nil {
		return outcome, err
	}
	return outcome, d.wait(ctx, applier, result, objects, oneOffs)
}

// due returns c without the one-off Jobs that the cluster has had and removed. oneOffs identifies the others by index.
func (d *delivery) due(ctx context.Context, c *content) (objects []manifest.Object, oneOffs map[int]string, _ error) {
	oneOffs = map[int]string{}
	for i, object := range c.objects {
		if id, ok := c.oneOffs[i]; ok {
			if d.jobs.Has(id) {
				if _, err := d.cluster.Get(ctx, jobRef(object)); apierrors.IsNotFound(err) {
					continue
				} else if err != nil {
					return nil, nil, err
				}
			}
			oneOffs[len(objects)] = id
		}
		objects = append(objects, object)
	}
	return objects, oneOffs, nil
}

// wait watches each Job from the start, since its TTL may leave only a moment in which to see how it ended.
// A one-off Job that fails is forgotten, and so runs again once it is gone: its removal is no success.
func (d *delivery) wait(ctx context.Context, applier *apply.Applier, result *apply.Result, objects []manifest.Object, oneOffs map[int]string) error {
	limited, stop := context.WithTimeout(ctx, d.options().Timeout)
	defer stop()
	var watches sync.WaitGroup
	others, errs := &apply.Result{}, make([]error, len(objects))
	for i, change := range result.Changes {
		if i >= len(objects) || !isJob(objects[i]) || change.Action == apply.Skip {
			others.Changes = append(others.Changes, change)
			continue
		}
		watches.Go(func() {
			if err := awaitJob(limited, d.cluster, jobRef(objects[i])); err != nil {
				errs[i] = fmt.Errorf("%s: %s: %w", change.Source, change.Object, err)
			}
		})
	}
	err := applier.Wait(ctx, others)
	watches.Wait()
	for i, id := range oneOffs {
		if errors.Is(errs[i], errJobFailed) {
			d.jobs.Delete(id)
		}
	}
	return errors.Join(append(errs, err)...)
}

// remove prunes all that the Addon has on the cluster. As ever in pruning, data is kept.
func (d *delivery) remove(ctx context.Context) (report, error) {
	d.jobs = nil
	result, err := apply.New(d.cluster, d.options()).Delete(ctx, nil)
	if result != nil {
		d.deleted(deletions(result))
	}
	if err != nil {
		return report{}, err
	}
	return report{changed: result.Changed(), note: kept(result)}, nil
}

// deletions names what a run has deleted.
func deletions(result *apply.Result) (objects []string) {
	for _, change := range result.Changes {
		switch change.Action {
		case apply.Delete:
			objects = append(objects, change.Object.String())
		case apply.Recreate:
			objects = append(objects, change.Object.String()+" (to recreate it)")
		default:
		}
	}
	return objects
}

// kept names what pruning has spared.
func kept(result *apply.Result) string {
	var names []string
	for _, change := range result.Changes {
		if change.Action == apply.Keep {
			names = append(names, fmt.Sprintf("%s (%s)", change.Object, change.Note))
		}
	}
	if len(names) == 0 {
		return ""
	}
	return "kept " + shorten.List(names)
}
