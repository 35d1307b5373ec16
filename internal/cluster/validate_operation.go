package cluster

import (
	"errors"
	"net/url"
	"path"
	"regexp"
	"strings"
	"time"

	"github.com/robfig/cron/v3"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/pando-k8s/pando/api/v1alpha1"
)

var percentPattern = regexp.MustCompile(`^([1-9][0-9]?|100)%$`)

// operation checks the fields that only the operator acts on.
func (f *ValidationErrors) operation(at Path, spec v1alpha1.ClusterSpec) {
	f.duration(at.To("interval"), spec.Interval)
	oneOf(f, at.To("deletionPolicy"), spec.DeletionPolicy, v1alpha1.ClusterRetain, v1alpha1.ClusterReset)
	f.healing(at.To("healing"), spec.Healing)
	if spec.Backup != nil {
		f.backup(at.To("backup"), spec.Backup)
		if spec.Etcd.External != nil {
			f.Add(at.To("backup"), "backups are of a stacked etcd; back up an external one with its own tools")
		}
	}
}

func (f *ValidationErrors) duration(at Path, d *metav1.Duration) {
	if d != nil && d.Duration < time.Second {
		f.Add(at, "must be a duration of at least 1s")
	}
}

func (f *ValidationErrors) healing(at Path, healing v1alpha1.Healing) {
	f.duration(at.To("after"), healing.After)
	f.duration(at.To("window"), healing.Window)
	if p := newPolicy(healing); p.window < p.after {
		f.Add(at.To("window"), "must be at least as long as after")
	}
	if healing.MaxActions < 0 || healing.MaxActions > maxBudget {
		f.Add(at.To("maxActions"), "must be from 1 to %d", maxBudget)
	}
	if limit := healing.MaxUnhealthy; limit != nil && (limit.Type != intstr.Int || limit.IntVal < 1) && !percentPattern.MatchString(limit.StrVal) {
		f.Add(at.To("maxUnhealthy"), "must be at least 1, or from 1%% to 100%%")
	}
}

func (f *ValidationErrors) backup(at Path, backup *v1alpha1.Backup) {
	if _, err := NextBackup(backup.Schedule, time.Unix(0, 0)); err != nil {
		f.Add(at.To("schedule"), "%q is not a schedule such as \"0 3 * * *\" or \"@every 6h\": %v", backup.Schedule, err)
	}
	if backup.Keep < 0 {
		f.Add(at.To("keep"), "must be at least 1")
	}
	if len(backup.Recipients) == 0 {
		f.Add(at.To("recipients"), "a backup is always encrypted, and needs an age public key")
	}
	for i, key := range backup.Recipients {
		if !strings.HasPrefix(key, "age1") { // not repeated, since it may be a private key
			f.Add(at.To("recipients").Index(i), "must be an age public key, which starts with age1")
		}
	}
	s3 := backup.S3
	if s3 == nil {
		return
	}
	f.url(at.To("s3", "endpoint"), s3.Endpoint)
	if u, err := url.Parse(s3.Endpoint); err == nil && (u.User != nil || strings.Trim(u.Path, "/")+u.RawQuery+u.Fragment != "") {
		f.Add(at.To("s3", "endpoint"), "must have only a scheme, a host and a port")
	}
	if s3.Bucket == "" || s3.SecretRef.Name == "" {
		f.Add(at.To("s3"), "needs bucket and secretRef")
	}
	if folder := "/" + strings.Trim(s3.Prefix, "/"); path.Clean(folder) != folder {
		f.Add(at.To("s3", "prefix"), "%q is not a plain path", s3.Prefix)
	}
}

// NextBackup returns when a schedule first comes round after a time.
func NextBackup(schedule string, after time.Time) (time.Time, error) {
	if strings.Contains(schedule, "TZ=") {
		return time.Time{}, errors.New("schedules are in UTC")
	}
	parsed, err := cron.ParseStandard(schedule)
	if err != nil {
		return time.Time{}, err
	}
	next := parsed.Next(after.UTC())
	if next.IsZero() {
		return next, errors.New("it never comes round")
	}
	return next, nil
}
