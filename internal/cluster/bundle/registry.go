package bundle

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/remote/transport"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"github.com/pando-k8s/pando/internal/download"
)

const manifestTypes = string(types.OCIManifestSchema1 + ", " + types.OCIImageIndex + ", " +
	types.DockerManifestSchema2 + ", " + types.DockerManifestList)

// pull downloads an image for each of archs.
func (d *downloader) pull(ctx context.Context, image string, archs []string) ([]platformImage, error) {
	ref, err := d.locate(image)
	if err != nil {
		return nil, err
	}
	site, _, _ := strings.Cut(image, "/")
	auth, authErr := d.credentials(ctx, site, ref.Context())
	if authErr != nil {
		auth = authn.Anonymous // a public image needs none, and Docker's helper is often missing under sudo or WSL
	}
	found, err := d.pullAs(ctx, image, ref, auth, archs)
	switch status := httpStatus(err); {
	case status == http.StatusTooManyRequests:
		err = &RateLimitError{Registry: site, Err: err}
	case authErr != nil && status >= http.StatusBadRequest && status < http.StatusInternalServerError:
		err = fmt.Errorf("%w; the pull was anonymous, since Docker's credentials could not be read: %w", err, authErr)
	}
	return found, err
}

// httpStatus returns the status with which a registry refused a request, or 0.
func httpStatus(err error) int {
	if registryErr, ok := errors.AsType[*transport.Error](err); ok {
		return registryErr.StatusCode
	}
	status, _ := errors.AsType[download.StatusError](err)
	return int(status)
}

// pullAs logs in and finds the image with the registry library. The layers go through package download, which resumes.
func (d *downloader) pullAs(ctx context.Context, image string, ref name.Reference, auth authn.Authenticator,
	archs []string,
) ([]platformImage, error) {
	repository := ref.Context()
	lookupCtx, cancel := context.WithTimeout(ctx, 2*download.StallTimeout)
	defer cancel()
	scopes := []string{repository.Scope(transport.PullScope)}
	loggedIn, err := transport.NewWithContext(lookupCtx, repository.Registry, auth, d.Transport, scopes)
	if err != nil {
		return nil, err
	}
	root, err := remote.Get(ref, remote.WithContext(lookupCtx), remote.WithTransport(loggedIn))
	if err != nil {
		return nil, err
	}

	client := download.Client{Transport: loggedIn, Accept: manifestTypes + ", */*"}
	progress := Progress{Name: image}
	store := imageStore(func(part v1.Descriptor) (blobSource, error) {
		if part.Digest == root.Digest {
			return memoryBlob(root.Manifest), nil
		}
		kind := "blobs"
		if part.MediaType.IsImage() || part.MediaType.IsIndex() {
			kind = "manifests"
		}
		u := &url.URL{Scheme: repository.Scheme(), Host: repository.RegistryStr()}
		u.Path = path.Join("/v2", repository.RepositoryStr(), kind, part.Digest.String())
		file := download.File{URL: u, SHA256: part.Digest.Hex, MaxBytes: part.Size}
		before := progress.Total
		progress.Total += part.Size
		file.OnProgress = func(done, _ int64) {
			progress.Done = before + done
			d.report(progress)
		}
		return d.cached(ctx, client, file)
	})
	found, err := store.find(root.Descriptor, archs, 0)
	if err != nil {
		return nil, err
	}
	for _, arch := range archs {
		if !slices.ContainsFunc(found, func(f platformImage) bool { return f.arch == arch }) {
			return nil, fmt.Errorf("it is not published for linux/%s", arch)
		}
	}
	progress.Done, progress.Finished = progress.Total, true
	d.report(progress)
	return found, nil
}

// locate returns where to pull image from.
func (d *downloader) locate(image string) (name.Reference, error) {
	var options []name.Option
	registry, rest, _ := strings.Cut(image, "/")
	mirror := d.mirrors[registry]
	if mirror != nil {
		// containerd's mirror URLs may spell out the /v2 that every request has anyway.
		prefix := strings.TrimPrefix(mirror.Path+"/", "/v2/")
		image = path.Join(mirror.Host, prefix, rest)
		if mirror.Scheme == "http" {
			options = append(options, name.Insecure)
		}
		// Without a dot or a port, the library would take the mirror's name for a user of Docker Hub.
		if !strings.ContainsAny(mirror.Host, ".:") {
			image, options = path.Join(prefix, rest), append(options, name.WithDefaultRegistry(mirror.Host))
			image = strings.TrimPrefix(image, "/")
		}
	}
	return name.ParseReference(image, options...)
}

// credentials returns those in the URL of the site's mirror, or else Docker's.
func (d *downloader) credentials(ctx context.Context, site string, r name.Repository) (authn.Authenticator, error) {
	if mirror := d.mirrors[site]; mirror != nil && mirror.User != nil {
		password, _ := mirror.User.Password()
		return &authn.Basic{Username: mirror.User.Username(), Password: password}, nil
	}
	return authn.Resolve(ctx, authn.DefaultKeychain, r)
}
