package cli

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/pando-k8s/pando/internal/cluster"
	"github.com/pando-k8s/pando/internal/cluster/converge"
)

func newClusterRotateCommand(a *app) *cobra.Command {
	return newParentCommand("rotate", "Replace a cluster's CAs or keys while it runs",
		`  pando cluster rotate ca -f cluster.yaml
  pando cluster rotate encryption-key -f cluster.yaml --yes`,
		newRotationCommand(a, cluster.CARotation, "Replace the CAs, which revokes every certificate that they signed",
			`Replace the CAs of the cluster, of etcd and of the front proxy. Every host first trusts both, then gets new
certificates, and then drops the old CAs. Kubeconfigs from before stop working, so get new ones afterwards.
The plan names the workloads that have to restart to see the new CA.`),
		newRotationCommand(a, cluster.EncryptionKeyRotation, "Replace the key that encrypts Secrets in etcd",
			`Give the API servers a new key, encrypt every Secret with it, and only then drop the old one.
To switch encryption on, set spec.encryptSecrets and apply.`),
		newRotationCommand(a, cluster.ServiceAccountKeyRotation, "Replace the key that signs ServiceAccount tokens",
			`Sign tokens with a new key, give running pods and token Secrets new ones, and then drop the old key.
Tokens that were copied out of the cluster stop working. The plan names the Secrets that get new ones.`),
	)
}

func newRotationCommand(a *app, kind cluster.RotationKind, short, long string) *cobra.Command {
	flags, output := clusterFlags{usesBundle: true, rotates: kind}, textOutput
	flags.request = func(ctx context.Context, c *converge.Connection, p converge.Progress) (converge.Request, error) {
		return c.RotationRequest(ctx, kind, p)
	}
	cmd := &cobra.Command{
		Use:   string(kind) + " -f FILE",
		Short: short,
		Long: long + `

It shows its plan and asks first. Control planes restart one at a time, and other changes in the file are applied
before it begins. It is safe to stop at any point: the same command, or any apply, finishes the job.`,
		Example: "  pando cluster rotate " + string(kind) + " -f cluster.yaml",
		RunE:    func(cmd *cobra.Command, _ []string) error { return convergeCluster(cmd, a, &flags, output) },
	}
	flags.addTo(cmd)
	output.addTo(cmd)
	return cmd
}

func rotationSummary(spec cluster.Spec, kind cluster.RotationKind, took time.Duration) string {
	what := map[cluster.RotationKind]string{
		cluster.CARotation:                "new CAs",
		cluster.EncryptionKeyRotation:     "a new key for Secrets",
		cluster.ServiceAccountKeyRotation: "a new key for ServiceAccount tokens",
	}
	return fmt.Sprintf("Cluster %s has %s, after %s.\n", spec.Name, what[kind], took.Round(time.Second))
}

// afterRotations says what is left to do if the steps have finished a rotation, which any command may have begun.
func (f *clusterFlags) afterRotations(steps []cluster.Step) string {
	var backUp, logIn string
	for _, step := range steps {
		if step.Action != cluster.FinishRotation {
			continue
		}
		backUp = "Take a new backup: earlier ones bring the old keys back.\n"
		if step.Rotates == cluster.CARotation {
			logIn = "Earlier kubeconfigs no longer work. To get a new one:\n\n  " + f.kubeconfigCommand() + "\n"
		}
	}
	return backUp + logIn
}
