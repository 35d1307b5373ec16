package operator

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/metrics"
	"sigs.k8s.io/yaml"

	"github.com/pando-k8s/pando/internal/operator/configfile"
	"github.com/pando-k8s/pando/internal/operator/events"
	"github.com/pando-k8s/pando/internal/operator/install"
	"github.com/pando-k8s/pando/internal/operator/names"
	"github.com/pando-k8s/pando/internal/tenancy"
)

// The file is polled, which works however it is replaced: by an editor, or by the kubelet's swap of symbolic links.
const configInterval = 500 * time.Millisecond

// liveConfig is the last good version of the config file.
type liveConfig struct {
	file          string
	clusterScoped func(schema.GroupVersionKind) bool
	current       atomic.Pointer[configfile.Config]
	valid         prometheus.Gauge

	// parsed is the content that was last accepted or rejected, and lastRead is that of the last poll.
	parsed, lastRead []byte
	unreadable       bool
}

func loadConfig(file string, clusterScoped func(schema.GroupVersionKind) bool) (*liveConfig, error) {
	c := &liveConfig{file: file, clusterScoped: clusterScoped, valid: prometheus.NewGauge(prometheus.GaugeOpts{
		Name: "pando_config_valid", Help: "1, or 0 while the config file is refused and an older version is in force.",
	})}
	if file != "" {
		var err error
		if c.parsed, err = os.ReadFile(file); err != nil {
			return nil, fmt.Errorf("read the config file: %w", err)
		}
	}
	config, err := configfile.Parse(file, c.parsed, clusterScoped)
	if err != nil {
		return nil, err
	}
	c.current.Store(config)
	c.valid.Set(1)
	return c, metrics.Registry.Register(c.valid)
}

// resume keeps a restart from loading an emptied file: the replica starts on the last good one instead,
// and its first polls reject the file.
func (c *liveConfig) resume(ctx context.Context, cluster *install.Cluster) error {
	if c.file == "" || !c.Current().Empty {
		return nil
	}
	last, err := cluster.LastGoodConfig(ctx)
	if apierrors.IsForbidden(err) {
		return nil // the roles are those of a release that kept none
	}
	if err != nil || last.Name == "" {
		return err
	}
	config, err := configfile.Parse(last.Name, last.Data, c.clusterScoped)
	if err != nil {
		return errors.Join(configfile.Emptied(c.file), err)
	}
	c.current.Store(config)
	c.valid.Set(0)
	c.parsed = last.Data
	return nil
}

// Current returns the config in effect.
func (c *liveConfig) Current() *configfile.Config { return c.current.Load() }

// Rules returns the tenancy rules in effect.
func (c *liveConfig) Rules() *tenancy.Rules { return c.Current().Rules }

// poll returns a new config, or why the file is rejected, once for each change. Otherwise it returns neither.
func (c *liveConfig) poll() (*configfile.Config, error) {
	data, err := os.ReadFile(c.file)
	// A file that is being written is missing, empty or truncated for a moment, so a change must last for two polls.
	settled := bytes.Equal(data, c.lastRead)
	c.lastRead = data
	switch {
	case !settled, err != nil && c.unreadable, err == nil && !c.unreadable && bytes.Equal(data, c.parsed):
		return nil, nil
	case err != nil:
		c.unreadable = true
		return nil, err
	}
	c.parsed, c.unreadable = data, false
	config, err := configfile.Parse(c.file, data, c.clusterScoped)
	if err == nil && config.Empty && !c.Current().Empty {
		return nil, configfile.Emptied(c.file)
	}
	return config, err
}

func (o *operator) reloadConfig(ctx context.Context) {
	if o.config.file == "" {
		return
	}
	recorder := events.NewRecorder(o.cluster.Typed, o.mgr.GetLogger(), "pando.dev/operator")
	about := &corev1.ObjectReference{
		APIVersion: "v1", Kind: "ConfigMap", Namespace: names.Namespace, Name: names.Config,
	}
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		switch config, err := o.config.poll(); {
		case err != nil:
			o.config.valid.Set(0)
			log.FromContext(ctx).Error(err, "the config file is refused; the last good one stays in force")
			recorder.Eventf(about, corev1.EventTypeWarning, "ConfigRefused", "Reload", "%s", err.Error())
		case config != nil:
			o.config.current.Store(config)
			o.config.valid.Set(1)
			if o.tenants != nil {
				o.tenants.SetRules(config.Rules)
			}
			log.FromContext(ctx).Info("reloaded the config file", "file", o.config.file)
		}
	}, configInterval)
}

// publishRules publishes the rules in effect where `pando ns` can read them.
func (o *operator) publishRules(ctx context.Context) {
	o.syncConfigMap(ctx, names.PublishedRules, func(config *configfile.Config) (configfile.Settings, bool) {
		return configfile.Settings{Config: config.Rules.Public()}, true
	})
}

// saveConfig saves the config in effect for a replica that starts on an emptied file.
func (o *operator) saveConfig(ctx context.Context) {
	o.syncConfigMap(ctx, names.LastGoodConfig, func(config *configfile.Config) (configfile.Settings, bool) {
		return config.Settings, !config.Empty
	})
}

// syncConfigMap writes what pick returns for each version of the config, unless it returns false.
func (o *operator) syncConfigMap(
	ctx context.Context, name string, pick func(*configfile.Config) (configfile.Settings, bool),
) {
	var written, failed *configfile.Config
	var notBefore time.Time
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		config := o.config.Current()
		settings, ok := pick(config)
		if !ok || config == written || time.Now().Before(notBefore) {
			return
		}
		target := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: names.Namespace, Name: name}}
		_, err := controllerutil.CreateOrUpdate(ctx, o.cluster.Typed, target, func() error {
			text, err := yaml.Marshal(settings)
			target.Data = map[string]string{names.ConfigKey: string(text)}
			return err
		})
		if err == nil {
			written = config
			return
		}
		if apierrors.IsForbidden(err) {
			err = fmt.Errorf("%w; run 'pando install' to renew the roles", err)
			notBefore = time.Now().Add(time.Minute)
		}
		if config != failed && ctx.Err() == nil {
			failed = config
			log.FromContext(ctx).Error(err, "cannot write the rules; retrying", "configMap", name)
		}
	}, configInterval)
}
