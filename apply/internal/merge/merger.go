// Package merge computes what an existing object should become. It reads managedFields to tell the applier's
// fields from those of controllers, earlier tools and manual edits. It does no I/O.
package merge

import (
	"regexp"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/pando-k8s/pando/apply/internal/defaults"
	"github.com/pando-k8s/pando/apply/internal/fieldset"
	"github.com/pando-k8s/pando/apply/internal/jsontree"
	"github.com/pando-k8s/pando/apply/internal/meta"
	"github.com/pando-k8s/pando/apply/internal/normalize"
	"github.com/pando-k8s/pando/apply/internal/openapi"
	"github.com/pando-k8s/pando/internal/text/apierror"
	"github.com/pando-k8s/pando/internal/text/fieldpath"
)

// Options say who applies, and how.
type Options struct {
	FieldManager         string
	ClientSide, TakeOver bool
}

// Merger computes what one existing object should become, so that it equals a fresh install of its manifest
// but for the fields of others. It serves both kinds of apply, and does no I/O.
type Merger struct {
	model      *openapi.Model
	Live, Body *meta.Object
	Applied    fieldset.Set // what body sets
	owners     *ownership
	// pinned fields stay, whoever owns them.
	pinned     fieldset.Set
	filled     fieldset.Set // the placeholders that body leaves out
	clientSide bool
	takeOver   bool

	// These are set by relaxations, after the server has rejected a target.
	dropWhole, keepSchemaDefaults bool
}

// New decides which fields are ours: those of our last apply, of a predecessor and, with TakeOver, of
// earlier tools.
func New(kind *openapi.Model, live, body *meta.Object, opts Options) *Merger {
	m := &Merger{model: kind, Live: live, Body: body, Applied: kind.FieldsSetBy(body), clientSide: opts.ClientSide,
		owners: readOwnership(live, body, opts.FieldManager)}
	if len(meta.ManagedFields(live)) == 0 {
		m.owners.assumeUnknown(kind.FieldsSetBy(fieldset.Without(live, fieldset.Of("status"))))
	}
	m.inherit()
	m.pinned = defaults.Assigned(live).Minus(m.owners.ours)
	if opts.TakeOver {
		return m.TakenOver()
	}
	m.followVersion()
	return m
}

// inherit takes over what was applied by other means. The last-applied annotation says best what that was:
// managedFields may have lost track of it, and lists the server's defaults too.
func (m *Merger) inherit() {
	annotation, o := fieldset.Of("metadata", "annotations", meta.LastAppliedAnnotation), m.owners
	ownsIt := func(other *owner) bool {
		return other.role != rolePredecessor && !other.yields() && annotation.Minus(other.fields) == nil
	}
	// For the manager "kubectl", the server itself keeps the annotation up to date.
	isOurs := m.clientSide || (o.manager != "kubectl" && !slices.ContainsFunc(o.others, ownsIt))
	applied := LastApplied(m.Live)
	if applied != nil && isOurs {
		if meta.KindOf(applied).IsCustom() {
			normalize.DropCustomNulls(applied, m.model)
		}
		o.acquire(m.model.FieldsSetBy(applied).Union(annotation), applied.GetAPIVersion())
	}
	o.remove(func(other *owner) bool {
		// Under the default name there may be the operator's fields too, such as its finalizer.
		replaced := (applied != nil && isOurs) || other.manager() == DefaultManager
		return replaced && other.role == rolePredecessor && !other.applies() && other.manager() != RewriteManager
	})
	o.takeOver(hasRole(rolePredecessor))
}

// TakenOver returns the merger of a run with TakeOver.
func (m *Merger) TakenOver() *Merger {
	next, owners := *m, *m.owners
	next.owners, next.takeOver, next.filled = &owners, true, nil
	owners.takeOver((*owner).isEarlier)
	next.followVersion()
	return &next
}

// followVersion handles fields of ours that have other names in the manifest's API version. Which those are cannot
// be told, so all content that nobody else owns becomes ours.
func (m *Merger) followVersion() {
	o := m.owners
	if allExistIn(o.foreign, m.Live) || slices.ContainsFunc(o.others, func(other *owner) bool {
		return other.role == roleController && other.version() != o.version && !allExistIn(other.fields, m.Live)
	}) {
		return
	}
	o.ours = o.ours.Union(m.model.FieldsSetBy(m.Live).Content().Minus(o.fieldsOf(anyOwner)))
	if meta.KindOf(m.Live) == meta.KindAutoscaler { // v1 shows the fields of v2 as annotations
		o.ours = o.ours.Union(fieldset.Annotations(
			"autoscaling.alpha.kubernetes.io/metrics", "autoscaling.alpha.kubernetes.io/behavior"))
	}
}

