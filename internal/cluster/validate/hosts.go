package validate

import (
	"cmp"
	"fmt"
	"maps"
	"net/netip"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/pando-k8s/pando/api/v1alpha1"
	"github.com/pando-k8s/pando/internal/cluster"
)

var (
	hostNamePattern = regexp.MustCompile(`^[A-Za-z0-9_][A-Za-z0-9_.-]*$`)
	dottedPattern   = regexp.MustCompile(`^[0-9]*\.[0-9.]*$`)
)

func (e *Errors) hosts(at Path, spec v1alpha1.ClusterSpec) {
	names, addresses := map[string]bool{}, map[string]bool{}
	controlPlane := false
	for i, host := range spec.Hosts {
		at := at.Index(i)
		e.host(at, host)
		e.unique(names, at.To("name"), host.Name)
		where := host.Address
		if port := cmp.Or(host.SSH.Port, spec.SSH.Port); port != 0 {
			where = fmt.Sprintf("%s port %d", where, port)
		}
		e.unique(addresses, at.To("address"), where)
		present := host.State == "" || host.State == v1alpha1.StatePresent
		controlPlane = controlPlane || present && slices.Contains(host.Roles, v1alpha1.RoleControlPlane)
	}
	if !controlPlane {
		e.Add(at, "needs a host with the control-plane role that is present "+
			"(to remove the last one, run `pando cluster delete`)")
	}
}

func (e *Errors) host(at Path, host v1alpha1.Host) {
	e.name(at.To("name"), host.Name)
	if host.Address == "" && host.State == v1alpha1.StateAbsent {
		e.Add(at.To("address"), "is missing: a host that is to be removed needs the address that it had, even if its "+
			"machine is gone; if it has been removed, drop this entry")
	} else {
		e.address(at.To("address"), host.Address)
	}
	if host.InternalAddress != "" {
		e.sharedAddress(at.To("internalAddress"), host.InternalAddress)
	}
	e.ssh(at.To("ssh"), host.SSH)
	oneOf(e, at.To("state"), host.State, v1alpha1.StatePresent, v1alpha1.StateAbsent, v1alpha1.StateSpare)
	if len(host.Roles) == 0 && host.State != v1alpha1.StateAbsent {
		e.Add(at.To("roles"), "needs any of control-plane, worker and etcd")
	}
	e.roles(at.To("roles"), host.Roles)
	e.labelsAndTaints(at, host.Labels, host.Taints)
}

func (e *Errors) labelsAndTaints(at Path, labels map[string]string, taints []v1alpha1.Taint) {
	for _, key := range slices.Sorted(maps.Keys(labels)) {
		e.label(at.To("labels", key), key, labels[key])
	}
	if _, set := labels[cluster.ControlPlaneRole]; set {
		e.Add(at.To("labels", cluster.ControlPlaneRole), "follows from roles")
	}
	seen := map[string]bool{}
	for i, taint := range taints {
		at := at.To("taints").Index(i)
		e.label(at, taint.Key, taint.Value)
		e.unique(seen, at, cluster.TaintID(taint))
		oneOf(e, at.To("effect"), cmp.Or(taint.Effect, "(none)"),
			corev1.TaintEffectNoSchedule, corev1.TaintEffectPreferNoSchedule, corev1.TaintEffectNoExecute)
	}
}

func (e *Errors) roles(at Path, roles []v1alpha1.Role) {
	for i, role := range roles {
		oneOf(e, at.Index(i), cmp.Or(role, "(none)"), v1alpha1.RoleControlPlane, v1alpha1.RoleWorker, v1alpha1.RoleEtcd)
	}
}

func (e *Errors) label(at Path, key, value string) {
	if messages := validation.IsQualifiedName(key); len(messages) > 0 {
		e.Add(at, "key %q: %s", key, strings.Join(messages, "; "))
	}
	if messages := validation.IsValidLabelValue(value); len(messages) > 0 {
		e.Add(at, "value %q: %s", value, strings.Join(messages, "; "))
	}
}

func (e *Errors) address(at Path, address string) {
	if _, err := netip.ParseAddr(address); err == nil && !strings.Contains(address, "%") {
		return
	}
	if !hostNamePattern.MatchString(address) || dottedPattern.MatchString(address) {
		e.Add(at, "%q is not an IP address or a host name", address)
	}
}

// sharedAddress checks an address that other nodes connect to.
func (e *Errors) sharedAddress(at Path, address string) {
	e.address(at, address)
	if ip, err := netip.ParseAddr(address); err == nil && (ip.IsUnspecified() || ip.IsMulticast()) {
		e.Add(at, "%q is not an address that a node can connect to", address)
	}
}

func (e *Errors) ssh(at Path, ssh v1alpha1.SSH) {
	e.login(at, ssh.User, ssh.Port)
	if bastion := ssh.Bastion; bastion != nil {
		e.address(at.To("bastion", "address"), bastion.Address)
		e.login(at.To("bastion"), bastion.User, bastion.Port)
	}
}

func (e *Errors) login(at Path, user string, port int32) {
	if !printable(user) {
		e.Add(at.To("user"), "%q is not a user name", user)
	}
	e.port(at.To("port"), port)
}

func (e *Errors) port(at Path, port int32) {
	if port < 0 || port > 65535 {
		e.Add(at, "%d is not a port", port)
	}
}
