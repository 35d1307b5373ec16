// Package resolve validates a Cluster, and derives what it needs: its resolved spec, its bundle, and whether a backup
// fits it. It does no I/O.
package resolve

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/pando-k8s/pando/api/v1alpha1"
	"github.com/pando-k8s/pando/internal/addon"
	"github.com/pando-k8s/pando/internal/cluster"
	"github.com/pando-k8s/pando/internal/cluster/host"
	"github.com/pando-k8s/pando/internal/cluster/kubeadm"
	"github.com/pando-k8s/pando/internal/cluster/network"
	"github.com/pando-k8s/pando/internal/cluster/validate"
	"github.com/pando-k8s/pando/internal/cluster/versions"
)

// Cluster validates a Cluster, and works out what it asks of its hosts. Its error is a validate.Errors.
// A missing Secret is no error, but blocks the plan: status, backups and deletion work without it.
func Cluster(c *v1alpha1.Cluster, secrets Secrets) (*host.ResolvedSpec, error) {
	config, kubeadmErrs := kubeadm.New(c)
	errs := append(validate.Cluster(c), kubeadmErrs...)
	resolved := &host.ResolvedSpec{Declared: c.Spec, Kubeadm: config}
	unread := secrets.fill(resolved)
	resolved.Spec = newSpec(&v1alpha1.Cluster{ObjectMeta: c.ObjectMeta, Spec: resolved.Declared}, config)
	for _, e := range unread {
		resolved.Spec.Rejected = append(resolved.Spec.Rejected, cluster.Problem{
			Reason: validate.Errors{e}.Error(), Remedy: "give it in a file, with --secrets",
			Code: cluster.SecretMissing,
		})
	}
	errs = slices.Concat(errs, checkFiles(resolved), checkEtcdRole(resolved.Spec))
	absent := func(h v1alpha1.Host) bool { return h.State == v1alpha1.StateAbsent }
	staying := slices.DeleteFunc(slices.Clone(c.Spec.Hosts), absent)
	if config.PodCIDR.Addr().Is4() && len(staying) > config.MaxNodes {
		errs.Add(validate.Path{"spec", "network", "podCIDR"}, "%s has room for the pods of %d nodes, and there are %d",
			config.PodCIDR, config.MaxNodes, len(staying))
	}
	if len(errs) > 0 {
		return nil, errs
	}
	return resolved, nil
}

// checkEtcdRole refuses the etcd role where the spec names other servers for the API's data.
func checkEtcdRole(spec cluster.Spec) (errs validate.Errors) {
	i := slices.IndexFunc(spec.Hosts, func(h cluster.Host) bool { return h.Etcd && h.State != v1alpha1.StateAbsent })
	at := validate.Path{"spec", "hosts"}.Index(i).To("roles")
	switch _, ownServers := spec.Revisions[cluster.APIServer]["--etcd-servers"]; {
	case i < 0:
	case !spec.ManagesEtcd():
		errs.Add(at, "etcd does not go with an external etcd, which Pando does not run")
	case ownServers:
		errs.Add(at, "etcd does not go with the API server's flag etcd-servers, which Pando sets to the members")
	}
	return errs
}

// Lint is like Cluster, but also finds the errors that only a plan would report: settings that cannot work,
// clashing addresses, and errors in the addons' inline manifests.
// Those must not keep a running cluster from being backed up or deleted.
// Secrets are checked only if some are given.
func Lint(c *v1alpha1.Cluster, secrets Secrets) (*host.ResolvedSpec, error) {
	resolved, err := Cluster(c, secrets)
	errs, _ := errors.AsType[validate.Errors](err)
	config, _ := kubeadm.New(c)
	errs = slices.Concat(errs, config.Rejected(), config.Lint(c.Spec).Unworkable, validate.HostAddresses(c.Spec))
	if len(secrets) > 0 {
		errs = append(errs, secrets.fill(&host.ResolvedSpec{Declared: c.Spec})...)
	}
	for i, a := range c.Spec.Addons {
		if a.Manifests == "" || a.State == v1alpha1.StateAbsent {
			continue
		}
		if _, err := addon.Parse(a); err != nil {
			errs.Add(validate.Path{"spec", "addons"}.Index(i).To("manifests"), "%v", err)
		}
	}
	if len(errs) > 0 {
		return nil, errs
	}
	return resolved, nil
}

