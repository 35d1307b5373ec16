// Package normalize rewrites a manifest into the form that the server can merge, and that equals what it then
// stores.
package normalize

import (
	"encoding/base64"
	"slices"

	"github.com/pando-k8s/pando/apply/internal/fieldset"
	"github.com/pando-k8s/pando/apply/internal/jsontree"
	"github.com/pando-k8s/pando/apply/internal/meta"
	"github.com/pando-k8s/pando/apply/internal/openapi"
	"github.com/pando-k8s/pando/internal/text/fieldpath"
)

// Object rewrites an EditableCopy into the form that the server can merge and that compares
// equal to what the server then stores.
func Object(obj *meta.Object, statusIsSeparate func() bool) []openapi.Problem {
	var problems []openapi.Problem
	if meta.KindOf(obj).IsCustom() {
		obj.Object["metadata"] = withoutNulls(obj.Object["metadata"], builtInNulls{})
	} else {
		obj.Object = jsontree.Map(withoutNulls(obj.Object, builtInNulls{kind: meta.KindOf(obj)}))
	}
	meta.DropServerMetadata(obj)
	status, hasStatus := obj.Object["status"]
	if hasStatus && (!meta.KindOf(obj).IsCustom() && jsontree.IsBlank(status) || statusIsSeparate()) {
		delete(obj.Object, "status")
		if !jsontree.IsBlank(status) {
			problems = append(problems, openapi.Problem{Path: []string{"status"},
				Message: "status is ignored", Subresource: true})
		}
	}
	switch meta.KindOf(obj) {
	case meta.KindSecret:
		problems = append(problems, foldStringData(obj)...)
	case meta.KindService:
		dropUnallocated(obj)
	case meta.KindClusterRole:
		// The aggregation controller fills the rules in; an empty list would fight it.
		if obj.Object["aggregationRule"] != nil && jsontree.IsBlank(obj.Object["rules"]) {
			delete(obj.Object, "rules")
		}
	}
	if podSpec := meta.PodSpecPath(meta.KindOf(obj)); podSpec != nil {
		problems = append(problems, dropShadowedEnv(obj, podSpec)...)
	}
	return problems
}

// dropUnallocated removes the empty values by which a Service asks for an address or a port, as leaving them out does.
func dropUnallocated(service *meta.Object) {
	spec := jsontree.Map(service.Object, "spec")
	if spec["clusterIP"] == "" {
		jsontree.Delete(service.Object, "spec", "clusterIP")
	}
	ports := slices.Clone(jsontree.List(spec, "ports"))
	for i, port := range ports {
		if jsontree.Get(port, "nodePort") == int64(0) {
			ports[i] = fieldset.WithoutFields(port, fieldset.Of("nodePort"))
			jsontree.Set(service.Object, ports, "spec", "ports")
		}
	}
}

// foldStringData moves stringData into data. The server stores only data,
// so it would never remove a key that was dropped from stringData.
func foldStringData(secret *meta.Object) []openapi.Problem {
	var problems []openapi.Problem
	report := func(message string, path ...string) {
		message = fieldpath.Join(path...) + " " + message
		problems = append(problems, openapi.Problem{Path: path, Message: message, Fatal: true})
	}
	data := map[string]any{}
	for _, field := range []string{"data", "stringData"} {
		entries := jsontree.Map(secret.Object, field)
		if entries == nil && secret.Object[field] != nil {
			report("must be a map", field)
		}
		for _, name := range jsontree.SortedKeys(entries) {
			value, isText := entries[name].(string)
			raw, err := []byte(value), error(nil)
			if field == "data" {
				raw, err = base64.StdEncoding.DecodeString(value)
			}
			switch {
			case !isText && entries[name] != nil:
				report("must be a string; put the value in quotes", field, name)
			case err != nil:
				report("is not base64; plain text belongs under stringData", field, name)
			}
			data[name] = base64.StdEncoding.EncodeToString(raw)
		}
		delete(secret.Object, field)
	}
	if len(data) > 0 {
		secret.Object["data"] = data
	}
	return problems
}
