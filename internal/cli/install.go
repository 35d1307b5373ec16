package cli

import (
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"
	"sigs.k8s.io/yaml"

	"github.com/pando-k8s/pando/apply"
	"github.com/pando-k8s/pando/internal/cli/ui"
	"github.com/pando-k8s/pando/internal/operator/install"
)

// installJob is one run of install or uninstall, as its flags describe it.
type installJob struct {
	install.Options
	operator operatorFlags
	output   outputFormat
	wait     bool
}

func newInstallCommand(a *app) *cobra.Command {
	var job installJob
	cmd := &cobra.Command{
		Use:   "install",
		Short: "Deploy the operator, or upgrade it",
		Long: `Deploy the operator in the namespace pando-system, or upgrade it.

No image is published, so a first install needs --image. Without --image, --webhook-port or --config-file,
what is on the cluster stays. The operator gets permissions on the kinds that the config watches and that
SubtreeQuotas count, so install again after adding one.

If a node is ready, the command waits until one has the image, and fails if it cannot be pulled.

It refuses while Accurate or HNC runs. --take-over removes their webhooks and stops their Deployments. It adopts
Accurate's config file, SubNamespaces and copies as they are, and converts HNC's hierarchies, anchors, quotas and
settings. It first lists whatever of HNC's it cannot convert, and then changes nothing.`,
		Example: `  pando install --image registry.example.com/pando:v1 --config-file config.yaml --wait
  pando install --image registry.example.com/pando:v1 --take-over --dry-run
  pando install --image registry.example.com/pando:v1 -o yaml > pando.yaml`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := job.complete(); err != nil {
				return err
			}
			if job.output == yamlOutput {
				return job.printManifests(a)
			}
			return job.run(a, func(cluster *install.Cluster) (*apply.Result, error) {
				result, err := cluster.Install(cmd.Context(), job.Options)
				if err == nil && job.wait && !job.DryRun {
					err = cluster.Wait(cmd.Context(), result, job.Options)
				}
				return result, err
			})
		},
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringVar(&job.Config.Name, "config-file", "", "the operator's config file")
	flags.StringVar(&job.Spec.Image, "image", "", "the operator's image")
	flags.Int32Var(&job.Spec.WebhookPort, "webhook-port", 0,
		"the pods' port that the API server calls; private GKE clusters need 10250 (default 9443)")
	job.operator.add(flags, install.Tenants)
	flags.StringVar(&job.Spec.Claims.Bundles, "bundle-claim", "",
		"a PersistentVolumeClaim in pando-system to mount as the operator's --bundle-dir")
	flags.StringVar(&job.Spec.Claims.Backups, "backup-claim", "", "the same for its --backup-dir")
	flags.BoolVar(&job.TakeOver, "take-over", false, "replace Accurate or HNC")
	flags.BoolVar(&job.DryRun, "dry-run", false, "only say what would change")
	flags.BoolVar(&job.wait, "wait", false, "wait until the operator is ready")
	flags.DurationVar(&job.Apply.Timeout, "timeout", 5*time.Minute, "how long to wait")
	flags.VarP(oneOf(&job.output, "", textOutput, jsonOutput, yamlOutput), "output", "o",
		"print the result as text or JSON; yaml prints the manifests instead, and connects nowhere")
	return cmd
}

func newUninstallCommand(a *app) *cobra.Command {
	var job installJob
	cmd := &cobra.Command{
		Use:   "uninstall",
		Short: "Remove the operator, and leave every namespace and copy",
		Long: `Remove the operator with its webhooks and roles.

The CRDs, the config, every namespace and every copy stay. SubNamespaces lose their finalizer,
so nothing waits for the operator, and deleting one no longer deletes its namespace.`,
		Example: `  pando uninstall --dry-run
  pando uninstall`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return job.run(a, func(cluster *install.Cluster) (*apply.Result, error) {
				return cluster.Uninstall(cmd.Context(), job.DryRun, job.Apply)
			})
		},
	}
	flags := cmd.Flags()
	flags.BoolVar(&job.DryRun, "dry-run", false, "only say what would change")
	flags.DurationVar(&job.Apply.Timeout, "timeout", 5*time.Minute, "how long to wait for the operator to stop")
	job.output.addTo(cmd)
	return cmd
}

func (j *installJob) complete() error {
	opts, err := j.operator.options()
	if err != nil {
		return err
	}
	j.Spec.Controllers, j.Spec.Flags, j.Spec.ReadsOwners = opts.Controllers, j.operator.args(), opts.PropagateGenerated
	if j.Spec.Claims != (install.Claims{}) && !opts.Controllers.Has(install.Clusters) {
		return errors.New("--bundle-claim and --backup-claim need clusters among --controllers")
	}
	if port := j.Spec.WebhookPort; port != 0 && (port < 1024 || port > 65535 || port == 8080 || port == 8081) {
		return fmt.Errorf("--webhook-port cannot be %d; choose one from 1024 to 65535, "+
			"but not 8080 or 8081, which serve the metrics and the probes", port)
	}
	if j.Config.Name != "" {
		if j.Config.Data, err = os.ReadFile(j.Config.Name); err != nil {
			return fmt.Errorf("read the config file: %w", err)
		}
	}
	return nil
}

func (j *installJob) printManifests(a *app) error {
	if j.TakeOver {
		return errors.New("-o yaml only prints manifests, so it cannot take over; " +
			"use --dry-run to see what --take-over would do")
	}
	objects, err := install.Manifests(j.Options)
	if err != nil {
		return err
	}
	for _, warning := range j.Spec.Warnings() {
		a.connection.warn(warning.Message)
	}
	for _, obj := range objects {
		text, err := yaml.Marshal(obj.Object)
		if err != nil {
			return err
		}
		if _, err := fmt.Fprintf(a.Out, "---\n%s", text); err != nil {
			return err
		}
	}
	return nil
}

func (j *installJob) run(a *app, do func(*install.Cluster) (*apply.Result, error)) error {
	cfg, err := a.connection.restConfig()
	if err != nil {
		return err
	}
	cluster, err := install.Connect(cfg)
	if err != nil {
		return err
	}
	progress := ui.NewProgress(a.ErrOut)
	j.Apply.OnProgress = func(p apply.Progress) { showProgress(progress, p) }
	result, err := do(cluster)
	progress.Stop()
	for _, warning := range result.Warnings {
		a.connection.warn(ui.Printable(warning.Message))
	}
	switch report := (ui.Report{Preview: j.DryRun}); {
	case err != nil && len(result.Changes) == 0:
		return err
	case j.output == jsonOutput:
		return errors.Join(err, report.WriteJSON(a.Out, result))
	default:
		return errors.Join(err, report.Write(a.Out, result))
	}
}
