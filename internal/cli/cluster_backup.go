package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/pando-k8s/pando/internal/cluster/backup"
	"github.com/pando-k8s/pando/internal/cluster/converge"
)

func newClusterBackupCommand(a *app) *cobra.Command {
	var (
		flags  clusterFlags
		output string
		keys   []string
	)
	cmd := &cobra.Command{
		Use:   "backup -f FILE -o FILE",
		Short: "Write etcd's data, the CAs and the keys to one encrypted file",
		Long: `Write a verified etcd snapshot, the cluster's CAs and keys, and its spec to one file.
It changes nothing on the hosts.
The file is encrypted with age: to the passphrase in ` + backup.PassphraseVariable + `, or to the keys of --recipient.`,
		Example: `  PANDO_BACKUP_PASSPHRASE=... pando cluster backup -f cluster.yaml -o edge.backup
  pando cluster backup -f cluster.yaml -o edge.backup --recipient team-keys.txt`,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if output == "" || output == "-" {
				return errors.New("name the file to write with -o")
			}
			recipients, err := backup.Recipients(keys, os.Getenv(backup.PassphraseVariable))
			if err != nil {
				return err
			}
			ctx := cmd.Context()
			return flags.withConnection(ctx, a, func(conn *converge.Connection, progress *clusterProgress) error {
				progress.Set("cluster", "taking a snapshot of etcd")
				b, err := conn.Backup(ctx)
				if err != nil {
					return err
				}
				defer b.Close()
				if err := b.WriteFile(output, recipients...); err != nil {
					return err
				}
				progress.Stop()
				if b.WithoutQuorum {
					fmt.Fprintf(a.ErrOut, "warning: etcd has no quorum, so the backup holds what %s had, "+
						"which may lack the latest writes\n", b.Host)
				}
				if b.Rotating != "" {
					fmt.Fprintf(a.ErrOut, "warning: a rotation (%s) is under way, so the backup brings the old keys "+
						"back; finish it with apply, and take another\n", b.Rotating)
				}
				fmt.Fprintf(a.Out, "Wrote %s: %s.\n", output, summarizeBackup(b))
				return nil
			})
		},
	}
	flags.addTo(cmd)
	cmd.Flags().StringVarP(&output, "output", "o", "", "the file to write")
	cmd.Flags().StringArrayVar(&keys, "recipient", nil,
		"an age public key, or a file of them, to encrypt to in place of a passphrase")
	return cmd
}

func summarizeBackup(b *backup.Backup) string {
	return fmt.Sprintf("cluster %s (%s) as of %s, %d keys of etcd at revision %d",
		b.Cluster, b.Kubernetes, b.Taken.Format(time.RFC3339), b.Etcd.Keys, b.Etcd.Revision)
}

func newClusterRestoreCommand(a *app) *cobra.Command {
	var (
		flags  = clusterFlags{usesBundle: true}
		output = textOutput
		from   string
		keys   []string
		again  bool
	)
	cmd := &cobra.Command{
		Use:   "restore -f FILE --from FILE",
		Short: "Bring the cluster back from a backup",
		Long: `Restore the cluster to the state in a backup: after lost quorum, or on wiped or new
control-plane hosts. Workers stay. The etcd data that it replaces is kept on each host.
It shows its plan and asks first, and is safe to stop and run again.
The backup is decrypted with the passphrase in ` + backup.PassphraseVariable + `, or with the keys of --identity.`,
		Example: `  PANDO_BACKUP_PASSPHRASE=... pando cluster restore -f cluster.yaml --from edge.backup
  pando cluster restore -f cluster.yaml --from edge.backup --identity key.txt --yes`,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if from == "" {
				return errors.New("name the backup with --from")
			}
			identities, err := backup.Identities(keys, os.Getenv(backup.PassphraseVariable))
			if err != nil {
				return err
			}
			b, err := backup.Open(from, identities...)
			if err != nil {
				return err
			}
			defer b.Close()
			flags.request = func(
				ctx context.Context, conn *converge.Connection, _ converge.Progress,
			) (converge.Request, error) {
				request, resumed, err := conn.RestoreRequest(ctx, b, again)
				if resumed {
					fmt.Fprintln(a.ErrOut, "The cluster has been restored from this backup already. "+
						"To put it back once more, pass --again.")
				}
				return request, err
			}
			return convergeCluster(cmd, a, &flags, output)
		},
	}
	flags.addTo(cmd)
	output.addTo(cmd)
	cmd.Flags().StringVar(&from, "from", "", "the backup")
	cmd.Flags().StringArrayVar(&keys, "identity", nil,
		"a file with an age private key, to decrypt with in place of a passphrase")
	cmd.Flags().BoolVar(&again, "again", false,
		"restore even if the cluster has been restored from this backup and works")
	return cmd
}
