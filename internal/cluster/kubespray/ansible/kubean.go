package ansible

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/pando-k8s/pando/manifest"
)

// kubean keeps the inventory in one ConfigMap, and in another the variables that it passes with -e.
const (
	kubeanHostsKey = "hosts.yml"
	kubeanVarsKey  = "group_vars.yml"
)

var literalBlock = regexp.MustCompile(`:\s+\|[-+0-9]*\s*(#.*)?$`)

// resource is a Kubernetes object and the file that contains it.
type resource struct {
	manifest.Object
	file source
	used bool
}

func (inv *Inventory) readKubean(files []source, name string) error {
	var resources []*resource
	for _, file := range files {
		objects, err := manifest.Parse(file.file, []byte(file.text))
		if err != nil {
			return err
		}
		for _, object := range objects {
			resources = append(resources, &resource{Object: object, file: file})
		}
	}
	cluster, err := inv.pickKubeanCluster(resources, name)
	if err != nil {
		return err
	}
	hosts, err := inv.kubeanEntry(resources, cluster, "hostsConfRef", kubeanHostsKey)
	if err != nil {
		return err
	}
	if hosts == nil {
		return errorAt(files[0].at(0), "found Kubernetes objects, but no ConfigMap with kubean's %s", kubeanHostsKey)
	}
	if err := inv.readYAMLInventory(*hosts); err != nil {
		return err
	}
	variables, err := inv.kubeanEntry(resources, cluster, "varsConfRef", kubeanVarsKey)
	if err == nil && variables != nil {
		err = inv.readVars(*variables, inv.extra)
	}
	for _, r := range resources {
		if !r.used {
			inv.omit(r.Position, r.GetKind()+" "+r.GetName(), "is not the cluster's inventory or variables")
		}
	}
	return err
}

// pickKubeanCluster returns nil if there are only ConfigMaps.
func (inv *Inventory) pickKubeanCluster(resources []*resource, name string) (*resource, error) {
	var clusters []*resource
	var names []string
	for _, r := range resources {
		if kind := r.GroupVersionKind(); kind.Group == "kubean.io" && kind.Kind == "Cluster" {
			clusters, names = append(clusters, r), append(names, r.GetName())
		}
	}
	if len(clusters) == 0 {
		return nil, nil
	}
	picked := slices.Index(names, name)
	if picked < 0 && len(clusters) > 1 {
		return nil, errorAt(clusters[1].Position, "there are several Clusters; pick one with --name: %s",
			strings.Join(names, ", "))
	}
	cluster := clusters[max(picked, 0)]
	cluster.used, inv.Name, inv.Labels = true, cluster.GetName(), cluster.GetLabels()
	spec, _ := cluster.Object.Object["spec"].(map[string]any)
	for _, field := range slices.Sorted(maps.Keys(spec)) {
		switch at := cluster.At("spec", field); {
		case spec[field] == nil || field == "hostsConfRef" || field == "varsConfRef":
		case field == "sshAuthRef":
			inv.omit(at, field, "names a Secret; pass its key with --ssh-key")
		default:
			inv.omit(at, field, "has no counterpart in Pando")
		}
	}
	return cluster, nil
}

// kubeanEntry returns the text under key in the ConfigMap that the cluster's field names.
// Without a cluster, it takes the one ConfigMap that has the key. It returns nil if there is none.
func (inv *Inventory) kubeanEntry(resources []*resource, cluster *resource, field, key string) (*source, error) {
	var name, namespace string
	if cluster != nil {
		name, _, _ = unstructured.NestedString(cluster.Object.Object, "spec", field, "name")
		namespace, _, _ = unstructured.NestedString(cluster.Object.Object, "spec", field, "namespace")
	}
	var found *source
	for _, r := range resources {
		data, _, _ := unstructured.NestedStringMap(r.Object.Object, "data")
		text, has := data[key]
		elsewhere := namespace != "" && r.GetNamespace() != "" && r.GetNamespace() != namespace
		if r.GetKind() != "ConfigMap" || !has || name != "" && r.GetName() != name || elsewhere {
			continue
		}
		if found != nil {
			return nil, errorAt(r.Position,
				"a second ConfigMap has %s; add kubean's Cluster, which says which one counts", key)
		}
		r.used, found = true, r.entry(key, text)
		for _, other := range slices.Sorted(maps.Keys(data)) {
			if other != kubeanHostsKey && other != kubeanVarsKey {
				inv.omit(r.At("data", other), other, "is not a file that kubean passes to Ansible")
			}
		}
	}
	if found == nil && name != "" {
		missing := fmt.Sprintf("ConfigMap %s with %s", name, key)
		return nil, errorAt(cluster.At("spec", field),
			"the input has no %s; import a file or folder that contains it too", missing)
	}
	return found, nil
}

func (r *resource) entry(key, text string) *source {
	line, lines := r.At("data", key).Line, strings.Split(r.file.text, "\n")
	literal := line >= 1 && line <= len(lines) && literalBlock.MatchString(lines[line-1])
	return &source{file: r.file.file, text: text, lineOffset: line, folded: !literal}
}
