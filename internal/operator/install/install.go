package install

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/pando-k8s/pando/apply"
	"github.com/pando-k8s/pando/internal/operator/configfile"
	"github.com/pando-k8s/pando/manifest"
)

// Options says what to install.
type Options struct {
	Spec Spec
	// Config, when there is none, is the one on the cluster: Pando's, or else Accurate's.
	// A take-over from HNC adds HNC's settings to it.
	// Falling back to the defaults would take inherited labels off every namespace.
	Config   ConfigFile
	TakeOver bool
	DryRun   bool
	// Apply is for the progress and the timeout.
	Apply apply.Options
}

func (o Options) timeout() time.Duration { return cmp.Or(o.Apply.Timeout, time.Minute) }

// Manifests returns what Install would apply to a new cluster, and connects nowhere.
func Manifests(opts Options) ([]manifest.Object, error) { return render(opts.Spec, opts.Config, nil) }

// render checks the config file. mapper may be nil.
func render(spec Spec, config ConfigFile, mapper meta.RESTMapper) ([]manifest.Object, error) {
	parsed, err := configfile.Parse(config.Name, config.Data, ClusterScoped(mapper))
	if err != nil {
		return nil, err
	}
	if !utf8.Valid(config.Data) { // a ConfigMap takes only UTF-8
		if config.Data, err = yaml.Marshal(parsed.Settings); err != nil {
			return nil, err
		}
	}
	spec.config = string(config.Data)
	for _, kind := range parsed.Rules.Kinds() {
		spec.watched = append(spec.watched, resourceOf(mapper, kind))
	}
	return spec.objects()
}

// ClusterScoped returns a test for configfile.Parse. mapper may be nil.
func ClusterScoped(mapper meta.RESTMapper) func(schema.GroupVersionKind) bool {
	return func(kind schema.GroupVersionKind) bool {
		mapping := mappingOf(mapper, kind)
		return mapping != nil && mapping.Scope.Name() == meta.RESTScopeNameRoot
	}
}

func mappingOf(mapper meta.RESTMapper, kind schema.GroupVersionKind) *meta.RESTMapping {
	if mapper == nil {
		return nil
	}
	mapping, _ := mapper.RESTMapping(kind.GroupKind(), kind.Version) // a kind may come later
	return mapping
}

// resourceOf guesses the English plural when the cluster does not know the kind yet.
func resourceOf(mapper meta.RESTMapper, kind schema.GroupVersionKind) schema.GroupResource {
	if mapping := mappingOf(mapper, kind); mapping != nil {
		return mapping.Resource.GroupResource()
	}
	guess, _ := meta.UnsafeGuessKindToResource(kind)
	endings := map[string]string{"aies": "ays", "eies": "eys", "oies": "oys", "xs": "xes", "chs": "ches", "shs": "shes"}
	for wrong, right := range endings {
		if stem, ok := strings.CutSuffix(guess.Resource, wrong); ok {
			guess.Resource = stem + right
		}
	}
	return guess.GroupResource()
}

// Install deploys the operator and, if a node is ready, waits until its image is there.
// Beside an error it returns what was done until then.
func (c *Cluster) Install(ctx context.Context, opts Options) (*apply.Result, error) {
	j := &job{Cluster: c, dryRun: opts.DryRun}
	return &j.result, j.install(ctx, opts)
}

func (j *job) install(ctx context.Context, opts Options) error {
	running, err := j.runningContainer(ctx)
	if err != nil {
		return err
	}
	if err := checkNoneDropped(running, opts.Spec.Controllers); err != nil {
		return err
	}
	accurate, err := j.conflictingAccurate(ctx, opts.Spec.Controllers)
	if err != nil {
		return err
	}
	if err := accurate.conflict(); err != nil && !opts.TakeOver {
		return err
	}
	fromHNC, err := j.findHNC(ctx, opts.Spec.Controllers)
	if err != nil {
		return err
	}
	if err := j.checkHNC(fromHNC, accurate, opts.TakeOver); err != nil {
		return err
	}
	config, err := j.chooseConfig(ctx, opts.Config, accurate)
	if err != nil {
		return err
	}
	if opts.Spec, err = j.fitToCluster(ctx, opts.Spec.withInstalledDefaults(running)); err != nil {
		return err
	}
	canRunPods, err := j.checkImage(ctx, opts.Spec)
	if err != nil {
		return err
	}

	var objects []manifest.Object
	if opts.TakeOver && fromHNC.unconverted() {
		objects, err = (&hncTakeOver{job: j, hnc: fromHNC, opts: opts, base: config}).run(ctx)
	} else if objects, err = render(opts.Spec, config, j.Typed.RESTMapper()); err == nil && opts.TakeOver {
		// HNC is running here only if something has started it again since it was converted.
		err = j.perform(ctx, append(accurate.takeOver(), fromHNC.disable(opts.timeout())...)...)
	}
	if err != nil {
		return err
	}
	if canRunPods && !j.dryRun {
		if err := j.retryPulls(ctx, cmp.Or(opts.Spec.Image, unpublishedImage)); err != nil {
			return err
		}
	}
	if err := j.apply(ctx, objects, opts); err != nil {
		return err
	}
	if fromHNC.retired(opts.TakeOver) {
		err = j.dropHNCQuotas(ctx)
	}
	if err != nil || j.dryRun || !canRunPods {
		return err
	}
	return j.awaitImage(ctx, opts)
}

