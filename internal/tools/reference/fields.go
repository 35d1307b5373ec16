package reference

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
)

// Page returns the Markdown reference of a resource's stored version.
func Page(crd apiextensionsv1.CustomResourceDefinition) string {
	version := stored(crd)
	var page strings.Builder
	fmt.Fprintf(&page,
		"# %s\n\n`apiVersion: %s/%s`. %s\n\nRequired fields are in bold. `make generate` writes this page.\n",
		crd.Spec.Names.Kind, crd.Spec.Group, version.Name, Cell(version.Schema.OpenAPIV3Schema.Description))
	for _, part := range []string{"spec", "status"} {
		fmt.Fprintf(&page, "\n## %s\n\n| Field | Type | Meaning |\n| --- | --- | --- |\n", part)
		schema := version.Schema.OpenAPIV3Schema.Properties[part]
		for _, field := range Fields(&schema) {
			// Conditions have their usual fields.
			if strings.HasSuffix(field.Path, "[]") || strings.HasPrefix(field.Path, "conditions[]") {
				continue
			}
			name, meaning := "`"+field.Path+"`", field.Description
			if field.Required {
				name = "**" + name + "**"
			}
			if field.Default != nil && field.Type != "object" {
				meaning += fmt.Sprintf(" Default: `%s`.", strings.Trim(string(field.Default.Raw), `"`))
			}
			fmt.Fprintf(&page, "| %s | %s | %s |\n", name, typeOf(&field.JSONSchemaProps), Cell(meaning))
		}
	}
	return page.String()
}

func stored(crd apiextensionsv1.CustomResourceDefinition) apiextensionsv1.CustomResourceDefinitionVersion {
	return crd.Spec.Versions[slices.IndexFunc(crd.Spec.Versions,
		func(v apiextensionsv1.CustomResourceDefinitionVersion) bool { return v.Storage })]
}

func typeOf(schema *apiextensionsv1.JSONSchemaProps) string {
	var choices []string
	for _, choice := range schema.Enum {
		choices = append(choices, "`"+strings.Trim(string(choice.Raw), `"`)+"`")
	}
	switch {
	case schema.XIntOrString:
		return "integer or string"
	case schema.Items != nil:
		return "list of " + typeOf(schema.Items.Schema)
	case schema.AdditionalProperties != nil:
		return "map of " + typeOf(schema.AdditionalProperties.Schema)
	}
	return cmp.Or(strings.Join(choices, ", "), schema.Type)
}

// Cell makes text fit for one cell of a Markdown table.
func Cell(text string) string {
	return strings.NewReplacer("|", `\|`, "*", `\*`, "<", "&lt;").Replace(strings.Join(strings.Fields(text), " "))
}
