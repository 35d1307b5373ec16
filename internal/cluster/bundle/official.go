package bundle

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/pando-k8s/pando/internal/download"
)

const (
	defaultArch       = "amd64"
	parallelDownloads = 4
	// maxDownload limits a file whose size is not known beforehand.
	maxDownload = 2 << 30
)

// addDownloads adds the official programs and images.
func (b *builder) addDownloads(ctx context.Context, request *Request, source Source) error {
	components, err := componentsFor(request.Kubernetes, request.Components)
	if err != nil {
		return err
	}
	request.Components = components
	if len(request.Archs) == 0 {
		request.Archs = []string{defaultArch}
	}
	source.CacheDir = cmp.Or(source.CacheDir, b.work)
	d, err := newDownloader(source)
	if err != nil {
		return err
	}
	images := slices.Clone(request.Images)
	for _, role := range requiredRoles() {
		if role != HAProxy || !request.WithoutHAProxy {
			images = append(images, components.image(role, request.Kubernetes))
		}
	}
	slices.Sort(images)

	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallelDownloads)
	for _, arch := range request.Archs {
		for _, a := range components.artifacts(request.Kubernetes, arch) {
			group.Go(func() error { return b.addArtifact(ctx, d, a, arch, request.Kubernetes) })
		}
	}
	for _, name := range slices.Compact(images) {
		group.Go(func() error {
			found, err := d.pull(ctx, name, request.Archs)
			for _, image := range found {
				err = errors.Join(err, b.addImage(name, image))
			}
			if err != nil {
				return fmt.Errorf("pull %s: %w", name, err)
			}
			return nil
		})
	}
	return source.withRemedy(group.Wait())
}

func (b *builder) addArtifact(ctx context.Context, d *downloader, a artifact, arch, kubernetes string) error {
	name := path.Base(a.url)
	sum, err := d.client.PublishedChecksum(ctx, d.mirrored(a.checksums), name)
	if err != nil {
		return err
	}
	progress := Progress{Name: name}
	if !strings.Contains(name, arch) {
		progress.Name += " (" + arch + ")"
	}
	file := download.File{URL: d.mirrored(a.url), SHA256: sum, MaxBytes: maxDownload}
	file.OnProgress = func(done, total int64) {
		progress.Done, progress.Total = done, total
		d.report(progress)
	}
	p, err := d.cached(ctx, d.client, file)
	if err != nil {
		return err
	}
	if isProgramArchive(name) {
		err = b.addProgramArchive(ctx, name, p, kubernetes)
	} else {
		err = b.addProgram(programName(name), "", p, kubernetes)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", download.Name(file.URL), err)
	}
	d.report(Progress{Name: progress.Name, Done: p.Size, Total: p.Size, Finished: true})
	return nil
}
