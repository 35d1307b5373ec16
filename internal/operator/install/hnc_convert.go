package install

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/pando-k8s/pando/apply"
	"github.com/pando-k8s/pando/internal/operator/configfile"
	"github.com/pando-k8s/pando/internal/operator/names"
	"github.com/pando-k8s/pando/internal/poll"
	"github.com/pando-k8s/pando/internal/tenancy/hnc"
	"github.com/pando-k8s/pando/manifest"
)

// hncTakeOver converts a cluster from HNC, up to where Pando's webhooks and the operator can be applied.
// Those fail closed, so they come after every write to a namespace.
type hncTakeOver struct {
	*job
	hnc  *hncInstall
	opts Options
	// base is the config before HNC's settings are added.
	base ConfigFile
}

// hncPlan is a conversion with the manifests that go with it.
type hncPlan struct {
	*hnc.Plan
	summary string
	// api is what the conversion needs: the namespace, the CRDs and the config.
	api, rest []manifest.Object
}

// run returns the manifests that remain to be applied.
func (t *hncTakeOver) run(ctx context.Context) ([]manifest.Object, error) {
	plan, err := t.plan(ctx, t.hnc.record == takeOverStarted)
	if err != nil {
		return nil, err
	}
	var steps []step
	if t.hnc.record == "" {
		steps = append(steps, recordTakeOver(takeOverStarted, "records the start of the take-over"))
	}
	if err := t.perform(ctx, append(steps, t.hnc.disable(t.opts.timeout())...)...); err != nil {
		return nil, err
	}
	if t.dryRun {
		err = t.convert(ctx, plan)
	} else {
		plan, err = t.convertStopped(ctx)
	}
	if err != nil {
		return nil, err
	}
	for _, warning := range plan.Warnings {
		t.result.Warnings = append(t.result.Warnings, manifest.Warning{Message: warning})
	}
	return plan.rest, t.perform(ctx, recordTakeOver(takeOverFinished, "records that HNC's objects no longer count"))
}

// convertStopped reads the cluster anew, since HNC ran until now, and again whenever a write finds it changed.
func (t *hncTakeOver) convertStopped(ctx context.Context) (plan *hncPlan, err error) {
	if err := t.hnc.awaitStopped(ctx, t.Typed, t.opts.timeout()); err != nil {
		return nil, err
	}
	if err := t.awaitWebhooksGone(ctx); err != nil {
		return nil, err
	}
	const attempts = 10
	for range attempts {
		if plan, err = t.plan(ctx, true); err != nil {
			return nil, err
		}
		if err = t.convert(ctx, plan); !apierrors.IsConflict(err) && !apierrors.IsNotFound(err) {
			break
		}
	}
	return plan, err
}

// awaitWebhooksGone returns once the API server no longer calls HNC, which is a moment after the deletion.
func (t *hncTakeOver) awaitWebhooksGone(ctx context.Context) error {
	return t.until(ctx, func() error {
		probe := &corev1.Namespace{}
		probe.GenerateName = "pando-probe-"
		err := t.Typed.Create(ctx, probe, client.DryRunAll)
		if strings.Contains(fmt.Sprint(err), hnc.Group) { // what other policies say of the probe does not matter
			return err
		}
		return nil
	})
}

func (t *hncTakeOver) until(ctx context.Context, check func() error) error {
	ctx, cancel := context.WithTimeout(ctx, t.opts.timeout())
	defer cancel()
	return poll.Until(ctx, 100*time.Millisecond, check)
}

