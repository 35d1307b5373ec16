package cli

import (
	"fmt"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"

	"github.com/pando-k8s/pando/internal/cli/ui"
	"github.com/pando-k8s/pando/internal/cluster/versions"
)

// linkedVersion is set by the linker in `make dist`. Other builds use the version in their build info.
var linkedVersion string

type versionInfo struct {
	Version  string `json:"version"`
	Go       string `json:"go"`
	Platform string `json:"platform"`
	// Kubernetes lists the minor versions that `pando cluster` runs.
	Kubernetes []string `json:"kubernetes"`
}

func currentVersion() versionInfo {
	v := versionInfo{Version: linkedVersion, Go: runtime.Version(), Platform: runtime.GOOS + "/" + runtime.GOARCH}
	if info, ok := debug.ReadBuildInfo(); ok && v.Version == "" {
		v.Version = info.Main.Version
	}
	for _, r := range versions.Releases() {
		v.Kubernetes = append(v.Kubernetes, r.String())
	}
	return v
}

func (v versionInfo) String() string {
	return fmt.Sprintf("pando %s (%s, %s), for clusters of Kubernetes %s to %s",
		v.Version, v.Go, v.Platform, v.Kubernetes[0], v.Kubernetes[len(v.Kubernetes)-1])
}

// addVersionFlag makes `pando --version` print what `pando version` does. It has no -v, which is kubectl's verbosity.
func addVersionFlag(root *cobra.Command) {
	root.Version = currentVersion().String()
	root.SetVersionTemplate("{{.Version}}\n")
	root.Flags().Bool("version", false, "print Pando's version")
}

func newVersionCommand(a *app) *cobra.Command {
	var output outputFormat
	cmd := &cobra.Command{
		Use:   "version",
		Short: "Print Pando's version, and the Kubernetes versions that it builds clusters of",
		Example: `  pando version
  pando version -o json`,
		Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			v := currentVersion()
			if output == jsonOutput {
				return ui.WriteJSON(a.Out, v)
			}
			_, err := fmt.Fprintln(a.Out, v)
			return err
		},
	}
	output.addTo(cmd)
	return cmd
}