func newSpec(c *v1alpha1.Cluster, config *kubeadm.Config) cluster.Spec {
	release, _ := versions.Lookup(c.Spec.Version)
	pins, defaults := c.Spec.Components, release.Components
	spec := cluster.Spec{
		Name:            c.Name,
		Version:         c.Spec.Version,
		PodCIDR:         config.PodCIDR,
		ServiceCIDR:     config.ServiceCIDR,
		ProxyMode:       config.ProxyMode,
		Bridge:          c.Spec.Network.Plugin != v1alpha1.NetworkNone,
		Network:         network.Resolve(c.Spec),
		LocalProxy:      c.Spec.ControlPlaneEndpoint == nil,
		Endpoint:        config.Endpoint,
		LocalhostAPI:    c.Spec.LocalhostAPI,
		EtcdDir:         config.EtcdDir,
		CertificateLife: config.CertificateLife(),
		RebootIfNeeded:  c.Spec.Upgrade.RebootIfNeeded,
		AllowCgroupV1:   config.AllowCgroupV1,
		HostResolvers:   config.DNSAddress.IsValid() && !config.OwnResolvConf,
		Pins:            cluster.NewVersions(pins.Containerd, pins.Runc, pins.CNIPlugins, pins.HAProxy),
		DefaultVersions: cluster.NewVersions(defaults.Containerd, defaults.Runc, defaults.CNIPlugins, defaults.HAProxy),
		Settings:        immutableSettings(c.Spec, config),
		Revisions:       config.Revisions(c.Spec.Files),
		MaxUnavailable:  int(max(1, c.Spec.Upgrade.MaxUnavailable)),
	}
	findings := config.Lint(c.Spec)
	for _, doubt := range append(findings.Doubtful, doubtfulFiles(c.Spec)...) {
		spec.Warnings = append(spec.Warnings, cluster.Problem{Reason: validate.Errors{doubt}.Error()})
	}
	for _, invalid := range append(config.Rejected(), findings.Unworkable...) {
		spec.Rejected = append(spec.Rejected, cluster.Problem{Reason: validate.Errors{invalid}.Error()})
	}
	if versions.Older(spec.Version, release.LowestSafe) {
		spec.Warnings = append(spec.Warnings, cluster.Problem{
			Reason: "before " + release.LowestSafe + ", " + release.KnownBugs,
			Remedy: "use a later patch, such as " + release.Latest,
		})
	}
	if versions.Older(versions.Minor(pins.Containerd), release.OldestContainerd) {
		spec.Warnings = append(spec.Warnings, cluster.Problem{
			Reason: fmt.Sprintf("containerd supports Kubernetes %s from its version %s, and spec.components pins %s",
				release, release.OldestContainerd, pins.Containerd),
			Remedy: "remove the pin, or raise it",
		})
	}
	if spec.ProxyMode == "ipvs" {
		spec.Warnings = append(spec.Warnings, cluster.Problem{
			Reason: "Kubernetes has deprecated kube-proxy's ipvs mode",
			Remedy: "set spec.network.proxyMode to nftables",
		})
	}
	for _, declared := range c.Spec.Hosts {
		host := cluster.NewHost(withPool(declared, c.Spec.Pools))
		host.PoolKubelet, host.AllowSwap = config.PoolKubelet(host.Pool)
		if host.ControlPlane {
			host.CertSANs = config.CertSANs(host)
		}
		spec.Hosts = append(spec.Hosts, host)
	}
	for _, addon := range network.WithAddons(c.Spec).Addons {
		spec.Addons = append(spec.Addons, cluster.Addon{
			Name: addon.Name, Absent: addon.State == v1alpha1.StateAbsent, BuiltIn: network.IsAddon(addon.Name),
		})
	}
	return spec
}

// immutableSettings collects the fields that cannot change once a node has joined.
// The hosts' records store these keys and values.
func immutableSettings(spec v1alpha1.ClusterSpec, config *kubeadm.Config) cluster.Settings {
	settings := config.ImmutableSettings()
	settings["spec.network.plugin"] = string(cmp.Or(spec.Network.Plugin, v1alpha1.NetworkBridge))
	settings["spec.network.podCIDR"] = config.PodCIDR.String()
	settings["spec.network.serviceCIDR"] = config.ServiceCIDR.String()
	return settings
}
