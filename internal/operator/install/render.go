package install

import (
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/pando-k8s/pando/deploy"
	"github.com/pando-k8s/pando/internal/operator/names"
	"github.com/pando-k8s/pando/manifest"
)

// The embedded files: what the operator needs wherever it runs, and what runs it in the cluster.
const (
	fileNamespace     = "namespace.yaml"
	fileCRD           = "crds/accurate.cybozu.com_subnamespaces.yaml"
	fileQuotaCRD      = "crds/pando.dev_subtreequotas.yaml"
	fileUserRoles     = "user-roles.yaml"
	fileWebhooks      = "webhooks.yaml"
	fileAddonCRD      = "crds/pando.dev_addons.yaml"
	fileAddonRoles    = "addon-roles.yaml"
	fileClusterCRD    = "crds/pando.dev_clusters.yaml"
	fileClusterRoles  = "cluster-roles.yaml"
	fileClusterAPI    = "cluster-api-role.yaml"
	fileTenantRoles   = "tenant-roles.yaml"
	fileOperatorRoles = "operator-roles.yaml"
	fileOperator      = "operator.yaml"
)

func load(files ...string) ([]manifest.Object, error) {
	var objects []manifest.Object
	for _, file := range files {
		data, err := deploy.Files.ReadFile(file)
		if err != nil {
			return nil, err
		}
		parsed, err := manifest.Parse("deploy/"+file, data)
		if err != nil {
			return nil, err
		}
		objects = append(objects, parsed...)
	}
	return objects, nil
}

// edit changes the object of that kind and name through its Go type.
func edit[T any](objects []manifest.Object, kind, name string, change func(*T)) error {
	i := slices.IndexFunc(objects, func(o manifest.Object) bool { return o.GetKind() == kind && o.GetName() == name })
	if i < 0 {
		return fmt.Errorf("the manifests have no %s %s", kind, name)
	}
	typed := new(T)
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(objects[i].Object, typed); err != nil {
		return err
	}
	change(typed)
	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(typed)
	// The Go types add empty fields that nobody declared.
	delete(content, "status")
	if strategy, _, _ := unstructured.NestedMap(content, "spec", "strategy"); len(strategy) == 0 {
		unstructured.RemoveNestedField(content, "spec", "strategy")
	}
	objects[i].Object = content
	return err
}

// apiObjects returns what the operator needs wherever it runs, with the webhooks at endpoint.
func apiObjects(controllers Controllers, endpoint Endpoint) ([]manifest.Object, error) {
	files := []string{fileNamespace}
	if controllers.Has(Addons) {
		files = append(files, fileAddonCRD)
	}
	if controllers.Has(Clusters) {
		files = append(files, fileClusterCRD, fileClusterAPI)
	}
	if !controllers.Has(Tenants) {
		return load(files...)
	}
	objects, err := load(append(files, fileCRD, fileQuotaCRD, fileUserRoles, fileWebhooks)...)
	if err != nil {
		return nil, err
	}
	addConversion := func(crd *apiextensionsv1.CustomResourceDefinition) {
		crd.Spec.Conversion = &apiextensionsv1.CustomResourceConversion{
			Strategy: apiextensionsv1.WebhookConverter,
			Webhook: &apiextensionsv1.WebhookConversion{
				ConversionReviewVersions: []string{"v1"}, ClientConfig: &apiextensionsv1.WebhookClientConfig{},
			},
		}
		endpoint.pointConversion(crd)
	}
	return objects, errors.Join(
		edit(objects, "CustomResourceDefinition", names.SubNamespaceCRD, addConversion),
		edit(objects, "MutatingWebhookConfiguration", names.Webhooks, endpoint.pointMutating),
		edit(objects, "ValidatingWebhookConfiguration", names.Webhooks, endpoint.pointValidating),
	)
}

// Spec says how the operator runs in the cluster.
type Spec struct {
	// Image and WebhookPort, when unset, are those that are installed, or else the manifests' own.
	Image       string
	WebhookPort int32
	Controllers Controllers
	// Flags end the operator's command line.
	Flags []string
	// ReadsOwners grants permission to read objects of any kind, which propagate-generated needs.
	ReadsOwners bool
	Claims      Claims

	config  string                 // the text of the config file, if any
	watched []schema.GroupResource // the resources that the config watches
	counted []schema.GroupResource // those that the SubtreeQuotas count
	// assignedIDs is set where the cluster gives each pod its user and groups.
	assignedIDs bool
}

// objects returns all that `pando install` applies.
func (spec Spec) objects() ([]manifest.Object, error) {
	api, err := apiObjects(spec.Controllers, Endpoint{})
	if err != nil {
		return nil, err
	}
	files := []string{fileOperatorRoles, fileOperator}
	if spec.Controllers.Has(Tenants) {
		files = append(files, fileTenantRoles)
	}
	if spec.Controllers.Has(Addons) {
		files = append(files, fileAddonRoles)
	}
	if spec.Controllers.Has(Clusters) {
		files = append(files, fileClusterRoles)
	}
	objects, err := load(files...)
	if err == nil && spec.Controllers.Has(Tenants) {
		err = spec.grant(objects)
	}
	if err != nil {
		return nil, err
	}
	err = errors.Join(
		edit(objects, "ConfigMap", names.Config, func(config *corev1.ConfigMap) {
			if spec.config != "" {
				config.Data[names.ConfigKey] = spec.config
			}
		}),
		edit(objects, "Deployment", names.Operator, spec.configure),
	)
	return append(api, objects...), err
}
