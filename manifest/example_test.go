package manifest_test

import (
	"context"
	"fmt"
	"strings"

	"github.com/pando-k8s/pando/manifest"
)

func ExampleRead() {
	stdin := strings.NewReader(`apiVersion: v1
kind: Namespace
metadata: {name: shop}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: settings}
data: {port: 8080}
`)
	objects, err := manifest.Read(context.Background(), manifest.Input{Paths: []string{"-"}, Stdin: stdin})
	for _, o := range objects {
		fmt.Println(o.Position, o.GetKind(), o.GetName())
	}
	fmt.Println(err)
	// Output:
	// <stdin>:1 Namespace shop
	// <stdin>:8: ConfigMap settings: data.port must be a string, not a number; put it in quotes
}

func ExampleAppendHashes() {
	objects, err := manifest.Parse("app.yaml", []byte(`
{apiVersion: v1, kind: ConfigMap, metadata: {name: x}, data: {a: b}}
---
{apiVersion: v1, kind: Pod, metadata: {name: web}, spec: {volumes: [{name: v, configMap: {name: x}}]}}
`))
	if err == nil {
		objects, _, err = manifest.AppendHashes(objects, manifest.Kubectl, "default")
	}
	if err != nil {
		fmt.Println(err)
		return
	}
	fmt.Println(objects[0].GetName(), manifest.References(objects[1].Unstructured))
	// Output: x-64686gkt6c [{ConfigMap x-64686gkt6c}]
}
