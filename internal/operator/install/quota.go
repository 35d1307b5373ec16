package install

import (
	"context"
	"errors"
	"slices"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/pando-k8s/pando/apply"
	"github.com/pando-k8s/pando/internal/operator/names"
)

// The webhooks for new objects under a quota. The manifests have the rules of the first, and none for the second.
const (
	usageWebhook  = "usage.quota.pando.dev"
	countsWebhook = "counts.quota.pando.dev"
)

// SetCountedResources makes the API server ask the operator before it creates one of these resources under a quota.
// No others but those in the manifests then depend on the operator. It writes only what differs.
func (c *Cluster) SetCountedResources(ctx context.Context, resources []schema.GroupResource) (changed bool, err error) {
	installed := false
	route := func(config *admissionv1.ValidatingWebhookConfiguration) {
		usage, counts := findWebhook(config, usageWebhook), findWebhook(config, countsWebhook)
		if installed = usage != nil && counts != nil; installed {
			counts.Rules = createRules(resources, usage.Rules)
		}
	}
	changed, err = updateIfChanged(ctx, c.Typed, apply.ObjectID{Name: names.Webhooks}, route)
	if err == nil && !installed && len(resources) > 0 {
		err = errors.New("the webhooks for quotas are missing from ValidatingWebhookConfiguration " + names.Webhooks +
			"; install the operator again")
	}
	return changed, err
}

func findWebhook(config *admissionv1.ValidatingWebhookConfiguration, name string) *admissionv1.ValidatingWebhook {
	for i := range config.Webhooks {
		if config.Webhooks[i].Name == name {
			return &config.Webhooks[i]
		}
	}
	return nil
}

// createRules matches the creation of each resource that existing does not.
func createRules(
	resources []schema.GroupResource, existing []admissionv1.RuleWithOperations,
) (rules []admissionv1.RuleWithOperations) {
	for _, resource := range resources {
		if slices.ContainsFunc(existing, func(rule admissionv1.RuleWithOperations) bool {
			return slices.Contains(rule.APIGroups, resource.Group) && slices.Contains(rule.Resources, resource.Resource)
		}) {
			continue
		}
		rules = append(rules, admissionv1.RuleWithOperations{
			Operations: []admissionv1.OperationType{admissionv1.Create},
			Rule: admissionv1.Rule{
				APIGroups: []string{resource.Group}, APIVersions: []string{"*"}, Resources: []string{resource.Resource},
				Scope: new(admissionv1.NamespacedScope),
			},
		})
	}
	return rules
}
