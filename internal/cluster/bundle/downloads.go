package bundle

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
)

const (
	defaultArch       = "amd64"
	parallelDownloads = 4
)

// addDownloads adds the official programs and images.
func (c *contents) addDownloads(ctx context.Context, request *Request, source Source) error {
	components, err := componentsFor(request.Kubernetes, request.Components)
	if err != nil {
		return err
	}
	request.Components = components
	if len(request.Archs) == 0 {
		request.Archs = []string{defaultArch}
	}
	source.CacheDir = cmp.Or(source.CacheDir, c.work)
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
			group.Go(func() error { return c.addArtifact(ctx, d, a, arch, request.Kubernetes) })
		}
	}
	for _, name := range slices.Compact(images) {
		group.Go(func() error {
			found, err := d.pull(ctx, name, request.Archs)
			for _, image := range found {
				err = errors.Join(err, c.addImage(name, image))
			}
			if err != nil {
				return fmt.Errorf("pull %s: %w", name, err)
			}
			return nil
		})
	}
	return group.Wait()
}

func (c *contents) addArtifact(ctx context.Context, d *downloader, a artifact, arch, kubernetes string) error {
	name := path.Base(a.url)
	list, err := d.document(ctx, d.mirrored(a.checksums))
	if err != nil {
		return err
	}
	sum, ok := checksumIn(list, name)
	if !ok {
		return fmt.Errorf("download %s: it holds no SHA-256 for %s", shown(d.mirrored(a.checksums)), name)
	}
	progress := Progress{Name: name}
	if !strings.Contains(name, arch) {
		progress.Name += " (" + arch + ")"
	}
	p, err := d.blob(ctx, d.client, d.mirrored(a.url), sum, maxDownload, func(done, total int64) {
		progress.Done, progress.Total = done, total
		d.report(progress)
	})
	if err != nil {
		return err
	}
	if isProgramArchive(name) {
		err = c.addProgramArchive(ctx, name, p, kubernetes)
	} else {
		err = c.addProgram(programName(name), "", p, kubernetes)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", shown(d.mirrored(a.url)), err)
	}
	d.report(Progress{Name: progress.Name, Done: p.Size, Total: p.Size, Finished: true})
	return nil
}

// downloader fetches from the official sites or their mirrors into the cache.
type downloader struct {
	Source
	client  *http.Client
	mirrors map[string]*url.URL
}

func newDownloader(source Source) (*downloader, error) {
	if source.Transport == nil {
		source.Transport = http.DefaultTransport
	}
	d := &downloader{Source: source, client: &http.Client{Transport: source.Transport}, mirrors: map[string]*url.URL{}}
	for site, mirror := range source.Mirrors {
		if !strings.Contains(mirror, "://") {
			mirror = "https://" + mirror
		}
		u, err := url.Parse(mirror)
		// The URL may hold a password, so it is not repeated.
		if err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" || strings.Contains(site, "/") {
			return nil, fmt.Errorf("the mirror of %q is not of the form dl.k8s.io=https://mirror.example/path", site)
		}
		d.mirrors[site] = u
	}
	return d, nil
}

// mirrored returns where to get an official URL from.
func (d *downloader) mirrored(official string) *url.URL {
	site, file, _ := strings.Cut(strings.TrimPrefix(official, "https://"), "/")
	if mirror := d.mirrors[site]; mirror != nil {
		return mirror.JoinPath(file)
	}
	return &url.URL{Scheme: "https", Host: site, Path: "/" + file}
}
