// Package sandbox runs a real control plane on loopback, without containers or root: etcd as a
// library, and kube-apiserver, kube-controller-manager and Pando's operator as child processes.
//
// Start runs one inside the calling process. Up and Down manage one that outlives the command.
package sandbox

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"k8s.io/client-go/rest"

	"github.com/pando-k8s/pando/internal/poll"
)

// startTimeout is generous, for a machine under load; a start takes a few seconds.
const startTimeout = 3 * time.Minute

// Options say where a control plane keeps its data and what it runs.
type Options struct {
	Dir string `json:"dir"`
	// APIServer and ControllerManager are the paths of the binaries. The latter may be empty, to run none.
	APIServer         string `json:"apiServer"`
	ControllerManager string `json:"controllerManager"`
	// Operator is the path of the pando binary that runs as the operator; empty runs none.
	Operator string `json:"operator"`
	// Disposable trades the data's safety in a power cut for speed.
	Disposable bool `json:"disposable"`
}

// Access says how to reach a sandbox as its administrator.
type Access struct {
	Config     *rest.Config
	Kubeconfig string
}

// Plane is a control plane that this process runs. It restarts a child that dies.
type Plane struct {
	Access
	folder folder
	store  *store
	// stops end the children, in the order of their starting.
	stops []func()
}

// Start returns when the control plane is ready. ctx bounds only the start; call Stop to end it.
func Start(ctx context.Context, opts Options) (*Plane, error) {
	f, err := newFolder(opts.Dir)
	if err != nil {
		return nil, err
	}
	if err := f.prepare(); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	for attempt := 1; ; attempt++ {
		p := &Plane{folder: f}
		err := p.start(ctx, opts)
		if err == nil {
			return p, nil
		}
		err = errors.Join(err, p.Stop())
		// Another program can take a port between our finding it free and the child's binding it.
		if attempt == 3 || !strings.Contains(err.Error(), "address already in use") {
			return nil, err
		}
	}
}

func (p *Plane) start(ctx context.Context, opts Options) error {
	f := p.folder
	if err := f.terminateChildren(); err != nil {
		return err
	}
	creds, err := f.issueCredentials()
	if err != nil {
		return err
	}
	if p.store, err = startStore(ctx, f, creds.etcd, opts.Disposable); err != nil {
		return err
	}
	ports, err := f.publish(ctx, creds)
	if err != nil {
		return err
	}
	p.Kubeconfig = f.kubeconfig()
	if p.Config, err = f.adminConfig(); err != nil {
		return err
	}
	probe, err := newProber(p.Config, ports)
	if err != nil {
		return err
	}
	for _, c := range f.components(opts, ports, p.store.url, probe) {
		started, err := f.startComponent(ctx, c)
		if err != nil && c.name == operatorName {
			return fmt.Errorf("%w\nto start the sandbox without it, add --no-operator", err)
		} else if err != nil {
			return err
		}
		stop := make(chan struct{})
		var keeper sync.WaitGroup
		keeper.Go(func() { f.keepRunning(c.program, started, stop) })
		p.stops = append(p.stops, func() { close(stop); keeper.Wait() })
	}
	return nil
}

// publish settles the ports, and writes them to the marker and the kubeconfigs.
func (f folder) publish(ctx context.Context, creds *credentials) (ports, error) {
	m, err := f.readMarker()
	if err != nil {
		return ports{}, err
	}
	p, err := m.Ports.free(ctx)
	if err != nil {
		return p, err
	}
	m.Ports = p
	return p, errors.Join(
		f.writeMarker(m),
		writeKubeconfig(f.kubeconfig(), p.APIServer, creds.caCert, creds.admin),
		writeKubeconfig(f.adminKubeconfig(), p.APIServer, creds.caCert, creds.admin),
		writeKubeconfig(f.controllersKubeconfig(), p.APIServer, creds.caCert, creds.controllers),
	)
}

func (f folder) startComponent(ctx context.Context, c component) (*child, error) {
	started, err := f.spawn(c.program)
	if err != nil {
		return nil, err
	}
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	err = poll.Until(ctx, pollInterval, func() error {
		select {
		case <-started.ended:
			err := fmt.Errorf("it stopped (%s)", started.cmd.ProcessState)
			fail(err)
			return err
		default:
			return c.ready(ctx)
		}
	})
	if err != nil {
		return nil, fmt.Errorf("start %s: %w%s", c.name, err, logTail(f.log(c.name)))
	}
	return started, nil
}

// keepRunning restarts a program whenever it ends, at most once a second, until stop is closed.
func (f folder) keepRunning(p program, current *child, stop <-chan struct{}) {
	pace := time.NewTicker(time.Second)
	defer pace.Stop()
	for {
		select {
		case <-current.ended:
		case <-stop:
			current.stop(p.grace)
			return
		}
		for current = nil; current == nil; {
			select {
			case <-pace.C:
			case <-stop:
				return
			}
			if f.terminate(p) == nil { // the rest of its process group
				current, _ = f.spawn(p) // tried again at the next tick
			}
		}
	}
}

// Stop ends the control plane and keeps its data.
func (p *Plane) Stop() error {
	for _, stop := range slices.Backward(p.stops) {
		stop()
	}
	err := p.folder.terminateChildren()
	if p.store != nil {
		p.store.stop()
	}
	return err
}

func (f folder) terminateChildren() error {
	var errs []error
	for _, child := range children() {
		errs = append(errs, f.terminate(child))
	}
	return errors.Join(errs...)
}
