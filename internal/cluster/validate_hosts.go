package cluster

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
)

var (
	hostNamePattern = regexp.MustCompile(`^[A-Za-z0-9_][A-Za-z0-9_.-]*$`)
	dottedPattern   = regexp.MustCompile(`^[0-9]*\.[0-9.]*$`)
)

func (f *ValidationErrors) hosts(at Path, spec v1alpha1.ClusterSpec) {
	names, addresses := map[string]bool{}, map[string]bool{}
	controlPlane := false
	for i, host := range spec.Hosts {
		at := at.Index(i)
		f.host(at, host)
		f.once(names, at.To("name"), host.Name)
		where := host.Address
		if port := cmp.Or(host.SSH.Port, spec.SSH.Port); port != 0 {
			where = fmt.Sprintf("%s port %d", where, port)
		}
		f.once(addresses, at.To("address"), where)
		present := host.State == "" || host.State == v1alpha1.StatePresent
		controlPlane = controlPlane || present && slices.Contains(host.Roles, v1alpha1.RoleControlPlane)
	}
	if !controlPlane {
		f.Add(at, "needs a host with the control-plane role that is present (to remove the last one, run `pando cluster delete`)")
	}
}

func (f *ValidationErrors) host(at Path, host v1alpha1.Host) {
	f.name(at.To("name"), host.Name)
	f.address(at.To("address"), host.Address)
	if host.InternalAddress != "" {
		f.address(at.To("internalAddress"), host.InternalAddress)
	}
	f.ssh(at.To("ssh"), host.SSH)
	oneOf(f, at.To("state"), host.State, v1alpha1.StatePresent, v1alpha1.StateAbsent, v1alpha1.StateSpare)
	if len(host.Roles) == 0 && host.State != v1alpha1.StateAbsent {
		f.Add(at.To("roles"), "needs control-plane, worker or both")
	}
	f.roles(at.To("roles"), host.Roles)
	for _, key := range slices.Sorted(maps.Keys(host.Labels)) {
		f.label(at.To("labels", key), key, host.Labels[key])
	}
	if _, set := host.Labels[ControlPlaneRole]; set {
		f.Add(at.To("labels", ControlPlaneRole), "follows from roles")
	}
	taints := map[string]bool{}
	for i, taint := range host.Taints {
		at := at.To("taints").Index(i)
		f.label(at, taint.Key, taint.Value)
		f.once(taints, at, TaintID(taint))
		oneOf(f, at.To("effect"), cmp.Or(taint.Effect, "(none)"),
			corev1.TaintEffectNoSchedule, corev1.TaintEffectPreferNoSchedule, corev1.TaintEffectNoExecute)
	}
}

func (f *ValidationErrors) roles(at Path, roles []v1alpha1.Role) {
	for i, role := range roles {
		oneOf(f, at.Index(i), cmp.Or(role, "(none)"), v1alpha1.RoleControlPlane, v1alpha1.RoleWorker)
	}
}

func (f *ValidationErrors) label(at Path, key, value string) {
	if faults := validation.IsQualifiedName(key); len(faults) > 0 {
		f.Add(at, "key %q: %s", key, strings.Join(faults, "; "))
	}
	if faults := validation.IsValidLabelValue(value); len(faults) > 0 {
		f.Add(at, "value %q: %s", value, strings.Join(faults, "; "))
	}
}

func (f *ValidationErrors) address(at Path, address string) {
	if _, err := netip.ParseAddr(address); err == nil && !strings.Contains(address, "%") {
		return
	}
	if !hostNamePattern.MatchString(address) || dottedPattern.MatchString(address) {
		f.Add(at, "%q is not an IP address or a host name", address)
	}
}

func (f *ValidationErrors) ssh(at Path, ssh v1alpha1.SSH) {
	f.login(at, ssh.User, ssh.Port)
	if bastion := ssh.Bastion; bastion != nil {
		f.address(at.To("bastion", "address"), bastion.Address)
		f.login(at.To("bastion"), bastion.User, bastion.Port)
	}
}

func (f *ValidationErrors) login(at Path, user string, port int32) {
	if !printable(user) {
		f.Add(at.To("user"), "%q is not a user name", user)
	}
	f.port(at.To("port"), port)
}

func (f *ValidationErrors) port(at Path, port int32) {
	if port < 0 || port > 65535 {
		f.Add(at, "%d is not a port", port)
	}
}
