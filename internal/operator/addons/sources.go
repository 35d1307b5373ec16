package addons

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/pando-k8s/pando/api/v1alpha1"
	"github.com/pando-k8s/pando/internal/addon"
	"github.com/pando-k8s/pando/internal/cluster/bundle"
)

const (
	// sourceRetry is how often invalid sources are read again while they are not seen to change.
	sourceRetry = 10 * time.Second
	// readTimeout bounds the reading of all of an Addon's sources.
	readTimeout = time.Minute

	kindSecret    = "Secret"
	kindConfigMap = "ConfigMap"
)

// loadedSources is the result of reading an Addon's sources: their content, or why they are invalid.
type loadedSources struct {
	// version is that of namespaceCache.sourcesVersion when they were read.
	version string
	readAt  time.Time
	content *addon.Content
	err     error
	// statuses has the versions of the ConfigMaps and Secrets that content or err came from.
	statuses []v1alpha1.AddonSourceStatus
	// downloads has what the URLs served, by checksum, so that a change to another source downloads nothing.
	downloads map[string][]byte
}

// untilRetry returns how long it is until sources with an error are read again.
func (l *loadedSources) untilRetry() time.Duration { return sourceRetry - time.Since(l.readAt) }

// sourceLoader reads the sources of Addons.
type sourceLoader struct {
	server    client.Reader
	downloads bundle.Source
}

// reload returns last, unless the sources may have changed or a retry is due.
// It fails only if the API server does not answer. A problem with the sources themselves is in the result.
func (l sourceLoader) reload(
	ctx context.Context, obj *v1alpha1.Addon, version string, last loadedSources,
) (loadedSources, error) {
	if version == last.version && (last.err == nil || last.untilRetry() > 0) {
		return last, nil
	}
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	next := loadedSources{version: version, downloads: map[string][]byte{}}
	fetch := func(ctx context.Context, address, sha256 string) (_ []byte, err error) {
		text, ok := last.downloads[sha256]
		if !ok {
			if text, err = bundle.Fetch(ctx, l.downloads, address, sha256); err != nil {
				return nil, err
			}
		}
		next.downloads[sha256] = text
		return text, nil
	}
	var sources []addon.Source
	for _, spec := range obj.Spec.Sources {
		if spec.URL != "" {
			name := fmt.Sprintf("the URL with SHA-256 %.8s", strings.ToLower(spec.SHA256))
			sources = append(sources, addon.URL{Name: name, Address: spec.URL, SHA256: spec.SHA256, Fetch: fetch})
			continue
		}
		source, status, err := l.readObject(ctx, obj.Namespace, spec)
		switch {
		case apierrors.IsNotFound(err):
			err = fmt.Errorf("there is no %s %s in namespace %s", status.Kind, status.Name, obj.Namespace)
			source = invalidSource{err}
		case err != nil:
			err = fmt.Errorf("read a source: %s %s: %w", status.Kind, status.Name, err)
			if ctx.Err() == nil {
				return last, err
			}
			source = invalidSource{err}
		}
		sources, next.statuses = append(sources, source), append(next.statuses, status)
	}
	content, err := addon.Read(ctx, sources...)
	next.content, next.err, next.readAt = content, withEmptySourceRemedy(err), time.Now()
	return next, nil
}

// readObject reads a ConfigMap or a Secret. The status is valid beside an error too.
func (l sourceLoader) readObject(
	ctx context.Context, namespace string, spec v1alpha1.AddonSource,
) (_ addon.Source, status v1alpha1.AddonSourceStatus, err error) {
	get := func(kind string, ref *v1alpha1.AddonSourceRef, into client.Object) addon.Data {
		err = l.server.Get(ctx, client.ObjectKey{Namespace: namespace, Name: ref.Name}, into)
		status = v1alpha1.AddonSourceStatus{Kind: kind, Name: ref.Name, ResourceVersion: into.GetResourceVersion()}
		return addon.Data{Name: kind + " " + ref.Name, Key: ref.Key, Files: map[string][]byte{}}
	}
	if spec.Secret != nil {
		secret := &corev1.Secret{}
		data := get(kindSecret, spec.Secret, secret)
		data.Files, data.Salt = secret.Data, string(secret.UID)
		return data, status, err
	}
	configMap := &corev1.ConfigMap{}
	data := get(kindConfigMap, spec.ConfigMap, configMap)
	maps.Copy(data.Files, configMap.BinaryData)
	for key, text := range configMap.Data {
		data.Files[key] = []byte(text)
	}
	return data, status, err
}

// invalidSource stands in for a source that could not be read, so that its error is reported along with the others.
type invalidSource struct{ err error }

func (s invalidSource) Documents(context.Context) ([]addon.Document, error) { return nil, s.err }

func withEmptySourceRemedy(err error) error {
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		var errs []error
		for _, each := range joined.Unwrap() {
			if errors.As(each, new(*addon.EmptyError)) {
				each = fmt.Errorf("%w, so nothing is applied or pruned; restore it or, to prune its objects, "+
					"remove that key or source; to remove all, delete the Addon with deletionPolicy: Delete", each)
			}
			errs = append(errs, each)
		}
		return errors.Join(errs...)
	}
	return err
}
