package apply_test

import (
	"strings"
	"testing"

	"github.com/pando-k8s/pando/apply"
)

func TestTheCallerSuppliesTheRemedy(t *testing.T) {
	b := newBench(t)
	version := func(value string) string {
		return "{apiVersion: v1, kind: ConfigMap, metadata: {name: c}, immutable: true, data: {a: " + value + "}}"
	}
	_, err := b.applier().Apply(t.Context(), b.parse(version("x")))
	b.check(err)

	b.opts.Remedy = func(reason apply.Reason, id apply.ObjectID) string { return string(reason) + " of " + id.Name }
	b.fails(b.parse(version("z")), "; "+string(apply.ReasonImmutable)+" of c")

	b.opts.Remedy = nil
	if _, err := b.applier().Apply(t.Context(), b.parse(version("z"))); err == nil ||
		strings.Contains(err.Error(), " --") {
		t.Errorf("got %v, want an error that names no flag", err)
	}
}
