package kubeapi

import (
	"context"
	"encoding/json"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/pando-k8s/pando/internal/cluster"
	"github.com/pando-k8s/pando/internal/cluster/converge/retry"
)

// rebootsName is the ConfigMap in kube-system that exists while hosts are being rebooted.
const rebootsName = "pando-reboots"

// Reboots returns the recorded reboots.
func (c *Client) Reboots(ctx context.Context) (reboots cluster.Reboots, err error) {
	err = c.readRecord(ctx, rebootsName, "bootIDs", &reboots)
	return reboots, err
}

// RecordReboots replaces the record of reboots, or deletes it if there are none.
func (c *Client) RecordReboots(ctx context.Context, reboots cluster.Reboots) error {
	data, err := json.Marshal(reboots)
	if err != nil {
		return err
	}
	return retry.Until(ctx, func() error {
		if len(reboots) > 0 {
			return c.writeRecord(ctx, rebootsName, "bootIDs", data)
		}
		err := c.clientset.CoreV1().ConfigMaps(metav1.NamespaceSystem).Delete(ctx, rebootsName, metav1.DeleteOptions{})
		if apierrors.IsNotFound(err) {
			return nil
		}
		return err
	})
}
