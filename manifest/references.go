package manifest

import (
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

const (
	configMapKind = "ConfigMap"
	secretKind    = "Secret"
	pandoGroup    = "pando.dev"
)

// Reference names a ConfigMap or a Secret in the namespace of the object that uses it.
type Reference struct {
	// Kind is "ConfigMap" or "Secret".
	Kind string
	Name string
}

// References returns, once each, the ConfigMaps and Secrets that a pod, a workload, a ServiceAccount,
// an Ingress, an Addon or a Cluster uses. A workload is any kind that keeps a pod template where the built-in ones do.
func References(obj *unstructured.Unstructured) []Reference {
	var found []Reference
	seen := map[Reference]bool{}
	visitReferences(obj, func(r Reference, _ func(string)) {
		if !seen[r] {
			found, seen[r] = append(found, r), true
		}
	})
	return found
}

// referenceVisitor is given each reference, and the means to point it at another name.
type referenceVisitor func(r Reference, rename func(name string))

func visitReferences(obj *unstructured.Unstructured, visit referenceVisitor) {
	switch {
	case isCore(obj, "Pod"):
		visit.podSpec(obj.Object, "spec")
	case isCore(obj, "PodTemplate"):
		visit.podSpec(obj.Object, "template.spec")
	case isCore(obj, "ServiceAccount"):
		visit.names(obj.Object, secretKind, "secrets.name", "imagePullSecrets.name")
	case obj.GetKind() == "Ingress" && obj.GroupVersionKind().Group == "networking.k8s.io":
		visit.names(obj.Object, secretKind, "spec.tls.secretName")
	case obj.GetKind() == "Addon" && obj.GroupVersionKind().Group == pandoGroup:
		visit.addonSources(obj.Object, "spec.sources")
	case obj.GetKind() == "Cluster" && obj.GroupVersionKind().Group == pandoGroup:
		visit.names(obj.Object, secretKind, "spec.ssh.secretRef.name", "spec.hosts.ssh.secretRef.name",
			"spec.backup.s3.secretRef.name")
		visit.addonSources(obj.Object, "spec.addons.sources")
	default:
		visit.podSpec(obj.Object, "spec.template.spec")
		visit.podSpec(obj.Object, "spec.jobTemplate.spec.template.spec")
	}
}

func (visit referenceVisitor) addonSources(obj map[string]any, path string) {
	visit.names(obj, configMapKind, path+".configMap.name")
	visit.names(obj, secretKind, path+".secret.name")
	for _, remote := range []string{path + ".chart", path + ".git", path + ".oci"} {
		visit.names(obj, configMapKind, remote+".valuesFrom.configMap.name")
		visit.names(obj, secretKind, remote+".valuesFrom.secret.name", remote+".secretRef.name")
	}
}

func (visit referenceVisitor) podSpec(obj map[string]any, path string) {
	walk(obj, path, func(parent map[string]any, key string) {
		spec, _ := parent[key].(map[string]any)
		for _, list := range []string{"initContainers", "containers", "ephemeralContainers"} {
			visit.names(spec[list], configMapKind, "env.valueFrom.configMapKeyRef.name", "envFrom.configMapRef.name")
			visit.names(spec[list], secretKind, "env.valueFrom.secretKeyRef.name", "envFrom.secretRef.name")
		}
		visit.names(spec["volumes"], configMapKind, "configMap.name", "projected.sources.configMap.name")
		visit.names(spec["volumes"], secretKind, "secret.secretName", "projected.sources.secret.name",
			"csi.nodePublishSecretRef.name", "azureFile.secretName", "cephfs.secretRef.name", "cinder.secretRef.name",
			"flexVolume.secretRef.name", "iscsi.secretRef.name", "rbd.secretRef.name", "scaleIO.secretRef.name",
			"storageos.secretRef.name")
		visit.names(spec, secretKind, "imagePullSecrets.name")
	})
}

func (visit referenceVisitor) names(value any, kind string, paths ...string) {
	for _, path := range paths {
		walk(value, path, func(parent map[string]any, key string) {
			if name, _ := parent[key].(string); name != "" {
				visit(Reference{Kind: kind, Name: name}, func(name string) { parent[key] = name })
			}
		})
	}
}

// walk calls found for each field at a dotted path, going through every item of the lists on the way.
func walk(value any, path string, found func(parent map[string]any, key string)) {
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			walk(item, path, found)
		}
	case map[string]any:
		if key, rest, more := strings.Cut(path, "."); more {
			walk(value[key], rest, found)
		} else if value[key] != nil {
			found(value, key)
		}
	}
}
