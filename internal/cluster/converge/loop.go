package converge

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"time"

	"github.com/pando-k8s/pando/internal/cluster"
	"github.com/pando-k8s/pando/internal/cluster/converge/retry"
)

// World is what the loop observes and acts on. Do is called for several steps at once, and concurrently with Observe.
type World interface {
	Observe(ctx context.Context) (cluster.State, error)
	Do(ctx context.Context, step cluster.Step) error
}

// Progress is told what a run is doing, by one goroutine at a time.
type Progress interface {
	Started(step cluster.Step)
	Finished(step cluster.Step, took time.Duration, err error)
	// Waiting replaces the list of what the run waits for.
	Waiting(waits []cluster.Problem)
}

// NoteReceiver is a Progress that is also told what a step has worked around, before that step is Finished.
type NoteReceiver interface{ Noted(note cluster.Problem) }

// noteSource is a World whose steps leave such notes.
type noteSource interface{ takeNotes() []cluster.Problem }

// noteInterval is how often the notes of running steps are passed on.
const noteInterval = time.Second

// RunOptions configure Run.
type RunOptions struct {
	// Consent is asked before each step that destroys something.
	Consent func(cluster.Step) bool
	// Reviewed, if set, replaces Consent, and has to cover every step.
	Reviewed *cluster.Plan
	// Timeout is how long to wait for the cluster when there is nothing to do but wait.
	Timeout  time.Duration
	Progress Progress
}

const (
	// maxParallel bounds the running steps. Package transfer bounds those that use the uplink.
	maxParallel = 32
	// maxRepeats is how often one step may succeed in a run before it counts as having no effect.
	maxRepeats = 4
)

type outcome struct {
	step cluster.Step
	took time.Duration
	err  error
}

type loop struct {
	RunOptions
	spec     cluster.Spec
	op       cluster.Operation
	world    World
	running  map[string]cluster.Step // by subject
	outcomes chan outcome
	repeats  map[string]int
	failures []error
	// lastActivity is when a step last ran, this run's or another's.
	lastActivity time.Time
}

// Run takes steps until the world is as declared. Each starts as soon as it is safe, so hosts overlap.
// After a failure no step starts, and the running ones are waited for.
func Run(ctx context.Context, spec cluster.Spec, op cluster.Operation, world World, options RunOptions) error {
	l := &loop{
		RunOptions: options, spec: spec, op: op, world: world, lastActivity: time.Now(),
		running: map[string]cluster.Step{}, outcomes: make(chan outcome, maxParallel), repeats: map[string]int{},
	}
	for done := false; !done && len(l.failures) == 0; {
		var err error
		if done, err = l.iterate(ctx); err != nil {
			l.failures = append(l.failures, err)
		}
	}
	l.Progress.Waiting(nil)
	for len(l.running) > 0 {
		l.finish(<-l.outcomes)
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	return errors.Join(l.failures...)
}

// iterate observes, decides, starts what it can, and waits for something to change.
func (l *loop) iterate(ctx context.Context) (done bool, err error) {
	state, err := l.world.Observe(ctx)
	if err != nil {
		return false, err
	}
	others := stepsOfOtherRuns(state)
	decision := cluster.Decide(l.spec, l.op, l.withRunning(state))
	for _, step := range decision.Steps {
		if len(l.running) == maxParallel {
			break
		}
		if err := l.start(ctx, step); err != nil {
			return false, err
		}
	}
	switch {
	case len(l.running)+len(others) > 0:
		l.lastActivity = time.Now()
	case len(decision.Blockers) > 0:
		return false, &BlockedError{decision.Blockers}
	case len(decision.Waits) == 0:
		return true, nil
	case time.Since(l.lastActivity) > l.Timeout:
		return false, &TimeoutError{l.Timeout, decision.Waits}
	}
	waits := append(others, decision.Waits...)
	l.Progress.Waiting(waits)
	return false, l.pause(ctx, len(waits) > 0)
}

// withRunning adds this run's own steps to a state. A step stays in it until the loop has taken its
// outcome, so that no decision rests on an observation of a host from before its step ended.
func (l *loop) withRunning(state cluster.State) cluster.State {
	state.Hosts = maps.Clone(state.Hosts)
	for _, step := range l.running {
		if step.Addon != "" {
			state.ApplyingAddon = step.Addon
			continue
		}
		host := state.Hosts[step.Host]
		host.Running = step.Action
		state.Hosts[step.Host] = host
	}
	return state
}

func (l *loop) start(ctx context.Context, step cluster.Step) error {
	if l.Reviewed != nil {
		if difference := l.Reviewed.Uncovered(step); difference != "" {
			return fmt.Errorf("%w: %s", ErrNotReviewed, difference)
		}
	} else if step.Destroys != "" && !l.Consent(step) {
		return fmt.Errorf("%s would destroy %s, and %w", step, step.Destroys, ErrNotInPlan)
	}
	if l.repeats[step.String()]++; l.repeats[step.String()] > maxRepeats {
		return fmt.Errorf("%s does not last (%s); find what undoes it", step, step.Reason)
	}
	l.running[step.Subject()] = step
	l.Progress.Started(step)
	go func() {
		began := time.Now()
		err := l.world.Do(ctx, step)
		l.outcomes <- outcome{step, time.Since(began), err}
	}()
	return nil
}

// pause returns when steps have ended or, if poll is set, when it is time to observe again.
func (l *loop) pause(ctx context.Context, poll bool) error {
	var tick <-chan time.Time
	if poll {
		tick = time.After(retry.Interval)
	}
	for notes, waiting := time.Tick(noteInterval), true; waiting; {
		select {
		case o := <-l.outcomes:
			l.finish(o)
			waiting = false
		case <-tick:
			waiting = false
		case <-notes:
			l.passOnNotes()
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	for len(l.outcomes) > 0 {
		l.finish(<-l.outcomes)
	}
	return nil
}

func (l *loop) passOnNotes() {
	source, hasNotes := l.world.(noteSource)
	if receiver, wantsNotes := l.Progress.(NoteReceiver); hasNotes && wantsNotes {
		for _, note := range source.takeNotes() {
			receiver.Noted(note)
		}
	}
}

func (l *loop) finish(o outcome) {
	l.passOnNotes()
	delete(l.running, o.step.Subject())
	l.lastActivity = time.Now()
	l.Progress.Finished(o.step, o.took, o.err)
	if o.err != nil {
		l.failures = append(l.failures, fmt.Errorf("%s: %w", o.step, o.err))
	}
}