// allExistIn reports whether every field of a set, outside metadata and status, exists in obj.
func allExistIn(fields fieldset.Set, obj *meta.Object) bool {
	content := fields.Content().Leaves()
	return content.Minus(content.In(obj.Object)) == nil
}

// Release gives up the ownership of a field, which keeps its value.
func (m *Merger) Release(field fieldset.Set) {
	m.pinned = m.pinned.Union(field)
	if field.Minus(m.owners.ours) == nil {
		m.owners.edited = true
	}
}

// keptByOthers returns the fields that stay because others own them. A field that leaves the manifest is removed
// even if a manual edit shares it and, client-side as with kubectl, even if another tool does.
func (m *Merger) keptByOthers() (fields fieldset.Set) {
	for _, other := range m.owners.others {
		switch {
		case other.yields(), m.clientSide && other.role == roleTool:
			fields = fields.Union(other.fields.Minus(m.owners.ours))
		default:
			fields = fields.Union(other.fields)
		}
	}
	return fields
}

// removals returns the fields to remove from the live object.
func (m *Merger) removals() fieldset.Set {
	wanted := m.Applied.Union(m.pinned).Union(m.filled)
	keep := wanted.Union(m.keptByOthers())
	dropped := m.owners.ours.Union(bookkeepingFields())
	gone := dropped.Abandoned(keep)
	if m.dropWhole {
		gone = gone.Union(dropped.Content().Abandoned(wanted.Union(m.owners.fieldsOf(hasRole(roleTool)))))
	}
	stale := defaults.Stale(m.Live, m.Body, m.owners.ours, m.takeOver)
	if meta.KindOf(m.Live).IsCustom() && !m.keepSchemaDefaults {
		stale = m.model.Root.ChangedDefaults(m.Live.Object).Union(defaults.EmptyListsOutside(keep, m.Live))
	}
	return gone.Union(stale.Outside(keep)).Union(defaults.Incompatible(m.Live, m.Body)).Outermost().In(m.Live.Object)
}

// onlyAdds reports whether the merge only sets fields, which the server's merge always gets right.
func (m *Merger) onlyAdds() bool { return m.removals() == nil && !jsontree.HasNull(m.Body.Object) }

// Target returns the object to write. The server has yet to fill in its defaults.
func (m *Merger) Target() *meta.Object {
	target := m.model.Overlay(fieldset.Without(m.Live, m.removals()), m.Body)
	defaults.ResetIPFamilyPolicy(target, m.Live)
	return target
}

// relaxations returns the adjustments to try, cumulatively, when the server finds the target invalid.
func (m *Merger) relaxations(rejection error) []func() {
	return []func(){
		// What a controller has added to a map that the manifest drops, such as an injected CA, is removed with it.
		func() { m.dropWhole = true },
		// A port that was renumbered in a manual edit has the same name as ours.
		func() {
			if !apierror.IsImmutable(rejection) {
				manual := m.owners.fieldsOf(hasRole(roleManual))
				m.owners.ours = m.owners.ours.Union(siblingsOfInvalid(manual, apierror.Causes(rejection)))
			}
		},
		func() { m.keepSchemaDefaults = true },
	}
}

var listPosition = regexp.MustCompile(`\[[^]]*]`)

// siblingsOfInvalid returns the fields that share a parent with one that the server found invalid.
func siblingsOfInvalid(fields fieldset.Set, causes []metav1.StatusCause) (found fieldset.Set) {
	parents := map[string]bool{}
	for _, cause := range causes {
		path := strings.Split(listPosition.ReplaceAllString(cause.Field, ""), ".")
		parent := path[:len(path)-1]
		if len(parent) > 1 && !parents[fieldpath.Join(parent...)] { // all of spec is too wide
			parents[fieldpath.Join(parent...)] = true
			found = found.Union(fields.Named(parent))
		}
	}
	return found
}

// bookkeepingFields returns the fields that are removed, whoever owns them, as soon as an apply does not set them.
func bookkeepingFields() fieldset.Set {
	return fieldset.Of("metadata", "labels", meta.ManagedLabel).Union(fieldset.Annotations(meta.AdoptedAnnotation))
}

// FindValidTarget has try send the merger's target as a dry run, and relaxes a target that is invalid.
// It returns the last target and the server's answer to it.
func (m *Merger) FindValidTarget(
	try func(target *meta.Object) (*meta.Object, error),
) (target, after *meta.Object, err error) {
	target = m.Target()
	after, err = try(target)
	if !apierrors.IsInvalid(err) {
		return target, after, err
	}
	for _, relax := range m.relaxations(err) {
		relax()
		if next := m.Target(); !jsontree.Equal(next.Object, target.Object) {
			target = next
			if after, err = try(target); !apierrors.IsInvalid(err) {
				break
			}
		}
	}
	return target, after, err
}
