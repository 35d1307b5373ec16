package kubespray

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/pando-k8s/pando/internal/cluster/kubespray/ansible"
	"github.com/pando-k8s/pando/internal/text/fieldpath"
	"github.com/pando-k8s/pando/manifest"
)

// Class says how much attention a Note needs.
type Class int

const (
	// Check is something assumed, or a way in which the Cluster differs from what Kubespray builds.
	Check Class = iota
	// Dropped is something that the user wrote and the Cluster does not contain.
	Dropped
	// Sample is a setting that the Cluster does not contain, and that is still as in Kubespray's sample.
	Sample
)

// Note is one thing to know about a conversion. It never contains a secret.
type Note struct {
	Class Class
	// At is zero for what the inventory does not say.
	At      manifest.Position
	Subject string
	Reason  string
}

// report records what became of each assignment. One that was never recorded counts as dropped.
type report struct {
	recorded map[*ansible.Variable]bool
	// usedBy names a converted variable whose Jinja refers to this one.
	usedBy map[*ansible.Variable]string
	// consulted has the names that were read for some hosts.
	consulted map[string]bool
	notes     map[Note]bool
}

func newReport() report {
	return report{map[*ansible.Variable]bool{}, map[*ansible.Variable]string{}, map[string]bool{}, map[Note]bool{}}
}

func (rep *report) note(class Class, at manifest.Position, subject, format string, args ...any) {
	rep.notes[Note{class, at, subject, fmt.Sprintf(format, args...)}] = true
}

// record records that a variable was carried over, or else why not.
func (rep *report) record(r resolvedVar, err error) {
	rep.consulted[r.name] = true
	for _, variable := range r.assignments {
		rep.recorded[variable] = true
		switch {
		case err == nil:
		case isSample(variable):
			rep.note(Sample, variable.At, variable.Name, "%v", err)
		default:
			rep.note(Dropped, variable.At, variable.Name, "%v", err)
		}
	}
	if err == nil {
		for _, variable := range r.references {
			rep.usedBy[variable] = r.name
		}
	}
}

// warn records a variable, set or not, with a note that the user must read even if the value is the sample's.
func (rep *report) warn(r resolvedVar, format string, args ...any) {
	rep.record(r, nil)
	for _, variable := range r.assignments {
		rep.note(Check, variable.At, r.name, format, args...)
	}
	if len(r.assignments) == 0 {
		rep.note(Check, manifest.Position{}, r.name, format, args...)
	}
}

// recordEach calls take for each entry of a map or item of a list, and records those that it rejects.
func (rep *report) recordEach(r resolvedVar, want ansible.Kind, take func(ansible.Field) error) {
	switch {
	case r.value.Kind == ansible.Unknown:
		rep.record(r, checkKnown(r.value))
	case r.value.Kind == want || !r.isSet():
		rep.record(r, nil)
		for i, item := range r.value.Items {
			rep.recordEntry(r, fieldpath.Index(r.name, i), ansible.Field{Value: item}, take)
		}
		for _, field := range r.value.Fields {
			rep.recordEntry(r, fieldpath.Child(r.name, field.Key), field, take)
		}
	case want == ansible.List:
		rep.record(r, errors.New("must be a list"))
	default:
		rep.record(r, errors.New("must be a map"))
	}
}

func (rep *report) recordEntry(r resolvedVar, subject string, entry ansible.Field, take func(ansible.Field) error) {
	err := checkKnown(entry.Value)
	if err == nil {
		err = take(entry)
	}
	if err != nil {
		rep.note(Dropped, r.positionOf(entry), subject, "%v", err)
	}
}

// finish adds a note for each assignment that was not recorded, and returns all the notes.
func (rep *report) finish(inventory *ansible.Inventory, hosts []*ansible.Scope) []Note {
	winners := map[*ansible.Variable]*ansible.Variable{}
	for _, host := range hosts {
		for variable, winner := range host.Variables() {
			if winners[variable] == nil || winner == variable {
				winners[variable] = winner
			}
		}
	}
	for _, variable := range inventory.Variables {
		if !rep.recorded[variable] {
			reason := errors.New(rep.whyUnused(variable, winners[variable]))
			rep.record(resolvedVar{assignments: []*ansible.Variable{variable}}, reason)
		}
	}
	for _, omission := range inventory.Omissions {
		rep.note(Dropped, omission.At, omission.Subject, "%s", omission.Reason)
	}
	return slices.SortedFunc(maps.Keys(rep.notes), func(a, b Note) int {
		return cmp.Or(cmp.Compare(a.Class, b.Class), cmp.Compare(a.At.File, b.At.File),
			cmp.Compare(a.At.Line, b.At.Line), cmp.Compare(a.Subject, b.Subject), cmp.Compare(a.Reason, b.Reason))
	})
}

func (rep *report) whyUnused(variable, winner *ansible.Variable) string {
	switch {
	case rep.usedBy[variable] != "":
		return "is carried over only as a part of " + rep.usedBy[variable]
	case winner == nil:
		return "takes effect on no host of the Cluster"
	case winner != variable:
		return "is overridden at " + winner.At.String()
	case rep.consulted[variable.Name]:
		return "has no effect on the hosts for which it is set"
	}
	return whyNoCounterpart(variable)
}
