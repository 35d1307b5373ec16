package apply_test

import (
	"context"
	"fmt"
	"log"

	"github.com/pando-k8s/pando/apply"
	"github.com/pando-k8s/pando/internal/testing/sandboxtest"
	"github.com/pando-k8s/pando/kube"
	"github.com/pando-k8s/pando/manifest"
)

func Example() {
	ctx := context.Background()
	config := sandboxtest.Shared(sandboxtest.InExample{}).Config // Yours comes from clientcmd, or rest.InClusterConfig.
	client, err := kube.New(config, kube.Options{})
	if err != nil {
		log.Fatal(err)
	}
	objects, err := manifest.Parse("shop.yaml", []byte(`
apiVersion: v1
kind: ConfigMap
metadata: {name: settings, namespace: example-shop}
data: {currency: EUR}
---
apiVersion: v1
kind: Namespace
metadata: {name: example-shop}
`))
	if err != nil {
		log.Fatal(err)
	}

	applier := apply.New(client, apply.Options{ApplySet: "example-shop", Prune: true})
	plan, err := applier.Plan(ctx, objects)
	if err != nil {
		log.Fatal(err)
	}
	for _, change := range plan.Changes {
		fmt.Println(change.Action, change.Object)
	}

	result, err := applier.Apply(ctx, objects)
	if err == nil {
		err = applier.Wait(ctx, result)
	}
	if err != nil {
		log.Fatal(err)
	}
	again, err := applier.Plan(ctx, objects)
	fmt.Println(again.Changed(), err)
	// Output:
	// create ConfigMap example-shop/settings
	// create Namespace example-shop
	// false <nil>
}
