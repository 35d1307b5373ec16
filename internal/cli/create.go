package cli

import (
	"errors"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/pando-k8s/pando/kube"
)

func newCreateCommand(a *app) *cobra.Command {
	w := &objectWrite{app: a, verb: "create", done: "created"}
	var file string
	cmd := &cobra.Command{
		Use:   "create TYPE [NAME] -f FILE",
		Short: "Create one object, or post to a subresource",
		Long: `Create one object, or post to a subresource.

NAME defaults to the name in the file, and the file may leave out apiVersion and
kind. An answer that cannot be read again, such as a token, is printed as YAML.`,
		Example: `  pando create configmap -f settings.yaml
  pando create pod web-0 --subresource eviction
  pando create serviceaccount robot --subresource token -o jsonpath='{.status.token}'`,
		Args: typeAndName,
		RunE: func(cmd *cobra.Command, args []string) error {
			ctx := cmd.Context()
			t, body, err := w.prepare(ctx, args, file)
			if err != nil {
				return err
			}
			if file == "" && t.Resource.Subresource == "" {
				return errors.New("name the file that holds the object with -f; -f - reads standard input")
			}
			return w.perform(ctx, t, body.Object, func(opts kube.WriteOptions) (*unstructured.Unstructured, error) {
				return t.client.Create(ctx, t.Ref, body, opts)
			})
		},
	}
	w.addFlags(cmd)
	cmd.Flags().StringVarP(&file, "filename", "f", "",
		"YAML or JSON file with the body, or - for standard input; a subresource may need none")
	return cmd
}
