package validate

import (
	"net/url"
	"path"
	"regexp"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/pando-k8s/pando/api/v1alpha1"
	"github.com/pando-k8s/pando/internal/cluster"
	"github.com/pando-k8s/pando/internal/cluster/schedule"
)

const maxHealingActions = 100

var percentPattern = regexp.MustCompile(`^([1-9][0-9]?|100)%$`)

// operatorFields checks the fields that only the operator acts on.
func (e *Errors) operatorFields(at Path, spec v1alpha1.ClusterSpec) {
	e.duration(at.To("interval"), spec.Interval)
	oneOf(e, at.To("deletionPolicy"), spec.DeletionPolicy, v1alpha1.ClusterRetain, v1alpha1.ClusterReset)
	e.healing(at.To("healing"), spec.Healing)
	if spec.Backup != nil {
		e.backup(at.To("backup"), spec.Backup)
		if spec.Etcd.External != nil {
			e.Add(at.To("backup"), "backups are of a stacked etcd; back up an external one with its own tools")
		}
	}
}

func (e *Errors) duration(at Path, d *metav1.Duration) {
	if d != nil && d.Duration < time.Second {
		e.Add(at, "must be a duration of at least 1s")
	}
}

func (e *Errors) healing(at Path, healing v1alpha1.Healing) {
	e.duration(at.To("after"), healing.After)
	e.duration(at.To("window"), healing.Window)
	if p := cluster.NewHealingPolicy(healing); p.Window < p.After {
		e.Add(at.To("window"), "must be at least as long as after")
	}
	if healing.MaxActions < 0 || healing.MaxActions > maxHealingActions {
		e.Add(at.To("maxActions"), "must be from 1 to %d", maxHealingActions)
	}
	if limit := healing.MaxUnhealthy; limit != nil {
		isCount := limit.Type == intstr.Int && limit.IntVal >= 1
		if !isCount && !percentPattern.MatchString(limit.StrVal) {
			e.Add(at.To("maxUnhealthy"), "must be at least 1, or from 1%% to 100%%")
		}
	}
}

func (e *Errors) backup(at Path, backup *v1alpha1.Backup) {
	if _, err := schedule.Next(backup.Schedule, time.Unix(0, 0)); err != nil {
		e.Add(at.To("schedule"), `%q is not a schedule such as "0 3 * * *" or "@every 6h": %v`, backup.Schedule, err)
	}
	if backup.Keep < 0 {
		e.Add(at.To("keep"), "must be at least 1")
	}
	if len(backup.Recipients) == 0 {
		e.Add(at.To("recipients"), "a backup is always encrypted, and needs an age public key")
	}
	for i, key := range backup.Recipients {
		if !strings.HasPrefix(key, "age1") { // not repeated, since it may be a private key
			e.Add(at.To("recipients").Index(i), "must be an age public key, which starts with age1")
		}
	}
	s3 := backup.S3
	if s3 == nil {
		return
	}
	e.url(at.To("s3", "endpoint"), s3.Endpoint)
	u, err := url.Parse(s3.Endpoint)
	if err == nil && (u.User != nil || strings.Trim(u.Path, "/")+u.RawQuery+u.Fragment != "") {
		e.Add(at.To("s3", "endpoint"), "must have only a scheme, a host and a port")
	}
	if s3.Bucket == "" || s3.SecretRef.Name == "" {
		e.Add(at.To("s3"), "needs bucket and secretRef")
	}
	if folder := "/" + strings.Trim(s3.Prefix, "/"); path.Clean(folder) != folder {
		e.Add(at.To("s3", "prefix"), "%q is not a plain path", s3.Prefix)
	}
}
