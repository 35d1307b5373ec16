package converge

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/pando-k8s/pando/internal/cluster"
	"github.com/pando-k8s/pando/internal/cluster/host"
)

const (
	// recordName is the ConfigMap in kube-system with the revisions of the components that live in the cluster.
	recordName   = "pando"
	recordFormat = "1"
	// revisionAnnotation on kube-proxy's pods makes them restart when only their ConfigMap changes.
	revisionAnnotation = "pando.dev/revision"
	// kubeProxyProbation keeps a rollout from going past a pod that is about to crash: kube-proxy has no probe.
	kubeProxyProbation = 3
)

func (a *api) revisions(ctx context.Context) (cluster.Revisions, error) {
	revisions := cluster.Revisions{}
	err := a.readRecord(ctx, recordName, "revisions", &revisions)
	return revisions, err
}

// record notes the revisions of some components. The hosts' lock keeps other writers away.
func (a *api) record(ctx context.Context, changed cluster.Revisions) error {
	return retryUntilDone(ctx, func() error {
		revisions, err := a.revisions(ctx)
		if err != nil {
			return err
		}
		maps.Copy(revisions, changed)
		data, err := json.Marshal(revisions)
		if err != nil {
			return err
		}
		return a.writeRecord(ctx, recordName, "revisions", data)
	})
}

// writeRecord makes a ConfigMap in kube-system hold data under a key, beside the version of its format.
func (a *api) writeRecord(ctx context.Context, name, key string, data []byte) error {
	record := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: name}, Data: map[string]string{"format": recordFormat, key: string(data)}}
	configMaps := a.CoreV1().ConfigMaps(metav1.NamespaceSystem)
	_, err := configMaps.Update(ctx, record, metav1.UpdateOptions{})
	if apierrors.IsNotFound(err) {
		_, err = configMaps.Create(ctx, record, metav1.CreateOptions{})
	}
	return err
}

// readRecord decodes what writeRecord wrote. If there is no such ConfigMap, into stays as it is.
func (a *api) readRecord(ctx context.Context, name, key string, into any) error {
	record, err := a.CoreV1().ConfigMaps(metav1.NamespaceSystem).Get(ctx, name, metav1.GetOptions{})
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

// change records that a component in the cluster is being changed, changes it, and records the outcome.
// If the component has pods, they are saved first, unless an earlier change did not finish: they are then not known to work.
func (s *Connection) change(ctx context.Context, step cluster.Step, pods workload, act func(*api) (rolledBack bool, err error)) error {
	c := step.Components[0]
	var before cluster.Settings
	var client *api
	err := s.withAPI(ctx, func(ctx context.Context, api *api) error {
		revisions, err := api.revisions(ctx)
		if err != nil {
			return err
		}
		client, before = api, maps.Clone(revisions[c])
		if pods != nil && before[cluster.UnfinishedKey] == "" {
			if err := api.saveLastGood(ctx, c, pods); err != nil {
				return err
			}
		}
		delete(before, cluster.UnfinishedKey)
		intent := cluster.Settings{cluster.UnfinishedKey: "true"}
		maps.Copy(intent, before)
		return api.record(ctx, cluster.Revisions{c: intent})
	})
	if err != nil {
		return err
	}
	outcome := step.Revisions
	rolledBack, failure := act(client)
	if rolledBack {
		outcome = cluster.Revisions{c: before}
	} else if failure != nil {
		return failure
	}
	return errors.Join(failure, s.withAPI(ctx, func(ctx context.Context, api *api) error { return api.record(ctx, outcome) }))
}

// publish uploads kubeadm's and the kubelet's configuration, and brings the rules for joining up to date.
func (s *Connection) publish(ctx context.Context, h *hostConn, step cluster.Step, seen *host.Observation) error {
	return s.change(ctx, step, nil, func(*api) (bool, error) {
		return false, h.RunPhases(ctx, step, seen, "upload-config all", "bootstrap-token --skip-token-print")
	})
}

// rollOut updates kube-proxy or CoreDNS a pod at a time, and puts the old pods back if a new one does not work.
func (s *Connection) rollOut(ctx context.Context, h *hostConn, step cluster.Step, seen *host.Observation) error {
	c := step.Components[0]
	var w workload = kubeProxy{revision: cluster.Digest(step.Revisions), render: func() ([]byte, error) { return h.KubeProxyManifests(ctx, seen) }}
	if c == cluster.CoreDNS {
		w = coreDNS{apply: func() error { return h.RunPhases(ctx, step, seen, "addon coredns") }}
	}
	return s.change(ctx, step, w, func(api *api) (bool, error) {
		if err := w.update(ctx, api); err != nil {
			return false, err
		}
		failure := s.awaitRollout(ctx, api, w)
		if failure == nil || ctx.Err() != nil {
			return false, failure
		}
		if err := api.restoreLastGood(ctx, c, w); err != nil {
			return false, fmt.Errorf("%w\n%s was not rolled back: %w; correct the spec, and apply again", failure, c, err)
		}
		return true, fmt.Errorf("%w\n%s was rolled back; correct the spec, and apply again", failure, c)
	})
}

// awaitRollout gives up when no pod has come further for a while, or a new one keeps crashing.
func (s *Connection) awaitRollout(ctx context.Context, api *api, w workload) error {
	for moved, furthest := time.Now(), int32(0); ; {
		p, err := w.progress(ctx, api)
		if err == nil && p.done {
			return nil
		}
		if p.updated > furthest {
			moved, furthest = time.Now(), p.updated
		}
		if err := api.crashingPod(ctx, w.selector(), p.template); err != nil {
			return err
		}
		if time.Since(moved) > s.options.Timeout {
			return errors.Join(fmt.Errorf("the rollout is stuck with %d pods new and %d available; see the pods with label %s in kube-system",
				p.updated, p.available, w.selector()), err)
		}
		if err := sleep(ctx); err != nil {
			return err
		}
	}
}

// crashingPod returns an error with the log of a pod that was made from template, and keeps crashing.
func (a *api) crashingPod(ctx context.Context, selector string, template *corev1.PodTemplateSpec) error {
	if template == nil {
		return nil
	}
	pods := a.CoreV1().Pods(metav1.NamespaceSystem)
	list, err := pods.List(ctx, metav1.ListOptions{LabelSelector: selector, ResourceVersion: "0"})
	if err != nil {
		return nil //nolint:nilerr // no news: the rollout's own progress decides
	}
	for _, pod := range list.Items {
		current := pod.DeletionTimestamp == nil && pod.Spec.Containers[0].Image == template.Spec.Containers[0].Image &&
			pod.Annotations[revisionAnnotation] == template.Annotations[revisionAnnotation]
		for _, status := range pod.Status.ContainerStatuses {
			if current && status.RestartCount >= crashesToFail && status.State.Running == nil {
				log, _ := pods.GetLogs(pod.Name, &corev1.PodLogOptions{TailLines: new(int64(8))}).DoRaw(ctx)
				return fmt.Errorf("pod %s on %s keeps crashing\nits log:\n%s", pod.Name, pod.Spec.NodeName, log)
			}
		}
	}
	return nil
}
