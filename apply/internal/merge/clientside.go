package merge

import (
	"cmp"
	"maps"

	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/pando-k8s/pando/apply/internal/defaults"
	"github.com/pando-k8s/pando/apply/internal/fieldset"
	"github.com/pando-k8s/pando/apply/internal/jsontree"
	"github.com/pando-k8s/pando/apply/internal/meta"
	"github.com/pando-k8s/pando/apply/internal/normalize"
)

// InOneVersion records the owners of a custom object under its current API version, if their fields exist in live.
// The server drops all of managedFields when a patch sets a field that the version of one entry lacks.
func InOneVersion(obj, live *meta.Object) *meta.Object {
	if !meta.KindOf(obj).IsCustom() || len(meta.ManagedFields(obj)) == 0 {
		return obj
	}
	var entries []any
	for _, entry := range meta.ManagedFields(obj) {
		if entry["apiVersion"] != obj.GetAPIVersion() &&
			allExistIn(fieldset.Parse(jsontree.Map(entry, "fieldsV1")), live) {
			entry = maps.Clone(entry)
			entry["apiVersion"] = obj.GetAPIVersion()
		}
		entries = append(entries, entry)
	}
	return meta.WithManagedFields(obj, entries)
}

// IsNoOp reports whether neither a client-side apply nor TakeOver would change the object.
func (m *Merger) IsNoOp() bool {
	target := m.Target()
	return meta.SameBookkeeping(target, m.Live) && defaults.StoredAlike(m.model.Root, m.Live, target) &&
		defaults.StoredAlike(m.model.Root, m.Live, m.TakenOver().Target())
}

// LastApplied returns the normalised manifest in kubectl's annotation, or nil if there is none to read.
func LastApplied(live *meta.Object) *meta.Object {
	applied := &meta.Object{}
	if utiljson.Unmarshal([]byte(meta.LastApplied(live)), &applied.Object) != nil || applied.Object == nil {
		return nil
	}
	version := cmp.Or(applied.GetAPIVersion(), live.GetAPIVersion())
	applied.SetGroupVersionKind(live.GroupVersionKind())
	normalize.Object(applied, func() bool { return !meta.KindOf(live).IsCustom() })
	applied.SetAPIVersion(version)
	return applied
}
