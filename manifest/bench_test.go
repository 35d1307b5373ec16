package manifest_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/pando-k8s/pando/manifest"
)

func BenchmarkParse(b *testing.B) {
	const deployment = `---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
  labels: {app: web}
spec:
  replicas: 2
  template:
    spec:
      containers:
      - name: web
        image: registry.example/web:1.0.0
        ports:
        - containerPort: 8080
`
	data := []byte(strings.Repeat(deployment, 2000))
	b.SetBytes(int64(len(data)))
	b.ReportAllocs()
	for b.Loop() {
		if _, err := manifest.Parse("f", data); err != nil {
			b.Fatal(err)
		}
	}
}

func BenchmarkRefuseShortValues(b *testing.B) {
	benchmarkRefusal(b, widget+"spec: ["+strings.Repeat("a,", 4<<20)+"]")
}

// The time for each error must not grow with their number.
func BenchmarkErrorsInOneMap(b *testing.B) {
	for _, n := range []int{4_000, 16_000, 64_000} {
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			benchmarkRefusal(b, configMap("a")+"data:\n"+numberedLines("  k%d: 1", n))
		})
	}
}

func BenchmarkErrorsInOneList(b *testing.B) {
	const item = "- {apiVersion: v1, kind: A, metadata: {name: n%d}, a: 1, a: 2}"
	for _, n := range []int{4_000, 16_000, 64_000} {
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			benchmarkRefusal(b, "apiVersion: v1\nkind: List\nitems:\n"+numberedLines(item, n))
		})
	}
}

func benchmarkRefusal(b *testing.B, text string) {
	data := []byte(text)
	b.SetBytes(int64(len(data)))
	b.ReportAllocs()
	for b.Loop() {
		if _, err := manifest.Parse("f", data); err == nil {
			b.Fatal("the input was accepted")
		}
	}
}
