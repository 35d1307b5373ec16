// Package hnc converts what the Hierarchical Namespace Controller (HNC) keeps on a cluster into the writes that hand
// it to Pando, or into the reasons why that cannot be done. It does no I/O.
package hnc

import (
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Group is HNC's API group, and the suffix of its keys and of its webhooks' names.
const Group = "hnc.x-k8s.io"

// GroupVersion is the API of every release since 0.6.
var GroupVersion = schema.GroupVersion{Group: Group, Version: "v1alpha2"}

// HNC's labels and annotations.
const (
	treeLabelSuffix          = ".tree." + Group + "/depth"
	labelInheritedFrom       = Group + "/inherited-from"
	annotationSubnamespaceOf = Group + "/subnamespace-of"
	annotationManagedBy      = Group + "/managed-by"
	annotationSelect         = "propagate." + Group + "/select"
	annotationTreeSelect     = "propagate." + Group + "/treeSelect"
	annotationNone           = "propagate." + Group + "/none"
	annotationAll            = "propagate." + Group + "/all"

	// LabelQuota marks the ResourceQuotas through which HNC enforces a HierarchicalResourceQuota.
	LabelQuota = Group + "/hrq"
	// QuotaName is their name, and in a fork of HNC the start of it.
	QuotaName = "hrq." + Group
)

// The only names that HNC accepts for these kinds.
const (
	configurationName = "config"
	hierarchyName     = "hierarchy"
)

// Configuration is an HNCConfiguration.
type Configuration struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		Resources []Resource `json:"resources"`
	} `json:"spec"`
}

// Hierarchy is a HierarchyConfiguration.
type Hierarchy struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		managedKeys            `json:",inline"`
		Parent                 string `json:"parent"`
		AllowCascadingDeletion bool   `json:"allowCascadingDeletion"`
	} `json:"spec"`
}

// Anchor is a SubnamespaceAnchor.
type Anchor struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              managedKeys `json:"spec"`
}

// Quota is a HierarchicalResourceQuota.
type Quota struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		Hard corev1.ResourceList `json:"hard"`
		// ScopeSelector exists only in a fork of HNC.
		ScopeSelector *corev1.ScopeSelector `json:"scopeSelector"`
	} `json:"spec"`
}

// managedKeys are the labels and annotations that HNC puts on a namespace and its descendants.
type managedKeys struct {
	Labels      pairs `json:"labels"`
	Annotations pairs `json:"annotations"`
}

type pairs []struct {
	Key   string `json:"key"`
	Value string `json:"value"`
}

// toMap returns nil for no pairs. Of two with one key the last wins, as in HNC.
func (p pairs) toMap() map[string]string {
	if len(p) == 0 {
		return nil
	}
	values := map[string]string{}
	for _, pair := range p {
		values[pair.Key] = pair.Value
	}
	return values
}

func isHNCFinalizer(name string) bool { return name == Group || strings.HasPrefix(name, Group+"/") }
