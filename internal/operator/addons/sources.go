package addons

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/pando-k8s/pando/api/v1alpha1"
	"github.com/pando-k8s/pando/internal/cluster/bundle"
)

const (
	// sourceRetry is how long sources that have a fault are left alone, unless they are seen to change.
	sourceRetry = 10 * time.Second
	// readTimeout bounds the reading of all of an Addon's sources.
	readTimeout = time.Minute

	kindSecret    = "Secret"
	kindConfigMap = "ConfigMap"
)

// reading is the outcome of reading an Addon's sources: their content, or their fault.
type reading struct {
	version string
	at      time.Time
	content *content
	fault   error
	// sources are the versions of the ConfigMaps and Secrets that content or fault came from.
	sources []v1alpha1.AddonSourceStatus
	// downloads holds what the URLs served, by checksum, so that none is needed again when another source changes.
	downloads map[string][]byte
}

// refresh reads the sources again if they may have changed. Its error is the operator's own trouble, not theirs.
func (c *Controller) refresh(ctx context.Context, addon *v1alpha1.Addon, last *reading, f *fleet) error {
	if version := f.versionOf(addon.Spec.Sources); version != last.version || last.fault != nil && time.Since(last.at) >= sourceRetry {
		ctx, cancel := context.WithTimeout(ctx, readTimeout)
		defer cancel()
		next := reading{version: version, downloads: map[string][]byte{}}
		var documents []document
		var faults []error
		for _, source := range addon.Spec.Sources {
			var found []document
			var fault error
			if source.URL != "" {
				found, fault = c.download(ctx, source, last.downloads, next.downloads)
			} else {
				var read v1alpha1.AddonSourceStatus
				found, read, fault = c.read(ctx, addon.Namespace, source)
				if errors.Is(fault, errNoAnswer) && ctx.Err() == nil {
					return fault
				}
				next.sources = append(next.sources, read)
			}
			documents, faults = append(documents, found...), append(faults, fault)
		}
		next.content, next.fault = parse(documents, errors.Join(faults...))
		next.at = time.Now()
		*last = next
	}
	if last.fault != nil {
		c.queue.AddAfter(keyOf(addon), sourceRetry-time.Since(last.at))
	}
	return nil
}

// versionOf changes whenever the content of the sources may have.
func (f *fleet) versionOf(sources []v1alpha1.AddonSource) string {
	var version strings.Builder
	for _, source := range sources {
		var ref v1alpha1.AddonSourceRef
		var seen *sketch
		if source.ConfigMap != nil {
			ref, seen = *source.ConfigMap, f.configMaps.Get(f.namespace, source.ConfigMap.Name)
		} else if source.Secret != nil {
			ref, seen = *source.Secret, f.secrets.Get(f.namespace, source.Secret.Name)
		}
		fmt.Fprintln(&version, source.Secret != nil, ref, source.URL, source.SHA256)
		if seen != nil {
			fmt.Fprintln(&version, seen.version)
		}
	}
	return version.String()
}

// outdates reports whether a source has changed since it was read for a status.
func (f *fleet) outdates(read v1alpha1.AddonSourceStatus) bool {
	objects := f.configMaps
	if read.Kind == kindSecret {
		objects = f.secrets
	}
	seen := objects.Get(f.namespace, read.Name)
	if seen == nil {
		return false
	}
	order, err := resourceversion.CompareResourceVersion(seen.version, read.ResourceVersion)
	return err != nil || order > 0
}

var errNoAnswer = errors.New("read a source")

// read returns the documents of a ConfigMap or a Secret, and which version of it they or the error are about.
func (c *Controller) read(
	ctx context.Context, namespace string, source v1alpha1.AddonSource,
) (documents []document, read v1alpha1.AddonSourceStatus, err error) {
	get := func(kind, name string, into client.Object) error {
		err := c.server.Get(ctx, client.ObjectKey{Namespace: namespace, Name: name}, into)
		read = v1alpha1.AddonSourceStatus{Kind: kind, Name: name, ResourceVersion: into.GetResourceVersion()}
		if apierrors.IsNotFound(err) {
			return fmt.Errorf("there is no %s %s in namespace %s", kind, name, namespace)
		} else if err != nil {
			return fmt.Errorf("%w: %s %s: %w", errNoAnswer, kind, name, err)
		}
		return nil
	}
	if source.Secret != nil {
		secret := &corev1.Secret{}
		if err := get(kindSecret, source.Secret.Name, secret); err != nil {
			return nil, read, err
		}
		documents, err = documentsIn(kindSecret, *source.Secret, secret.Data, string(secret.UID))
		return documents, read, err
	}
	configMap := &corev1.ConfigMap{}
	if err := get(kindConfigMap, source.ConfigMap.Name, configMap); err != nil {
		return nil, read, err
	}
	files := map[string][]byte{}
	maps.Copy(files, configMap.BinaryData)
	for key, text := range configMap.Data {
		files[key] = []byte(text)
	}
	documents, err = documentsIn(kindConfigMap, *source.ConfigMap, files, "")
	return documents, read, err
}

// download takes a URL's text from had if it can, and records it in has.
func (c *Controller) download(ctx context.Context, source v1alpha1.AddonSource, had, has map[string][]byte) (_ []document, err error) {
	sum := strings.ToLower(source.SHA256)
	name := fmt.Sprintf("the URL with SHA-256 %.8s", sum) // the URL itself may hold a token
	text, ok := had[sum]
	if !ok {
		if text, err = bundle.Fetch(ctx, bundle.Source{Transport: c.opts.Egress.Guard(http.DefaultTransport)}, source.URL, sum); err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
	}
	has[sum] = text
	return []document{{name: name, text: text}}, nil
}

func documentsIn(kind string, ref v1alpha1.AddonSourceRef, files map[string][]byte, salt string) ([]document, error) {
	keys := slices.Sorted(maps.Keys(files))
	if ref.Key != "" {
		if !slices.Contains(keys, ref.Key) {
			return nil, fmt.Errorf("%s %s has no key %s", kind, ref.Name, ref.Key)
		}
		keys = []string{ref.Key}
	}
	if len(keys) == 0 {
		return nil, emptySource(kind + " " + ref.Name)
	}
	var documents []document
	for _, key := range keys {
		documents = append(documents, document{name: fmt.Sprintf("%s %s/%s", kind, ref.Name, key), text: files[key], salt: salt})
	}
	return documents, nil
}