func (t *hncTakeOver) plan(ctx context.Context, stopped bool) (*hncPlan, error) {
	snapshot, err := t.readHNC(ctx)
	if err != nil {
		return nil, err
	}
	if snapshot.Flags, err = t.hnc.flags(); err != nil {
		return nil, err
	}
	file, incomplete, err := t.config(snapshot)
	if err != nil {
		return nil, err
	}
	config, err := configfile.Parse(file.Name, file.Data, ClusterScoped(t.Typed.RESTMapper()))
	if err != nil {
		return nil, err
	}
	snapshot.Stopped, snapshot.Objects = stopped, map[schema.GroupKind][]unstructured.Unstructured{}
	for _, kind := range config.Rules.Kinds() {
		if snapshot.Objects[kind.GroupKind()], err = t.listAll(ctx, kind); err != nil {
			return nil, err
		}
	}
	plan := &hncPlan{summary: hnc.Summary(config.Rules.Config)}
	if plan.Plan, err = hnc.Convert(snapshot, config.Rules); err != nil || incomplete != nil {
		state := "nothing was changed"
		if stopped {
			state = "HNC stays stopped"
		}
		return nil, errors.Join(fmt.Errorf("cannot take over from HNC until the following is fixed; %s", state),
			err, incomplete)
	}
	spec := t.opts.Spec
	spec.counted = slices.Concat(spec.counted, plan.Counted)
	objects, err := render(spec, file, t.Typed.RESTMapper())
	for _, obj := range objects {
		if kind := obj.GetKind(); kind == "Namespace" || kind == crdID().Kind || isConfig(idOf(obj.Unstructured)) {
			plan.api = append(plan.api, obj)
		} else {
			plan.rest = append(plan.rest, obj)
		}
	}
	return plan, err
}

// config adds HNC's settings to the base. A file that the user gave must have them already,
// or the next install with that file would drop them.
func (t *hncTakeOver) config(snapshot *hnc.Snapshot) (file ConfigFile, incomplete, err error) {
	var written configfile.Settings
	if err := manifest.Decode(t.base.Name, t.base.Data, &written); err != nil {
		return file, nil, err
	}
	complete := written
	if complete.Config = hnc.Config(snapshot, written.Config); reflect.DeepEqual(complete, written) {
		return t.base, nil, nil
	}
	file.Name = "the config that is made from HNC's"
	if file.Data, err = yaml.Marshal(complete); t.opts.Config.Name != "" {
		incomplete = fmt.Errorf("%s lacks settings that HNC has; with them, it reads:\n%s",
			t.opts.Config.Name, strings.TrimSpace(string(file.Data)))
	}
	return file, incomplete, err
}

func idOf(u *unstructured.Unstructured) apply.ObjectID {
	return apply.ObjectID{
		APIVersion: u.GetAPIVersion(), Kind: u.GetKind(), Namespace: u.GetNamespace(), Name: u.GetName(),
	}
}

func isConfig(id apply.ObjectID) bool { return id.Kind == "ConfigMap" && id.Name == names.Config }

func (t *hncTakeOver) convert(ctx context.Context, plan *hncPlan) error {
	if err := t.applyAPI(ctx, plan); err != nil {
		return err
	}
	for _, change := range plan.Changes {
		s := step{Change: apply.Change{Object: idOf(change.Object), Action: apply.Update, Note: change.Note}}
		if change.Create {
			s.Action = apply.Create
		}
		s.perform = func(ctx context.Context, server client.Client) error {
			if !change.Create {
				return server.Patch(ctx, change.Object, client.Merge, client.FieldOwner(fieldManager))
			}
			// Discovery lists a new CRD a moment after it is established.
			served := func() error { _, err := server.IsObjectNamespaced(change.Object); return err }
			if err := t.until(ctx, served); err != nil {
				return err
			}
			return server.Create(ctx, change.Object, client.FieldOwner(fieldManager))
		}
		if err := t.perform(ctx, s); err != nil {
			return err
		}
	}
	return nil
}

func (t *hncTakeOver) applyAPI(ctx context.Context, plan *hncPlan) error {
	applier := t.applier(t.opts.Apply)
	run := applier.Apply
	if t.dryRun {
		run = applier.Estimate
	}
	result, err := run(ctx, plan.api)
	if result == nil {
		return err
	}
	for _, change := range result.Changes {
		if isConfig(change.Object) {
			change.Note, change.Unverified = plan.summary, false
		}
		// An earlier attempt has reported what it applied.
		reported := slices.ContainsFunc(t.result.Changes, func(c apply.Change) bool {
			return c.Object == change.Object
		})
		if !reported || change.Action != apply.Unchanged {
			t.result.Changes = append(t.result.Changes, change)
		}
	}
	if err != nil || t.dryRun {
		return err
	}
	return applier.Wait(ctx, result)
}
