package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/spf13/pflag"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	_ "k8s.io/client-go/plugin/pkg/client/auth" // The command brings in the auth plugins; the library does not.
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/pando-k8s/pando/internal/cli/ui"
	"github.com/pando-k8s/pando/kube"
)

var errNoKubeconfig = errors.New(
	"no kubeconfig names a cluster: set KUBECONFIG or pass --kubeconfig, or start a local one with 'pando sandbox up'")

// connection holds kubectl's connection flags.
type connection struct {
	flags *genericclioptions.ConfigFlags

	warnings io.Writer
	warned   sync.Map
}

func newConnection() *connection {
	flags := genericclioptions.NewConfigFlags(true)
	if !filepath.IsAbs(*flags.CacheDir) && os.Getenv("KUBECACHEDIR") == "" {
		*flags.CacheDir = "" // With no home, the default would litter the working folder.
	}
	return &connection{flags: flags, warnings: os.Stderr}
}

func (c *connection) addFlags(flags *pflag.FlagSet) { c.flags.AddFlags(flags) }

// restConfig says how to reach the cluster that the flags and the kubeconfig name.
// Unlike kubectl, it does not fall back to localhost:8080.
func (c *connection) restConfig() (*rest.Config, error) {
	cfg, err := c.flags.ToRESTConfig()
	switch {
	case clientcmd.IsEmptyConfig(err):
		return nil, errNoKubeconfig
	case err != nil:
		return nil, fmt.Errorf("read the kubeconfig: %w", err)
	case cfg.Host != clientcmd.ClusterDefaults.Server || *c.flags.APIServer != "":
		return cfg, nil
	}
	// This is client-go's fallback address, so use it only if the kubeconfig really says so.
	raw, err := c.flags.ToRawKubeConfigLoader().RawConfig()
	if err != nil {
		return nil, fmt.Errorf("read the kubeconfig: %w", err)
	}
	name := *c.flags.ClusterName
	if context := raw.Contexts[cmp.Or(*c.flags.Context, raw.CurrentContext)]; context != nil {
		name = cmp.Or(name, context.Cluster)
	} else if len(raw.Contexts) > 0 && name == "" {
		return nil, errors.New("the kubeconfig has no current context: pass --context with one of " +
			strings.Join(slices.Sorted(maps.Keys(raw.Contexts)), ", "))
	}
	switch cluster := raw.Clusters[name]; {
	case cluster != nil && cluster.Server != "":
		return cfg, nil
	case name != "":
		return nil, fmt.Errorf("the kubeconfig has no server for cluster %q", name)
	default:
		return nil, errNoKubeconfig
	}
}

// namespace returns the default namespace, and whether the user named it with -n.
func (c *connection) namespace() (name string, explicit bool, err error) {
	return c.flags.ToRawKubeConfigLoader().Namespace()
}

// client reaches the cluster that the flags and the kubeconfig name.
func (c *connection) client() (*kube.Client, error) {
	cfg, err := c.restConfig()
	if err != nil {
		return nil, err
	}
	return c.clientFor(cfg)
}

// clientFor reaches another cluster, with the same cache folder and the same way of warning.
func (c *connection) clientFor(cfg *rest.Config) (*kube.Client, error) {
	return kube.New(cfg, kube.Options{CacheDir: *c.flags.CacheDir, OnWarning: c.warn})
}

// warn prints each of the server's warnings once.
func (c *connection) warn(message string) {
	if _, again := c.warned.LoadOrStore(message, true); !again {
		fmt.Fprintln(c.warnings, "warning:", ui.Printable(message))
	}
}
