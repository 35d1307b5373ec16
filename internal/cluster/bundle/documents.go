package bundle

import (
	"context"
	"errors"
	"io"
	"net/url"
	"os"
	"slices"

	"github.com/pando-k8s/pando/internal/download"
)

// NamedText is an addon's manifests, which a bundle includes for sites that cannot reach their URL.
type NamedText struct {
	Name string
	Text []byte
}

// maxManifests bounds one addon's text.
const maxManifests = 64 << 20

// HasDocument reports whether the bundle carries manifests with that checksum.
func (b *Bundle) HasDocument(sha256 string) bool {
	return slices.ContainsFunc(b.Documents, func(f File) bool { return f.SHA256 == sha256 })
}

// Document returns the manifests with that checksum.
func (b *Bundle) Document(sha256 string) ([]byte, error) {
	r, err := b.open(Blob{SHA256: sha256})
	if err != nil {
		return nil, err
	}
	return io.ReadAll(r)
}

// Fetch returns manifests by their checksum, from source's cache or else from address or its mirror.
func Fetch(ctx context.Context, source Source, address, sha256 string) ([]byte, error) {
	u, err := url.Parse(address)
	if err != nil || !validSHA256.MatchString(sha256) {
		return nil, errors.New("its URL or its SHA-256 is not valid")
	}
	if source.CacheDir == "" {
		if source.CacheDir, err = os.MkdirTemp("", "pando-"); err != nil {
			return nil, err
		}
		defer os.RemoveAll(source.CacheDir)
	}
	d, err := newDownloader(source)
	if err != nil {
		return nil, err
	}
	if d.mirrors[u.Host] != nil {
		u = d.mirrored("https://" + u.Host + u.Path)
	}
	p, err := d.cached(ctx, d.client, download.File{URL: u, SHA256: sha256, MaxBytes: maxManifests})
	if err != nil {
		return nil, source.withRemedy(err)
	}
	return os.ReadFile(p.path)
}
