package fleet_test

import (
	"testing"

	"github.com/pando-k8s/pando/internal/testing/fakehosts"
)

// etcd moves the member to a worker with no other consent than the spec's, and compacts it when it is full.
func (h *clusterHub) etcd(t *testing.T) {
	s := h.declare(t, "etcd", "cw", "")
	s.isReady()
	s.forget()
	s.setHost(2, "roles", `["etcd"]`)
	s.isReady()
	s.began("add-member h2", "label h2", "update-control-plane h1", "remove-member h1", "clear-etcd h1")

	s.machines(func(m *fakehosts.Machines) { m.State.EtcdFull, m.State.Members[0].SizeBytes = true, 5<<20-1 })
	s.passes(2)
	s.began("compact-etcd h2")
	s.isReady(`"etcd":"Healthy","etcdSizeMiB":5,"internalAddress":"127.77.0.2"`)
}
