package converge

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/pando-k8s/pando/internal/cluster"
	"github.com/pando-k8s/pando/internal/cluster/host"
	"github.com/pando-k8s/pando/internal/cluster/ssh"
)

const (
	// crashesToFail allows for the one crash of a component that starts before what it needs.
	crashesToFail = 2
	// kubeletProbation is how long a kubelet must stay up. It checks some of its settings only after it has begun to serve.
	kubeletProbation = 4 * time.Second
)

func (s *Connection) snapshot(ctx context.Context, h *hostConn) error {
	client, err := s.etcdOf(s.currentGateway())
	if err != nil {
		return err
	}
	return h.SaveSnapshot(ctx, func(out io.Writer) error { return client.Snapshot(ctx, out) })
}

// updateControlPlane restarts static pods as declared, and rolls them back unless they become healthy.
func (s *Connection) updateControlPlane(ctx context.Context, h *hostConn, step cluster.Step, seen *host.Observation) error {
	trial, err := h.TryControlPlane(ctx, step, seen)
	if trial == nil {
		return err
	}
	for _, name := range step.Restarts {
		c := cluster.Component(name)
		if err == nil {
			err = s.awaitPod(ctx, h, trial, c)
		}
		if err == nil && c == cluster.Etcd {
			err = trial.KeepEtcd(ctx)
		}
	}
	return s.conclude(ctx, h, trial, err, func(ctx context.Context) error { return s.probe(ctx, h, cluster.APIServer) })
}

// conclude keeps a trial that went well, and rolls back one that did not. One that was cut short stays for the next run.
func (s *Connection) conclude(ctx context.Context, h *hostConn, trial *host.Update, failure error, healthy func(context.Context) error) error {
	switch {
	case failure == nil:
		return trial.Keep(ctx)
	case ctx.Err() != nil || errors.Is(failure, ssh.ErrUnreachable):
		return failure
	}
	err := trial.RollBack(ctx)
	if err == nil {
		ctx, cancel := context.WithTimeout(ctx, s.options.Timeout)
		defer cancel()
		err = retryUntilDone(ctx, func() error { return healthy(ctx) })
	}
	if err != nil {
		return fmt.Errorf("%w\nrolling %s back did not help either: %w", failure, h.Host.Name, err)
	}
	return fmt.Errorf("%w\n%s was rolled back, and works as before; correct the spec, and apply again", failure, h.Host.Name)
}

// awaitPod waits until a static pod is healthy, or keeps crashing. Its error ends with the pod's log.
func (s *Connection) awaitPod(ctx context.Context, h *hostConn, trial *host.Update, c cluster.Component) error {
	bounded, cancel := context.WithTimeout(ctx, s.options.Timeout)
	defer cancel()
	var logs []string // one for each start
	err := retryUntilDone(bounded, func() error {
		unhealthy := s.probe(bounded, h, c)
		if unhealthy == nil {
			return nil
		}
		current, err := trial.Logs(bounded, c)
		for _, log := range current {
			if !slices.Contains(logs, log) {
				logs = append(logs, log)
			}
		}
		if len(logs) > crashesToFail {
			return permanentError{errors.New("it keeps crashing")}
		}
		return errors.Join(unhealthy, err)
	})
	switch {
	case err == nil:
		return nil
	case len(logs) == 0:
		return s.withLogs(ctx, h, fmt.Errorf("%s did not start: %w", c, err))
	}
	// The latest start may have only just begun, and the one before has run into the fault.
	tail := cmp.Or(trial.Tail(ctx, logs[max(0, len(logs)-2)]), trial.Tail(ctx, logs[len(logs)-1]))
	return fmt.Errorf("%s did not become healthy: %w\nits log:\n%s", c, err, tail)
}

// probe says why a component of a host is not healthy, if it is not.
func (s *Connection) probe(ctx context.Context, h *hostConn, c cluster.Component) error {
	switch c {
	case cluster.Etcd:
		client, err := s.etcdOf(h)
		if err == nil {
			_, err = client.Members(ctx) // which takes a member that has caught up with a quorum
		}
		return err
	case cluster.APIServer:
		api, err := s.apiOf(h)
		if err == nil {
			err = api.ready(ctx)
		}
		return err
	case cluster.Kubelet:
		return healthz(ctx, h, "http://"+s.Kubeadm.KubeletHealth+"/healthz")
	case cluster.HAProxy:
		return healthz(ctx, h, "https://"+s.Kubeadm.Endpoint+"/readyz")
	}
	port := map[cluster.Component]string{cluster.ControllerManager: ":10257/healthz", cluster.Scheduler: ":10259/healthz"}[c]
	err := healthz(ctx, h, "https://127.0.0.1"+port)
	if err != nil && healthz(ctx, h, "https://"+s.lastSeen(h).State.IP.String()+port) == nil {
		return nil // the spec binds it to the host's address
	}
	return err
}

