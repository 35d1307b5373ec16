package bundle

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"path/filepath"
	"strings"

	"github.com/pando-k8s/pando/internal/download"
)

// downloader fetches from the official sites or their mirrors into the cache.
type downloader struct {
	Source
	client  download.Client
	mirrors map[string]*url.URL
}

func newDownloader(source Source) (*downloader, error) {
	if source.Transport == nil {
		source.Transport = http.DefaultTransport
	}
	d := &downloader{Source: source, mirrors: map[string]*url.URL{}}
	d.client.Transport = source.Transport
	for site, mirror := range source.Mirrors {
		if !strings.Contains(mirror, "://") {
			mirror = "https://" + mirror
		}
		u, err := url.Parse(mirror)
		// The URL may contain a password, so it is not repeated.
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

// cached returns a file from the cache, after downloading whatever part of it is not there yet.
func (d *downloader) cached(ctx context.Context, client download.Client, f download.File) (blobSource, error) {
	file, err := openLocked(ctx, filepath.Join(d.CacheDir, "downloads", f.SHA256))
	if err != nil {
		return blobSource{}, err
	}
	defer file.Close()
	size, err := client.Save(ctx, f, file)
	return blobSource{Blob: Blob{SHA256: f.SHA256, Size: size}, path: file.Name()}, err
}
