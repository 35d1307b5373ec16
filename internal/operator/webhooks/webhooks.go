// Package webhooks serves admission and conversion for tenancy.
//
// It reads trees from the API server and not from a cache, so a change is validated against the one just before it,
// and any replica can answer from its first second.
package webhooks

import (
	"context"
	"errors"
	"net/http"
	"sync/atomic"

	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/webhook"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"
	"sigs.k8s.io/controller-runtime/pkg/webhook/conversion"

	v1 "github.com/pando-k8s/pando/api/tenancy/v1"
	v2 "github.com/pando-k8s/pando/api/tenancy/v2"
	"github.com/pando-k8s/pando/api/tenancy/v2alpha1"
	"github.com/pando-k8s/pando/internal/operator/quotas"
	"github.com/pando-k8s/pando/internal/tenancy"
)

// Options configures admission.
type Options struct {
	// Rules returns the rules in force.
	Rules func() *tenancy.Rules
	// Cascade allows deleting a namespace that has sub-namespaces.
	Cascade bool
	// Quotas enforces the SubtreeQuotas.
	Quotas *quotas.Gate
}

type validator struct {
	Options
	server       client.Client
	self         atomic.Pointer[string] // the operator's own user name, once known
	reservations reservations
}

// Register adds the webhooks to mux, at the paths that the manifests name. server must not read from a cache.
func Register(mux webhook.Server, server client.Client, opts Options) error {
	converter, err := newConverter(server.Scheme())
	if err != nil {
		return err
	}
	v := &validator{Options: opts, server: server}
	mux.Register("/convert", converter)
	mux.Register("/mutate-subnamespace", &webhook.Admission{Handler: admission.HandlerFunc(mutateSubNamespace)})
	mux.Register("/validate-subnamespace", &webhook.Admission{Handler: validatingHandler(v.validateSubNamespace)})
	mux.Register("/mutate-namespace", &webhook.Admission{Handler: admission.HandlerFunc(v.mutateNamespace)})
	mux.Register("/label-namespace", &webhook.Admission{Handler: admission.HandlerFunc(v.labelForQuota)})
	mux.Register("/validate-namespace", &webhook.Admission{Handler: validatingHandler(v.validateNamespaceAndQuotas)})
	mux.Register("/validate-source", &webhook.Admission{Handler: validatingHandler(v.validateSource)})
	mux.Register("/validate-subtreequota", &webhook.Admission{Handler: validatingHandler(v.validateQuota)})
	mux.Register("/validate-usage", &webhook.Admission{Handler: validatingHandler(v.validateUsage)})
	return nil
}

// deniedError denies a request. Any other error means that the request could not be validated.
type deniedError struct{ error }

func deny(reason error) error {
	if reason == nil {
		return nil
	}
	return deniedError{reason}
}

func validatingHandler(
	check func(context.Context, admission.Request) (warnings []string, err error),
) admission.Handler {
	return admission.HandlerFunc(func(ctx context.Context, req admission.Request) admission.Response {
		warnings, err := check(ctx, req)
		var answer answerError
		switch {
		case errors.As(err, &answer):
			return answer.response()
		case err == nil:
			return admission.Allowed("").WithWarnings(warnings...)
		case errors.As(err, &deniedError{}):
			return admission.Denied(err.Error())
		default:
			return admission.Errored(http.StatusInternalServerError, err)
		}
	})
}

func newConverter(scheme *runtime.Scheme) (http.Handler, error) {
	converter, err := conversion.NewHubSpokeConverter(&v2.SubNamespace{},
		conversion.NewSpokeConverter(&v1.SubNamespace{},
			func(_ context.Context, in *v2.SubNamespace, out *v1.SubNamespace) error { return tenancy.ToV1(in, out) },
			infallible(tenancy.FromV1)),
		conversion.NewSpokeConverter(&v2alpha1.SubNamespace{},
			infallible(tenancy.ToV2alpha1), infallible(tenancy.FromV2alpha1)),
	)(scheme)
	if err != nil {
		return nil, err
	}
	registry := conversion.NewRegistry()
	if err := registry.RegisterConverter(v2.GroupVersion.WithKind("SubNamespace").GroupKind(), converter); err != nil {
		return nil, err
	}
	return conversion.NewWebhookHandler(scheme, registry), nil
}

func infallible[In, Out any](convert func(In, Out)) func(context.Context, In, Out) error {
	return func(_ context.Context, in In, out Out) error {
		convert(in, out)
		return nil
	}
}
