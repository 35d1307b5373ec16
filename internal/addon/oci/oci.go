// Package oci pulls single-layer artifacts, such as Helm charts, from OCI registries.
package oci

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/types"
)

// Scheme starts the URL of an artifact.
const Scheme = "oci://"

// Client reads from registries. The zero value is anonymous.
type Client struct {
	// Transport carries the requests. The default honours the proxy variables.
	Transport http.RoundTripper
	Keychain  authn.Keychain
}

// Artifact is one layer of an artifact, and the digest of the artifact's manifest.
type Artifact struct {
	Data   []byte
	Digest string
}

func (c Client) options(ctx context.Context) []remote.Option {
	options := []remote.Option{remote.WithContext(ctx)}
	if c.Transport != nil {
		options = append(options, remote.WithTransport(c.Transport))
	}
	if c.Keychain != nil {
		options = append(options, remote.WithAuthFromKeychain(c.Keychain))
	}
	return options
}

// Tags lists the tags of the repository at url.
func (c Client) Tags(ctx context.Context, url string) ([]string, error) {
	repository, err := name.NewRepository(strings.TrimPrefix(url, Scheme))
	if err != nil {
		return nil, err
	}
	return remote.List(repository, c.options(ctx)...)
}

// Digest returns that of the artifact at url. If url ends in a digest, it makes no request.
func (c Client) Digest(ctx context.Context, url string) (string, error) {
	ref, err := name.ParseReference(strings.TrimPrefix(url, Scheme))
	if err != nil {
		return "", err
	}
	if digest, ok := ref.(name.Digest); ok {
		return digest.DigestStr(), nil
	}
	if descriptor, err := remote.Head(ref, c.options(ctx)...); err == nil {
		return descriptor.Digest.String(), nil
	}
	// Not every registry answers HEAD, and only GET brings the reason for a failure.
	descriptor, err := remote.Get(ref, c.options(ctx)...)
	if err != nil {
		return "", err
	}
	return descriptor.Digest.String(), nil
}

// Pull returns the first layer with the given media type of the artifact at url, which ends in a tag or a digest.
// Without a media type, it returns the first layer that is a tar archive.
func (c Client) Pull(ctx context.Context, url string, mediaType types.MediaType, maxBytes int64) (Artifact, error) {
	ref, err := name.ParseReference(strings.TrimPrefix(url, Scheme))
	if err != nil {
		return Artifact{}, err
	}
	found, err := remote.Get(ref, c.options(ctx)...)
	if err != nil {
		return Artifact{}, err
	}
	image, err := found.Image()
	if err != nil {
		return Artifact{}, err
	}
	manifest, err := image.Manifest()
	if err != nil {
		return Artifact{}, err
	}
	for _, descriptor := range manifest.Layers {
		isArchive := strings.Contains(string(descriptor.MediaType), ".tar")
		if descriptor.MediaType != mediaType && (mediaType != "" || !isArchive) {
			continue
		}
		if descriptor.Size < 0 || descriptor.Size > maxBytes {
			return Artifact{}, fmt.Errorf("it is larger than %d MiB", maxBytes>>20)
		}
		layer, err := image.LayerByDigest(descriptor.Digest)
		if err != nil {
			return Artifact{}, err
		}
		// The reader stops at the declared size, and verifies the digest.
		content, err := layer.Compressed()
		if err != nil {
			return Artifact{}, err
		}
		defer content.Close()
		data, err := io.ReadAll(content)
		return Artifact{Data: data, Digest: found.Digest.String()}, err
	}
	return Artifact{}, fmt.Errorf("it has no layer of the type %s", cmp.Or(mediaType, "tar+gzip"))
}
