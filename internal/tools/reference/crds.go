// Package reference describes Pando's resources from their CRDs: for people, for editors, and for the check on breaks.
package reference

import (
	"io/fs"
	"maps"
	"slices"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"sigs.k8s.io/yaml"

	"github.com/pando-k8s/pando/deploy"
)

// CRDs returns those that the binary holds.
func CRDs() ([]apiextensionsv1.CustomResourceDefinition, error) {
	files, err := fs.Glob(deploy.Files, "crds/*.yaml")
	crds := make([]apiextensionsv1.CustomResourceDefinition, len(files))
	for i, file := range files {
		data, err := deploy.Files.ReadFile(file)
		if err != nil {
			return nil, err
		}
		if err := yaml.UnmarshalStrict(data, &crds[i]); err != nil {
			return nil, err
		}
	}
	return crds, err
}

// Field is one field of a resource, with a path such as spec.hosts[].name.
type Field struct {
	Path     string
	Required bool
	apiextensionsv1.JSONSchemaProps
}

// Fields lists a schema's fields in order of path, and the items of its lists.
func Fields(schema *apiextensionsv1.JSONSchemaProps) []Field { return below("", schema) }

func below(prefix string, schema *apiextensionsv1.JSONSchemaProps) (fields []Field) {
	for _, name := range slices.Sorted(maps.Keys(schema.Properties)) {
		field := Field{prefix + name, slices.Contains(schema.Required, name), schema.Properties[name]}
		if fields = append(fields, field); field.Items != nil {
			field = Field{Path: field.Path + "[]", JSONSchemaProps: *field.Items.Schema}
			fields = append(fields, field)
		}
		fields = append(fields, below(field.Path+".", &field.JSONSchemaProps)...)
	}
	return fields
}
