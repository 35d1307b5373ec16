package kubespray

import (
	"errors"
	"slices"
	"strings"

	"github.com/pando-k8s/pando/internal/cluster/kubespray/ansible"
	"github.com/pando-k8s/pando/internal/text/fieldpath"
	"github.com/pando-k8s/pando/manifest"
)

// carrySettings goes from the particular variables to the free-form ones, which win in Kubespray too.
func (c *converter) carrySettings() {
	c.carryAll(controlPlaneSettings(), c.controlPlanes)
	c.carryAll(nodeSettings(), c.nodes)
	c.carryOIDC()
	c.carryEncryption()
	c.carryRegistries()
	c.carryEach(read("supplementary_addresses_in_ssl_keys", c.controlPlanes...), ansible.List, func(d *draft, name ansible.Field) error {
		return addCertificateName(d, name.Value)
	})
	c.carryComponent(apiServer, "kube_kubeadm_apiserver_extra_args", "apiserver_extra_volumes")
	c.carryComponent(controllerManager, "kube_kubeadm_controller_extra_args", "controller_manager_extra_volumes")
	c.carryComponent(scheduler, "kube_kubeadm_scheduler_extra_args", "scheduler_extra_volumes")
	c.carryEach(read("kubelet_config_extra_args", c.nodes...), ansible.Map, func(d *draft, entry ansible.Field) error {
		if entry.Key == "staticPodURLHeader" {
			return errors.New("may hold a secret, which a Cluster never does")
		}
		d.set(kubeletConfig, entry.Value, entry.Key)
		return nil
	})
	c.warnOfLayout()
}

func (c *converter) carryAll(settings []setting, hosts []*ansible.Scope) {
	for _, s := range settings {
		c.carry(read(s.name, hosts...), s.change)
	}
}

// carryOIDC takes all of the settings or none: the API server does not start with a part, or lets in other users.
func (c *converter) carryOIDC() {
	enabled := read("kube_oidc_auth", c.controlPlanes...)
	if !isTrue(enabled.value) {
		c.carry(enabled, fixed("false", "must be true or false"))
		return
	}
	settings, readings := oidcSettings(), []reading{enabled}
	err := c.try(func(d *draft) error {
		var failed error
		for _, s := range settings {
			r := read(s.name, c.controlPlanes...)
			readings = append(readings, r)
			switch required := s.name == "kube_oidc_url" || s.name == "kube_oidc_client_id"; {
			case r.isSet() && known(r.value) != nil:
				failed = errors.New("is left out with the rest of OIDC, as " + s.name + " " + r.value.FirstUnknown())
			case r.isSet() && s.change(d, r.value) != nil || !r.isSet() && required:
				failed = errors.New("is left out with the rest of OIDC, as " + s.name + " needs a single value")
			}
		}
		return failed
	})
	for _, r := range readings {
		if c.settle(r, err); err == nil && r.name == "kube_oidc_ca_file" && r.isSet() {
			c.warn(r, pathRemedy)
		}
	}
}

const pathRemedy = "names a path on the hosts; put the file in spec.files, or see that the path is there and mounted"

// carryEncryption writes Kubespray's default, off, since Pando's is on.
func (c *converter) carryEncryption() {
	c.draft.Spec.EncryptSecrets = new(false)
	encrypt := read("kube_encrypt_secret_data", c.controlPlanes...)
	if !c.carry(encrypt, func(d *draft, v ansible.Value) error {
		_, err := asBool(v)
		d.Spec.EncryptSecrets = new(isTrue(v))
		return err
	}) {
		c.assume(encrypt, "spec.encryptSecrets", "false")
	}
}

func (c *converter) carryComponent(of component, flagsName, volumesName string) {
	flags := read(flagsName, c.controlPlanes...)
	c.settleEach(flags, ansible.Map, func(entry ansible.Field) error {
		err := c.try(func(d *draft) error { return flag(entry.Key, of)(d, entry.Value) })
		if err == nil && strings.HasPrefix(entry.Value.Text, "/") {
			c.note(Check, flags.placeOf(entry), fieldpath.Child(flagsName, entry.Key), pathRemedy)
		}
		return err
	})
	volumes := read(volumesName, c.controlPlanes...)
	c.carryEach(volumes, ansible.List, func(d *draft, item ansible.Field) error {
		var volume ansible.Value
		for _, key := range []string{"name", "hostPath", "mountPath"} {
			if item.Value.Get(key).Kind != ansible.String {
				return errors.New("needs a name, a hostPath and a mountPath")
			}
			volume = volume.With(item.Value.Get(key), key)
		}
		readOnly := !isTrue(item.Value.Get("writable"))
		if given := item.Value.Get("readOnly"); !given.IsEmpty() {
			readOnly = isTrue(given)
		}
		d.add(volume.With(ansible.Truth(readOnly), "readOnly"), string(of), "extraVolumes")
		c.dropOthers(volumes, volumesName, item.Value, "name", "hostPath", "mountPath", "readOnly", "writable")
		return nil
	})
}

// dropOthers notes the entries of a map in r that have no counterpart.
func (c *converter) dropOthers(r reading, subject string, v ansible.Value, carried ...string) {
	for _, entry := range v.Fields {
		if !slices.Contains(carried, entry.Key) {
			c.note(Dropped, r.placeOf(entry), fieldpath.Child(subject, entry.Key), "has no counterpart in a Cluster")
		}
	}
}

func addNoProxy(d *draft, v ansible.Value) error {
	names, err := words(v)
	d.Spec.Proxy.NoProxy = slices.Concat(d.Spec.Proxy.NoProxy, names)
	return err
}

// warnOfLayout tells of what Kubespray builds by default, or was asked to, and Pando does not.
func (c *converter) warnOfLayout() {
	for _, part := range []struct{ name, kubespray, pando, difference string }{
		{"container_manager", "containerd", "containerd", "Pando runs containerd"},
		{"etcd_deployment_type", "host", "kubeadm", "Pando runs etcd as kubeadm's static pods, on the control planes"},
		{"enable_nodelocaldns", "true", "false", "Pando runs no DNS cache on the nodes; to keep one, add it to spec.addons"},
	} {
		switch r := read(part.name, c.controlPlanes...); {
		case !r.isSet() && part.kubespray != part.pando:
			c.note(Check, manifest.Position{}, r.name, "is not set, which means %s; %s", part.kubespray, part.difference)
			c.settle(r, nil)
		case !r.isSet() || strings.EqualFold(r.value.Text, part.pando):
			c.settle(r, nil)
		case r.value.IsScalar():
			c.warn(r, "is %s; %s", strings.ToLower(r.value.Text), part.difference)
		default:
			c.warn(r, "could not be read; %s", part.difference)
		}
	}
}
