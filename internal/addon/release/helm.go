package release

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strconv"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/pando-k8s/pando/internal/addon/chart"
	"github.com/pando-k8s/pando/internal/text/shorten"
	"github.com/pando-k8s/pando/kube"
	"github.com/pando-k8s/pando/manifest"
)

// HelmOwnsError says that Helm has a release of the same name, and that taking it over was not asked for.
type HelmOwnsError struct{ Namespace, Name string }

func (e *HelmOwnsError) Error() string {
	return fmt.Sprintf("Helm manages the release %q in namespace %q", e.Name, e.Namespace)
}

// helmRelease is the revision of a Helm release that runs, as Helm stores it.
type helmRelease struct {
	Revision int          `json:"version"`
	Values   chart.Values `json:"config"`
	Manifest string       `json:"manifest"`
	Chart    struct {
		Metadata struct{ Name, Version string }
	} `json:"chart"`

	// secrets has one for each revision, the oldest first.
	secrets []*unstructured.Unstructured
	// isDeployed says that no upgrade has failed or been interrupted since this revision.
	isDeployed bool
}

// findHelmRelease returns nil if Helm has no such release, or only the history of one that was uninstalled.
func findHelmRelease(ctx context.Context, client *kube.Client, namespace, name string) (*helmRelease, error) {
	h := &helmRelease{}
	options := kube.ListOptions{Namespace: namespace, LabelSelector: "owner=helm,name=" + name, MetadataOnly: true}
	for secret, err := range client.List(ctx, secrets, options) {
		if err != nil {
			return nil, fmt.Errorf("look for a Helm release of the same name: %w", err)
		}
		h.secrets = append(h.secrets, secret)
	}
	revision := func(secret *unstructured.Unstructured) int {
		n, _ := strconv.Atoi(secret.GetLabels()["version"])
		return n
	}
	slices.SortFunc(h.secrets, func(a, b *unstructured.Unstructured) int { return revision(a) - revision(b) })
	if len(h.secrets) == 0 || h.secrets[len(h.secrets)-1].GetLabels()["status"] == "uninstalled" {
		return nil, nil
	}
	current := len(h.secrets) - 1
	for i, secret := range h.secrets {
		if secret.GetLabels()["status"] == "deployed" {
			current, h.isDeployed = i, i == len(h.secrets)-1
		}
	}
	secret, err := client.Get(ctx, secretRef(namespace, h.secrets[current].GetName()))
	if err == nil {
		err = h.decode(secret)
	}
	if err != nil {
		return nil, fmt.Errorf("read Helm's release Secret %s/%s: %w", namespace, h.secrets[current].GetName(), err)
	}
	return h, nil
}

func (h *helmRelease) decode(secret *unstructured.Unstructured) error {
	const maxBytes = 256 << 20
	data, err := secretData(secret, "release")
	if err != nil {
		return err
	}
	unzipped, err := gzip.NewReader(base64.NewDecoder(base64.StdEncoding, bytes.NewReader(data)))
	if err != nil {
		return err
	}
	err = json.NewDecoder(io.LimitReader(unzipped, maxBytes)).Decode(h)
	restoreIntegers(h.Values, h.Manifest)
	return err
}

// runs reports whether Helm has finished installing this chart with these values.
func (h *helmRelease) runs(c *chart.Chart, values chart.Values) bool {
	return h.isDeployed && h.Chart.Metadata.Name == c.Name && h.Chart.Metadata.Version == c.Version &&
		c.DigestWith(h.Values) == c.DigestWith(values)
}

// leftBehind warns about Helm's objects that the chart no longer has. Pando did not make them, so they stay.
func (h *helmRelease) leftBehind(kept []manifest.Object, namespace string) []manifest.Warning {
	describe := func(o manifest.Object) string {
		return o.GetKind() + " " + cmp.Or(o.GetNamespace(), namespace) + "/" + o.GetName()
	}
	stays := map[string]bool{}
	for _, object := range kept {
		stays[describe(object)] = true
	}
	var left []string
	for _, object := range chart.ParseManifest(h.Manifest) {
		if !stays[describe(object)] {
			left = append(left, describe(object))
		}
	}
	if len(left) == 0 {
		return nil
	}
	return []manifest.Warning{{Position: manifest.Position{File: h.Chart.Metadata.Name},
		Message: "the Helm release also has " + shorten.List(left) +
			", which will be left as it is and managed by nobody"}}
}

// retire hides the release from Helm, which finds its Secrets by their owner label. Setting that back undoes it.
func (h *helmRelease) retire(ctx context.Context, client *kube.Client) error {
	patch := []byte(`{"metadata":{"labels":{"owner":"retired-by-pando"}}}`)
	for _, secret := range h.secrets {
		ref := secretRef(secret.GetNamespace(), secret.GetName())
		if _, err := client.Patch(ctx, ref, types.MergePatchType, patch, kube.WriteOptions{}); err != nil {
			return fmt.Errorf("retire Helm's release Secret %s/%s: %w", ref.Namespace, ref.Name, err)
		}
	}
	return nil
}
