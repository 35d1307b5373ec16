package apply

import (
	"regexp"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/pando-k8s/pando/internal/text/apierror"
	"github.com/pando-k8s/pando/internal/text/fieldpath"
)

// merger computes what one existing object should become, so that it equals a fresh install of its manifest
// but for the fields of others. It serves both kinds of apply, and does no I/O.
type merger struct {
	model      *model
	live, body *object
	applied    fieldSet // what body sets
	owners     *ownership
	// pinned stays, whoever owns it.
	pinned     fieldSet
	filled     fieldSet // the placeholders that body leaves out
	clientSide bool
	takeOver   bool

	// The server may refuse a target. These, set by relaxations, make the next one.
	dropWhole, keepSchemaDefaults bool
}

// newMerger settles whose fields are ours: those of our last apply, of a predecessor and, if told, of earlier tools.
func newMerger(kind *model, live, body *object, opts Options) *merger {
	m := &merger{model: kind, live: live, body: body, applied: kind.fieldsSetBy(body), clientSide: opts.ClientSide,
		owners: readOwnership(live, body, opts.FieldManager)}
	if len(managedFieldsOf(live)) == 0 {
		m.owners.assumeUnknown(kind.fieldsSetBy(without(live, fieldAt("status"))))
	}
	m.inherit()
	m.pinned = assignedFields(live).minus(m.owners.ours)
	if opts.TakeOver {
		return m.takenOver()
	}
	m.followVersion()
	return m
}

// inherit takes over what was applied by other means. The last-applied annotation says best what that was:
// managedFields may have lost track of it, and lists the server's defaults too.
func (m *merger) inherit() {
	annotation, o := fieldAt("metadata", "annotations", lastAppliedAnnotation), m.owners
	ownsIt := func(other *owner) bool {
		return other.role != rolePredecessor && !other.yields() && annotation.minus(other.fields) == nil
	}
	// For the manager "kubectl", the server itself keeps the annotation up to date.
	isOurs := m.clientSide || (o.manager != "kubectl" && !slices.ContainsFunc(o.others, ownsIt))
	applied := lastApplied(m.live)
	if applied != nil && isOurs {
		if kindOf(applied).isCustom() {
			applied.Object = mapAt(withoutNulls(applied.Object, schemaNulls{m.model.root}))
		}
		o.absorb(m.model.fieldsSetBy(applied).union(annotation), applied.GetAPIVersion())
	}
	o.dismiss(func(other *owner) bool {
		// Under the default name there may be the operator's fields too, such as its finalizer.
		replaced := (applied != nil && isOurs) || other.manager() == defaultManager
		return replaced && other.role == rolePredecessor && !other.applies() && other.manager() != rewriteManager
	})
	o.succeed(hasRole(rolePredecessor))
}

// takenOver returns the merger of a run with --take-over.
func (m *merger) takenOver() *merger {
	next, owners := *m, *m.owners
	next.owners, next.takeOver, next.filled = &owners, true, nil
	owners.succeed((*owner).isEarlier)
	next.followVersion()
	return &next
}

// followVersion handles fields of ours that have other names in the manifest's API version. Which those are cannot
// be told, so all content that nobody else owns becomes ours.
func (m *merger) followVersion() {
	o := m.owners
	if holdsIn(o.foreign, m.live) || slices.ContainsFunc(o.others, func(other *owner) bool {
		return other.role == roleController && other.version() != o.version && !holdsIn(other.fields, m.live)
	}) {
		return
	}
	o.ours = o.ours.union(m.model.fieldsSetBy(m.live).content().minus(o.fieldsOf(anyOwner)))
	if kindOf(m.live) == kindAutoscaler { // v1 shows the fields of v2 as annotations
		o.ours = o.ours.union(annotationFields(
			"autoscaling.alpha.kubernetes.io/metrics", "autoscaling.alpha.kubernetes.io/behavior"))
	}
}

// holdsIn reports whether all the content that a set names is in obj.
func holdsIn(fields fieldSet, obj *object) bool {
	content := fields.content().leaves()
	return content.minus(content.in(obj.Object)) == nil
}

// release gives up a field, which keeps its value.
func (m *merger) release(field fieldSet) {
	m.pinned = m.pinned.union(field)
	if field.minus(m.owners.ours) == nil {
		m.owners.edited = true
	}
}

// held returns the fields that others keep in place. A field that leaves the manifest goes even if a
// manual edit shares it; client-side, as with kubectl, even if another tool does.
func (m *merger) held() (fields fieldSet) {
	for _, other := range m.owners.others {
		switch {
		case other.yields(), m.clientSide && other.role == roleTool:
			fields = fields.union(other.fields.minus(m.owners.ours))
		default:
			fields = fields.union(other.fields)
		}
	}
	return fields
}

// removals returns the places of the live object that have to go.
func (m *merger) removals() fieldSet {
	wanted := m.applied.union(m.pinned).union(m.filled)
	keep := wanted.union(m.held())
	dropped := m.owners.ours.union(bookkeepingFields())
	gone := dropped.abandoned(keep)
	if m.dropWhole {
		gone = gone.union(dropped.content().abandoned(wanted.union(m.owners.fieldsOf(hasRole(roleTool)))))
	}
	stale := staleDefaults(m.live, m.body, m.owners.ours, m.takeOver)
	if kindOf(m.live).isCustom() && !m.keepSchemaDefaults {
		stale = m.model.root.changedDefaults(m.live.Object).union(emptyListsOutside(keep, m.live))
	}
	return gone.union(stale.outside(keep)).union(excludedDefaults(m.live, m.body)).outermost().in(m.live.Object)
}

// onlyAdds reports whether the target needs nothing of a merge that the server's can get wrong.
func (m *merger) onlyAdds() bool { return m.removals() == nil && !hasNull(m.body.Object) }

// target returns the object to write. The server has yet to fill in its defaults.
func (m *merger) target() *object {
	target := m.model.overlay(without(m.live, m.removals()), m.body)
	resetIPFamilyPolicy(target, m.live)
	return target
}

// relaxations are what to try, one on top of the other, when the server finds the target invalid.
func (m *merger) relaxations(refusal error) []func() {
	return []func(){
		// What a controller has added to a map that the manifest drops, such as an injected CA, goes with the map.
		func() { m.dropWhole = true },
		// A port that was renumbered by hand has the same name as ours.
		func() {
			if !apierror.IsImmutable(refusal) {
				m.owners.ours = m.owners.ours.union(beside(m.owners.fieldsOf(hasRole(roleHand)), apierror.Causes(refusal)))
			}
		},
		func() { m.keepSchemaDefaults = true },
	}
}

var listPosition = regexp.MustCompile(`\[[^]]*]`)

// beside returns the fields that share a parent with one that the server found invalid.
func beside(fields fieldSet, causes []metav1.StatusCause) (found fieldSet) {
	parents := map[string]bool{}
	for _, cause := range causes {
		path := strings.Split(listPosition.ReplaceAllString(cause.Field, ""), ".")
		if parent := path[:len(path)-1]; len(parent) > 1 && !parents[fieldpath.Join(parent...)] { // all of spec is too wide
			parents[fieldpath.Join(parent...)] = true
			found = found.union(fields.named(parent))
		}
	}
	return found
}
