package reference

import (
	"encoding/json"
	"strconv"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
)

// Schema returns a resource's JSON Schema. Unlike the CRD's own, it refuses unknown fields, as Pando does.
func Schema(crd apiextensionsv1.CustomResourceDefinition) ([]byte, error) {
	version := stored(crd)
	schema := strict(*version.Schema.OpenAPIV3Schema.DeepCopy())
	schema.Schema, schema.Title = "http://json-schema.org/draft-07/schema#", crd.Spec.Names.Kind
	for field, value := range map[string]string{
		"apiVersion": crd.Spec.Group + "/" + version.Name, "kind": crd.Spec.Names.Kind,
	} {
		schema.Properties[field] = apiextensionsv1.JSONSchemaProps{
			Type: "string", Enum: []apiextensionsv1.JSON{{Raw: []byte(strconv.Quote(value))}},
		}
	}
	schema.Required = append(schema.Required, "apiVersion", "kind", "metadata")
	data, err := json.MarshalIndent(schema, "", "  ")
	return append(data, '\n'), err
}

// strict also drops what only an API server understands.
func strict(schema apiextensionsv1.JSONSchemaProps) apiextensionsv1.JSONSchemaProps {
	schema.XValidations, schema.XListType, schema.XListMapKeys, schema.XMapType = nil, nil, nil, nil
	schema.XIntOrString, schema.XPreserveUnknownFields, schema.Format = false, nil, ""
	for name, property := range schema.Properties {
		schema.Properties[name] = strict(property)
		schema.AdditionalProperties = &apiextensionsv1.JSONSchemaPropsOrBool{Allows: false}
	}
	if schema.Items != nil {
		*schema.Items.Schema = strict(*schema.Items.Schema)
	}
	return schema
}
