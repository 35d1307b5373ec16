package clusters

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net/http"
	"path"
	"strings"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"filippo.io/age"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/pando-k8s/pando/api/v1alpha1"
	"github.com/pando-k8s/pando/internal/cluster/backup/store"
	"github.com/pando-k8s/pando/internal/cluster/schedule"
)

const (
	defaultKeep   = 7
	backupTimeout = 30 * time.Minute
	// maxBackupBackoff is the longest wait after a backup that failed.
	maxBackupBackoff = 15 * time.Minute

	accessKeyKey    = "AWS_ACCESS_KEY_ID"
	secretKeyKey    = "AWS_SECRET_ACCESS_KEY"
	sessionTokenKey = "AWS_SESSION_TOKEN"
	caKey           = "ca.crt"
)

// nextBackup returns the zero time if there has been no backup yet. Missed backups are made up for with one.
func nextBackup(spec *v1alpha1.Backup, last *v1alpha1.BackupStatus) (next time.Time) {
	if spec != nil && last != nil {
		next, _ = schedule.Next(spec.Schedule, last.Time.Time) // an invalid schedule has already stalled the Cluster
	}
	return next
}

// backupRunner takes a Cluster's scheduled backups.
type backupRunner struct {
	server   client.Reader
	opts     Options
	metrics  *collector
	declared *v1alpha1.Cluster
	conn     Connection
	events   eventLog
}

// runIfDue takes a backup if one is due. A failure shows in its own condition, and stops nothing else.
func (r backupRunner) runIfDue(ctx context.Context, seen observation, status *status, retry *backoff) {
	spec := r.declared.Spec.Backup
	if spec == nil {
		meta.RemoveStatusCondition(&status.Conditions, conditionBackedUp)
		return
	}
	if !status.Initialization.ControlPlaneInitialized || retry.waiting() {
		return
	}
	backedUp := meta.IsStatusConditionTrue(status.Conditions, conditionBackedUp)
	if backedUp && time.Now().Before(nextBackup(spec, status.LastBackup)) {
		status.setCondition(conditionBackedUp, metav1.ConditionTrue, conditionBackedUp, "") // for this generation too
		return
	}
	err := r.backUp(ctx, seen, status)
	if ctx.Err() != nil {
		return
	}
	r.metrics.countBackup(err)
	if err != nil {
		retry.fail(err, maxBackupBackoff)
		status.setCondition(conditionBackedUp, metav1.ConditionFalse, "BackupFailed", err.Error())
		r.events.record(corev1.EventTypeWarning, "BackupFailed", "BackUp", err.Error())
		return
	}
	*retry = backoff{}
	status.setCondition(conditionBackedUp, metav1.ConditionTrue, conditionBackedUp, "")
	r.events.record(corev1.EventTypeNormal, conditionBackedUp, "BackUp", "wrote "+status.LastBackup.Location)
}

func (r backupRunner) backUp(ctx context.Context, seen observation, status *status) error {
	ctx, cancel := context.WithTimeout(ctx, backupTimeout)
	defer cancel()
	spec := r.declared.Spec.Backup
	recipients, err := age.ParseRecipients(strings.NewReader(strings.Join(spec.Recipients, "\n")))
	if err != nil {
		return errors.New("spec.backup.recipients holds something that is not an age public key")
	}
	destination, err := r.openStore(ctx, spec.S3)
	if err != nil {
		return err
	}
	// Retention would replace complete backups with ones that may lack writes.
	if !seen.state.Available {
		return errors.New("the cluster does not answer; `pando cluster backup` can save what a surviving member has")
	}
	b, err := r.conn.Backup(ctx)
	if err != nil {
		return err
	}
	defer b.Close()
	if b.WithoutQuorum {
		return errors.New("etcd has lost quorum")
	}
	name := store.Name(b.Taken, seen.controlPlane().ClusterID())
	if err := destination.Put(ctx, name, func(w io.Writer) error { return b.Write(w, recipients...) }); err != nil {
		return err
	}
	status.LastBackup = &v1alpha1.BackupStatus{Time: metav1.NewTime(b.Taken), Location: destination.Location(name)}
	// Retrying the backup would not help, so this does not count as a failed one.
	if err := store.Prune(ctx, destination, name, int(cmp.Or(spec.Keep, defaultKeep))); err != nil {
		r.events.record(corev1.EventTypeWarning, "RetentionFailed", "BackUp", "cannot delete old backups: "+err.Error())
	}
	return nil
}

func (r backupRunner) openStore(ctx context.Context, s3 *v1alpha1.S3Store) (store.Store, error) {
	folder := path.Join(r.declared.Namespace, r.declared.Name)
	if s3 == nil {
		if r.opts.BackupDir == "" {
			return nil,
				errors.New("there is nowhere to put it: set spec.backup.s3, or give the operator a --backup-dir")
		}
		return store.Folder{Root: r.opts.BackupDir, Path: folder}, nil
	}
	secret := client.ObjectKey{Namespace: r.declared.Namespace, Name: s3.SecretRef.Name}
	data, err := readSecret(ctx, r.server, secret, accessKeyKey, secretKeyKey)
	if err != nil {
		return nil, err
	}
	transport := &http.Transport{
		Proxy: http.ProxyFromEnvironment, DisableKeepAlives: true,
		TLSHandshakeTimeout: time.Minute, ResponseHeaderTimeout: time.Minute,
		TLSClientConfig: &tls.Config{MinVersion: tls.VersionTLS12},
	}
	if ca := data[caKey]; len(ca) > 0 {
		transport.TLSClientConfig.RootCAs = x509.NewCertPool()
		if !transport.TLSClientConfig.RootCAs.AppendCertsFromPEM(ca) {
			return nil, fmt.Errorf("Secret %s, key %s, holds no PEM certificate", s3.SecretRef.Name, caKey)
		}
	}
	return store.NewS3(store.S3Options{
		Endpoint: s3.Endpoint, Region: s3.Region, Bucket: s3.Bucket, Folder: path.Join(s3.Prefix, folder),
		Transport:    r.opts.Egress.Guard(transport),
		AccessKey:    strings.TrimSpace(string(data[accessKeyKey])),
		SecretKey:    strings.TrimSpace(string(data[secretKeyKey])),
		SessionToken: strings.TrimSpace(string(data[sessionTokenKey])), VirtualHosted: s3.VirtualHosted,
	})
}
