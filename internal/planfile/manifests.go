package planfile

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/pando-k8s/pando/apply"
	"github.com/pando-k8s/pando/internal/addon/chart"
	"github.com/pando-k8s/pando/internal/addon/release"
	"github.com/pando-k8s/pando/internal/text/fieldpath"
	"github.com/pando-k8s/pando/kube"
	"github.com/pando-k8s/pando/manifest"
)

type manifestPlan struct {
	Changes []change `json:"changes"`
	Hooks   []hook   `json:"hooks,omitempty"`
	// RecordsRelease and RetiresHelm are release.Result's Pending and RetiresHelm.
	RecordsRelease bool `json:"recordsRelease,omitempty"`
	RetiresHelm    bool `json:"retiresHelm,omitempty"`
	// Estimated says that the preview only read, and sent no dry run.
	Estimated bool `json:"estimated,omitempty"`

	Charts   string        `json:"charts,omitempty"`
	Revision int           `json:"revision,omitempty"`
	Input    []inputObject `json:"input"`
}

// inputObject is one manifest. ID is the digest of its name, which Object may not show in full.
type inputObject struct {
	Object apply.ObjectID `json:"object"`
	ID     string         `json:"id"`
	// Digest covers all but the Random fields, which a chart fills differently each time.
	Digest string   `json:"digest"`
	Random []string `json:"random,omitempty"`
}

type hook struct {
	Event chart.Event `json:"event"`
	inputObject
}

type change struct {
	Action apply.Action   `json:"action"`
	Object apply.ObjectID `json:"object"`
	ID     string         `json:"id"`
	// UID is the digest of the UID of an object that is deleted or recreated.
	UID        string  `json:"uid,omitempty"`
	Fields     []field `json:"fields,omitempty"`
	Unverified bool    `json:"unverified,omitempty"`
}

// field has the digests of a value before and after. The first also covers the path in full.
type field struct {
	Path string `json:"path"`
	From string `json:"from"`
	To   string `json:"to"`
}

// Preview is the outcome of a diff.
type Preview struct {
	Input  Input
	Result *release.Result
	// Estimated says that no dry run was sent.
	Estimated bool
	// Again is the input rendered a second time, which shows the fields that charts draw at random.
	Again Input
}

// NewForManifests returns the plan of a preview that had no error. It only reads from the cluster.
func NewForManifests(ctx context.Context, client *kube.Client, preview Preview) (*File, error) {
	in, again, result := preview.Input, preview.Again, preview.Result
	if !slices.Equal(in.Charts, again.Charts) {
		return nil, errors.New("a chart or its values changed while the plan was being made; try again")
	}
	t, k, err := identify(ctx, client, anchorCandidates(in.Namespace, result.Changes))
	if err != nil {
		return nil, err
	}
	p := &manifestPlan{
		RecordsRelease: result.Pending, RetiresHelm: result.RetiresHelm, Estimated: preview.Estimated,
		Charts: k.ofCharts(in), Revision: in.Revision, Input: []inputObject{},
	}
	if p.Changes, err = describeChanges(ctx, client, k, writesOf(result)); err != nil {
		return nil, err
	}
	second := again.index()
	for _, o := range in.Objects {
		var random []string
		if other, found := second.find(idOf(o)); found {
			random = chart.DifferingPaths("", o.Object, other.Object)
		}
		p.Input = append(p.Input, k.describeInput(o, random))
	}
	for _, run := range result.Hooks {
		// Hooks are paired by position, since their names may be random too.
		i, random := in.hookIndex(run), []string(nil)
		if len(in.Hooks) == len(again.Hooks) && in.Hooks[i].GetKind() == again.Hooks[i].GetKind() {
			random = chart.DifferingPaths("", in.Hooks[i].Object.Object, again.Hooks[i].Object.Object)
		}
		p.Hooks = append(p.Hooks, hook{run.Event, k.describeInput(in.Hooks[i].Object, random)})
	}
	f := &File{Kind: ForManifests, Format: format, Options: in.Options, Manifests: p, Target: t}
	f.Seal = f.sealWith(k)
	return f, nil
}

// IsEstimated reports whether a plan for manifests was made without dry runs, as its check must then be.
func (f *File) IsEstimated() bool { return f.Manifests.Estimated }

func (k key) ofCharts(in Input) string {
	if len(in.Charts) == 0 {
		return ""
	}
	return k.digest("charts", in.Charts)
}

func (k key) describeInput(o manifest.Object, random []string) inputObject {
	fixed, _ := splitRandom(o, random)
	id := idOf(o)
	return inputObject{Object: publicID(id), ID: k.digest("id", id), Digest: k.digest("object", fixed), Random: random}
}

func writesOf(result *release.Result) []apply.Change {
	writes := []apply.Action{apply.Create, apply.Update, apply.Recreate, apply.Claim, apply.Delete}
	return slices.DeleteFunc(slices.Clone(result.Changes), func(c apply.Change) bool {
		return !slices.Contains(writes, c.Action)
	})
}

func describeChanges(ctx context.Context, client *kube.Client, k key, writes []apply.Change) ([]change, error) {
	changes := make([]change, len(writes))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(16)
	for i, write := range writes {
		group.Go(func() (err error) {
			changes[i], err = describeChange(ctx, client, k, write)
			return err
		})
	}
	return changes, group.Wait()
}

// describeChange reads the live object for what a diff does not show: a UID, and the values of a Secret.
func describeChange(ctx context.Context, client *kube.Client, k key, c apply.Change) (change, error) {
	described := change{
		Action: c.Action, Object: publicID(c.Object), ID: k.digest("id", c.Object), Unverified: c.Unverified,
	}
	if c.Action == apply.Create {
		return described, nil
	}
	hidden := map[string]any{}
	if deletes := c.Action == apply.Delete || c.Action == apply.Recreate; deletes || isSecret(c.Object) {
		live, err := get(ctx, client, c.Object)
		switch {
		case apierrors.IsNotFound(err):
		case err != nil:
			return described, fmt.Errorf("read %s: %w", c.Object, err)
		default:
			if deletes {
				described.UID = k.digest("uid", live.GetUID())
			}
			data, _ := live.Object["data"].(map[string]any)
			for name, value := range data {
				hidden[fieldpath.Child("data", name)] = value
			}
		}
	}
	for _, f := range c.Fields {
		described.Fields = append(described.Fields, field{
			Path: withoutHashes(f.Path),
			From: k.digest("from", c.Object, f.Path, f.Old, hidden[f.Path]),
			To:   k.digest("to", c.Object, f.Path, f.New),
		})
	}
	return described, nil
}
