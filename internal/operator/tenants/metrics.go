package tenants

import (
	"errors"

	"github.com/prometheus/client_golang/prometheus"
	runtimemetrics "sigs.k8s.io/controller-runtime/pkg/metrics"

	v2 "github.com/pando-k8s/pando/api/tenancy/v2"
	"github.com/pando-k8s/pando/internal/tenancy"
)

type metrics struct {
	writes   *prometheus.CounterVec
	failures prometheus.Counter
}

func newMetrics(c *Controller) (*metrics, error) {
	m := &metrics{
		writes: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "pando_tenants_copy_writes_total", Help: "Copies created, updated and deleted.",
		}, []string{"kind", "action"}),
		failures: prometheus.NewCounter(prometheus.CounterOpts{
			Name: "pando_tenants_failures_total", Help: "Requests that failed and will be made again.",
		}),
	}
	depth := prometheus.NewGaugeFunc(prometheus.GaugeOpts{
		Name: "pando_tenants_queue_depth", Help: "Namespaces that wait to be reconciled.",
	}, func() float64 { return float64(c.queue.Len()) })
	collectors := []prometheus.Collector{m.writes, m.failures, depth}
	for _, state := range []v2.State{v2.StateReady, v2.StateReconciling, v2.StateStalled} {
		collectors = append(collectors, prometheus.NewGaugeFunc(prometheus.GaugeOpts{
			Name: "pando_tenants_subnamespaces", Help: "SubNamespaces by state, as the leader sees them.",
			ConstLabels: prometheus.Labels{"state": string(state)},
		}, func() (count float64) {
			for _, sub := range c.subNamespaces.All() {
				if got, _, _ := tenancy.StateOf(sub); got == state {
					count++
				}
			}
			return count
		}))
	}
	var errs []error
	for _, collector := range collectors {
		errs = append(errs, runtimemetrics.Registry.Register(collector))
	}
	return m, errors.Join(errs...)
}
