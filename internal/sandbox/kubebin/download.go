package kubebin

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"runtime"
	"time"

	"github.com/pando-k8s/pando/internal/atomicfile"
	"github.com/pando-k8s/pando/internal/download"
)

const downloadTimeout = 20 * time.Minute

// download takes name from the mirror, and keeps it only if it matches the published checksum.
func (f Finder) download(ctx context.Context, name, work string) error {
	if runtime.GOOS != "linux" && name != Kubectl {
		return errors.New("the Kubernetes project publishes it for Linux only")
	}
	ctx, cancel := context.WithTimeout(ctx, downloadTimeout)
	defer cancel()
	mirror, err := url.Parse(f.Mirror)
	if err != nil {
		return errors.New("PANDO_KUBERNETES_MIRROR is not a URL") // It may contain a password.
	}
	dir := mirror.JoinPath("release", "v"+f.Version.release(), "bin", runtime.GOOS, runtime.GOARCH)
	fmt.Fprintf(f.Progress, "Downloading %s %s (once)\n", name, f.Version.release())

	var client download.Client
	sum, err := client.PublishedChecksum(ctx, dir.JoinPath(name+".sha256"), name)
	if err != nil {
		return err
	}
	return atomicfile.WriteVia(filepath.Join(work, name), filepath.Join(f.Cache, name), func(out *os.File) error {
		_, err := client.Save(ctx, download.File{URL: dir.JoinPath(name), SHA256: sum, MaxBytes: 1 << 30}, out)
		return errors.Join(err, out.Chmod(0o700))
	})
}
