package converge

import (
	"context"

	"k8s.io/apimachinery/pkg/runtime"
)

// Inputs returns, by name, all that decides what a run installs: each field of the spec, each host, the content
// of each addon, and a supplied bundle. The values may be secret.
func (c *Connection) Inputs(ctx context.Context) (map[string]any, error) {
	if err := c.LoadAddons(ctx); err != nil {
		return nil, err
	}
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(&c.resolved.Declared)
	if err != nil {
		return nil, err
	}
	delete(fields, "hosts")
	inputs := map[string]any{}
	for name, value := range fields {
		inputs["spec."+name] = value
	}
	for _, h := range c.resolved.Declared.Hosts {
		inputs["spec.hosts[name="+h.Name+"]"] = h
	}
	if logins := c.resolved.RegistryLogins; logins != "" {
		inputs["the logins of spec.registries"] = logins
	}
	if set := c.addons.loaded(); set != nil {
		for name, digest := range set.Digests() {
			inputs["the objects of addon "+name] = digest
		}
	}
	if c.bundles.isSupplied() {
		inputs["the bundle"] = c.bundles.supplied.Index
	}
	return inputs, nil
}
