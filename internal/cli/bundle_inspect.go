package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/pando-k8s/pando/internal/cli/ui"
	"github.com/pando-k8s/pando/internal/cluster/bundle"
)

func newBundleInspectCommand(a *app) *cobra.Command {
	var output outputFormat
	cmd := &cobra.Command{
		Use:   "inspect FILE",
		Short: "Check a bundle against its checksums and list what it holds",
		Example: `  pando bundle inspect v1.37.3.tar
  pando bundle inspect v1.37.3.tar -o json | jq -r '.platforms[].images[].name'`,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) != 1 {
				return errors.New("name one bundle: pando bundle inspect FILE")
			}
			b, err := bundle.Open(args[0])
			if err != nil {
				return err
			}
			defer b.Close()
			if err := b.Verify(cmd.Context()); err != nil {
				return err
			}
			if output == jsonOutput {
				return ui.WriteJSON(a.Out, b.Index)
			}
			return printBundle(a.Out, b)
		},
	}
	output.addTo(cmd)
	return cmd
}

func printBundle(w io.Writer, b *bundle.Bundle) error {
	fmt.Fprintf(w, "%s. All checksums match.\n\n", summarizeBundle(b))
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "ARCH\tNAME\tSIZE\tSHA-256")
	for _, p := range b.Platforms {
		for _, file := range p.Files {
			fmt.Fprintf(table, "%s\t%s\t%s\t%s\n", p.Arch, file.Name, mebibytes(file.Size), file.SHA256)
		}
		for _, image := range p.Images {
			fmt.Fprintf(table, "%s\t%s\t%s\t%s\n", p.Arch, image.Name, mebibytes(image.Size()),
				strings.TrimPrefix(image.Digest, "sha256:"))
		}
	}
	for _, document := range b.Documents {
		fmt.Fprintf(table, "any\t%s\t%s\t%s\n", document.Name, mebibytes(document.Size), document.SHA256)
	}
	if err := table.Flush(); err != nil {
		return err
	}
	fmt.Fprintln(w)
	for _, p := range b.Platforms {
		const unknown = "of unknown version"
		fmt.Fprintf(w, "For %s: containerd %s, runc %s, CNI plugins %s.\n", p.Arch,
			cmp.Or(p.Versions.Containerd, unknown), cmp.Or(p.Versions.Runc, unknown),
			cmp.Or(p.Versions.CNIPlugins, unknown))
	}
	return nil
}

func summarizeBundle(b *bundle.Bundle) string {
	var archs []string
	for _, p := range b.Platforms {
		archs = append(archs, p.Arch)
	}
	return fmt.Sprintf("Kubernetes %s for %s, %s", b.Kubernetes, strings.Join(archs, " and "), mebibytes(b.Size))
}

func mebibytes(bytes int64) string { return fmt.Sprintf("%.1f MiB", float64(bytes)/(1<<20)) }
