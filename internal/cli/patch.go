package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/pando-k8s/pando/kube"
)

type patchCommand struct {
	objectWrite
	kind, text, file string
	force            bool
}

func newPatchCommand(a *app) *cobra.Command {
	p := &patchCommand{objectWrite: objectWrite{app: a, verb: "patch", done: "patched"}}
	cmd := &cobra.Command{
		Use:   "patch TYPE NAME -p PATCH",
		Short: "Change fields of one object, or of a subresource",
		Example: `  pando patch deployment web --subresource scale --type merge -p '{"spec":{"replicas":3}}'
  pando patch configmap settings --type json -p '[{"op":"remove","path":"/data/old"}]'
  pando patch widget w --subresource status --type apply -p 'status: {phase: Ready}'`,
		Args: typeAndName,
		RunE: func(cmd *cobra.Command, args []string) error { return p.run(cmd.Context(), splitSlashedName(args)) },
	}
	p.addFlags(cmd)
	flags := cmd.Flags()
	flags.Var(oneOf(&p.kind, "", "merge", "json", "strategic", "apply"), "type",
		"the default is strategic where the server has it, else merge")
	flags.StringVarP(&p.text, "patch", "p", "", "the patch, as YAML or JSON")
	flags.StringVar(&p.file, "patch-file", "", "file with the patch, or - for standard input")
	flags.BoolVar(&p.force, "force-conflicts", false, "with --type apply, take fields from their other owners")
	return cmd
}

func (p *patchCommand) run(ctx context.Context, args []string) error {
	if len(args) < 2 {
		return errors.New("name the object to patch: TYPE NAME")
	}
	if p.force && p.kind != "apply" {
		return errors.New("--force-conflicts needs --type apply")
	}
	if err := p.output.Parse(false); err != nil {
		return err
	}
	document, err := p.readPatch()
	if err != nil {
		return err
	}
	t, err := p.findObjectTarget(ctx, args, p.subresource)
	if err != nil {
		return err
	}
	if fields, ok := document.(map[string]any); ok && p.kind == "apply" {
		return p.apply(ctx, t, &unstructured.Unstructured{Object: fields})
	}
	patch, err := json.Marshal(document)
	if err != nil {
		return err
	}
	return p.perform(ctx, t, document, func(opts kube.WriteOptions) (*unstructured.Unstructured, error) {
		answer, err := t.client.Patch(ctx, t.Ref, p.patchType(), patch, opts)
		switch {
		case !apierrors.IsUnsupportedMediaType(err) || p.patchType() != types.StrategicMergePatchType:
			return answer, err
		case p.kind == "":
			return t.client.Patch(ctx, t.Ref, types.MergePatchType, patch, opts)
		default:
			return nil, errors.New("only built-in kinds take a strategic patch; use --type merge, json or apply")
		}
	})
}

func (p *patchCommand) apply(ctx context.Context, t *objectTarget, body *unstructured.Unstructured) error {
	if err := t.defaultFrom(ctx, body); err != nil {
		return err
	}
	return p.perform(ctx, t, body.Object, func(opts kube.WriteOptions) (*unstructured.Unstructured, error) {
		opts.Force = p.force
		answer, err := t.client.Apply(ctx, t.Ref, body, opts)
		if apierrors.HasStatusCause(err, metav1.CauseTypeFieldManagerConflict) {
			err = fmt.Errorf("%w; pass --force-conflicts to take the fields over", err)
		}
		return answer, err
	})
}

func (p *patchCommand) patchType() types.PatchType {
	switch p.kind {
	case "merge":
		return types.MergePatchType
	case "json":
		return types.JSONPatchType
	default:
		return types.StrategicMergePatchType
	}
}

func (p *patchCommand) readPatch() (document any, err error) {
	switch {
	case (p.text == "") == (p.file == ""):
		return nil, errors.New("give the patch with either -p or --patch-file")
	case p.file != "":
		document, err = p.readDocument(p.file)
	default:
		document, err = decodeDocument("the patch", []byte(p.text))
	}
	_, isList := document.([]any)
	_, isMap := document.(map[string]any)
	switch {
	case err != nil:
		return nil, err
	case p.kind == "json" && !isList:
		return nil, errors.New(`a JSON patch is a list of operations, such as [{"op":"remove","path":"/data/old"}]`)
	case p.kind != "json" && !isMap:
		return nil, errors.New("the patch must be a map; for a list of operations pass --type json")
	default:
		return document, nil
	}
}
