package meta

import (
	"github.com/pando-k8s/pando/apply/internal/jsontree"
	"github.com/pando-k8s/pando/kube"
)

// CRDVersion is one served version of a CRD.
type CRDVersion struct {
	Name     string
	Resource kube.Resource
	Spec     map[string]any // its entry in spec.versions
}

// ServedVersions returns the versions that a CRD serves.
func ServedVersions(crd *Object) []*CRDVersion {
	var defs []*CRDVersion
	for _, version := range jsontree.Maps(crd.Object, "spec", "versions") {
		if version["served"] != true {
			continue
		}
		defs = append(defs, &CRDVersion{Name: crd.GetName(), Spec: version, Resource: kube.Resource{
			Group:      jsontree.Text(crd.Object, "spec", "group"),
			Version:    jsontree.Text(version, "name"),
			Kind:       jsontree.Text(crd.Object, "spec", "names", "kind"),
			Plural:     jsontree.Text(crd.Object, "spec", "names", "plural"),
			Namespaced: jsontree.Text(crd.Object, "spec", "scope") == "Namespaced",
			Verbs:      []string{"create", "delete", "get", "list", "patch", "update", "watch"},
		}})
	}
	return defs
}
