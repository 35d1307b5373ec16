package cli

import (
	"context"
	"errors"
	"strings"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/util/retry"

	"github.com/pando-k8s/pando/kube"
)

func newReplaceCommand(a *app) *cobra.Command {
	w := &objectWrite{app: a, verb: "replace", done: "replaced"}
	var file string
	cmd := &cobra.Command{
		Use:   "replace TYPE [NAME] -f FILE",
		Short: "Replace one object, or a subresource of it",
		Long: `Replace one object, or a subresource of it.

NAME defaults to the name in the file. If the file has a resourceVersion, the
write fails when the object has changed since.`,
		Example: `  pando replace configmap settings -f settings.yaml
  echo 'spec: {replicas: 3}' | pando replace deployment web --subresource scale -f -`,
		Args: typeAndName,
		RunE: func(cmd *cobra.Command, args []string) error {
			if file == "" {
				return errors.New("name the file that holds the new content with -f; -f - reads standard input")
			}
			ctx := cmd.Context()
			t, body, err := w.prepare(ctx, args, file)
			if err != nil {
				return err
			}
			return w.perform(ctx, t, body.Object, func(opts kube.WriteOptions) (*unstructured.Unstructured, error) {
				return replaceObject(ctx, t, body, opts)
			})
		},
	}
	w.addFlags(cmd)
	cmd.Flags().StringVarP(&file, "filename", "f", "", "YAML or JSON file with the body, or - for standard input")
	return cmd
}

// replaceObject supplies the current resourceVersion to the kinds that insist on one, custom ones among them.
func replaceObject(
	ctx context.Context, t *objectTarget, body *unstructured.Unstructured, opts kube.WriteOptions,
) (*unstructured.Unstructured, error) {
	answer, err := t.client.Update(ctx, t.Ref, body, opts)
	if body.GetResourceVersion() != "" || !apierrors.IsInvalid(err) ||
		!strings.Contains(err.Error(), "metadata.resourceVersion") {
		return answer, err
	}
	err = retry.RetryOnConflict(retry.DefaultRetry, func() error {
		live, err := t.client.Get(ctx, t.Ref)
		if err != nil {
			return err
		}
		body.SetResourceVersion(live.GetResourceVersion())
		answer, err = t.client.Update(ctx, t.Ref, body, opts)
		return err
	})
	return answer, err
}
