package release

import (
	"context"
	"fmt"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/pando-k8s/pando/internal/addon/history"
	"github.com/pando-k8s/pando/kube"
)

// ListSets is history.ListSets, with the charts and addons that have only hooks, and so a record but no parent.
func ListSets(ctx context.Context, client *kube.Client, namespace string) (_ []history.Listed, warning, _ error) {
	var recorded []history.Set
	options := kube.ListOptions{Namespace: namespace, FieldSelector: "type=" + recordType, MetadataOnly: true}
	for secret, err := range client.List(ctx, secrets, options) {
		if apierrors.IsForbidden(err) {
			break // The list of the parents reports it.
		} else if err != nil {
			return nil, nil, fmt.Errorf("list the releases: %w", err)
		}
		set := history.Set{Namespace: secret.GetNamespace()}
		set.Name = strings.TrimPrefix(secret.GetName(), setRecordPrefix)
		if name, isChart := strings.CutPrefix(secret.GetName(), recordPrefix); isChart {
			set.Name = SetPrefix + name
		} else if !set.IsAddon() {
			continue // The hooks of a kustomization have a record even if it has no set.
		}
		recorded = append(recorded, set)
	}
	return history.ListSets(ctx, client, namespace, recorded...)
}
