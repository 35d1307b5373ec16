package converge

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/pando-k8s/pando/api/v1alpha1"
	"github.com/pando-k8s/pando/internal/cluster"
	"github.com/pando-k8s/pando/internal/cluster/converge/kubeapi"
	"github.com/pando-k8s/pando/internal/cluster/export"
	"github.com/pando-k8s/pando/internal/cluster/host"
	"github.com/pando-k8s/pando/internal/cluster/ssh"
)

// ExportRequest says where to find a cluster.
type ExportRequest struct {
	// Address is that of any one node. SSH applies to all hosts.
	Address string
	SSH     v1alpha1.SSH
	// Name, if set, is for a cluster that Pando does not manage.
	Name string
}

// Export returns the Cluster that a running cluster already is. It takes no lock, and changes nothing.
// Of the options, it uses the dialer and the timeout.
func Export(ctx context.Context, request ExportRequest, options Options) (*export.Result, error) {
	found, err := (&finder{request, options.Dialer}).find(ctx)
	if err != nil {
		return nil, err
	}
	draft, err := export.Convert(found, cluster.State{})
	if err != nil {
		return nil, err
	}
	options.Operation = cluster.Operation{Adopt: !draft.Managed}
	state, err := observeOnce(ctx, draft.Resolved, options)
	if err != nil {
		return nil, err
	}
	if !state.Available {
		return nil, errors.New("the cluster does not answer: " + state.UnavailableReason)
	}
	result, err := export.Convert(found, state)
	if err != nil {
		return nil, err
	}
	if state, err = observeOnce(ctx, result.Resolved, options); err != nil {
		return nil, err
	}
	result.AddPlan(cluster.Preview(result.Resolved.Spec, options.Operation, state))
	return result, nil
}

func observeOnce(ctx context.Context, resolved *host.ResolvedSpec, options Options) (cluster.State, error) {
	conn, err := Connect(ctx, resolved, options)
	if err != nil {
		return cluster.State{}, err
	}
	defer conn.Close()
	return conn.Observe(ctx)
}

// finder goes from one address to all the hosts of a cluster.
type finder struct {
	ExportRequest
	dialer *ssh.Dialer
}

func (f *finder) find(ctx context.Context) (found export.Found, _ error) {
	conn, entry, err := f.open(ctx, f.Address)
	if err != nil {
		return found, err
	}
	defer conn.Close()
	controlPlane := entry
	if len(entry.Setup.Kubeconfig) == 0 {
		if conn, controlPlane, err = f.openControlPlane(ctx, entry); err != nil {
			return found, err
		}
		defer conn.Close()
	}
	found = export.Found{Name: f.Name, SSH: f.SSH}
	if err := readCluster(ctx, conn, controlPlane, entry, &found); err != nil {
		return found, fmt.Errorf("ask the API server of %s: %w", controlPlane.Address, err)
	}
	var group errgroup.Group
	group.SetLimit(maxLogins)
	for i := range found.Hosts {
		group.Go(func() error {
			f.complete(ctx, &found.Hosts[i], entry, controlPlane)
			return ctx.Err()
		})
	}
	return found, group.Wait()
}

// open logs in to a host and reads it.
func (f *finder) open(ctx context.Context, address string) (_ *ssh.Host, h export.Host, _ error) {
	conn, err := f.dialer.Dial(ctx, sshTarget(f.SSH, v1alpha1.Host{Address: address}))
	if err != nil {
		return nil, h, err
	}
	foreign, err := host.ReadForeign(ctx, conn)
	if err == nil {
		h = export.Host{Address: address, Foreign: *foreign}
		h.Setup, err = host.ReadSetup(ctx, conn, export.FilesToRead(foreign)...)
	}
	if err != nil {
		conn.Close()
		return nil, h, fmt.Errorf("%s: %w", address, err)
	}
	return conn, h, nil
}

// openControlPlane follows a worker to one of the API servers that it uses.
func (f *finder) openControlPlane(ctx context.Context, worker export.Host) (*ssh.Host, export.Host, error) {
	if len(worker.Setup.CA) == 0 {
		return nil, worker, fmt.Errorf("%s is no node of a cluster that kubeadm, Kubespray or Pando made",
			worker.Address)
	}
	errs := []error{fmt.Errorf("%s is no control plane, and leads to none; give the address of one", worker.Address)}
	for _, ip := range worker.Setup.APIServers {
		conn, h, err := f.open(ctx, ip.String())
		if err != nil {
			errs = append(errs, err)
			continue
		}
		if len(h.Setup.Kubeconfig) > 0 && sameCluster(h, worker) {
			return conn, h, nil
		}
		conn.Close()
	}
	return nil, worker, errors.Join(errs...)
}

func sameCluster(a, b export.Host) bool {
	return host.Fingerprint(a.Setup.CA) == host.Fingerprint(b.Setup.CA)
}

// readCluster gives found its objects, and a host that is yet to be read for each Node and each etcd service.
func readCluster(ctx context.Context, conn *ssh.Host, controlPlane, entry export.Host, found *export.Found) error {
	user, err := kubeapi.ClientCertificate(controlPlane.Setup.Kubeconfig)
	if err != nil {
		return fmt.Errorf("/etc/kubernetes/admin.conf: %w", err)
	}
	api, err := kubeapi.New(controlPlane.APIServer(), controlPlane.Setup.CA, user, conn.DialContext)
	if err != nil {
		return err
	}
	if found.Objects, err = api.Objects(ctx); err != nil {
		return err
	}
	nodes, err := api.Nodes(ctx)
	if err != nil {
		return err
	}
	external, err := api.ExternalIPs(ctx)
	if err != nil {
		return err
	}
	found.Hosts, err = export.Locate(nodes, external, controlPlane, entry)
	return err
}

// complete reads a host, unless it is one of those that have been read.
func (f *finder) complete(ctx context.Context, h *export.Host, known ...export.Host) {
	isHost := func(other export.Host) bool { return slices.Contains(other.Setup.IPs, h.Node.IP) }
	var read export.Host
	if i := slices.IndexFunc(known, isHost); i >= 0 {
		read = known[i]
	} else {
		conn, opened, err := f.open(ctx, h.Address)
		if err != nil {
			h.Error = err.Error()
			return
		}
		conn.Close()
		if read = opened; h.Node.Version != "" && !sameCluster(read, known[0]) {
			h.Error = "the host at " + h.Address + " is not part of this cluster"
			return
		}
	}
	h.Address, h.Foreign, h.Setup = read.Address, read.Foreign, read.Setup
	if h.Node.Version == "" {
		h.Name = cmp.Or(read.Setup.Hostname, h.Name)
	}
}
