package sandbox

import (
	"context"
	"io"

	"github.com/pando-k8s/pando/internal/sandbox/kubebin"
)

// FindBinaries fills in the paths of Kubernetes' binaries, and writes to progress about any that it has to fetch.
func (o *Options) FindBinaries(ctx context.Context, progress io.Writer) error {
	return o.findBinaries(ctx, kubebin.FromEnvironment("", progress))
}

func (o *Options) findBinaries(ctx context.Context, finder kubebin.Finder) (err error) {
	if o.APIServer, err = finder.Find(ctx, kubebin.APIServer); err != nil {
		return err
	}
	o.ControllerManager, err = finder.Find(ctx, kubebin.ControllerManager)
	return err
}
