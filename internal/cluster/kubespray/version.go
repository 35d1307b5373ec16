package kubespray

import (
	"errors"
	"fmt"
	"strings"

	"github.com/pando-k8s/pando/internal/cluster/kubespray/ansible"
	"github.com/pando-k8s/pando/internal/cluster/versions"
)

// fallbackVersion stands in for a version that is unknown, or that Pando does not run.
var fallbackVersion = versions.Newest().Latest

func (c *converter) convertVersion(chosen string) error {
	version := resolve("kube_version", c.nodes...)
	own := errors.New("is not set, so it depends on the release of Kubespray")
	if version.isSet() {
		own = c.tryVersion(version.value)
	}
	switch {
	case chosen != "" && strings.TrimPrefix(chosen, "v") != strings.TrimPrefix(version.value.Text, "v"):
		c.report.record(version, errors.New("is overridden by --version"))
	case own != nil:
		c.report.warn(version, "%v. %s stands in for it; pass --version with what the cluster runs, or is to run",
			own, fallbackVersion)
	default:
		c.report.record(version, nil)
	}
	if chosen == "" {
		return nil
	}
	if err := c.tryVersion(ansible.Text(chosen)); err != nil {
		return fmt.Errorf("--version %w", err)
	}
	return nil
}

func (c *converter) tryVersion(v ansible.Value) error {
	return c.try(func(d *draft) error {
		d.Spec.Version = "v" + strings.TrimPrefix(v.Text, "v")
		return checkKnown(v)
	})
}
