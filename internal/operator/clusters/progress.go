package clusters

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/pando-k8s/pando/internal/cluster"
)

// progress reports a run in the status. It writes in the background, at most once a second, so that the run never
// waits for the management cluster. Until stop has returned, nothing else may use the status.
type progress struct {
	status  *status
	events  eventLog
	metrics *collector
	stopped chan struct{}
	writer  sync.WaitGroup

	mu               sync.Mutex
	pending, running []cluster.Step
	waits            []cluster.Problem
	reviewed, began  bool
}

func startProgress(ctx context.Context, status *status, events eventLog, metrics *collector) *progress {
	p := &progress{status: status, events: events, metrics: metrics, stopped: make(chan struct{})}
	p.writer.Go(func() {
		for tick := time.Tick(time.Second); ; {
			select {
			case <-tick:
				p.write(ctx)
			case <-p.stopped:
				return
			}
		}
	})
	return p
}

func (p *progress) write(ctx context.Context) {
	p.mu.Lock()
	p.status.CurrentSteps = toSteps(p.running)
	names := make([]string, len(p.running))
	for i, step := range p.running {
		names[i] = step.String()
	}
	message := strings.Join(names, ", ")
	if message == "" {
		message = list(p.waits)
	}
	if p.reviewed {
		p.status.setPlan(p.pending)
	}
	p.mu.Unlock()
	if message == "" {
		return
	}
	if err := p.status.write(ctx, waiting(reasonApplying, message)); err != nil && ctx.Err() == nil {
		p.events.Error(err, "cannot report the run's progress")
	}
}

// stop reports whether any step was started.
func (p *progress) stop() bool {
	close(p.stopped)
	p.writer.Wait()
	p.status.CurrentSteps = nil
	if p.reviewed {
		p.status.setPlan(p.pending)
	}
	return p.began
}

func (p *progress) setPlan(steps []cluster.Step) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.pending, p.reviewed = slices.Clone(steps), true
}

func (p *progress) Started(step cluster.Step) {
	p.events.Info("started "+step.String(), "because", step.Reason)
	p.mu.Lock()
	defer p.mu.Unlock()
	p.pending, p.running, p.began = without(p.pending, step), append(p.running, step), true
}

func (p *progress) Finished(step cluster.Step, took time.Duration, err error) {
	p.metrics.countStep(step.Action, err)
	if err == nil {
		note := fmt.Sprintf("%s took %s (%s)", step, took.Round(100*time.Millisecond), step.Reason)
		p.events.record(corev1.EventTypeNormal, "StepDone", step.String(), note)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.running = without(p.running, step)
}

func (p *progress) Waiting(waits []cluster.Problem) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.waits = waits
}

func without(steps []cluster.Step, step cluster.Step) []cluster.Step {
	same := func(s cluster.Step) bool { return s.Action == step.Action && s.Subject() == step.Subject() }
	if i := slices.IndexFunc(steps, same); i >= 0 {
		return slices.Delete(steps, i, i+1)
	}
	return steps
}
