// Package install installs and uninstalls the operator, and takes a cluster over from Accurate or HNC.
package install

import (
	"errors"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/pando-k8s/pando/api/tenancy/v1"
	v2 "github.com/pando-k8s/pando/api/tenancy/v2"
	"github.com/pando-k8s/pando/api/tenancy/v2alpha1"
	"github.com/pando-k8s/pando/api/v1alpha1"
	"github.com/pando-k8s/pando/kube"
)

// fieldManager owns what is installed, whether by the command or by the operator itself.
const fieldManager = "pando-install"

// Cluster is where the operator is installed. Neither client reads from a cache.
type Cluster struct {
	Typed   client.Client
	Dynamic *kube.Client
}

// Connect returns the cluster of cfg. It makes no request.
func Connect(cfg *rest.Config) (*Cluster, error) {
	cfg = rest.CopyConfig(cfg)
	cfg.QPS, cfg.WarningHandlerWithContext = -1, rest.NoWarnings{}
	types := runtime.NewScheme()
	err := errors.Join(scheme.AddToScheme(types), apiextensionsv1.AddToScheme(types),
		v1.AddToScheme(types), v2alpha1.AddToScheme(types), v2.AddToScheme(types), v1alpha1.AddToScheme(types))
	if err != nil {
		return nil, err
	}
	typed, err := client.New(cfg, client.Options{Scheme: types})
	if err != nil {
		return nil, err
	}
	dynamic, err := kube.New(cfg, kube.Options{})
	return &Cluster{Typed: typed, Dynamic: dynamic}, err
}