// fitToCluster adds to spec what depends on the cluster.
func (j *job) fitToCluster(ctx context.Context, spec Spec) (_ Spec, err error) {
	spec.assignedIDs = mappingOf(j.Typed.RESTMapper(), securityContextConstraints()) != nil
	if spec.Controllers.Has(Tenants) {
		spec.counted, err = j.countedResources(ctx)
	}
	return spec, err
}

func (j *job) apply(ctx context.Context, objects []manifest.Object, opts Options) error {
	applier := j.applier(opts.Apply)
	switch moved, err := j.pointAtService(ctx, opts.Spec.Controllers); {
	case err != nil:
		return err
	case !j.dryRun:
		return j.add(applier.Apply(ctx, objects))
	case moved || len(j.result.Changes) > 0:
		return j.add(applier.Estimate(ctx, objects)) // the server cannot check what depends on the steps before
	default:
		return j.add(applier.Plan(ctx, objects))
	}
}

// pointAtService precedes the apply, which cannot exchange a URL that somebody else wrote for the Service.
func (j *job) pointAtService(ctx context.Context, controllers Controllers) (moved bool, err error) {
	switch {
	case !controllers.Has(Tenants):
		return false, nil
	case j.dryRun:
		return (&Cluster{Typed: client.NewDryRunClient(j.Typed)}).SetWebhookEndpoint(ctx, Endpoint{})
	default:
		return j.SetWebhookEndpoint(ctx, Endpoint{})
	}
}

// conflictingAccurate looks for Accurate, unless the operator leaves tenancy to it.
func (c *Cluster) conflictingAccurate(ctx context.Context, controllers Controllers) (*accurate, error) {
	if !controllers.Has(Tenants) {
		return &accurate{}, nil
	}
	return c.findAccurate(ctx)
}

func (c *Cluster) applier(opts apply.Options) *apply.Applier {
	opts.FieldManager, opts.ForceConflicts = fieldManager, true
	return apply.New(c.Dynamic, opts)
}

// Wait returns once what Install applied is ready, and the API server reaches its webhooks.
func (c *Cluster) Wait(ctx context.Context, result *apply.Result, opts Options) error {
	if err := c.applier(opts.Apply).Wait(ctx, result); err != nil || !opts.Spec.Controllers.Has(Tenants) {
		return err
	}
	if err := c.AwaitAdmission(ctx, opts.timeout()); err != nil {
		return fmt.Errorf("the operator's pods are ready, but the API server does not reach their webhooks; let it "+
			"through the firewall, or choose an open port with --webhook-port (10250 on private GKE clusters): %w", err)
	}
	return nil
}

// ErrRestricted is what Prepare returns to an operator that has only the permissions of its own roles.
var ErrRestricted = errors.New("the operator may not install its own API")

// Prepare checks that an operator outside a pod can install itself, and creates its namespace.
func (c *Cluster) Prepare(ctx context.Context, controllers Controllers) error {
	accurate, err := c.findAccurate(ctx)
	if apierrors.IsForbidden(err) {
		return ErrRestricted
	}
	if err != nil {
		return err
	}
	if err := accurate.conflict(); err != nil && controllers.Has(Tenants) {
		return err
	}
	// Half of the labels would make half of the trees.
	if record, _, _ := c.takeOverRecord(ctx); record == takeOverStarted && controllers.Has(Tenants) {
		return errTakeOverUnfinished
	}
	namespace, err := load(fileNamespace)
	if err == nil {
		_, err = c.applier(apply.Options{}).Apply(ctx, namespace)
	}
	return err
}

// InstallAPI applies the CRDs, the users' roles and the webhooks for an operator outside a pod that listens at address.
// Point must have been called with that address, and has to be again for the certificates of what is new.
func (c *Cluster) InstallAPI(ctx context.Context, controllers Controllers, address string) (changed bool, err error) {
	objects, err := apiObjects(controllers, Endpoint{Address: address})
	if err != nil {
		return false, err
	}
	// A CRD that is being deleted waits for the operator, so the operator must not wait for it.
	objects = slices.DeleteFunc(objects, func(o manifest.Object) bool {
		live := o.DeepCopy()
		return o.GetKind() == crdID().Kind && c.Typed.Get(ctx, client.ObjectKeyFromObject(live), live) == nil &&
			live.GetDeletionTimestamp() != nil
	})
	applier := c.applier(apply.Options{})
	result, err := applier.Apply(ctx, objects)
	if err != nil {
		return false, err
	}
	return result.Changed(), applier.Wait(ctx, result)
}
