package webhooks

import (
	"context"
	"maps"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/pando-k8s/pando/internal/tenancy"
)

// validateSource tells the author of a source what would keep it from being copied. It denies only a change
// that brings in a refused selector, so that the selector before it stays in force.
func (v *validator) validateSource(ctx context.Context, req admission.Request) (warnings []string, err error) {
	old, source, err := decodeChange[metav1.PartialObjectMetadata](req)
	if err != nil {
		return nil, err
	}
	rules, kind := v.Rules(), schema.GroupKind{Group: req.Kind.Group, Kind: req.Kind.Kind}
	if !rules.Watched(kind) {
		if tenancy.IsMarked(source) {
			warnings = []string{tenancy.NotWatched(kind, source.Name)}
		}
		return warnings, nil
	}
	if maps.Equal(old.Annotations, source.Annotations) {
		return nil, nil
	}
	refused := func(why error) error { return tenancy.RefusedSelector(kind, req.Namespace, source.Name, why) }
	names, refusal := rules.CheckSelector(kind, source.Annotations)
	if refusal != nil {
		refusal = refused(refusal)
		if _, before := rules.CheckSelector(kind, old.Annotations); before != nil {
			return []string{refusal.Error()}, nil //nolint:nilerr // It was refused already, so other edits go through.
		}
		return nil, deny(refusal)
	}
	// The names are only warned of, since a source and the namespaces that it names may be applied in any order.
	if untrusted := v.untrustedName(ctx, req.Namespace, names); untrusted != nil {
		warnings = []string{refused(untrusted).Error()}
	}
	return warnings, nil
}

// maxNamesRead bounds the requests that one warning may cost.
const maxNamesRead = 20

func (v *validator) untrustedName(ctx context.Context, home string, names []string) error {
	names = names[:min(len(names), maxNamesRead)]
	namespaces := v.newHierarchy()
	for _, name := range names {
		if _, err := namespaces.load(ctx, name); err != nil {
			return err
		}
	}
	if len(names) > 0 {
		if err := namespaces.loadLineage(ctx, home); err != nil {
			return err
		}
	}
	return tenancy.CheckNames(namespaces, home, names)
}
