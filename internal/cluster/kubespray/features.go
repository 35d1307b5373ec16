package kubespray

import (
	"errors"
	"slices"
	"strings"

	"github.com/pando-k8s/pando/internal/cluster/kubespray/ansible"
	"github.com/pando-k8s/pando/internal/text/fieldpath"
	"github.com/pando-k8s/pando/manifest"
)

// convertSettings goes from the particular variables to the free-form ones, which win in Kubespray too.
func (c *converter) convertSettings() {
	c.convertAll(controlPlaneSettings(), c.controlPlanes)
	c.convertAll(nodeSettings(), c.nodes)
	c.convertOIDC()
	c.convertEncryption()
	c.convertRegistries()
	certificateNames := resolve("supplementary_addresses_in_ssl_keys", c.controlPlanes...)
	c.convertEach(certificateNames, ansible.List, func(d *draft, name ansible.Field) error {
		return addCertificateName(d, name.Value)
	})
	c.convertComponent(apiServer, "kube_kubeadm_apiserver_extra_args", "apiserver_extra_volumes")
	c.convertComponent(controllerManager, "kube_kubeadm_controller_extra_args", "controller_manager_extra_volumes")
	c.convertComponent(scheduler, "kube_kubeadm_scheduler_extra_args", "scheduler_extra_volumes")
	kubeletFields := resolve("kubelet_config_extra_args", c.nodes...)
	c.convertEach(kubeletFields, ansible.Map, func(d *draft, entry ansible.Field) error {
		if entry.Key == "staticPodURLHeader" {
			return errors.New("may contain a secret, which a Cluster never does")
		}
		d.set(kubeletConfig, entry.Value, entry.Key)
		return nil
	})
	c.warnOfLayout()
}

func (c *converter) convertAll(settings []setting, hosts []*ansible.Scope) {
	for _, s := range settings {
		c.convert(resolve(s.name, hosts...), s.change)
	}
}

// convertOIDC takes all of the settings or none: the API server does not start with a part, or lets in other users.
func (c *converter) convertOIDC() {
	enabled := resolve("kube_oidc_auth", c.controlPlanes...)
	if !isTrue(enabled.value) {
		c.convert(enabled, fixed("false", "must be true or false"))
		return
	}
	settings, readings := oidcSettings(), []resolvedVar{enabled}
	err := c.try(func(d *draft) error {
		var failed error
		for _, s := range settings {
			r := resolve(s.name, c.controlPlanes...)
			readings = append(readings, r)
			switch required := s.name == "kube_oidc_url" || s.name == "kube_oidc_client_id"; {
			case r.isSet() && checkKnown(r.value) != nil:
				failed = errors.New("is left out with the rest of OIDC, as " + s.name + " " + r.value.FirstUnknown())
			case r.isSet() && s.change(d, r.value) != nil || !r.isSet() && required:
				failed = errors.New("is left out with the rest of OIDC, as " + s.name + " needs a single value")
			}
		}
		return failed
	})
	for _, r := range readings {
		if c.report.record(r, err); err == nil && r.name == "kube_oidc_ca_file" && r.isSet() {
			c.report.warn(r, pathRemedy)
		}
	}
}

const pathRemedy = "names a path on the hosts; put the file in spec.files, or see that the path is there and mounted"

// convertEncryption writes Kubespray's default, off, since Pando's is on.
func (c *converter) convertEncryption() {
	c.draft.Spec.EncryptSecrets = new(false)
	encrypt := resolve("kube_encrypt_secret_data", c.controlPlanes...)
	if !c.convert(encrypt, func(d *draft, v ansible.Value) error {
		_, err := asBool(v)
		d.Spec.EncryptSecrets = new(isTrue(v))
		return err
	}) {
		c.noteDefault(encrypt, "spec.encryptSecrets", "false")
	}
}

func (c *converter) convertComponent(of component, flagsName, volumesName string) {
	flags := resolve(flagsName, c.controlPlanes...)
	c.report.recordEach(flags, ansible.Map, func(entry ansible.Field) error {
		err := c.try(func(d *draft) error { return flag(entry.Key, of)(d, entry.Value) })
		if err == nil && strings.HasPrefix(entry.Value.Text, "/") {
			c.report.note(Check, flags.positionOf(entry), fieldpath.Child(flagsName, entry.Key), pathRemedy)
		}
		return err
	})
	volumes := resolve(volumesName, c.controlPlanes...)
	c.convertEach(volumes, ansible.List, func(d *draft, item ansible.Field) error {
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
func (c *converter) dropOthers(r resolvedVar, subject string, v ansible.Value, carried ...string) {
	for _, entry := range v.Fields {
		if !slices.Contains(carried, entry.Key) {
			c.report.note(Dropped, r.positionOf(entry), fieldpath.Child(subject, entry.Key),
				"has no counterpart in a Cluster")
		}
	}
}

func addNoProxy(d *draft, v ansible.Value) error {
	names, err := words(v)
	d.Spec.Proxy.NoProxy = slices.Concat(d.Spec.Proxy.NoProxy, names)
	return err
}

// warnOfLayout reports what Kubespray builds by default, or was asked to, and Pando does not.
func (c *converter) warnOfLayout() {
	for _, part := range []struct{ name, kubespray, pando, difference string }{
		{"container_manager", "containerd", "containerd", "Pando runs containerd"},
		{"etcd_deployment_type", "host", "kubeadm", "Pando runs etcd as kubeadm's static pods"},
		{"enable_nodelocaldns", "true", "false",
			"Pando runs no DNS cache on the nodes; to keep one, add it to spec.addons"},
	} {
		switch r := resolve(part.name, c.controlPlanes...); {
		case !r.isSet() && part.kubespray != part.pando:
			c.report.note(Check, manifest.Position{}, r.name, "is not set, which means %s; %s",
				part.kubespray, part.difference)
			c.report.record(r, nil)
		case !r.isSet() || strings.EqualFold(r.value.Text, part.pando):
			c.report.record(r, nil)
		case r.value.IsScalar():
			c.report.warn(r, "is %s; %s", strings.ToLower(r.value.Text), part.difference)
		default:
			c.report.warn(r, "could not be read; %s", part.difference)
		}
	}
}
