package load

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/pando-k8s/pando/apply/internal/meta"
	"github.com/pando-k8s/pando/apply/internal/openapi"
	"github.com/pando-k8s/pando/apply/internal/parallel"
	"github.com/pando-k8s/pando/apply/internal/plan"
	"github.com/pando-k8s/pando/apply/internal/secrets"
	"github.com/pando-k8s/pando/apply/internal/send"
	"github.com/pando-k8s/pando/internal/text/shorten"
	"github.com/pando-k8s/pando/manifest"
)

// Validate validates every object that may be written against its schema, so that a misspelt field stops the
// run before the first write. The server validates again, strictly, in any case.
func Validate(ctx context.Context, e *plan.Env, items []*plan.Item) error {
	items = plan.Filter(items, func(it *plan.Item) bool { return !it.IsDecided() && !it.ResolveLate })
	var mu sync.Mutex
	invalid := map[*plan.Item]error{}
	errs := []error{parallel.Each(ctx, items, func(ctx context.Context, it *plan.Item) error {
		kind, err := it.Model(ctx, e.Schemas)
		if err != nil {
			return it.RecordError(ctx, err)
		}
		uniqueKeys := it.Key.Kind.IsCustom() || it.Key.Kind == meta.KindService
		problems := kind.Root.Validate(it.Desired.Object, uniqueKeys)
		if len(problems) > 0 && !serverAccepts(ctx, e, it) {
			mu.Lock()
			defer mu.Unlock()
			invalid[it] = schemaErrors(it, problems)
		}
		return nil
	})}
	for _, it := range items {
		errs = append(errs, invalid[it])
	}
	return shorten.JoinErrors(errs...)
}

// schemaErrors lists the first problems of an item, in the order of their lines.
func schemaErrors(it *plan.Item, problems []openapi.Problem) error {
	type placed struct {
		manifest.Position
		message string
	}
	found := make([]placed, len(problems))
	for i, problem := range problems {
		found[i] = placed{it.Source.At(problem.Path...), problem.Message}
	}
	slices.SortFunc(found, func(a, b placed) int { return cmp.Or(a.Line-b.Line, cmp.Compare(a.message, b.message)) })
	var errs []error
	redactor := secrets.Redactor(it.Desired)
	for _, problem := range found[:min(len(found), shorten.MaxErrors)] {
		err := fmt.Errorf("%s: %s", it.Change.Object, redactor.Text(problem.message))
		errs = append(errs, &manifest.Error{Position: problem.Position, Err: err})
	}
	return shorten.JoinErrors(append(errs, shorten.Omitted(len(found)-len(errs)))...)
}

// serverAccepts asks the server about an object of a custom kind, whose published schema lags behind its CRD.
func serverAccepts(ctx context.Context, e *plan.Env, it *plan.Item) bool {
	if !it.Key.Kind.IsCustom() || it.CRD != nil || e.Mode == plan.ModeRead {
		return false
	}
	opts := send.New(e).WriteOptions(it, true)
	opts.Force = true
	_, err := e.Client.Apply(ctx, it.Ref(), it.Desired, opts)
	return err == nil
}
