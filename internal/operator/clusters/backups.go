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
	// backupBackoff is the longest wait after a backup that failed.
	backupBackoff = 15 * time.Minute

	accessKeyKey    = "AWS_ACCESS_KEY_ID"
	secretKeyKey    = "AWS_SECRET_ACCESS_KEY"
	sessionTokenKey = "AWS_SESSION_TOKEN"
	caKey           = "ca.crt"
)

// nextBackup is zero if there has been none. One that was missed is made up for, once.
func (p *pass) nextBackup() (next time.Time) {
	if spec, last := p.declared.Spec.Backup, p.status.LastBackup; spec != nil && last != nil {
		next, _ = schedule.Next(spec.Schedule, last.Time.Time) // a bad schedule has stalled the Cluster
	}
	return next
}

// keepBackups takes a backup if one is due. A failure shows in its own condition, and stops nothing else.
func (p *pass) keepBackups(ctx context.Context) {
	if p.declared.Spec.Backup == nil {
		meta.RemoveStatusCondition(&p.status.Conditions, conditionBackedUp)
		return
	}
	if !p.status.Initialization.ControlPlaneInitialized || p.memory.backup.waiting() {
		return
	}
	if meta.IsStatusConditionTrue(p.status.Conditions, conditionBackedUp) && time.Now().Before(p.nextBackup()) {
		p.setCondition(conditionBackedUp, metav1.ConditionTrue, conditionBackedUp, "") // for this generation too
		return
	}
	err := p.backUp(ctx)
	if ctx.Err() != nil {
		return
	}
	p.metrics.backups.WithLabelValues(result(err)).Inc()
	if err != nil {
		p.memory.backup.fail(err, backupBackoff)
		p.setCondition(conditionBackedUp, metav1.ConditionFalse, "BackupFailed", err.Error())
		p.event(corev1.EventTypeWarning, "BackupFailed", "BackUp", err.Error())
		return
	}
	p.memory.backup = backoff{}
	p.setCondition(conditionBackedUp, metav1.ConditionTrue, conditionBackedUp, "")
	p.event(corev1.EventTypeNormal, conditionBackedUp, "BackUp", "wrote "+p.status.LastBackup.Location)
}

func (p *pass) backUp(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, backupTimeout)
	defer cancel()
	spec := p.declared.Spec.Backup
	recipients, err := age.ParseRecipients(strings.NewReader(strings.Join(spec.Recipients, "\n")))
	if err != nil {
		return errors.New("spec.backup.recipients holds something that is not an age public key")
	}
	shelf, err := p.openStore(ctx, spec.S3)
	if err != nil {
		return err
	}
	// Backups that may lack writes would push out those that do not.
	if !p.state.Available {
		return errors.New("the cluster does not answer; `pando cluster backup` can save what a surviving member has")
	}
	b, err := p.site.Backup(ctx)
	if err != nil {
		return err
	}
	defer b.Close()
	if b.WithoutQuorum {
		return errors.New("etcd has lost quorum")
	}
	name := store.Name(b.Taken, p.ca())
	if err := shelf.Put(ctx, name, func(w io.Writer) error { return b.Write(w, recipients...) }); err != nil {
		return err
	}
	p.status.LastBackup = &v1alpha1.BackupStatus{Time: metav1.NewTime(b.Taken), Location: shelf.Location(name)}
	// Another backup would not help, so this is no failure of one.
	if err := store.Thin(ctx, shelf, name, int(cmp.Or(spec.Keep, defaultKeep))); err != nil {
		p.event(corev1.EventTypeWarning, "RetentionFailed", "BackUp", "cannot delete old backups: "+err.Error())
	}
	return nil
}

func (p *pass) openStore(ctx context.Context, s3 *v1alpha1.S3Store) (store.Store, error) {
	folder := path.Join(p.declared.Namespace, p.declared.Name)
	if s3 == nil {
		if p.opts.BackupDir == "" {
			return nil, errors.New("there is nowhere to put it: set spec.backup.s3, or give the operator a --backup-dir")
		}
		return store.Folder{Root: p.opts.BackupDir, Path: folder}, nil
	}
	data, err := p.secret(ctx, s3.SecretRef.Name, accessKeyKey, secretKeyKey)
	if err != nil {
		return nil, err
	}
	transport := &http.Transport{
		Proxy: http.ProxyFromEnvironment, DisableKeepAlives: true, TLSHandshakeTimeout: time.Minute, ResponseHeaderTimeout: time.Minute,
		TLSClientConfig: &tls.Config{MinVersion: tls.VersionTLS12},
	}
	if ca := data[caKey]; len(ca) > 0 {
		transport.TLSClientConfig.RootCAs = x509.NewCertPool()
		if !transport.TLSClientConfig.RootCAs.AppendCertsFromPEM(ca) {
			return nil, fmt.Errorf("Secret %s, key %s, holds no PEM certificate", s3.SecretRef.Name, caKey)
		}
	}
	return store.NewS3(store.S3Options{
		Endpoint: s3.Endpoint, Region: s3.Region, Bucket: s3.Bucket, Folder: path.Join(s3.Prefix, folder), Transport: p.opts.Egress.Guard(transport),
		AccessKey: strings.TrimSpace(string(data[accessKeyKey])), SecretKey: strings.TrimSpace(string(data[secretKeyKey])),
		SessionToken: strings.TrimSpace(string(data[sessionTokenKey])), VirtualHosted: s3.VirtualHosted,
	})
}
