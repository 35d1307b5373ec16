package webhooks

import (
	"context"
	"fmt"

	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"

	v2 "github.com/pando-k8s/pando/api/tenancy/v2"
	"github.com/pando-k8s/pando/internal/tenancy"
)

type attributes = authorizationv1.ResourceAttributes

func onSubNamespaces(verb, namespace string) attributes {
	return attributes{Verb: verb, Group: v2.GroupVersion.Group, Resource: "subnamespaces", Namespace: namespace}
}

func onNamespace(verb, name string) attributes {
	return attributes{Verb: verb, Resource: "namespaces", Namespace: name, Name: name}
}

// authorize requires permission at the other end of every link that a change adds or removes.
// Adding one copies that side's Secrets here, and removing one drops its policy.
func (v *validator) authorize(
	ctx context.Context, user authenticationv1.UserInfo, namespaces *hierarchy, old, ns *tenancy.Namespace,
) error {
	if tenancy.Relinked(old, ns) {
		if err := v.authorizeLink(ctx, user, ns, "create", "put %s below %s"); err != nil {
			return err
		}
		left, err := namespaces.load(ctx, old.Upstream())
		if err != nil {
			return err
		}
		if left != nil {
			if err := v.authorizeLink(ctx, user, old, "delete", "take %s away from %s"); err != nil {
				return err
			}
		}
	}
	for _, orphan := range tenancy.Adopted(namespaces, old, ns) {
		reason := fmt.Errorf("%s may not make %s a parent or a template: "+
			"other namespaces still name it, and that requires permission to update them", user.Username, ns.Name)
		err := v.require(ctx, user, reason, onNamespace("update", orphan), onNamespace("patch", orphan))
		if err != nil {
			return err
		}
	}
	return nil
}

// authorizeLink requires permission to create or delete SubNamespaces in the namespace above ns.
// For a template, the verb "use" is enough too.
func (v *validator) authorizeLink(
	ctx context.Context, user authenticationv1.UserInfo, ns *tenancy.Namespace, verb, act string,
) error {
	above := ns.Upstream()
	if above == "" {
		return nil
	}
	reason := fmt.Errorf("%s may not %s: that requires permission to %s SubNamespaces in %s",
		user.Username, fmt.Sprintf(act, ns.Name, above), verb, above)
	if ns.Parent() != "" {
		return v.require(ctx, user, reason, onSubNamespaces(verb, above))
	}
	reason = fmt.Errorf("%w, or the ClusterRole pando-template-user bound there", reason)
	return v.require(ctx, user, reason, onSubNamespaces(verb, above), onNamespace("use", above))
}

// require denies the request with reason unless user has one of the permissions.
func (v *validator) require(
	ctx context.Context, user authenticationv1.UserInfo, reason error, anyOf ...attributes,
) error {
	if allowed, err := v.allowed(ctx, user, anyOf...); allowed || err != nil {
		return err
	}
	return deny(reason)
}

func (v *validator) allowed(ctx context.Context, user authenticationv1.UserInfo, anyOf ...attributes) (bool, error) {
	extra := map[string]authorizationv1.ExtraValue{}
	for key, values := range user.Extra {
		extra[key] = authorizationv1.ExtraValue(values)
	}
	for _, permission := range anyOf {
		review := &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
			User: user.Username, UID: user.UID, Groups: user.Groups, Extra: extra, ResourceAttributes: &permission,
		}}
		if err := v.server.Create(ctx, review); err != nil {
			return false, fmt.Errorf("check the permissions of %s: %w", user.Username, err)
		}
		if review.Status.Allowed {
			return true, nil
		}
	}
	return false, nil
}
