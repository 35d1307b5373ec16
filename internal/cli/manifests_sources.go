package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/pando-k8s/pando/apply"
	"github.com/pando-k8s/pando/internal/tenancy"
	"github.com/pando-k8s/pando/internal/tenancy/nsclient"
	"github.com/pando-k8s/pando/kube"
	"github.com/pando-k8s/pando/manifest"
)

// describeSources adds to result what tenant trees make of it: a warning for each source of a kind that is not
// watched and, in a preview, a note of how many namespaces each changed source reaches.
func describeSources(
	ctx context.Context, client *kube.Client, job *manifestJob, work manifestWork, result *apply.Result,
) {
	// Several items of one list may share a position, so the name is part of the key.
	type key struct {
		position   manifest.Position
		kind, name string
	}
	input, marked := map[key]*unstructured.Unstructured{}, false
	if content := work.input(); content != nil && !job.deletes {
		for _, o := range content.Objects {
			input[key{o.Position, o.GetKind(), o.GetName()}] = o.Unstructured
			marked = marked || tenancy.IsMarked(o)
		}
	}
	previewed := func(c apply.Change) bool {
		changes := []apply.Action{apply.Create, apply.Update, apply.Recreate, apply.Delete}
		return job.dryRun == dryRunServer && c.Object.Namespace != "" && slices.Contains(changes, c.Action)
	}
	if !marked && !slices.ContainsFunc(result.Changes, previewed) {
		return
	}
	// This only adds to a result, so a cluster that cannot say does not fail the command.
	sources, _ := nsclient.New(client).Sources(ctx)
	for i := 0; sources != nil && i < len(result.Changes); i++ {
		change := &result.Changes[i]
		u := input[key{change.Source, change.Object.Kind, change.Object.Name}]
		kind := schema.FromAPIVersionAndKind(change.Object.APIVersion, change.Object.Kind)
		var warning string
		switch watched := sources.Watched(kind.GroupKind()); {
		case !watched && u != nil && tenancy.IsMarked(u):
			warning = tenancy.NotWatched(kind.GroupKind(), change.Object.Name)
		case watched && previewed(*change):
			var err error
			if warning, err = noteReach(ctx, sources, kind, change, u); err != nil {
				warning = fmt.Sprintf("cannot tell which namespaces %s reaches: %v", change.Object, err)
				sources = nil
			}
		}
		// Admission may have said the same.
		said := func(w manifest.Warning) bool {
			return w.Position == change.Source && strings.Contains(w.Message, warning)
		}
		if warning != "" && !slices.ContainsFunc(result.Warnings, said) {
			result.Warnings = append(result.Warnings, manifest.Warning{Position: change.Source, Message: warning})
		}
	}
}

// noteReach adds to the note of a change whose object is or was a source. u is nil for a deletion.
func noteReach(
	ctx context.Context, sources *nsclient.Sources, kind schema.GroupVersionKind, change *apply.Change,
	u *unstructured.Unstructured,
) (warning string, err error) {
	var before, after *nsclient.Reach
	if change.Action != apply.Create {
		if before, err = sources.LiveReach(ctx, kind, change.Object.Namespace, change.Object.Name); err != nil {
			return "", err
		}
	}
	if u != nil {
		if after, err = sources.Reach(ctx, change.Object.Namespace, u); err != nil {
			return "", err
		}
	}
	if before == nil && after == nil {
		return "", nil
	}
	after = cmp.Or(after, &nsclient.Reach{})
	note := fmt.Sprintf("reaches %d namespaces", after.Namespaces)
	if after.Namespaces == 1 {
		note = "reaches 1 namespace"
	}
	if before != nil && before.Namespaces != after.Namespaces {
		note += fmt.Sprintf(" instead of %d", before.Namespaces)
	}
	change.Note = strings.TrimPrefix(change.Note+"; "+note, "; ")
	return after.Problem, nil
}
