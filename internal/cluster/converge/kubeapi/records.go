package kubeapi

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/pando-k8s/pando/internal/cluster"
	"github.com/pando-k8s/pando/internal/cluster/converge/retry"
)

const (
	// recordName is the ConfigMap in kube-system with the revisions of the components that run in the cluster.
	recordName   = "pando"
	recordFormat = "1"
)

// Revisions returns the recorded revisions of the components that run in the cluster.
func (c *Client) Revisions(ctx context.Context) (cluster.Revisions, error) {
	revisions := cluster.Revisions{}
	err := c.readRecord(ctx, recordName, "revisions", &revisions)
	return revisions, err
}

// RecordRevisions updates the revisions of some components. The hosts' lock excludes other writers.
func (c *Client) RecordRevisions(ctx context.Context, changed cluster.Revisions) error {
	return retry.Until(ctx, func() error {
		revisions, err := c.Revisions(ctx)
		if err != nil {
			return err
		}
		maps.Copy(revisions, changed)
		data, err := json.Marshal(revisions)
		if err != nil {
			return err
		}
		return c.writeRecord(ctx, recordName, "revisions", data)
	})
}

// writeRecord stores data under a key of a ConfigMap in kube-system, beside the version of its format.
func (c *Client) writeRecord(ctx context.Context, name, key string, data []byte) error {
	record := &corev1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{Name: name}, Data: map[string]string{"format": recordFormat, key: string(data)},
	}
	configMaps := c.clientset.CoreV1().ConfigMaps(metav1.NamespaceSystem)
	_, err := configMaps.Update(ctx, record, metav1.UpdateOptions{})
	if apierrors.IsNotFound(err) {
		_, err = configMaps.Create(ctx, record, metav1.CreateOptions{})
	}
	return err
}

// readRecord decodes what writeRecord wrote. If there is no such ConfigMap, into stays as it is.
func (c *Client) readRecord(ctx context.Context, name, key string, into any) error {
	record, err := c.clientset.CoreV1().ConfigMaps(metav1.NamespaceSystem).Get(ctx, name, metav1.GetOptions{})
	switch {
	case apierrors.IsNotFound(err):
		return nil
	case err == nil && record.Data["format"] != recordFormat:
		err = fmt.Errorf("its format %q is not one that this release of Pando reads", record.Data["format"])
	case err == nil:
		err = json.Unmarshal([]byte(record.Data[key]), into)
	}
	if err != nil {
		return fmt.Errorf("read ConfigMap kube-system/%s: %w", name, err)
	}
	return nil
}
