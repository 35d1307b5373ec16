package kubeadm

import (
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/pando-k8s/pando/api/v1alpha1"
	"github.com/pando-k8s/pando/internal/cluster/validate"
)

// Findings are about settings that have the right form, and are wrong in their values or in their combination.
type Findings struct {
	// Unworkable ones keep a component from starting. Doubtful ones let it start, and fail to do what they seem to.
	Unworkable, Doubtful validate.Errors
}

// Lint checks the flags of the control plane, the kubelets' settings and kube-proxy against the rest of the spec.
func (c *Config) Lint(spec v1alpha1.ClusterSpec) (f Findings) {
	at := validate.Path{"spec", "kubeadm", "clusterConfiguration"}
	c.lintFiles(spec.Files, &f)
	flags := flagList{at.To("apiServer", "extraArgs"), c.cluster.APIServer.ExtraArgs}
	lintOIDC(flags, &f)
	c.lintAudit(flags, &f)
	if at, value := flags.find("kubelet-certificate-authority"); value != "" &&
		string(c.kubelet["serverTLSBootstrap"]) != "true" && c.kubelet["tlsCertFile"] == nil {
		f.Doubtful.Add(at, "kubelets sign their own certificates, so `kubectl logs` and `exec` will fail; "+
			"set spec.signKubeletCertificates to true")
	}
	c.lintKubelets(spec, &f)
	if local := c.cluster.Etcd.Local; local != nil {
		at, quota := flagList{at.To("etcd", "local", "extraArgs"), local.ExtraArgs}.find("quota-backend-bytes")
		if _, err := strconv.ParseInt(quota, 0, 64); quota != "" && err != nil {
			f.Unworkable.Add(at, `quota-backend-bytes must be a number of bytes, such as "8589934592" for 8 GiB`)
		}
	}
	if endpoint, err := netip.ParseAddrPort(c.Endpoint); err == nil && spec.ControlPlaneEndpoint != nil &&
		(c.ServiceCIDR.Contains(endpoint.Addr()) || c.PodCIDR.Contains(endpoint.Addr())) {
		f.Doubtful.Add(validate.Path{"spec", "controlPlaneEndpoint", "host"},
			"is in the range of the cluster's Services or pods, which a node that starts reaches only after the API")
	}
	switch at := at.To("proxy", "disabled"); {
	case !c.cluster.Proxy.Disabled || spec.Network.Plugin == v1alpha1.NetworkNone:
	case spec.Network.APIAddress != "":
		f.Unworkable.Add(at, "spec.network.apiAddress is a Service, which needs kube-proxy with this network plugin")
	case len(spec.Addons) == 0:
		f.Doubtful.Add(at, "no Service will work, DNS included, until something takes kube-proxy's place")
	}
	return f
}

// flagList is the extraArgs of one component.
type flagList struct {
	at   validate.Path
	args []arg
}

// find returns the place and the value of a flag's last use, or "".
func (l flagList) find(name string) (validate.Path, string) {
	for i, a := range slices.Backward(l.args) {
		if a.Name == name {
			return l.at.Index(i), a.Value
		}
	}
	return l.at, ""
}

// lintFiles finds the files that a static pod's flag names, and that no control plane gets.
func (c *Config) lintFiles(files []v1alpha1.File, f *Findings) {
	cc := c.cluster
	args := slices.Concat(cc.APIServer.ExtraArgs, cc.ControllerManager.ExtraArgs, cc.Scheduler.ExtraArgs)
	for i, file := range files {
		named := slices.IndexFunc(args, func(a arg) bool { return a.Value == file.Path })
		if named >= 0 && len(file.Roles) > 0 && !slices.Contains(file.Roles, v1alpha1.RoleControlPlane) {
			f.Unworkable.Add(validate.Path{"spec", "files"}.Index(i).To("roles"),
				"needs control-plane, since the flag %s names this file", args[named].Name)
		}
	}
}

func lintOIDC(flags flagList, f *Findings) {
	first := slices.IndexFunc(flags.args, func(a arg) bool { return strings.HasPrefix(a.Name, "oidc-") })
	if first < 0 {
		return
	}
	issuerAt, issuer := flags.find("oidc-issuer-url")
	_, client := flags.find("oidc-client-id")
	switch configAt, config := flags.find("authentication-config"); {
	case config != "":
		f.Unworkable.Add(configAt, "does not go with the oidc-* flags; move their settings into that file")
	case (issuer == "") != (client == ""):
		f.Unworkable.Add(flags.at.Index(first), "oidc-issuer-url and oidc-client-id must be set together")
	case issuer != "" && !strings.HasPrefix(strings.ToLower(issuer), "https://"):
		f.Unworkable.Add(issuerAt, "oidc-issuer-url must start with https://")
	}
}

func (c *Config) lintAudit(flags flagList, f *Findings) {
	at, path := flags.find("audit-log-path")
	if path == "" {
		return
	}
	if _, policy := flags.find("audit-policy-file"); policy == "" {
		f.Doubtful.Add(at, "nothing is logged without the flag audit-policy-file")
	}
	holds := func(v volume) bool { return !v.ReadOnly && within(v.MountPath, path) }
	isFile := path != "-" && !strings.HasPrefix(path, "/dev/")
	if isFile && !slices.ContainsFunc(c.cluster.APIServer.ExtraVolumes, holds) {
		f.Doubtful.Add(at, "the audit log stays inside the container, and is lost when that restarts; "+
			"add its folder to apiServer.extraVolumes, and not as readOnly")
	}
}
