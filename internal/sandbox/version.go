package sandbox

import (
	"fmt"

	"github.com/pando-k8s/pando/internal/cluster/versions"
	"github.com/pando-k8s/pando/internal/sandbox/kubebin"
)

// chooseVersion returns the version of Kubernetes to run: the one asked for, or else the one asked for last time.
func (f folder) chooseVersion(asked kubebin.Version) (kubebin.Version, error) {
	m, err := f.readMetadata()
	if err != nil || asked == "" {
		return m.Kubernetes, err
	}
	if versions.Older(versions.Minor(string(asked)), versions.Minor(string(m.Kubernetes))) {
		return "", fmt.Errorf("the sandbox in %s has data of Kubernetes %s, which %s may be unable to read; "+
			"choose another --dir, or remove the data with 'pando sandbox down --purge'", f, m.Kubernetes, asked)
	}
	return asked, nil
}

func (f folder) rememberVersion(version kubebin.Version) error {
	m, err := f.readMetadata()
	if err != nil || m.Kubernetes == version {
		return err
	}
	m.Kubernetes = version
	return f.writeMetadata(m)
}
