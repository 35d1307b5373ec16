package addon

import (
	"context"
	"errors"
	"maps"
	"net"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/pando-k8s/pando/internal/addon/history"
	"github.com/pando-k8s/pando/internal/addon/release"
	"github.com/pando-k8s/pando/manifest"
)

// recorder adds one delivery to the set's history. A failure to do so is only a warning.
type recorder struct {
	store *history.Store
	run   history.Run
	// isDue says that the run is recorded even if it changes nothing.
	isDue bool
	err   error
}

// newRecorder takes the newest revision, if there is one. A run that changes nothing is mostly left out of the history,
// so that the operator and the command, whose digests of one Secret may differ, do not take turns in adding to it.
func (d *delivery) newRecorder(last *history.Revision, run history.Run) *recorder {
	run.Content, run.Waited = d.stored(), d.opts.Wait
	run.Source.Addon, run.Source.Operator = d.opts.Name, d.opts.Operator
	isNew := last == nil || last.Digest != run.Digest
	// RollBack looks for the addon's revision, which changes also when only another cluster's values do.
	isMissed := d.opts.KeepForRollback && (isNew || last.AddonRevision != run.Source.AddonRevision)
	// prepare renders again until it finds the input, in a revision that is no rollback.
	isRendered := d.opts.Operator && d.content.ChartsDigest != "" && !d.isRollback && (isNew || last.RollbackTo != 0)
	run.Changed = isMissed || isRendered || (!isNew && last.RollbackTo != 0 && !d.isRollback)
	isOpen := last != nil && last.Status != history.Succeeded
	return &recorder{store: d.history, run: run, isDue: isMissed || isRendered || isOpen}
}

// begin records a run that has written and now waits, since that is when it is likely to be cancelled.
func (r *recorder) begin(ctx context.Context) {
	run := r.run
	run.Status = history.Unfinished
	_, r.err = r.store.Record(ctx, run)
}

func (r *recorder) end(ctx context.Context, changed bool, failure error) {
	if !changed && !r.isDue && failure == nil {
		return
	}
	if r.run.Status = history.Succeeded; failure != nil {
		r.run.Status, r.run.Changed = history.Failed, false
	}
	_, r.err = r.store.Record(ctx, r.run)
}

func (r *recorder) warnings() []manifest.Warning {
	if r.err == nil {
		return nil
	}
	return []manifest.Warning{{Position: manifest.Position{File: "history"}, Message: r.err.Error()}}
}

// stored is the inverse of load.
func (d *delivery) stored() *history.Content {
	c := d.content
	stored := &history.Content{
		Objects: c.objects, Options: history.OptionsOf(d.applyOptions()),
		Addon: &history.Addon{Namespaces: c.Namespaces, Jobs: c.oneOffs},
	}
	if d.release != nil {
		stored.Release = &history.Release{Chart: c.Charts, Digest: c.ChartsDigest, Revision: d.chartRevision()}
	}
	for _, name := range slices.Sorted(maps.Keys(d.parts)) {
		stored.Addon.Charts = append(stored.Addon.Charts, history.AddonChart{
			Release: name, Digest: d.parts[name].Digest, Revision: d.parts[name].Revision, Hooks: len(c.HooksOf[name]),
		})
		for _, hook := range c.HooksOf[name] {
			stored.Hooks = append(stored.Hooks, hook.Object)
		}
	}
	for _, crd := range c.CRDs {
		stored.Addon.CRDs = append(stored.Addon.CRDs, crd.Object)
	}
	return stored
}

// load sets d.content to that of a revision.
func (d *delivery) load(ctx context.Context, revision *history.Revision) error {
	stored, err := d.history.Load(ctx, revision)
	if err != nil {
		return err
	}
	if stored.Addon == nil { // `pando apply` has recorded it.
		stored.Addon = &history.Addon{}
	}
	c := &Content{
		Digest: revision.Digest, objects: stored.Objects, oneOffs: stored.Addon.Jobs,
		Namespaces: stored.Addon.Namespaces,
	}
	if r := stored.Release; r != nil {
		c.Charts, c.ChartsDigest = r.Chart, r.Digest
	}
	d.content = c
	d.parts, c.HooksOf = release.PartsOf(stored)
	for _, crd := range stored.Addon.CRDs {
		c.CRDs = append(c.CRDs, manifest.Object{
			Unstructured: &unstructured.Unstructured{Object: crd}, Position: manifest.Position{File: "crds"},
		})
	}
	return nil
}

// unlessDamaged drops the error for a revision that cannot be read, and keeps that of a server that does not answer.
func unlessDamaged(err error) error {
	var status apierrors.APIStatus
	if (errors.As(err, &status) && !apierrors.IsNotFound(err)) || errors.As(err, new(net.Error)) {
		return err
	}
	return nil
}
