package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/fields"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/pando-k8s/pando/internal/cli/printer"
	"github.com/pando-k8s/pando/kube"
)

type getCommand struct {
	*app
	output         printer.Printer
	list           kube.ListOptions
	subresource    string
	allNamespaces  bool
	watch          bool
	ignoreNotFound bool
}

func newGetCommand(a *app) *cobra.Command {
	g := &getCommand{app: a}
	cmd := &cobra.Command{
		Use:   "get TYPE [NAME]",
		Short: "Show objects, or a subresource of one",
		Long: `Show objects, or a subresource of one.

TYPE is a kind, plural, singular or short name, with its group and version if
need be: deploy, deployments.apps, Deployment.v1.apps, deployments/scale.`,
		Example: `  pando get deployments -A
  pando get deployment web --subresource scale -o yaml
  pando get pods -l app=web --watch`,
		Args: typeAndName,
		RunE: func(cmd *cobra.Command, args []string) error { return g.run(cmd.Context(), splitSlashedName(args)) },
	}
	flags := cmd.Flags()
	g.output.AddFlags(flags, "wide, json, yaml, name or jsonpath=TEMPLATE; the default is a table")
	flags.BoolVar(&g.output.NoHeaders, "no-headers", false, "leave out the table's heading")
	flags.BoolVar(&g.output.WatchEvents, "output-watch-events", false,
		"with --watch, say whether each object was added, modified or deleted")
	flags.StringVar(&g.subresource, "subresource", "", "show this subresource, such as status or scale")
	flags.BoolVarP(&g.allNamespaces, "all-namespaces", "A", false, "list across all namespaces")
	flags.StringVarP(&g.list.LabelSelector, "selector", "l", "",
		"list only objects with these labels, such as app=web,tier!=db")
	flags.StringVar(&g.list.FieldSelector, "field-selector", "",
		"list only objects with these fields, such as status.phase=Running")
	flags.Int64Var(&g.list.PageSize, "chunk-size", 500, "objects to fetch in one request; 0 for all")
	flags.BoolVarP(&g.watch, "watch", "w", false, "keep showing changes until interrupted")
	flags.BoolVar(&g.ignoreNotFound, "ignore-not-found", false,
		"succeed, printing nothing, if the named object does not exist")
	return cmd
}

func (g *getCommand) run(ctx context.Context, args []string) error {
	if err := g.output.Parse(true); err != nil {
		return err
	}
	t, err := g.findObjectTarget(ctx, args, g.subresource)
	if err != nil {
		return err
	}
	if err := g.check(t); err != nil {
		return err
	}
	g.list.Namespace = t.Namespace
	if g.allNamespaces {
		g.list.Namespace, g.output.WithNamespace = "", t.Resource.Namespaced
	}
	if g.list.PageSize == 0 {
		g.list.PageSize = -1
	}
	g.list.Table, g.list.MetadataOnly = g.output.IsTable(), g.output.Format == "name"

	out := bufio.NewWriterSize(g.Out, 64<<10)
	switch {
	case g.watch:
		err = g.showChanges(ctx, t, out)
	case t.Name != "":
		err = g.showOne(ctx, t, out)
	default:
		err = g.showAll(ctx, t, out)
	}
	if flushErr := out.Flush(); err == nil {
		return flushErr
	}
	return err
}

func (g *getCommand) check(t *objectTarget) error {
	switch named := t.Name != ""; {
	case named && (g.list.LabelSelector != "" || g.list.FieldSelector != ""):
		return errors.New("give a name or a selector, not both")
	case named && g.allNamespaces && t.Resource.Namespaced:
		return errors.New("a name belongs to one namespace: use -n, or -A with --field-selector metadata.name=NAME")
	case t.Resource.Subresource != "" && !named:
		return fmt.Errorf("%s belongs to one object: give its name", t.Resource)
	case t.Resource.Subresource != "" && g.watch:
		return fmt.Errorf("%s cannot be watched: watch the object itself", t.Resource)
	case g.output.WatchEvents && !g.watch:
		return errors.New("--output-watch-events needs --watch")
	default:
		return nil
	}
}

func (g *getCommand) showOne(ctx context.Context, t *objectTarget, out io.Writer) error {
	var opts kube.OpenOptions
	if g.output.IsTable() {
		opts.Accept = "application/json;g=meta.k8s.io;v=v1;as=Table,application/json,*/*"
	}
	stream, err := t.client.Open(ctx, t.Ref, opts)
	_, noType := errors.AsType[*kube.UnknownError](err)
	switch {
	case g.ignoreNotFound && apierrors.IsNotFound(err) && !noType:
		return nil
	case err != nil:
		return err
	}
	defer stream.Close()
	if !strings.HasPrefix(stream.ContentType, "application/json") {
		_, err := io.Copy(out, stream) // For example, a log.
		return err
	}

	object := &unstructured.Unstructured{}
	data, err := io.ReadAll(stream)
	switch {
	case err != nil: // Unlike a stream, a whole read is retried.
		if object, err = t.client.Get(ctx, t.Ref); err != nil {
			return err
		}
	case utiljson.Unmarshal(data, &object.Object) != nil || object.Object == nil:
		_, err := out.Write(data)
		return err
	}
	return g.output.PrintOne(out, t.Ref, object)
}

func (g *getCommand) showAll(ctx context.Context, t *objectTarget, out io.Writer) error {
	list, found := g.output.List(out, t.Resource), false
	for object, err := range t.client.List(ctx, t.Resource, g.list) {
		if err != nil {
			return err
		}
		if err := list.Add(object); err != nil {
			return err
		}
		found = true
	}
	if !found && g.output.IsTable() && !g.ignoreNotFound {
		where := ""
		if t.Resource.Namespaced && !g.allNamespaces {
			where = " in namespace " + t.Namespace
		}
		fmt.Fprintf(g.ErrOut, "No %s found%s.\n", t.Resource, where)
	}
	return list.Finish()
}

func (g *getCommand) showChanges(ctx context.Context, t *objectTarget, out *bufio.Writer) error {
	if t.Name != "" {
		g.list.FieldSelector = fields.OneTermEqualSelector("metadata.name", t.Name).String()
	}
	watch, synced := g.output.Watch(out, t.Resource), false
	for event, err := range t.client.Watch(ctx, t.Resource, g.list) {
		switch {
		case errors.Is(err, context.Canceled):
			return watch.Flush() // An interrupt is how a watch ends.
		case err != nil:
			return err
		case event.Type == kube.Synced:
			synced = true
		default:
			err = watch.Add(event)
		}
		// What exists at the start is printed together, so that its columns line up.
		if err == nil && synced {
			if err = watch.Flush(); err == nil {
				err = out.Flush()
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}