func healthz(ctx context.Context, h *hostConn, url string) error {
	ctx, cancel := context.WithTimeout(ctx, readyTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return err
	}
	// These servers sign their own certificates. SSH has vouched for the host, and the request carries no secret.
	transport := &http.Transport{DialContext: h.Conn.DialContext, TLSClientConfig: &tls.Config{InsecureSkipVerify: true}, DisableKeepAlives: true}
	response, err := transport.RoundTrip(request)
	if errors.Is(err, ssh.ErrNoForwarding) {
		return nil // a worker need not allow it; its Node tells enough
	}
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("%s answers %s", request.URL.Path, response.Status)
	}
	return nil
}

// updateNode drains a node if the step says so, and updates its kubelet and its other programs, or rolls that back.
func (s *Connection) updateNode(ctx context.Context, h *hostConn, step cluster.Step, seen *host.Observation) error {
	s.mu.Lock()
	s.gateway = cmp.Or(s.gateway, h) // with no API server up, this is a control plane that resumes its own update
	s.mu.Unlock()
	wasReady := false
	err := s.withAPI(ctx, func(ctx context.Context, api *api) error {
		if node, err := api.CoreV1().Nodes().Get(ctx, step.Host, metav1.GetOptions{}); err == nil {
			wasReady = describeNode(node).Ready
		}
		if !step.Drains {
			return nil
		}
		return api.drain(ctx, step.Host)
	})
	if err != nil {
		return err
	}
	trial, err := h.TryNode(ctx, step, seen)
	if trial == nil {
		return err
	}
	restarted := restartedBesideKubelet(s.Spec, h.Host, step)
	if err == nil {
		err = s.awaitHealthy(ctx, h, restarted...)
	}
	if err == nil {
		err = s.awaitKubelet(ctx, h, trial, wasReady)
	}
	err = s.conclude(ctx, h, trial, s.withLogs(ctx, h, err), func(ctx context.Context) error {
		return s.awaitHealthy(ctx, h, append(restarted, cluster.Kubelet)...)
	})
	if ctx.Err() != nil || err != nil && s.probe(ctx, h, cluster.Kubelet) != nil {
		return err
	}
	// Updated or rolled back, the node takes pods again.
	return errors.Join(err, s.withAPI(ctx, func(ctx context.Context, api *api) error { return api.label(ctx, h.Host) }))
}

// restartedBesideKubelet lists what must be healthy again after the update of a node, or after its rollback.
func restartedBesideKubelet(spec cluster.Spec, h *cluster.Host, step cluster.Step) []cluster.Component {
	var restarted []cluster.Component
	if step.RestartsPods && h.ControlPlane {
		restarted = slices.DeleteFunc(cluster.StaticPods(), func(c cluster.Component) bool { return spec.Revisions[c] == nil })
	}
	if slices.Contains(step.Components, cluster.HAProxy) {
		restarted = append(restarted, cluster.HAProxy)
	}
	return restarted
}

func (s *Connection) awaitHealthy(ctx context.Context, h *hostConn, components ...cluster.Component) error {
	ctx, cancel := context.WithTimeout(ctx, s.options.Timeout)
	defer cancel()
	for _, c := range components {
		if err := retryUntilDone(ctx, func() error { return s.probe(ctx, h, c) }); err != nil {
			return fmt.Errorf("%s did not become healthy: %w", c, err)
		}
	}
	return nil
}

func (s *Connection) awaitKubelet(ctx context.Context, h *hostConn, trial *host.Update, wasReady bool) error {
	return s.withAPI(ctx, func(ctx context.Context, api *api) error {
		upSince, crashes := time.Now(), 0
		return retryUntilDone(ctx, func() error {
			count, err := trial.KubeletCrashes(ctx)
			if err != nil {
				return err
			}
			if count > crashesToFail {
				return permanentError{errors.New("the kubelet keeps crashing")}
			}
			if err := s.probe(ctx, h, cluster.Kubelet); err != nil || count > crashes {
				upSince, crashes = time.Now(), count
				return errors.Join(errors.New("the kubelet is not healthy"), err)
			}
			current, err := api.CoreV1().Nodes().Get(ctx, h.Host.Name, metav1.GetOptions{})
			if err != nil {
				return err
			}
			switch node := describeNode(current); {
			case wasReady && !node.Ready:
				return fmt.Errorf("its Node is not Ready: %s", node.NotReadyReason)
			case node.Version != s.Spec.Version:
				return fmt.Errorf("its kubelet is still at %s", node.Version)
			case time.Since(upSince) < kubeletProbation:
				return errors.New("the kubelet has only just started")
			}
			return nil
		})
	})
}
