package history

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/pando-k8s/pando/kube"
)

// Set names an ApplySet as apply.Options does: Name is NAME, secret/NAME or configmap/NAME.
type Set struct{ Namespace, Name string }

func (s Set) String() string { return fmt.Sprintf("set %q in namespace %q", s.Name, s.Namespace) }

// IsAddon reports whether the set is that of an Addon, or of one of a Cluster's addons.
func (s Set) IsAddon() bool {
	return strings.HasPrefix(s.Name, "pando-fleet-") || strings.HasPrefix(s.Name, "pando-addon-")
}

func (s Set) parent() (kind, name string) {
	kind, name, isQualified := strings.Cut(s.Name, "/")
	switch {
	case !isQualified:
		return "Secret", s.Name
	case slices.Contains([]string{"configmap", "configmaps", "cm"}, strings.ToLower(kind)):
		return "ConfigMap", name
	}
	return "Secret", name
}

// ID is the set's ID, as KEP-3659 defines it.
func (s Set) ID() string {
	kind, name := s.parent()
	sum := sha256.Sum256([]byte(name + "." + s.Namespace + "." + kind + "."))
	return "applyset-" + base64.RawURLEncoding.EncodeToString(sum[:]) + "-v1"
}

// secretPrefix has a hash, since the name may be cut, and a Secret and a ConfigMap may each be the parent of a set.
func (s Set) secretPrefix() string {
	_, name := s.parent()
	name = strings.TrimPrefix(name, "pando.")
	name = strings.TrimRight(name[:min(len(name), 100)], ".-")
	return "pando.history." + name + "." + checksum([]byte(s.ID()))[:8]
}

// Listed is a set that exists, and its newest revision if it has any.
type Listed struct {
	Set
	Last *Revision
}

// ListSets returns Pando's sets in a namespace, or in all if that is empty. It reads only metadata.
// It adds those of known that have no parent. Beside a result, the warning says which kind of parent may not be listed.
func ListSets(
	ctx context.Context, client *kube.Client, namespace string, known ...Set,
) (sets []Listed, warning, _ error) {
	const idLabel = "applyset.kubernetes.io/id"
	configMaps := kube.Resource{Version: "v1", Kind: "ConfigMap", Plural: "configmaps", Namespaced: true}
	for prefix, resource := range map[string]kube.Resource{"": secrets, "configmap/": configMaps} {
		parents, err := listMetadata(ctx, client, resource, namespace, idLabel)
		if apierrors.IsForbidden(err) && warning == nil {
			warning = fmt.Errorf("some sets may be missing: %w", err)
		} else if err != nil {
			return nil, nil, fmt.Errorf("list the sets: %w", err)
		}
		for _, parent := range parents {
			set := Set{parent.GetNamespace(), prefix + parent.GetName()}
			if parent.GetLabels()[idLabel] == set.ID() &&
				strings.HasPrefix(parent.GetAnnotations()["applyset.kubernetes.io/tooling"], "pando/") {
				sets = append(sets, Listed{Set: set})
			}
		}
	}
	for _, set := range known {
		if !slices.Contains(sets, Listed{Set: set}) {
			sets = append(sets, Listed{Set: set})
		}
	}
	heads, err := listMetadata(ctx, client, secrets, namespace, RecordOfLabel+","+numberLabel)
	if err != nil && !apierrors.IsForbidden(err) {
		return nil, nil, fmt.Errorf("list the revisions: %w", err)
	}
	bySet := map[[2]string][]*unstructured.Unstructured{}
	for _, head := range heads {
		key := [2]string{head.GetNamespace(), head.GetLabels()[RecordOfLabel]}
		bySet[key] = append(bySet[key], head)
	}
	for i, set := range sets {
		sets[i].Last = revisionsIn(bySet[[2]string{set.Namespace, set.ID()}]).Last()
	}
	slices.SortFunc(sets, func(a, b Listed) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	})
	return sets, warning, nil
}

func listMetadata(
	ctx context.Context, client *kube.Client, resource kube.Resource, namespace, selector string,
) (list []*unstructured.Unstructured, _ error) {
	options := kube.ListOptions{Namespace: namespace, LabelSelector: selector, MetadataOnly: true}
	for object, err := range client.List(ctx, resource, options) {
		if err != nil {
			return nil, err
		}
		list = append(list, object)
	}
	return list, nil
}
