package clusters

import (
	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/pando-k8s/pando/api/v1alpha1"
	"github.com/pando-k8s/pando/internal/cluster"
	"github.com/pando-k8s/pando/internal/operator/conditions"
)

// collector derives its gauges from the statuses, so that the two cannot disagree.
type collector struct {
	clusters                                   func() []*v1alpha1.Cluster
	state, hosts, pending, certificate, backup *prometheus.Desc

	reconciles             prometheus.Counter
	steps, healed, backups *prometheus.CounterVec
}

func newCollector(clusters func() []*v1alpha1.Cluster) *collector {
	gauge := func(name, help string, labels ...string) *prometheus.Desc {
		return prometheus.NewDesc("pando_cluster_"+name, help, append([]string{"namespace", "name"}, labels...), nil)
	}
	counter := func(name, help string, labels ...string) *prometheus.CounterVec {
		return prometheus.NewCounterVec(prometheus.CounterOpts{Name: "pando_clusters_" + name, Help: help}, labels)
	}
	return &collector{
		clusters: clusters,
		state:    gauge("state", "1 for the state that the Cluster is in, and 0 for the others.", "state"),
		hosts:    gauge("hosts", "Hosts in each state.", "state"),
		pending:  gauge("pending_steps", "Steps of the plan that have yet to start."),
		certificate: gauge("certificate_expiry_timestamp_seconds",
			"When the first of the control planes' certificates expires."),
		backup: gauge("last_backup_timestamp_seconds", "When the last backup was taken."),
		reconciles: prometheus.NewCounter(prometheus.CounterOpts{
			Name: "pando_clusters_passes_total", Help: "Reconciles of a Cluster.",
		}),
		steps:   counter("steps_total", "Steps that the engine has run.", "action", "result"),
		healed:  counter("healing_actions_total", "Steps of healing.", "action", "result"),
		backups: counter("backups_total", "Scheduled backups.", "result"),
	}
}

func (c *collector) countReconcile() { c.reconciles.Inc() }

func (c *collector) countStep(action cluster.Action, err error) {
	c.steps.WithLabelValues(string(action), resultLabel(err)).Inc()
}

func (c *collector) countHealing(action cluster.Action, err error) {
	c.healed.WithLabelValues(string(action), resultLabel(err)).Inc()
}

func (c *collector) countBackup(err error) { c.backups.WithLabelValues(resultLabel(err)).Inc() }

func resultLabel(err error) string {
	if err != nil {
		return "failed"
	}
	return "succeeded"
}

func (c *collector) counters() []prometheus.Collector {
	return []prometheus.Collector{c.reconciles, c.steps, c.healed, c.backups}
}

func (c *collector) Describe(out chan<- *prometheus.Desc) {
	for _, gauge := range []*prometheus.Desc{c.state, c.hosts, c.pending, c.certificate, c.backup} {
		out <- gauge
	}
	for _, counter := range c.counters() {
		counter.Describe(out)
	}
}

func (c *collector) Collect(out chan<- prometheus.Metric) {
	for _, counter := range c.counters() {
		counter.Collect(out)
	}
	for _, declared := range c.clusters() {
		status := declared.Status
		set := func(gauge *prometheus.Desc, value int64, labels ...string) {
			labels = append([]string{declared.Namespace, declared.Name}, labels...)
			out <- prometheus.MustNewConstMetric(gauge, prometheus.GaugeValue, float64(value), labels...)
		}
		states := []conditions.State{conditions.Ready, conditions.Reconciling, conditions.Stalled, conditions.Paused}
		for _, s := range states {
			var active int64
			if meta.IsStatusConditionTrue(status.Conditions, string(s)) {
				active = 1
			}
			set(c.state, active, string(s))
		}
		hosts := map[string]int64{}
		for _, host := range status.Hosts {
			hosts[host.State]++
		}
		for state, count := range hosts {
			set(c.hosts, count, state)
		}
		set(c.pending, int64(status.PendingSteps))
		if status.CertificatesExpire != nil {
			set(c.certificate, status.CertificatesExpire.Unix())
		}
		if status.LastBackup != nil {
			set(c.backup, status.LastBackup.Time.Unix())
		}
	}
}
