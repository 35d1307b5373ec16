package cli

import (
	"errors"
	"fmt"
	"log/slog"
	"os"
	"strconv"
	"time"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"k8s.io/klog/v2"
	runtimelog "sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/pando-k8s/pando/internal/operator"
	"github.com/pando-k8s/pando/internal/operator/install"
)

const gateDisablePropagateGenerated = "DisablePropagateGenerated"

// operatorFlags are the flags that `pando install` passes on to `pando operator`.
type operatorFlags struct {
	controllers []string
	gates       map[string]string
	cascade     bool
}

func (f *operatorFlags) add(flags *pflag.FlagSet, controllers ...string) {
	flags.StringSliceVar(&f.controllers, "controllers", controllers,
		"the controllers to run, out of "+install.AllControllers().String())
	flags.BoolVar(&f.cascade, "webhook-allow-cascading-deletion", false,
		"allow deleting a namespace that has sub-namespaces")
	flags.StringToStringVar(&f.gates, "feature-gates", nil,
		"set "+gateDisablePropagateGenerated+"=false for the deprecated propagate-generated annotation")
}

// options checks the flags.
func (f *operatorFlags) options() (operator.Options, error) {
	opts := operator.Options{Controllers: f.controllers, CascadingDeletion: f.cascade}
	if err := opts.Controllers.Check(); err != nil {
		return opts, err
	}
	for gate, value := range f.gates {
		if gate != gateDisablePropagateGenerated {
			return opts, fmt.Errorf("--feature-gates: there is no gate %q; the only one is %s", gate,
				gateDisablePropagateGenerated)
		}
		disabled, err := strconv.ParseBool(value)
		if err != nil {
			return opts, fmt.Errorf("--feature-gates: %s must be true or false, not %q", gate, value)
		}
		opts.PropagateGenerated = !disabled
	}
	return opts, nil
}

// args returns the flags but --controllers as a command line.
func (f *operatorFlags) args() (args []string) {
	if f.cascade {
		args = append(args, "--webhook-allow-cascading-deletion")
	}
	for gate, value := range f.gates {
		args = append(args, "--feature-gates="+gate+"="+value)
	}
	return args
}

func newOperatorCommand(a *app) *cobra.Command {
	var (
		shared operatorFlags
		own    operator.Options
		level  string
	)
	cmd := &cobra.Command{
		Use:   "operator",
		Short: "Run the controllers and webhooks for tenant trees, Clusters and Addons",
		Long: `Run the controllers and webhooks for tenant trees, Clusters and Addons, until interrupted.

'pando install' runs this in the cluster, and 'pando sandbox up' beside the sandbox. Outside a pod it
installs its own CRDs, roles and admission rules, and has the API server call it at --webhook-addr.`,
		Example: `  pando operator
  pando operator --config-file config.yaml --webhook-addr 127.0.0.1:9443
  pando operator --controllers clusters --bundle-dir bundles/ --backup-dir backups/`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			opts, err := shared.options()
			if err != nil {
				return err
			}
			opts.ConfigFile, opts.CertLifetime = own.ConfigFile, own.CertLifetime
			opts.WebhookAddr, opts.MetricsAddr, opts.ProbeAddr = own.WebhookAddr, own.MetricsAddr, own.ProbeAddr
			if opts.CertLifetime < time.Second {
				return errors.New("--webhook-cert-lifetime must be at least 1s")
			}
			opts.Clusters, opts.Clusters.CacheDir = own.Clusters, bundleCacheDir()
			err = errors.Join(checkFolder("--bundle-dir", own.Clusters.BundleDir),
				checkFolder("--backup-dir", own.Clusters.BackupDir))
			if err != nil {
				return err
			}
			cfg, err := a.connection.restConfig()
			if err != nil {
				return err
			}
			return operator.Run(cmd.Context(), cfg, a.startLogging(level), opts)
		},
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringVar(&own.ConfigFile, "config-file", "", "the config file, which is reloaded when it changes")
	shared.add(flags, install.AllControllers()...)
	flags.StringVar(&own.Clusters.BundleDir, "bundle-dir", "",
		"a folder of bundles, named *.tar; for a version that it lacks, one is built in the cache")
	flags.StringVar(&own.Clusters.BackupDir, "backup-dir", "",
		"the folder for the backups of Clusters that name no S3 store")
	flags.StringVar(&own.WebhookAddr, "webhook-addr", "",
		"where the webhooks listen (default 127.0.0.1:9443; in a pod, :9443)")
	flags.StringVar(&own.MetricsAddr, "metrics-addr", "",
		"where /metrics is served, or 0 for nowhere (default 127.0.0.1:8080; in a pod, :8080)")
	flags.StringVar(&own.ProbeAddr, "health-probe-addr", "",
		"where /healthz and /readyz are served, or 0 for nowhere (default 127.0.0.1:8081; in a pod, :8081)")
	flags.DurationVar(&own.CertLifetime, "webhook-cert-lifetime", 365*24*time.Hour,
		"how long a webhook certificate is valid; it is replaced before its last quarter")
	flags.Var(oneOf(&level, "info", "error", "info", "debug"), "log-level",
		"debug also logs every copy that is written")
	return cmd
}

// checkFolder accepts a flag that is not set.
func checkFolder(flag, path string) error {
	if path == "" {
		return nil
	}
	if _, err := os.ReadDir(path); err != nil {
		return fmt.Errorf("%s: %w", flag, err)
	}
	return nil
}

// startLogging also takes over the logs of the Kubernetes libraries.
func (a *app) startLogging(level string) logr.Logger {
	// client-go logs the bodies of requests, Secrets among them, only at levels far beyond this debug.
	levels := map[string]slog.Level{"error": slog.LevelError, "info": slog.LevelInfo, "debug": slog.LevelInfo - 1}
	log := logr.FromSlogHandler(slog.NewTextHandler(a.ErrOut, &slog.HandlerOptions{Level: levels[level]}))
	runtimelog.SetLogger(log)
	klog.SetLogger(log)
	return log
}
