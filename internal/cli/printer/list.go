package printer

import (
	"encoding/json"
	"fmt"
	"io"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/pando-k8s/pando/kube"
)

// List prints a list as it arrives. Without Finish, JSON is left open, so that no
// script takes part of a list for the whole.
type List struct {
	Add    func(*unstructured.Unstructured) error
	Finish func() error
}

func (o *Printer) List(out io.Writer, r kube.Resource) List {
	switch {
	case o.IsTable():
		table := newServerTable(out, o)
		add := func(object *unstructured.Unstructured) error { return table.add(kube.Event{Object: object}) }
		return List{add, table.flush}
	case o.Format == "name":
		return List{
			func(object *unstructured.Unstructured) error {
				return o.PrintOne(out, kube.Ref{Resource: r, Name: object.GetName()}, object)
			},
			func() error { return nil },
		}
	case o.Format == "json":
		return o.streamList(out, jsonListFrame, func(item any) ([]byte, error) {
			return json.MarshalIndent(item, jsonIndent+jsonIndent, jsonIndent)
		})
	case o.Format == "yaml":
		return o.streamList(out, yamlListFrame, func(item any) ([]byte, error) { return yaml.Marshal([]any{item}) })
	default: // A template needs the whole list.
		items := []any{}
		return List{
			func(object *unstructured.Unstructured) error { items = append(items, o.content(object)); return nil },
			func() error { return o.printDocument(out, listDocument(items)) },
		}
	}
}

func listDocument(items []any) map[string]any {
	return map[string]any{
		"apiVersion": "v1", "kind": "List", "items": items, "metadata": map[string]any{"resourceVersion": ""},
	}
}

// listFrame is the text of a List before, between and after its items.
type listFrame struct{ head, between, tail string }

var (
	jsonListFrame = listFrame{
		head:    "{\n    \"apiVersion\": \"v1\",\n    \"items\": [\n        ",
		between: ",\n        ",
		tail:    "\n    ],\n    \"kind\": \"List\",\n    \"metadata\": {\"resourceVersion\": \"\"}\n}\n",
	}
	yamlListFrame = listFrame{
		head: "apiVersion: v1\nitems:\n", tail: "kind: List\nmetadata:\n  resourceVersion: \"\"\n",
	}
)

func (o *Printer) streamList(out io.Writer, frame listFrame, encode func(any) ([]byte, error)) List {
	before := frame.head
	return List{
		Add: func(object *unstructured.Unstructured) error {
			data, err := encode(o.content(object))
			if err == nil {
				_, err = fmt.Fprintf(out, "%s%s", before, data)
			}
			before = frame.between
			return err
		},
		Finish: func() error {
			if before == frame.head {
				return o.printDocument(out, listDocument([]any{}))
			}
			_, err := io.WriteString(out, frame.tail)
			return err
		},
	}
}

// Watch prints a watch.
type Watch struct {
	Add   func(kube.Event) error
	Flush func() error
}

func (o *Printer) Watch(out io.Writer, r kube.Resource) Watch {
	if o.IsTable() {
		table := newServerTable(out, o)
		return Watch{table.add, table.flush}
	}
	add := func(event kube.Event) error {
		if o.Format == "yaml" {
			fmt.Fprintln(out, "---")
		}
		if o.WatchEvents && o.Format == "name" {
			fmt.Fprint(out, event.Type, " ")
		} else if o.WatchEvents {
			return o.printDocument(out, map[string]any{"type": string(event.Type), "object": o.content(event.Object)})
		}
		return o.PrintOne(out, kube.Ref{Resource: r, Name: event.Object.GetName()}, event.Object)
	}
	return Watch{add, func() error { return nil }}
}
