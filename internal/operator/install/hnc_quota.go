package install

import (
	"context"
	"errors"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/pando-k8s/pando/internal/tenancy/hnc"
)

// dropHNCQuotas deletes the ResourceQuotas that would keep each namespace at its subtree's old limit.
// It follows Pando's webhooks, so that no namespace is ever without a limit.
func (j *job) dropHNCQuotas(ctx context.Context) error {
	live, err := j.listAll(ctx, corev1.SchemeGroupVersion.WithKind("ResourceQuota"),
		client.MatchingLabels{hnc.LabelQuota: "true"})
	var steps []step
	for _, u := range live {
		if strings.HasPrefix(u.GetName(), hnc.QuotaName) && u.GetDeletionTimestamp() == nil {
			steps = append(steps, deletion(idOf(&u), "HNC's"))
		}
	}
	if err != nil || j.dryRun || len(steps) == 0 {
		return errors.Join(err, j.perform(ctx, steps...))
	}
	counted, err := j.countedResources(ctx)
	if err != nil {
		return err
	}
	if _, err := j.SetCountedResources(ctx, counted); err != nil {
		return err
	}
	return j.perform(ctx, steps...)
}
