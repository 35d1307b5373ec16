package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/pando-k8s/pando/internal/cluster/resolve"
)

func newClusterValidateCommand(a *app) *cobra.Command {
	var name string
	cmd := &cobra.Command{
		Use:   "validate -f FILE",
		Short: "Check a Cluster's file without connecting to any host",
		Long: `List every error in a Cluster's file with its line: unknown fields, bad values, flags and
feature gates that its release rejects, and errors in the manifests of its addons.
No host is contacted, and no URL is fetched.`,
		Example: "  pando cluster validate -f cluster.yaml",
		Args:    cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			file, err := openClusterFile(name, a.In)
			if err != nil {
				return err
			}
			resolved, err := resolve.File(file.name, file.data, resolve.Lint)
			if err != nil {
				return err
			}
			printProblems(a.ErrOut, "note", resolved.Spec.WarningsAt(time.Now()))
			fmt.Fprintf(a.Out, "Cluster %s is valid.\n", resolved.Spec.Name)
			return nil
		},
	}
	cmd.Flags().StringVarP(&name, "filename", "f", "", "the file that holds the Cluster, or - for standard input")
	return cmd
}

// clusterFile is the text of a Cluster.
type clusterFile struct {
	name string
	data []byte
}

func openClusterFile(name string, stdin io.Reader) (file clusterFile, err error) {
	switch file.name = name; name {
	case "":
		err = errors.New("name the Cluster's file with -f")
	case "-":
		file.name = "stdin"
		file.data, err = io.ReadAll(stdin)
	default:
		file.data, err = os.ReadFile(name)
	}
	return file, err
}
