package kube_test

import (
	"context"
	"fmt"
	"log"
	"testing"

	"k8s.io/client-go/rest"

	"github.com/pando-k8s/pando/internal/testing/sandboxtest"
	"github.com/pando-k8s/pando/kube"
)

// exampleTB lets the examples, which have no test of their own, use the tests' control plane.
type exampleTB struct{ testing.TB }

func (exampleTB) Helper()                           {}
func (exampleTB) Context() context.Context          { return context.Background() }
func (exampleTB) Fatal(args ...any)                 { panic(fmt.Sprint(args...)) }
func (exampleTB) Fatalf(format string, args ...any) { panic(fmt.Sprintf(format, args...)) }

// cluster stands for loading a kubeconfig. It returns a real server and a fresh namespace.
func cluster() (*rest.Config, string) {
	server := sandboxtest.Shared(exampleTB{})
	return server.Config, server.Namespace(exampleTB{})
}

func connect() (*kube.Client, string) {
	config, namespace := cluster()
	client, err := kube.New(config, kube.Options{})
	check(err)
	return client, namespace
}

func check(err error) {
	if err != nil {
		log.Panic(err)
	}
}
