// Package release installs, upgrades and deletes a rendered chart: an ApplySet, with Helm's hooks around it.
//
// A record in the cluster says which chart and values were last installed in full, and how far a run has come.
// No state of it blocks a run: the next run finishes what a killed one began, or replaces it.
package release

import (
	"context"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/pando-k8s/pando/apply"
	"github.com/pando-k8s/pando/internal/addon/chart"
	"github.com/pando-k8s/pando/internal/addon/history"
	"github.com/pando-k8s/pando/kube"
)

// SetPrefix starts the name of a release's ApplySet parent. Charts name their own Secrets after the release.
const SetPrefix = "pando.chart."

// Options say how to change a release.
type Options struct {
	// Apply.Namespace is the release's namespace. Open sets ApplySet and Prune.
	// Apply.TakeOver also adopts a Helm release of the same name.
	Apply apply.Options
	// Wait waits for the objects to be ready before the hooks that follow them.
	Wait            bool
	NoHooks         bool
	CreateNamespace bool
	// Await, if set, takes the place of the wait that Wait asks for.
	Await func(context.Context, *apply.Result) error
	// ResetValues drops the values that were taken over from a Helm release.
	ResetValues bool
	// OnHook, if set, is called before each hook runs.
	OnHook func(HookRun)
}

// Release is one release as it was when it was opened. It serves one run.
type Release struct {
	Name    string
	client  *kube.Client
	options Options
	records recordStore
	record  record
	// takenOver are the Helm releases that ClaimPart has found.
	takenOver []*helmRelease
}

// Result is what a run did or, for a plan, would do.
type Result struct {
	*apply.Result
	// Hooks are in the order in which they run.
	Hooks []HookRun
	// Pending says that the chart, the values or an unfinished run leave something to do, even if no object changes.
	Pending bool
	// RetiresHelm says that the run takes the release away from Helm.
	RetiresHelm bool
	// Revision is the one that the caller has recorded in the set's history, and RollbackTo the one that it restores.
	Revision, RollbackTo int
}

// HookRun is one hook at one event.
type HookRun struct {
	Event  chart.Event    `json:"event"`
	Object apply.ObjectID `json:"object"`
}

// Changed reports whether the run writes anything that matters.
func (r *Result) Changed() bool {
	return r.Result.Changed() || r.Pending || r.RetiresHelm || len(r.Hooks) > 0
}

// Open reads the record of a release, which need not exist yet.
func Open(ctx context.Context, client *kube.Client, name string, options Options) (*Release, error) {
	const maxName = 53 // Charts count on Helm's limit.
	if len(name) > maxName || len(validation.IsDNS1123Subdomain(name)) > 0 {
		return nil, fmt.Errorf("%q cannot name a release; use at most %d lower-case letters, digits, '-' and '.'",
			name, maxName)
	}
	options.Apply.ApplySet, options.Apply.Prune, options.Apply.EnforceNamespace = SetPrefix+name, true, false
	return open(ctx, client, name, recordPrefix+name, options)
}

// OpenSet is Open for objects that come from charts only in part, and keep the set and the pruning of options.Apply.
// name tells its record from those of other sets in the namespace.
func OpenSet(ctx context.Context, client *kube.Client, name string, options Options) (*Release, error) {
	return open(ctx, client, name, setRecordName(name), options)
}

func setRecordName(set string) string {
	set = strings.TrimPrefix(strings.ToLower(set), "secret/")
	return setRecordPrefix + strings.ReplaceAll(set, "/", ".")
}

func open(ctx context.Context, client *kube.Client, name, recordName string, options Options) (*Release, error) {
	r := &Release{Name: name, client: client, options: options}
	r.records = recordStore{client, secretRef(options.Apply.Namespace, recordName), r.Set().ID()}
	var err error
	r.record, err = r.records.read(ctx)
	return r, err
}

func (r *Release) isChart() bool { return strings.HasPrefix(r.options.Apply.ApplySet, SetPrefix) }

// Set returns the release's ApplySet.
func (r *Release) Set() history.Set {
	return history.Set{Namespace: r.options.Apply.Namespace, Name: r.options.Apply.ApplySet}
}

// Find opens what the user means by options.Apply.ApplySet. It returns nil for a plain set with no hooks.
func Find(ctx context.Context, client *kube.Client, options Options) (*Release, error) {
	set := options.Apply.ApplySet
	if name, isQualified := strings.CutPrefix(set, SetPrefix); isQualified {
		return Open(ctx, client, name, options)
	}
	// Whoever may not read a Secret cannot have made it, but may well have a plain set.
	get := func(name string) *unstructured.Unstructured {
		secret, _ := getIfExists(ctx, client, secretRef(options.Apply.Namespace, name))
		return secret
	}
	switch {
	case get(recordPrefix+set) != nil || get(SetPrefix+set) != nil:
		if plain := get(set); plain != nil && plain.GetLabels()[setIDLabel] != "" {
			return nil, fmt.Errorf("%q names both a chart's release and a plain set; say %s or secret/%[1]s",
				set, SetPrefix+set)
		}
		return Open(ctx, client, set, options)
	case get(setRecordName(set)) != nil:
		return OpenSet(ctx, client, set, options)
	}
	return nil, nil
}
