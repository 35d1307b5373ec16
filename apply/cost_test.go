package apply_test

import (
	"fmt"
	"testing"

	"k8s.io/kube-openapi/pkg/validation/spec"

	"github.com/pando-k8s/pando/apply/internal/diff"
	"github.com/pando-k8s/pando/apply/internal/meta"
	"github.com/pando-k8s/pando/apply/internal/openapi"
)

func envList(n int, value string) map[string]any {
	env := make([]any, n)
	for i := range env {
		env[i] = map[string]any{"name": fmt.Sprint("E", i), "value": value}
	}
	return map[string]any{"env": env}
}

// perEntry runs a benchmark at growing sizes. The time for each entry must not grow with them.
func perEntry(b *testing.B, prepare func(n int) func()) {
	for _, n := range []int{1_000, 4_000, 16_000} {
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			work := prepare(n)
			for b.Loop() {
				work()
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*n), "ns/entry")
		})
	}
}

func BenchmarkDiffOfAnEnvList(b *testing.B) {
	perEntry(b, func(n int) func() {
		before, after := &meta.Object{Object: envList(n, "a")}, &meta.Object{Object: envList(n, "b")}
		return func() { diff.Objects(before, after, after) }
	})
}

func BenchmarkCheckOfAnEnvList(b *testing.B) {
	list := spec.ArrayProperty(spec.MapProperty(spec.StringProperty()))
	list.AddExtension("x-kubernetes-list-map-keys", []any{"name"})
	root := openapi.NewModel("root", map[string]*spec.Schema{"root": spec.MapProperty(list)}).Root
	perEntry(b, func(n int) func() {
		value := envList(n, "a")
		return func() { root.Validate(value, false) }
	})
}
