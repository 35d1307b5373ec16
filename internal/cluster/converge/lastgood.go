package converge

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
func lastGoodName(c cluster.Component) string { return recordName + "-last-good-" + string(c) }

func (a *api) saveLastGood(ctx context.Context, c cluster.Component, w workload) error {
	configMaps := a.CoreV1().ConfigMaps(metav1.NamespaceSystem)
	config, err := configMaps.Get(ctx, string(c), metav1.GetOptions{})
	var state *workloadState // nil if the component is not there
	if err == nil {
		state = &workloadState{Config: config.Data}
		state.Template, err = w.template(ctx, a)
	}
	if apierrors.IsNotFound(err) {
		state, err = nil, nil
	}
	if err != nil {
		return fmt.Errorf("save %s as it is: %w", c, err)
	}
	data, err := json.Marshal(state)
	if err != nil {
		return err
	}
	return a.writeRecord(ctx, lastGoodName(c), "state", data)
}

func (a *api) restoreLastGood(ctx context.Context, c cluster.Component, w workload) error {
	var state *workloadState
	if err := a.readRecord(ctx, lastGoodName(c), "state", &state); err != nil {
		return err
	}
	if state == nil {
		return errors.New("no earlier state of it is known to work")
	}
	return a.setWorkload(ctx, c, w, *state)
}

func (a *api) setWorkload(ctx context.Context, c cluster.Component, w workload, state workloadState) error {
	err := edit(ctx, a.CoreV1().ConfigMaps(metav1.NamespaceSystem), string(c), func(config *corev1.ConfigMap) { config.Data = state.Config })
	if err != nil {
		return err
	}
	return w.setTemplate(ctx, a, state.Template)
}
