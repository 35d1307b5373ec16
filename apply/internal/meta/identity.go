// Package meta identifies Kubernetes objects and their kinds, and reads the metadata that appliers write.
package meta

import (
	"strconv"
	"strings"
	"unicode"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/pando-k8s/pando/kube"
)

// Object is the type in which objects of every kind are handled.
type Object = unstructured.Unstructured

// Kind is "Kind.group", or the bare kind in the core group, as an ApplySet records it.
type Kind string

// The kinds that have rules of their own.
const (
	KindNamespace     Kind = "Namespace"
	KindSecret        Kind = "Secret"
	KindConfigMap     Kind = "ConfigMap"
	KindService       Kind = "Service"
	KindPod           Kind = "Pod"
	KindPVC           Kind = "PersistentVolumeClaim"
	KindPV            Kind = "PersistentVolume"
	KindQuota         Kind = "ResourceQuota"
	KindLimitRange    Kind = "LimitRange"
	KindAutoscaler    Kind = "HorizontalPodAutoscaler.autoscaling"
	KindNetworkPolicy Kind = "NetworkPolicy.networking.k8s.io"
	KindDeployment    Kind = "Deployment.apps"
	KindStatefulSet   Kind = "StatefulSet.apps"
	KindDaemonSet     Kind = "DaemonSet.apps"
	KindJob           Kind = "Job.batch"
	KindClusterRole   Kind = "ClusterRole.rbac.authorization.k8s.io"
	KindCRD           Kind = "CustomResourceDefinition.apiextensions.k8s.io"
	KindAPIService    Kind = "APIService.apiregistration.k8s.io"
	KindSubNamespace  Kind = "SubNamespace.accurate.cybozu.com"
)

// KindOf returns the group and kind of an object.
func KindOf(obj *Object) Kind { return Kind(obj.GroupVersionKind().GroupKind().String()) }

// GroupKind parses the kind.
func (k Kind) GroupKind() schema.GroupKind { return schema.ParseGroupKind(string(k)) }

// IsCustom reports whether the kind's group is outside those that kube-apiserver itself serves.
func (k Kind) IsCustom() bool { return !kube.IsBuiltInGroup(k.GroupKind().Group) }

// PodSpecPath returns the path of the pod spec in a built-in workload, or nil.
func PodSpecPath(kind Kind) []string {
	switch kind {
	case KindPod:
		return []string{"spec"}
	case "PodTemplate":
		return []string{"template", "spec"}
	case KindDeployment, KindStatefulSet, KindDaemonSet, "ReplicaSet.apps", "ReplicationController", KindJob:
		return []string{"spec", "template", "spec"}
	case "CronJob.batch":
		return []string{"spec", "jobTemplate", "spec", "template", "spec"}
	}
	return nil
}

// Key identifies an object whatever version it is read in.
type Key struct {
	Kind            Kind
	Namespace, Name string
}

// KeyOf returns the key of an object.
func KeyOf(obj *Object) Key { return Key{KindOf(obj), obj.GetNamespace(), obj.GetName()} }

// ID names an object in one API version.
type ID struct {
	APIVersion, Kind, Namespace, Name string
}

// String reads like "Deployment shop/web". A name that would break the line is quoted.
func (id ID) String() string {
	name := id.Name
	if name == "" {
		return id.Kind
	}
	if id.Namespace != "" {
		name = id.Namespace + "/" + name
	}
	if strings.ContainsFunc(name, unicode.IsControl) {
		name = strconv.Quote(name)
	}
	return id.Kind + " " + name
}

// IDOf returns the ID of an object.
func IDOf(obj *Object) ID {
	return ID{APIVersion: obj.GetAPIVersion(), Kind: obj.GetKind(), Namespace: obj.GetNamespace(), Name: obj.GetName()}
}

// APIVersionOf returns the apiVersion of a resource's objects.
func APIVersionOf(resource kube.Resource) string {
	return metav1.GroupVersion{Group: resource.Group, Version: resource.Version}.String()
}

// PodResource returns the resource of Pods, which needs no discovery.
func PodResource() kube.Resource {
	return kube.Resource{Version: "v1", Kind: "Pod", Plural: "pods", Namespaced: true, Verbs: []string{"list"}}
}
