// Package printer prints Kubernetes objects in the formats of kubectl.
package printer

import (
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/util/jsonpath"
	"sigs.k8s.io/yaml"

	"github.com/pando-k8s/pando/kube"
)

const jsonIndent = "    "

// Printer holds the flags that say how to print.
type Printer struct {
	Format        string
	managedFields bool
	NoHeaders     bool
	WatchEvents   bool
	WithNamespace bool
	template      *jsonpath.JSONPath
}

func (o *Printer) AddFlags(flags *pflag.FlagSet, formats string) {
	flags.StringVarP(&o.Format, "output", "o", "", "print as "+formats)
	flags.BoolVar(&o.managedFields, "show-managed-fields", false, "keep metadata.managedFields in JSON and YAML")
}

// Parse checks the format, so that a bad one fails before anything is written.
func (o *Printer) Parse(tables bool) error {
	if template, ok := strings.CutPrefix(o.Format, "jsonpath="); ok {
		o.template = jsonpath.New("output").AllowMissingKeys(true)
		if err := o.template.Parse(template); err != nil {
			return fmt.Errorf("read the jsonpath template: %w", err)
		}
		return nil
	}
	if slices.Contains([]string{"", "json", "yaml", "name"}, o.Format) || o.Format == "wide" && tables {
		return nil
	}
	return fmt.Errorf("unknown output format %q; use json, yaml, name or jsonpath=TEMPLATE", o.Format)
}

func (o *Printer) IsTable() bool { return o.Format == "" || o.Format == "wide" }

// PrintOne prints the answer to a request for ref: as YAML, if it has no place in a table.
func (o *Printer) PrintOne(out io.Writer, ref kube.Ref, answer *unstructured.Unstructured) error {
	switch {
	case o.IsTable() && (answer.GetKind() == "Table" || answer.GetName() != ""):
		return newServerTable(out, o).printAnswer(answer)
	case o.Format == "name":
		_, err := fmt.Fprintln(out, QualifiedName(ref.Resource, ref.Name))
		return err
	default:
		return o.printDocument(out, o.content(answer))
	}
}

// content is what is printed of an object.
func (o *Printer) content(object *unstructured.Unstructured) map[string]any {
	if !o.managedFields && o.template == nil {
		unstructured.RemoveNestedField(object.Object, "metadata", "managedFields")
	}
	return object.Object
}

func (o *Printer) printDocument(out io.Writer, document any) error {
	switch {
	case o.template != nil:
		// The library's errors may quote the object, and so a Secret.
		if o.template.Execute(out, document) != nil {
			return fmt.Errorf("the template in -o %s does not fit the answer; see it with -o json", o.Format)
		}
		return nil
	case o.Format == "json":
		encoder := json.NewEncoder(out)
		encoder.SetIndent("", jsonIndent)
		return encoder.Encode(document)
	default:
		data, err := yaml.Marshal(document)
		if err == nil {
			_, err = out.Write(data)
		}
		return err
	}
}

// QualifiedName spells an object as kubectl does: deployment.apps/web.
func QualifiedName(r kube.Resource, name string) string {
	kind := strings.ToLower(r.GroupVersionKind().GroupKind().String())
	if r.Kind == "" {
		kind = r.Plural + kind
	}
	return kind + "/" + name
}
