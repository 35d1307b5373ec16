package hnc

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v2 "github.com/pando-k8s/pando/api/tenancy/v2"
	"github.com/pando-k8s/pando/internal/operator/names"
	"github.com/pando-k8s/pando/internal/tenancy"
	"github.com/pando-k8s/pando/internal/text/shorten"
)

// Config returns base, as it is written and without defaults, with what it lacks to do as HNC does.
// It adds nothing to its own result.
func Config(snapshot *Snapshot, base tenancy.Config) tenancy.Config {
	c := &conversion{Snapshot: snapshot}
	c.buildForest() // Convert reports its errors
	config := base
	hasTrees := c.keepPandoTrees(&config)
	keepDefaults(&config, hasTrees || !reflect.ValueOf(base).IsZero())
	for _, r := range c.Resources {
		if r.Kind.Empty() {
			continue
		}
		if !config.Watched(r.Kind.GroupKind()) {
			add(&config.Watches, metav1.GroupVersionKind(r.Kind))
		}
		if kind := metav1.GroupKind(r.Kind.GroupKind()); r.Mode == modeAllow {
			add(&config.HNC.AllowPropagate, kind)
		} else {
			add(&config.PropagateByDefault.Kinds, kind)
		}
	}
	add(&config.PropagateByDefault.ExceptLabels, c.Flags.noPropagationLabels...)
	add(&config.PropagateLabelKeyExcludes, c.Flags.unpropagatedLabels...)
	add(&config.PropagateAnnotationKeyExcludes, c.Flags.unpropagatedAnnotations...)

	labels := c.keyGlobs(c.Flags.managedLabels, func(k managedKeys) pairs { return k.Labels })
	annotations := c.keyGlobs(c.Flags.managedAnnotations, func(k managedKeys) pairs { return k.Annotations })
	add(&config.LabelKeys, labels...)
	add(&config.SubNamespaceLabelKeys, labels...)
	add(&config.AnnotationKeys, annotations...)
	add(&config.SubNamespaceAnnotationKeys, annotations...)
	config.PreferInherited = config.PreferInherited || len(labels)+len(annotations) > 0

	config.HNC.Enabled = true
	add(&config.HNC.ExcludedNamespaces, c.Flags.excluded...)
	add(&config.HNC.ExcludedNamespaces, names.Namespace)
	for _, ns := range c.Namespaces {
		if !c.Flags.manages(ns.Name) {
			add(&config.HNC.ExcludedNamespaces, ns.Name)
		}
	}
	return config
}

// add appends the items that list lacks, and never writes to memory that list shares.
func add[S ~[]T, T comparable](list *S, items ...T) {
	for _, item := range items {
		if !slices.Contains(*list, item) {
			*list = append(slices.Clip(*list), item)
		}
	}
}

// keepPandoTrees changes config so that the trees that Pando had beside HNC's go on as they did.
func (c *conversion) keepPandoTrees(config *tenancy.Config) (found bool) {
	for _, ns := range c.Namespaces {
		if n := c.nodes[ns.Name]; ns.Labels[v2.LabelType] == "" || n != nil && n.inTree() {
			continue
		}
		if found = true; ns.Labels[v2.LabelType] == v2.TypeRoot {
			add(&config.PropagateByDefault.ExceptRoots, ns.Name)
		}
	}
	return found
}

// keepDefaults writes out the defaults of a config without watches, which would lose them by getting HNC's kinds.
// Watching a kind copies nothing by itself. Inheriting the Pod Security labels would change HNC's namespaces,
// so they are only for a cluster on which Pando's config is in use.
func keepDefaults(config *tenancy.Config, inUse bool) {
	if config.Watches != nil {
		return
	}
	defaults := tenancy.DefaultRules()
	if config.Watches = defaults.Watches; config.LabelKeys == nil && inUse {
		config.LabelKeys = defaults.LabelKeys
	}
}

