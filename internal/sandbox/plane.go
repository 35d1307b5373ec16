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
	// Disposable turns off fsync, so a power cut may damage the data.
	Disposable bool `json:"disposable"`
	// ConfigDigest identifies the config that the operator started with, if it has one. Supervise sets it.
	ConfigDigest string `json:"configDigest,omitempty"`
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
	etcd   *etcdServer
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
	if err := f.processes().terminateChildren(); err != nil {
		return err
	}
	creds, err := certStore(f.pki("")).issueCredentials()
	if err != nil {
		return err
	}
	if p.etcd, err = startEtcd(ctx, f, creds.etcd, opts.Disposable); err != nil {
		return err
	}
	ports, err := f.assignPorts(ctx, creds)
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
	for _, c := range f.components(opts, ports, p.etcd.url, probe) {
		started, err := f.processes().startComponent(ctx, c)
		if err != nil && c.name == operatorName {
			return fmt.Errorf("%w\nto start the sandbox without it, add --no-operator", err)
		} else if err != nil {
			return err
		}
		stop := make(chan struct{})
		var restarter sync.WaitGroup
		restarter.Go(func() { f.processes().keepRunning(c.program, started, stop) })
		p.stops = append(p.stops, func() { close(stop); restarter.Wait() })
	}
	return nil
}

// assignPorts picks the ports, and writes them to the metadata and the kubeconfigs.
func (f folder) assignPorts(ctx context.Context, creds *credentials) (ports, error) {
	m, err := f.readMetadata()
	if err != nil {
		return ports{}, err
	}
	p, err := m.Ports.free(ctx)
	if err != nil {
		return p, err
	}
	m.Ports = p
	return p, errors.Join(
		f.writeMetadata(m),
		writeKubeconfig(f.kubeconfig(), p.APIServer, creds.caCert, creds.admin),
		writeKubeconfig(f.adminKubeconfig(), p.APIServer, creds.caCert, creds.admin),
		writeKubeconfig(f.controllersKubeconfig(), p.APIServer, creds.caCert, creds.controllers),
	)
}

// Stop ends the control plane and keeps its data.
func (p *Plane) Stop() error {
	for _, stop := range slices.Backward(p.stops) {
		stop()
	}
	err := p.folder.processes().terminateChildren()
	if p.etcd != nil {
		p.etcd.stop()
	}
	return err
}
