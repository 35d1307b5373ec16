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
	// Dropped is something that the user wrote and the Cluster does not hold.
	Dropped
	// Sample is a setting that the Cluster does not hold, and that is still as in Kubespray's sample.
	Sample
)

// Note is one thing to know about a conversion. It never holds a secret.
type Note struct {
	Class Class
	// At is zero for what the inventory does not say.
	At      manifest.Position
	Subject string
	Reason  string
}

// ledger records what became of each assignment. One that it has not heard of counts as dropped.
type ledger struct {
	settled map[*ansible.Variable]bool
	// usedBy names a carried variable whose Jinja refers to this one.
	usedBy map[*ansible.Variable]string
	// consulted holds the names that count for some hosts.
	consulted map[string]bool
	notes     map[Note]bool
}

func newLedger() ledger {
	return ledger{map[*ansible.Variable]bool{}, map[*ansible.Variable]string{}, map[string]bool{}, map[Note]bool{}}
}

func (l *ledger) note(class Class, at manifest.Position, subject, format string, args ...any) {
	l.notes[Note{class, at, subject, fmt.Sprintf(format, args...)}] = true
}

// settle records that a variable was carried over, or else why not.
func (l *ledger) settle(r reading, err error) {
	l.consulted[r.name] = true
	for _, variable := range r.from {
		l.settled[variable] = true
		switch {
		case err == nil:
		case isSample(variable):
			l.note(Sample, variable.At, variable.Name, "%v", err)
		default:
			l.note(Dropped, variable.At, variable.Name, "%v", err)
		}
	}
	if err == nil {
		for _, variable := range r.through {
			l.usedBy[variable] = r.name
		}
	}
}

// warn settles a variable, set or not, with a note that must be read even if it is as in the sample.
func (l *ledger) warn(r reading, format string, args ...any) {
	l.settle(r, nil)
	for _, variable := range r.from {
		l.note(Check, variable.At, r.name, format, args...)
	}
	if len(r.from) == 0 {
		l.note(Check, manifest.Position{}, r.name, format, args...)
	}
}

// settleEach hands take each entry of a map, or item of a list, and records those that it refuses.
func (l *ledger) settleEach(r reading, want ansible.Kind, take func(ansible.Field) error) {
	switch {
	case r.value.Kind == ansible.Unknown:
		l.settle(r, known(r.value))
	case r.value.Kind == want || !r.isSet():
		l.settle(r, nil)
		for i, item := range r.value.Items {
			l.settleEntry(r, fieldpath.Index(r.name, i), ansible.Field{Value: item}, take)
		}
		for _, field := range r.value.Fields {
			l.settleEntry(r, fieldpath.Child(r.name, field.Key), field, take)
		}
	case want == ansible.List:
		l.settle(r, errors.New("must be a list"))
	default:
		l.settle(r, errors.New("must be a map"))
	}
}

func (l *ledger) settleEntry(r reading, subject string, entry ansible.Field, take func(ansible.Field) error) {
	err := known(entry.Value)
	if err == nil {
		err = take(entry)
	}
	if err != nil {
		l.note(Dropped, r.placeOf(entry), subject, "%v", err)
	}
}

// account adds a note for each assignment that nothing has settled, and returns all the notes.
func (c *converter) account() []Note {
	winners := map[*ansible.Variable]*ansible.Variable{}
	for _, host := range append(slices.Clone(c.nodes), c.bastion) {
		if host == nil {
			continue
		}
		for variable, winner := range host.Variables() {
			if winners[variable] == nil || winner == variable {
				winners[variable] = winner
			}
		}
	}
	for _, variable := range c.inventory.Variables {
		if !c.settled[variable] {
			c.settle(reading{from: []*ansible.Variable{variable}}, errors.New(c.whyUnused(variable, winners[variable])))
		}
	}
	for _, omission := range c.inventory.Omissions {
		c.note(Dropped, omission.At, omission.Subject, "%s", omission.Reason)
	}
	return slices.SortedFunc(maps.Keys(c.notes), func(a, b Note) int {
		return cmp.Or(cmp.Compare(a.Class, b.Class), cmp.Compare(a.At.File, b.At.File), cmp.Compare(a.At.Line, b.At.Line),
			cmp.Compare(a.Subject, b.Subject), cmp.Compare(a.Reason, b.Reason))
	})
}

func (c *converter) whyUnused(variable, winner *ansible.Variable) string {
	switch {
	case c.usedBy[variable] != "":
		return "is carried over only as a part of " + c.usedBy[variable]
	case winner == nil:
		return "takes effect on no host of the Cluster"
	case winner != variable:
		return "is overridden at " + winner.At.String()
	case c.consulted[variable.Name]:
		return "has no effect on the hosts for which it is set"
	}
	return whyNoCounterpart(variable)
}