// keyGlobs translates the patterns of managed keys, and adds by name each key in use that the result would miss.
func (c *conversion) keyGlobs(managed patterns, of func(managedKeys) pairs) tenancy.Globs {
	globs, _ := managed.globs()
	translated := &tenancy.Rules{Config: tenancy.Config{LabelKeys: globs}}
	for _, n := range c.sortedNodes() {
		for _, pair := range of(n.keys()) {
			if (c.Flags.assumed || managed.match(pair.Key)) && !translated.Inherited(pair.Key) {
				add(&globs, pair.Key)
			}
		}
	}
	return globs
}

// Summary says in a line what config has that comes from HNC.
func Summary(config tenancy.Config) string {
	kinds := func(kinds []metav1.GroupKind) (names []string) {
		for _, kind := range kinds {
			names = append(names, kind.Kind)
		}
		return names
	}
	var parts []string
	say := func(what string, items []string) {
		if len(items) > 0 {
			parts = append(parts, fmt.Sprintf(what, strings.Join(items, ", ")))
		}
	}
	say("copies %s by default", kinds(config.PropagateByDefault.Kinds))
	say("copies %s if annotated", kinds(config.HNC.AllowPropagate))
	say("inherits the labels %s", config.LabelKeys)
	say("inherits the annotations %s", config.AnnotationKeys)
	return strings.Join(append(parts, "keeps HNC's tree labels"), "; ")
}

func (c *conversion) checkResources() {
	for _, r := range c.Resources {
		if r.Kind.Empty() {
			c.refuse("HNCConfiguration "+configurationName,
				"the cluster has no namespaced resource %q; remove it from spec.resources", r.GroupResource())
		}
	}
}

// checkKeys refuses the labels and annotations that HNC or the operator would not hand down.
func (c *conversion) checkKeys() {
	asAnnotations := &tenancy.Rules{Config: tenancy.Config{LabelKeys: c.rules.AnnotationKeys, HNC: c.rules.HNC}}
	for _, n := range c.sortedNodes() {
		id := "HierarchyConfiguration " + n.Name + "/" + hierarchyName
		if n.anchor != nil {
			id = "SubnamespaceAnchor " + n.anchor.Namespace + "/" + n.Name
		}
		check := func(set pairs, managed patterns, flag string, rules *tenancy.Rules) {
			for _, pair := range set {
				if !c.Flags.assumed && !managed.match(pair.Key) {
					c.refuse(id, "HNC ignores its key %q, which no --%s matches; remove the key", pair.Key, flag)
				} else if !rules.Inherited(pair.Key) {
					c.refuse(id, "in Pando no namespace inherits its key %q; remove the key", pair.Key)
				}
			}
		}
		check(n.keys().Labels, c.Flags.managedLabels, flagManagedLabel, c.rules)
		check(n.keys().Annotations, c.Flags.managedAnnotations, flagManagedAnnotation, asAnnotations)
	}
}

// warnOfDifferences names what will work otherwise, and changes nothing that exists.
func (c *conversion) warnOfDifferences() {
	if c.Flags.assumed {
		c.warn("HNC's Deployment was not found, so the flags of its own manifests are assumed")
	}
	if _, untranslated := slices.Concat(c.Flags.managedLabels,
		c.Flags.managedAnnotations).globs(); untranslated != nil {
		c.warn("the config has no regular expressions for keys, so for %s it lists those that are in use",
			shorten.List(untranslated))
	}
	var cascading, full []string
	for _, n := range c.sortedNodes() {
		if n.hierarchy.Spec.AllowCascadingDeletion {
			cascading = append(cascading, n.Name)
		}
		if n.parent != nil && n.anchor == nil {
			full = append(full, n.Name)
		}
	}
	if len(cascading) > 0 {
		c.warn("allowCascadingDeletion of %s is not kept: Pando allows cascading deletion in every tree or in none",
			shorten.List(cascading))
	}
	if len(full) > 0 {
		c.warn("full namespaces become sub-namespaces, which whoever may create and delete SubNamespaces "+
			"in the parent can delete: %s", shorten.List(full))
	}
}
