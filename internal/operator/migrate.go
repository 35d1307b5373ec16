package operator

import (
	"context"
	"fmt"
	"slices"
	"time"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	v2 "github.com/pando-k8s/pando/api/tenancy/v2"
	"github.com/pando-k8s/pando/internal/operator/names"
)

// migrate rewrites every SubNamespace as v2, and then updates the CRD's storedVersions.
// It retries until it is done, and waits before each try, since API servers are slow to use a new storage version.
func migrate(ctx context.Context, server client.Client) {
	_ = wait.PollUntilContextCancel(ctx, 3*time.Second, false, func(ctx context.Context) (bool, error) {
		err := migrateOnce(ctx, server)
		if err != nil && ctx.Err() == nil {
			log.FromContext(ctx).Error(err, "cannot migrate the stored SubNamespaces; retrying")
		}
		return err == nil, nil
	})
}

func migrateOnce(ctx context.Context, server client.Client) error {
	crd := &apiextensionsv1.CustomResourceDefinition{}
	if err := server.Get(ctx, client.ObjectKey{Name: names.SubNamespaceCRD}, crd); err != nil {
		return client.IgnoreNotFound(err)
	}
	current := []string{v2.GroupVersion.Version}
	if slices.Equal(crd.Status.StoredVersions, current) {
		return nil
	}
	subs := &v2.SubNamespaceList{}
	if err := server.List(ctx, subs); err != nil {
		return err
	}
	for _, sub := range subs.Items {
		// The server stores the result of a patch in the current version, even if the patch is empty.
		err := server.Patch(ctx, &sub, client.RawPatch(types.MergePatchType, []byte("{}")))
		if client.IgnoreNotFound(err) != nil {
			return fmt.Errorf("rewrite SubNamespace %s/%s: %w", sub.Namespace, sub.Name, err)
		}
	}
	crd.Status.StoredVersions = current
	if err := server.Status().Update(ctx, crd); err != nil {
		return err
	}
	log.FromContext(ctx).Info("migrated the stored SubNamespaces", "count", len(subs.Items))
	return nil
}
