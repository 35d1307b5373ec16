package kube_test

import (
	"context"
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/pando-k8s/pando/kube"
)

func Example() {
	ctx := context.Background()
	config, namespace := cluster() // From clientcmd, or rest.InClusterConfig.
	client, err := kube.New(config, kube.Options{})
	check(err)

	configMaps, err := client.Resolve(ctx, "cm")
	check(err)
	ref := kube.Ref{Resource: configMaps, Namespace: namespace, Name: "settings"}
	body := &unstructured.Unstructured{Object: map[string]any{"data": map[string]any{"colour": "green"}}}
	stored, err := client.Apply(ctx, ref, body, kube.WriteOptions{FieldManager: "example"})
	check(err)
	fmt.Println(stored.GetKind(), stored.GetName(), stored.Object["data"])
	// Output: ConfigMap settings map[colour:green]
}

func ExampleClient_Resolve() {
	client, _ := connect()
	scale, err := client.Resolve(context.Background(), "deploy/scale")
	check(err)
	fmt.Println(scale, "takes", scale.Body, "for", scale.Verbs)

	_, err = client.Resolve(context.Background(), "deploymnets.apps")
	fmt.Println(err)
	// Output:
	// deployments.apps/scale takes autoscaling/v1, Kind=Scale for [get patch update]
	// the server has no resource "deploymnets.apps"; did you mean deployments.apps?
}

func ExampleClient_Create_subresource() {
	ctx := context.Background()
	client, namespace := connect()
	tokens, err := client.Resolve(ctx, "serviceaccounts/token")
	check(err)

	// The body's apiVersion and kind come from discovery.
	request := &unstructured.Unstructured{Object: map[string]any{"spec": map[string]any{"expirationSeconds": 600}}}
	answer, err := client.Create(ctx, kube.Ref{Resource: tokens, Namespace: namespace, Name: "default"}, request,
		kube.WriteOptions{})
	check(err)
	token, _, _ := unstructured.NestedString(answer.Object, "status", "token")
	fmt.Println(answer.GetKind(), token != "")
	// Output: TokenRequest true
}

func ExampleClient_List() {
	ctx := context.Background()
	client, namespace := connect()
	accounts, err := client.Resolve(ctx, "serviceaccounts")
	check(err)

	for account, err := range client.List(ctx, accounts, kube.ListOptions{Namespace: namespace}) {
		check(err)
		fmt.Println(account.GetKind(), account.GetName())
	}
	// Output: ServiceAccount default
}

func ExampleClient_Watch() {
	ctx := context.Background()
	client, namespace := connect()
	accounts, err := client.Resolve(ctx, "serviceaccounts")
	check(err)

	for event, err := range client.Watch(ctx, accounts, kube.ListOptions{Namespace: namespace}) {
		check(err)
		if event.Type == kube.Synced {
			ref := kube.Ref{Resource: accounts, Namespace: namespace, Name: "default"}
			_, err := client.Patch(ctx, ref, types.MergePatchType, []byte(`{"metadata":{"labels":{"seen":"yes"}}}`),
				kube.WriteOptions{})
			check(err)
			continue
		}
		fmt.Println(event.Type, event.Object.GetName(), event.Object.GetLabels())
		if event.Type == kube.Modified {
			break
		}
	}
	// Output:
	// ADDED default map[]
	// MODIFIED default map[seen:yes]
}
