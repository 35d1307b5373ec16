package kubeapi

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/pando-k8s/pando/internal/cluster"
)

// workloadState is all that a rollout changes: the data of a component's ConfigMap, and the template of its pods.
type workloadState struct {
	Config   map[string]string      `json:"config"`
	Template corev1.PodTemplateSpec `json:"template"`
}

// lastGoodName is the ConfigMap that holds a component's state from before its latest rollout.
// It is in the cluster, so that a run can roll back what an interrupted one began.
func lastGoodName(component cluster.Component) string {
	return recordName + "-last-good-" + string(component)
}

// SaveLastGood stores a component's ConfigMap and pod template in the cluster.
func (c *Client) SaveLastGood(ctx context.Context, component cluster.Component, w Workload) error {
	configMaps := c.clientset.CoreV1().ConfigMaps(metav1.NamespaceSystem)
	config, err := configMaps.Get(ctx, string(component), metav1.GetOptions{})
	var state *workloadState // nil if the component is not there
	if err == nil {
		state = &workloadState{Config: config.Data}
		state.Template, err = w.template(ctx, c)
	}
	if apierrors.IsNotFound(err) {
		state, err = nil, nil
	}
	if err != nil {
		return fmt.Errorf("save %s as it is: %w", component, err)
	}
	data, err := json.Marshal(state)
	if err != nil {
		return err
	}
	return c.writeRecord(ctx, lastGoodName(component), "state", data)
}

// RestoreLastGood puts back what SaveLastGood stored.
func (c *Client) RestoreLastGood(ctx context.Context, component cluster.Component, w Workload) error {
	var state *workloadState
	if err := c.readRecord(ctx, lastGoodName(component), "state", &state); err != nil {
		return err
	}
	if state == nil {
		return errors.New("no earlier state of it is known to work")
	}
	return c.setWorkload(ctx, component, w, *state)
}

func (c *Client) setWorkload(ctx context.Context, component cluster.Component, w Workload, state workloadState) error {
	setData := func(config *corev1.ConfigMap) { config.Data = state.Config }
	err := edit(ctx, c.clientset.CoreV1().ConfigMaps(metav1.NamespaceSystem), string(component), setData)
	if err != nil {
		return err
	}
	return w.setTemplate(ctx, c, state.Template)
}
