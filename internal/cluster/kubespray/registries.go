package kubespray

import (
	"errors"
	"slices"

	"github.com/pando-k8s/pando/api/v1alpha1"
	"github.com/pando-k8s/pando/internal/cluster/kubespray/ansible"
)

func (c *converter) convertRegistries() {
	mirrors := resolve("containerd_registries_mirrors", c.nodes...)
	c.convertEach(mirrors, ansible.List, func(d *draft, item ansible.Field) error {
		registry := v1alpha1.Registry{Name: item.Value.Get("prefix").Text}
		if item.Value.Get("mirrors").Kind != ansible.List {
			return errors.New("needs a prefix and a list of mirrors")
		}
		c.dropOthers(mirrors, mirrors.name, item.Value, "prefix", "mirrors")
		for _, mirror := range item.Value.Get("mirrors").Items {
			registry.Mirrors = append(registry.Mirrors, mirror.Get("host").Text)
			c.dropOthers(mirrors, mirrors.name+".mirrors", mirror, supportedMirrorKeys(mirror)...)
		}
		return addRegistry(d, registry)
	})
	// Older releases map a registry to one mirror or several.
	c.convertEach(resolve("containerd_registries", c.nodes...), ansible.Map, func(d *draft, entry ansible.Field) error {
		urls, err := words(entry.Value)
		if err != nil {
			return err
		}
		return addRegistry(d, v1alpha1.Registry{Name: entry.Key, Mirrors: urls})
	})
}

// supportedMirrorKeys lists the keys whose values a Cluster's mirror has anyway: it is verified, and it serves tags and
// content.
func supportedMirrorKeys(mirror ansible.Value) []string {
	keys := []string{"host"}
	if !isTrue(mirror.Get("skip_verify")) {
		keys = append(keys, "skip_verify")
	}
	can, _ := words(mirror.Get("capabilities"))
	if slices.Equal(slices.Sorted(slices.Values(can)), []string{"pull", "resolve"}) {
		keys = append(keys, "capabilities")
	}
	return keys
}

func addRegistry(d *draft, registry v1alpha1.Registry) error {
	d.Spec.Registries = append(slices.Clip(d.Spec.Registries), registry)
	return nil
}
