package kubeapi

import (
	"context"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/tools/pager"

	"github.com/pando-k8s/pando/internal/cluster/converge/retry"
)

// parallelRewrites hides the round trips over SSH, and leaves the API server room for others.
const parallelRewrites = 8

// RewriteSecrets has the API server store every Secret again that it did not encrypt with its present key.
// Their data does not leave the cluster. The timeout is for each request, since there may be any number.
func (c *Client) RewriteSecrets(ctx context.Context, timeout time.Duration) error {
	client, err := metadata.NewForConfig(c.config)
	if err != nil {
		return err
	}
	secrets := client.Resource(corev1.SchemeGroupVersion.WithResource("secrets"))
	persist := func(ctx context.Context, request func(context.Context) error) error {
		ctx, cancel := context.WithTimeout(ctx, timeout)
		defer cancel()
		return retry.Until(ctx, func() error { return permanentIfRefused(request(ctx)) })
	}
	// All names are listed first, because a list cannot be continued for long.
	var names []types.NamespacedName
	pages := pager.New(func(ctx context.Context, options metav1.ListOptions) (page runtime.Object, err error) {
		err = persist(ctx, func(ctx context.Context) (err error) {
			page, err = secrets.List(ctx, options)
			return err
		})
		return page, err
	})
	err = pages.EachListItem(ctx, metav1.ListOptions{}, func(object runtime.Object) error {
		secret := object.(metav1.Object)
		names = append(names, types.NamespacedName{Namespace: secret.GetNamespace(), Name: secret.GetName()})
		return nil
	})
	if err != nil {
		return fmt.Errorf("list Secrets: %w", err)
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallelRewrites)
	for _, name := range names {
		group.Go(func() error {
			// An empty patch changes nothing, and cannot undo what another writer has just done.
			err := persist(ctx, func(ctx context.Context) error {
				_, err := secrets.Namespace(name.Namespace).Patch(ctx, name.Name, types.MergePatchType, []byte("{}"),
					metav1.PatchOptions{})
				return unlessNotFound(err)
			})
			if err != nil {
				return fmt.Errorf("rewrite Secret %s: %w", name, err)
			}
			return nil
		})
	}
	return group.Wait()
}

// permanentIfRefused stops the retries of a request that the API server has understood and refused.
func permanentIfRefused(err error) error {
	if apierrors.IsInvalid(err) || apierrors.IsForbidden(err) || apierrors.IsBadRequest(err) ||
		apierrors.IsResourceExpired(err) {
		return retry.Permanent(err)
	}
	return err
}

func (c *Client) tokenSecrets(ctx context.Context) ([]corev1.Secret, error) {
	options := metav1.ListOptions{FieldSelector: "type=" + string(corev1.SecretTypeServiceAccountToken)}
	list, err := c.clientset.CoreV1().Secrets("").List(ctx, options)
	if err != nil {
		return nil, fmt.Errorf("list the Secrets that hold tokens: %w", err)
	}
	return list.Items, nil
}

// TokenSecrets names the Secrets that hold a ServiceAccount's token.
func (c *Client) TokenSecrets(ctx context.Context) (names []string, err error) {
	secrets, err := c.tokenSecrets(ctx)
	for _, secret := range secrets {
		names = append(names, "Secret "+secret.Namespace+"/"+secret.Name)
	}
	return names, err
}

// ReissueTokens has the controller manager give a new token to each of those Secrets whose own is not current,
// and waits until all have one.
func (c *Client) ReissueTokens(ctx context.Context, current func(token string) bool) error {
	return retry.Until(ctx, func() error {
		secrets, pending := c.tokenSecrets(ctx)
		for _, secret := range secrets {
			name, token := secret.Namespace+"/"+secret.Name, secret.Data[corev1.ServiceAccountTokenKey]
			if current(string(token)) {
				continue
			}
			pending = fmt.Errorf("the controller manager has not given Secret %s a new token", name)
			if len(token) == 0 {
				continue
			}
			delete(secret.Data, corev1.ServiceAccountTokenKey)
			_, err := c.clientset.CoreV1().Secrets(secret.Namespace).Update(ctx, &secret, metav1.UpdateOptions{})
			if unlessNotFound(err) != nil {
				return permanentIfRefused(fmt.Errorf("remove the old token from Secret %s: %w", name, err))
			}
		}
		return pending
	})
}
