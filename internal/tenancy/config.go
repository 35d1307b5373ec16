package tenancy

import (
	"path"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Config is the tenancy part of the operator's config file: Accurate's keys, and then Pando's own.
type Config struct {
	// LabelKeys and AnnotationKeys are inherited by a namespace from the one above it.
	LabelKeys      Globs `json:"labelKeys,omitempty"`
	AnnotationKeys Globs `json:"annotationKeys,omitempty"`
	// SubNamespaceLabelKeys and SubNamespaceAnnotationKeys are taken from a SubNamespace's spec,
	// and override inherited ones.
	SubNamespaceLabelKeys      Globs `json:"subNamespaceLabelKeys,omitempty"`
	SubNamespaceAnnotationKeys Globs `json:"subNamespaceAnnotationKeys,omitempty"`
	// Watches are the kinds that can be copied.
	Watches []metav1.GroupVersionKind `json:"watches"`
	// PropagateLabelKeyExcludes and PropagateAnnotationKeyExcludes are left off copies.
	PropagateLabelKeyExcludes      Globs          `json:"propagateLabelKeyExcludes,omitempty"`
	PropagateAnnotationKeyExcludes Globs          `json:"propagateAnnotationKeyExcludes,omitempty"`
	NamingPolicies                 []NamingPolicy `json:"namingPolicies,omitempty"`

	// LockedLabelKeys are inherited, and cannot be given another value further down.
	LockedLabelKeys Globs `json:"lockedLabelKeys,omitempty"`
	// MaxDepth is how many levels a tree may have below its root. Zero is no limit.
	MaxDepth int `json:"maxDepth,omitempty"`
	// MaxTreeSize is how many sub-namespaces a tree may have. Zero is no limit.
	MaxTreeSize int `json:"maxTreeSize,omitempty"`
	// PreferInherited lets a SubNamespace's spec set only the keys that it does not inherit.
	PreferInherited bool `json:"preferInherited,omitempty"`
	// PropagateByDefault makes sources of objects that have no propagate annotation.
	PropagateByDefault DefaultPropagation `json:"propagateByDefault,omitzero"`
	// HNC is for clusters that have come from the Hierarchical Namespace Controller.
	HNC HNC `json:"hnc,omitzero"`
}

// DefaultPropagation says which objects are sources in update mode without being annotated. None in a template is.
type DefaultPropagation struct {
	// Kinds must be watched.
	Kinds []metav1.GroupKind `json:"kinds,omitempty"`
	// ExceptLabels are label selectors. An object that matches one needs the annotation.
	ExceptLabels []string `json:"exceptLabels,omitempty"`
	// ExceptRoots are the roots in whose trees every source needs the annotation.
	ExceptRoots Globs `json:"exceptRoots,omitempty"`
}

// HNC keeps what was written for the Hierarchical Namespace Controller working.
type HNC struct {
	// Enabled maintains HNC's tree labels, obeys its annotations on sources, and adopts its copies.
	Enabled bool `json:"enabled,omitempty"`
	// AllowPropagate are the watched kinds whose objects become sources by HNC's select, treeSelect or all.
	AllowPropagate []metav1.GroupKind `json:"allowPropagate,omitempty"`
	// ExcludedNamespaces get none of HNC's tree labels unless they are in a tree. Any other namespace gets its own.
	ExcludedNamespaces Globs `json:"excludedNamespaces,omitempty"`
}

// NamingPolicy requires the names of sub-namespaces to match Match, in the trees whose root matches Root.
// Both are regular expressions, and Match may use Root's captures, as in ${team}.
type NamingPolicy struct {
	Root  string `json:"root"`
	Match string `json:"match"`
}

// Globs is a list of path.Match patterns.
type Globs []string

func (g Globs) match(key string) bool {
	return slices.ContainsFunc(g, func(pattern string) bool {
		matched, _ := path.Match(pattern, key) // NewRules has checked the pattern
		return matched
	})
}

// withDefaults completes a config that has no watches. One that has, as every config for Accurate does,
// is taken as it is written, so that moving from Accurate changes no namespace.
func (c Config) withDefaults() Config {
	if c.Watches != nil {
		return c
	}
	for _, kind := range []schema.GroupKind{
		kindRole, kindRoleBinding, kindSecret, kindConfigMap,
		kindServiceAccount, kindResourceQuota, kindLimitRange, kindNetworkPolicy,
	} {
		c.Watches = append(c.Watches, metav1.GroupVersionKind{Group: kind.Group, Version: "v1", Kind: kind.Kind})
	}
	if c.LabelKeys == nil {
		c.LabelKeys = Globs{"pod-security.kubernetes.io/*"}
	}
	return c
}

// Kinds returns the watched kinds.
func (c Config) Kinds() []schema.GroupVersionKind {
	kinds := make([]schema.GroupVersionKind, len(c.Watches))
	for i, watch := range c.Watches {
		kinds[i] = schema.GroupVersionKind(watch)
	}
	return kinds
}

// Watched reports whether objects of a kind can be copied.
func (c Config) Watched(kind schema.GroupKind) bool {
	return slices.ContainsFunc(c.Watches, func(watch metav1.GroupVersionKind) bool {
		return watch.Group == kind.Group && watch.Kind == kind.Kind
	})
}

// Public returns what any user may know. That leaves out the naming policies, which may name other tenants.
func (c Config) Public() Config {
	c.NamingPolicies = nil
	return c
}
