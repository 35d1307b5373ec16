package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"

	"github.com/spf13/cobra"

	"github.com/pando-k8s/pando/apply"
	"github.com/pando-k8s/pando/internal/cli/ui"
)

func (j *manifestJob) addYesFlag(cmd *cobra.Command) {
	cmd.Flags().BoolVarP(&j.yes, "yes", "y", false, "do not ask before a whole set is deleted")
}

// confirmDeletion shows, at a terminal, what deleting a whole set takes, and asks. A script is never asked.
func (a *app) confirmDeletion(ctx context.Context, job *manifestJob, work manifestWork, progress *ui.Progress) error {
	if job.rollback != nil {
		return a.confirmRollback(ctx, job, work, progress)
	}
	_, atTerminal := terminalInput(a.In)
	if !atTerminal || job.yes || job.dryRun != dryRunNone || !job.emptiesSet(work) {
		return nil
	}
	plan, err := work.do(ctx, dryRunServer)
	progress.Clear()
	if plan == nil {
		return err
	}
	// A chart with only CRDs or hooks has no objects either.
	if !plan.Changed() || (!job.deletes && !slices.ContainsFunc(plan.Changes, deletesObject)) {
		return nil
	}
	if err := (ui.Report{Preview: true, Release: plan}).Write(a.ErrOut, plan.Result); err != nil {
		return err
	}
	agreed, err := a.agrees(ctx, fmt.Sprintf("Delete all of %s? [y/N] ", job.place()))
	if err == nil && !agreed {
		return errors.New("nothing was deleted; add --yes to go ahead without the question")
	}
	return err
}

// emptiesSet reports whether the job is 'delete --applyset', or prunes a set down to nothing.
func (j *manifestJob) emptiesSet(work manifestWork) bool {
	return j.options.ApplySet != "" && work.isEmpty() && (j.options.Prune || j.deletes)
}

func deletesObject(c apply.Change) bool {
	return c.Action == apply.Delete || c.Action == apply.Recreate
}

// deletionNotice names the cluster and the set that a result deletes from, or returns "" if it deletes nothing.
func (j *manifestJob) deletionNotice(result *apply.Result) string {
	if j.cluster == "" || !slices.ContainsFunc(result.Changes, deletesObject) {
		return ""
	}
	if j.dryRun != dryRunNone {
		return "Would delete from " + j.place()
	}
	return "Deleted from " + j.place()
}

func (j *manifestJob) place() string {
	if j.options.ApplySet == "" {
		return j.cluster
	}
	return fmt.Sprintf("set %q in namespace %q of %s", j.options.ApplySet, j.options.Namespace, j.cluster)
}

// describe names the cluster as the kubeconfig does, and by its address.
func (c *connection) describe() string {
	address := "an unknown address"
	if cfg, err := c.restConfig(); err == nil {
		address = cfg.Host
		if parsed, err := url.Parse(address); err == nil {
			address = parsed.Redacted()
		}
	}
	raw, err := c.flags.ToRawKubeConfigLoader().RawConfig()
	name := cmp.Or(*c.flags.Context, raw.CurrentContext)
	if err != nil || raw.Contexts[name] == nil || *c.flags.APIServer != "" {
		return "the cluster at " + ui.Printable(address)
	}
	cluster := cmp.Or(*c.flags.ClusterName, raw.Contexts[name].Cluster)
	if cluster == name {
		return fmt.Sprintf("cluster %q (%s)", cluster, ui.Printable(address))
	}
	return fmt.Sprintf("cluster %q (%s, context %q)", cluster, ui.Printable(address), name)
}
