package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/pando-k8s/pando/internal/cli/printer"
	"github.com/pando-k8s/pando/kube"
	"github.com/pando-k8s/pando/manifest"
)

// maxBodyBytes is far beyond the 3 MiB that a server accepts.
const maxBodyBytes = 32 << 20

// objectWrite is what create, replace and patch share.
type objectWrite struct {
	*app
	verb, done   string
	subresource  string
	dryRun       string
	fieldManager string
	output       printer.Printer
}

func (w *objectWrite) addFlags(cmd *cobra.Command) {
	flags := cmd.Flags()
	w.output.AddFlags(flags, "json, yaml, name or jsonpath=TEMPLATE")
	flags.StringVar(&w.subresource, "subresource", "", "write to this subresource, such as status or scale")
	flags.StringVar(&w.fieldManager, "field-manager", "pando-"+w.verb, "name to record as the owner of the fields")
	flags.Var(oneOf(&w.dryRun, "none", "none", "server"), "dry-run",
		"with server, have the server check the write and store nothing")
	flags.Lookup("dry-run").NoOptDefVal = "server"
}

// readDocument reads one YAML or JSON document from a file, or from standard input for "-".
func (w *objectWrite) readDocument(path string) (any, error) {
	in, name := w.In, "stdin"
	if path != "-" {
		file, err := os.Open(path)
		if err != nil {
			return nil, err
		}
		defer file.Close()
		in, name = file, path
	}
	data, err := io.ReadAll(io.LimitReader(in, maxBodyBytes+1))
	if err != nil {
		return nil, err
	}
	if len(data) > maxBodyBytes {
		return nil, fmt.Errorf("%s: larger than %d MiB, which no server accepts", name, maxBodyBytes>>20)
	}
	return decodeDocument(name, data)
}

func decodeDocument(name string, data []byte) (any, error) {
	var document any
	if err := manifest.Decode(name, data, &document); err != nil {
		return nil, err
	}
	if document == nil {
		return nil, fmt.Errorf("%s: the document is empty", name)
	}
	return document, nil
}

// prepare reads the body at path, if there is one, and finds where it goes.
func (w *objectWrite) prepare(
	ctx context.Context, args []string, path string,
) (*objectTarget, *unstructured.Unstructured, error) {
	if err := w.output.Parse(false); err != nil {
		return nil, nil, err
	}
	body := &unstructured.Unstructured{Object: map[string]any{}}
	if path != "" {
		document, err := w.readDocument(path)
		if err != nil {
			return nil, nil, err
		}
		var ok bool
		if body.Object, ok = document.(map[string]any); !ok {
			return nil, nil, fmt.Errorf("%s: the document must be a map", path)
		}
	}
	t, err := w.findObjectTarget(ctx, args, w.subresource)
	if err != nil {
		return nil, nil, err
	}
	return t, body, t.defaultFrom(ctx, body)
}

// defaultFrom takes from body what the command line does not give: the name, the namespace and the version.
func (t *objectTarget) defaultFrom(ctx context.Context, body *unstructured.Unstructured) error {
	t.Name = cmp.Or(t.Name, body.GetName())
	if !t.namespaceIsExplicit {
		t.Namespace = cmp.Or(body.GetNamespace(), t.Namespace)
	}
	r, written := t.Resource, body.GroupVersionKind()
	if written.Version == "" || written.Version == r.Version || written.Group != r.Group ||
		r.Body != r.GroupVersionKind() {
		return nil
	}
	r.Version = written.Version
	name := r.GroupVersionKind().GroupVersion().String() + "/" + r.Plural
	if r.Subresource != "" {
		name += "/" + r.Subresource
	}
	var err error
	t.Resource, err = t.client.Resolve(ctx, name)
	return err
}

// perform runs write, which sends document to t, and reports the outcome.
func (w *objectWrite) perform(
	ctx context.Context, t *objectTarget, document any,
	write func(kube.WriteOptions) (*unstructured.Unstructured, error),
) error {
	var warnings []string
	answer, err := write(kube.WriteOptions{
		DryRun: w.dryRun == "server", FieldManager: w.fieldManager, Strict: true,
		OnWarning: func(warning string) { warnings = append(warnings, warning) },
	})
	if err == nil && len(warnings) == 0 {
		return w.report(t, answer)
	}
	redactor := redactorFor(ctx, t, document)
	for _, warning := range warnings {
		w.connection.warn(redactor.Text(warning))
	}
	switch {
	case err == nil:
		return w.report(t, answer)
	case errors.Is(err, context.Canceled):
		return err
	case t.Name == "":
		return fmt.Errorf("%s %s: %s", w.verb, t.Resource, redactor.Text(err.Error()))
	default:
		return fmt.Errorf("%s %s: %s", w.verb, t.label(), redactor.Text(err.Error()))
	}
}

func (w *objectWrite) report(t *objectTarget, answer *unstructured.Unstructured) error {
	t.Name = cmp.Or(t.Name, answer.GetName())
	// What cannot be read again, such as a token or a review, exists only in the answer.
	answerOnly := w.verb == "create" && !slices.Contains(t.Resource.Verbs, "get") && answer.GetKind() != "Status"
	if w.output.Format == "" && answerOnly {
		w.output.Format = "yaml"
	}
	if w.output.Format != "" {
		return w.output.PrintOne(w.Out, t.Ref, answer)
	}
	suffix := ""
	if w.dryRun == "server" {
		suffix = " (server dry run)"
	}
	_, err := fmt.Fprintf(w.Out, "%s %s%s\n", t.label(), w.done, suffix)
	return err
}

func (t *objectTarget) label() string {
	if t.Resource.Subresource != "" {
		return printer.QualifiedName(t.Resource, t.Name) + " " + t.Resource.Subresource
	}
	return printer.QualifiedName(t.Resource, t.Name)
}
