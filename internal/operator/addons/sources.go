package addons

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"reflect"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/pando-k8s/pando/api/v1alpha1"
	"github.com/pando-k8s/pando/internal/addon"
	"github.com/pando-k8s/pando/internal/cluster/bundle"
	"github.com/pando-k8s/pando/internal/operator/egress"
)

const (
	// sourceRetry is how often invalid sources are read again while they are not seen to change.
	sourceRetry = 10 * time.Second
	// readTimeout bounds the reading of all of an Addon's sources.
	readTimeout = time.Minute

	kindSecret    = "Secret"
	kindConfigMap = "ConfigMap"
)

// sourcesVersion is that of an Addon's spec, and those of the ConfigMaps and Secrets that it names.
type sourcesVersion struct {
	generation int64
	objects    string
}

// sourceInputs is all that decides an Addon's content, apart from what remote servers answer.
type sourceInputs struct {
	Sources   []v1alpha1.AddonSource
	Vars      map[string]string
	Overrides []v1alpha1.AddonOverride
	Objects   string
}

// staleSourceError says that sources which were valid, and have not been edited, cannot be resolved again.
type staleSourceError struct {
	revision string
	cause    error
}

func (e *staleSourceError) Error() string {
	return fmt.Sprintf("the clusters are kept at revision %s, since a source is unavailable: %v", e.revision, e.cause)
}

// loadedSources is the result of reading an Addon's sources: their content, or why they are invalid.
type loadedSources struct {
	// version is that of namespaceCache.sourcesVersion when they were read.
	version sourcesVersion
	readAt  time.Time
	// fetched is the last content that was valid. Beside err it only saves downloads.
	fetched *addon.Fetched
	inputs  *sourceInputs
	err     error
	// stale takes the place of err if fetched has come from the same inputs, and so is still delivered.
	stale error
	// statuses has the versions of the ConfigMaps and Secrets that fetched or err came from.
	statuses []v1alpha1.AddonSourceStatus
	// downloads has what the URLs served, by checksum, so that a change to another source downloads nothing.
	downloads map[string][]byte
}

// untilExpiry returns how long it is until the sources are read again although no change was seen, if they ever are.
func (l *loadedSources) untilExpiry(interval time.Duration) (_ time.Duration, expires bool) {
	if l.stale != nil {
		return min(interval, sourceRetry) - time.Since(l.readAt), true
	}
	if l.err != nil {
		return sourceRetry - time.Since(l.readAt), true
	}
	return interval - time.Since(l.readAt), l.fetched != nil && len(l.fetched.Resolved) > 0
}

// sourceLoader reads the sources of Addons.
type sourceLoader struct {
	server client.Reader
	egress egress.Policy
}

// load reads the sources, and downloads nothing that last has.
// It fails only if the API server does not answer. A problem with the sources themselves is in the result.
func (l sourceLoader) load(
	ctx context.Context, obj *v1alpha1.Addon, version sourcesVersion, last loadedSources,
) (loadedSources, error) {
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	next := loadedSources{version: version, fetched: last.fetched, inputs: last.inputs, downloads: map[string][]byte{}}
	var unanswered error
	fetcher := addon.Fetcher{Transport: l.egress.Guard(http.DefaultTransport), AllowsHost: l.egress}
	fetcher.Download = func(ctx context.Context, address, sha256 string) (_ []byte, err error) {
		text, ok := last.downloads[sha256]
		if !ok {
			if text, err = bundle.Fetch(ctx, bundle.Source{Transport: fetcher.Transport}, address, sha256); err != nil {
				return nil, err
			}
		}
		next.downloads[sha256] = text
		return text, nil
	}
	fetcher.Object = func(ctx context.Context, kind, name string) (addon.Data, error) {
		data, version, err := l.readObject(ctx, kind, client.ObjectKey{Namespace: obj.Namespace, Name: name})
		next.statuses = append(next.statuses,
			v1alpha1.AddonSourceStatus{Kind: kind, Name: name, ResourceVersion: version})
		switch {
		case apierrors.IsNotFound(err):
			err = fmt.Errorf("there is no %s %s in namespace %s", kind, name, obj.Namespace)
		case err != nil:
			if err = fmt.Errorf("read a source: %s %s: %w", kind, name, err); ctx.Err() == nil {
				unanswered = err
			}
		}
		return data, err
	}
	fetched, err := fetcher.Fetch(ctx, &obj.Spec, last.fetched)
	if unanswered != nil {
		return last, unanswered
	}
	inputs := &sourceInputs{obj.Spec.Sources, obj.Spec.Vars, obj.Spec.Overrides, version.objects}
	switch next.readAt = time.Now(); {
	case err == nil:
		next.fetched, next.inputs = fetched, inputs
	case reflect.DeepEqual(inputs, last.inputs):
		next.stale = &staleSourceError{last.fetched.Revision, err}
	default:
		next.err = withEmptySourceRemedy(err)
	}
	return next, nil
}

// readObject reads a ConfigMap or a Secret, and returns its resourceVersion too.
func (l sourceLoader) readObject(ctx context.Context, kind string, key client.ObjectKey) (addon.Data, string, error) {
	object := &unstructured.Unstructured{}
	object.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind(kind))
	if err := l.server.Get(ctx, key, object); err != nil {
		return addon.Data{}, "", err
	}
	data, err := addon.DataOf(object)
	return data, object.GetResourceVersion(), err
}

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
