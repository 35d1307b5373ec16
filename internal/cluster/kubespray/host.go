package kubespray

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/pando-k8s/pando/api/v1alpha1"
	"github.com/pando-k8s/pando/internal/cluster/kubespray/ansible"
	"github.com/pando-k8s/pando/internal/cluster/validate"
)

// tryOnHost makes a change, unless the host would not be valid with it.
func tryOnHost(host *v1alpha1.Host, change func(*v1alpha1.Host) error) error {
	candidate := newDraft().Cluster
	candidate.Spec.Hosts[0] = *host.DeepCopy()
	changed := &candidate.Spec.Hosts[0]
	changed.Roles = []v1alpha1.Role{v1alpha1.RoleControlPlane}
	if err := change(changed); err != nil {
		return err
	}
	if errs := validate.Cluster(&candidate); len(errs) > 0 {
		return errors.New("is refused: " + errs[0].Message)
	}
	changed.Roles = host.Roles
	*host = *changed
	return nil
}

// convertOnHost is convert for a variable of one host that has a single value.
func (c *converter) convertOnHost(
	r resolvedVar, host *v1alpha1.Host, change func(*v1alpha1.Host, ansible.Value) error,
) bool {
	err := checkKnown(r.value)
	if err == nil && r.isSet() {
		if _, err = asText(r.value); err == nil {
			err = tryOnHost(host, func(h *v1alpha1.Host) error { return change(h, r.value) })
		}
	}
	c.report.record(r, err)
	return err == nil && r.isSet()
}

// connection reads ansible_NAME, or the older ansible_ssh_NAME, which wins in Ansible if both are set.
func (c *converter) connection(scope *ansible.Scope, name string) resolvedVar {
	plain, older := resolve("ansible_"+name, scope), resolve("ansible_ssh_"+name, scope)
	if !older.isSet() {
		c.report.record(older, nil)
		return plain
	}
	if plain.isSet() && plain.value.Text != older.value.Text {
		c.report.record(plain, fmt.Errorf("is overridden by %s at %s", older.name, older.at()))
	} else {
		c.report.record(plain, nil)
	}
	return older
}

// login returns a host with only what SSH needs.
func (c *converter) login(scope *ansible.Scope) v1alpha1.Host {
	host := newDraft().Spec.Hosts[0]
	setAddress := func(h *v1alpha1.Host, v ansible.Value) error { h.Address = v.Text; return nil }
	if address := c.connection(scope, "host"); !c.convertOnHost(address, &host, setAddress) {
		err := tryOnHost(&host, func(h *v1alpha1.Host) error { return setAddress(h, ansible.Text(scope.Host.Name)) })
		if err != nil {
			host.Address = "unknown-" + objectName(scope.Host.Name)
		}
		if err != nil || address.isSet() {
			c.report.note(Check, scope.Host.At, "host "+scope.Host.Name,
				"has no address that could be carried over; %s stands in for it", host.Address)
		}
	}
	c.convertOnHost(c.connection(scope, "user"), &host, func(h *v1alpha1.Host, v ansible.Value) error {
		h.SSH.User = v.Text
		return nil
	})
	c.convertOnHost(c.connection(scope, "port"), &host, func(h *v1alpha1.Host, v ansible.Value) (err error) {
		h.SSH.Port, err = port(v)
		return err
	})
	c.convertOnHost(resolve("ansible_connection", scope), &host, func(_ *v1alpha1.Host, v ansible.Value) error {
		if !slices.Contains([]string{"ssh", "smart", "paramiko"}, v.Text) {
			return errors.New("is not ssh, by which Pando reaches every host")
		}
		return nil
	})
	return host
}

// nodeName returns a valid name that is not yet taken, and takes it.
func (c *converter) nodeName(scope *ansible.Scope, taken map[string]bool) string {
	wanted := scope.Host.Name
	override := resolve("kube_override_hostname", scope)
	c.convert(override, func(_ *draft, v ansible.Value) error {
		_, err := asText(v)
		if err == nil {
			wanted = v.Text
		}
		return err
	})
	nearest := cmp.Or(objectName(wanted), "node")
	name := nearest
	// A name that had to change must not take the name of another host.
	for n := 2; taken[name] || name != wanted && c.inventory.Host(name) != nil; n++ {
		name = objectName(fmt.Sprintf("%.56s-%d", nearest, n))
	}
	if taken[name] = true; name != wanted {
		c.report.note(Check, scope.Host.At, "host "+scope.Host.Name,
			"is named %s, since a Node's name must be unique and in lower case, digits, '-' and '.'", name)
	}
	return name
}

func (c *converter) convertNode(scope *ansible.Scope, host *v1alpha1.Host) {
	c.convertOnHost(resolve("ip", scope), host, func(h *v1alpha1.Host, v ansible.Value) error {
		if v.Text != h.Address {
			h.InternalAddress = v.Text
		}
		return nil
	})
	c.convertOnHost(resolve("access_ip", scope), host, func(h *v1alpha1.Host, v ansible.Value) error {
		if v.Text != cmp.Or(h.InternalAddress, h.Address) {
			return errors.New("is not the host's own address (ip); in a Cluster, nodes reach each other without NAT")
		}
		return nil
	})
	c.report.recordEach(resolve("node_labels", scope), ansible.Map, func(label ansible.Field) error {
		if label.Value.Kind == ansible.List || label.Value.Kind == ansible.Map {
			return errors.New("must be a single value")
		}
		return tryOnHost(host, func(h *v1alpha1.Host) error {
			h.Labels = maps.Collect(maps.All(h.Labels))
			h.Labels[label.Key] = label.Value.Text
			return nil
		})
	})
	c.report.recordEach(resolve("node_taints", scope), ansible.List, func(item ansible.Field) error {
		pair, effect, found := strings.Cut(item.Value.Text, ":")
		if !found {
			return errors.New("must be like key=value:NoSchedule")
		}
		key, value, _ := strings.Cut(pair, "=")
		return tryOnHost(host, func(h *v1alpha1.Host) error {
			h.Taints = append(h.Taints, v1alpha1.Taint{Key: key, Value: value, Effect: corev1.TaintEffect(effect)})
			return nil
		})
	})
}
