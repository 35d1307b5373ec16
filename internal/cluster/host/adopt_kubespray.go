package host

import (
	"bytes"
	"context"
	"errors"
	"net"
	"slices"

	"github.com/pando-k8s/pando/api/v1alpha1"
	"github.com/pando-k8s/pando/internal/cluster"
	"github.com/pando-k8s/pando/internal/cluster/kubeadm"
)

const (
	kubesprayKubeletConfig   = "/etc/kubernetes/kubelet-config.yaml"
	kubespraySchedulerConfig = "/etc/kubernetes/kubescheduler-config.yaml"
)

var (
	inspectScript        = script("inspect", "inspect-rendered")
	adoptScript          = script("revisions", "before-adoption", "adopt")
	adoptKubesprayScript = script("revisions", "before-adoption", "adopt-kubespray", "adopt")
)

// IsKubespray reports whether a host that is yet to be adopted was set up by Kubespray.
func (o *Observation) IsKubespray() bool { return o.inspection.has("kubespray") }

// usesEtcdService reports whether an inspected API server uses Kubespray's etcd, and the spec has Pando take it over.
func (rs *ResolvedSpec) usesEtcdService(inspection report) bool {
	return rs.Spec.ManagesEtcd() && inspection.has("kubespray") &&
		bytes.Contains(inspection.blob("live-kube-apiserver"), []byte("--etcd-cafile="+etcdServicePKI+"/"))
}

// takesEncryptionKey reports whether Kubespray's key for Secrets is to become Pando's.
func (rs *ResolvedSpec) takesEncryptionKey(inspection report) bool {
	flag := "--encryption-provider-config=" + kubeadm.KubesprayEncryptionFile
	return rs.Kubeadm.OwnEncryption && inspection.has("kubespray") &&
		bytes.Contains(inspection.config("live-kube-apiserver"), []byte(flag))
}

// movableFlags names the API server's flags that may change, since adoption puts what they name in the new place too.
func (a *adoptionCheck) movableFlags() (flags []string) {
	if a.usesEtcdService(a.report) {
		flags = append(flags, "etcd-servers")
	}
	if a.takesEncryptionKey(a.report) {
		flags = append(flags, "encryption-provider-config")
	}
	return flags
}

// keptKubeletArguments returns the flags that an inspected kubelet has after its adoption. Kubespray binds it to the
// host's own address, which a configuration that all nodes share cannot say, and a flag can.
func (rs *ResolvedSpec) keptKubeletArguments(host *cluster.Host, o *Observation) []string {
	arguments := kubeletArguments(o.inspection)
	if flag := "--address=" + o.State.IP.String(); rs.bindsOwnAddress(host, o) && !slices.Contains(arguments, flag) {
		arguments = append(arguments, flag)
	}
	return arguments
}

func (rs *ResolvedSpec) bindsOwnAddress(host *cluster.Host, o *Observation) bool {
	_, declared := rs.Spec.RevisionsOf(host)[cluster.Kubelet]["address"]
	return !declared && o.IsKubespray() &&
		kubeadm.KubeletAddress(o.inspection.blob("kubelet-config")) == o.State.IP.String()
}

// checkKubespray blocks the adoption if the spec lacks something without which a later node or kubelet would fail.
func (a *adoptionCheck) checkKubespray(host *cluster.Host, o *Observation) {
	if !a.has("kubespray") {
		return
	}
	if a.bindsOwnAddress(host, o) {
		delete(o.State.Revisions[cluster.Kubelet], "address")
	}
	dns := o.State.Revisions[cluster.Kubelet]["clusterDNS"]
	_, declared := a.Spec.RevisionsOf(host)[cluster.Kubelet]["clusterDNS"]
	a.blockIf(dns != "" && !declared, "set spec.kubeadm.kubeletConfiguration.clusterDNS to that",
		"its pods look names up at %s", dns)

	provided := slices.ContainsFunc(a.Declared.Files, func(f v1alpha1.File) bool {
		return f.Path == kubespraySchedulerConfig
	})
	a.blockIf(a.Spec.Revisions[cluster.Scheduler]["--config"] == kubespraySchedulerConfig && !provided &&
		o.State.Record.ControlPlane, "put it in spec.files",
		"its scheduler reads %s, which a new control plane would lack", kubespraySchedulerConfig)
	a.blockIf(a.Spec.LocalhostAPI && o.State.Record.ControlPlane && o.report.has("kubespray-proxy"),
		"remove spec.localhostAPI, or have the API servers bind all addresses",
		"its API server does not listen on 127.0.0.1, and Pando's proxy does not stand in for it")
	if a.has("renewal-timer") {
		a.LostSettings = append(a.LostSettings, "k8s-certs-renew.timer is switched off; an apply renews what is due")
	}
}

// checkEndpoint takes a spec without the cluster's load balancer for an oversight, since the nodes would leave it.
func (a *adoptionCheck) checkEndpoint(o *Observation) {
	endpoint := o.report.field("admin-endpoint", 0)
	if a.has("kubespray") {
		endpoint = a.loadBalancer()
	}
	name, port, _ := net.SplitHostPort(endpoint)
	a.blockIf(endpoint != "" && (endpoint != a.Kubeadm.Endpoint || a.Spec.LocalProxy),
		"set spec.controlPlaneEndpoint to {host: "+name+", port: "+port+"}; you can change or remove it afterwards",
		"it reaches the API at %s", endpoint)
}

// kubesprayFiles returns what adopt-kubespray.sh reads. member is a host with an etcd.service, or nil.
func (n *Node) kubesprayFiles(ctx context.Context, seen *Observation, member *Node) ([]file, error) {
	files := []file{{path: runDir + "/kubelet-config.yaml", content: string(seen.inspection.config("kubelet-config"))}}
	if seen.State.EtcdService == nil && !n.usesEtcdService(seen.inspection) {
		return files, nil
	}
	if member == nil {
		return nil, errors.New("no host with etcd's CA can be reached")
	}
	ca, err := member.etcdServiceCA(ctx)
	return append(append(files, ca...), n.etcdCertificatesConfig(seen)), err
}
