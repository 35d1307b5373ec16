package fleet_test

import (
	"fmt"
	"net"
	"slices"
	"strings"
	"testing"

	"sigs.k8s.io/cli-utils/pkg/kstatus/status"

	"github.com/pando-k8s/pando/internal/cluster"
	"github.com/pando-k8s/pando/internal/testing/fakehosts"
	"github.com/pando-k8s/pando/internal/testing/sandboxtest"
)

func blockAt(step string) func(*fakehosts.Machines) {
	return func(m *fakehosts.Machines) { m.Blocked = step }
}

func (h *clusterHub) life(t *testing.T) {
	s := h.declare(t, "life", "cww", "version: v1.33.4", blockAt("init h1"))
	s.is(status.InProgressStatus, "Applying", `"currentSteps":[{"action":"init","host":"h1"`,
		`"plan":[{"action":"join-worker","host":"h2"`)
	s.machines(blockAt(""))
	s.isReady(`"readyHosts":"3/3"`,
		`{"address":"127.77.0.2","internalAddress":"127.77.0.2","name":"h2","state":"Ready","version":"v1.33.4"}`)
	s.awaitEvent("default", "StepDone", "join-worker h3")
	if row := strings.Fields(s.Kubectl(t, "get", "pcl", "life", "--no-headers")); !slices.Equal(row[:4],
		[]string{"life", "v1.33.4", "3/3", "Ready"}) {
		t.Errorf("the columns are %q", row)
	}
	for series, want := range map[string]float64{`state{name="life",namespace="default",state="Ready"}`: 1,
		`hosts{name="life",namespace="default",state="Ready"}`: 3} {
		sandboxtest.Eventually(t, series, func() error {
			if got := h.operator.Metric(t, "pando_cluster_"+series); got != want {
				return fmt.Errorf("it is %v", got)
			}
			return nil
		})
	}

	s.forget()
	before := len(writesThrough(h.proxy, "/life"))
	s.passes(2)
	s.began()
	if writes := writesThrough(h.proxy, "/life"); len(writes) > before {
		t.Errorf("at rest it wrote %q", writes[before:])
	}

	// Drift is put right without an edit. Drains and resets that the spec asks for need no other consent.
	s.machines(func(m *fakehosts.Machines) {
		m.Host("h2", func(h *cluster.HostState) { h.StaleFiles = []string{"/etc/x"} })
	})
	s.passes(2)
	s.began("configure h2")
	s.setHost(3, "state", `"absent"`)
	s.isReady(`"readyHosts":"2/2"`)
	s.edit("version: v1.34.3")
	s.isReady()
	s.has(s.object, "{.status.version} {.status.hosts[1].version}", "v1.34.3 v1.34.3")
}

func (h *clusterHub) failure(t *testing.T) {
	s := h.declare(t, "failure", "cw", "", func(m *fakehosts.Machines) {
		m.LockedBy, m.Failing = "ann", "join-worker h2"
	})
	s.is(status.InProgressStatus, "Locked", "ann")
	s.began()
	s.machines(func(m *fakehosts.Machines) { m.LockedBy = "" })
	s.is(status.FailedStatus, "Failed", "join-worker h2: it failed on the host")
	s.awaitEvent("default", "Failed", "join-worker h2")
	s.forget()
	s.passes(1)
	s.began() // it backs off, but goes on looking
	s.machines(func(m *fakehosts.Machines) { m.Failing = "" })
	s.setHost(2, "labels", `{"try":"again"}`)
	s.isReady()
}

func (h *clusterHub) pause(t *testing.T) {
	s := h.declare(t, "pause", "cw", "deletionPolicy: Reset", blockAt("join-worker h2"))
	s.is(status.InProgressStatus, "Applying", `"currentSteps":[{"action":"join-worker"`)
	s.patch(s.object, `metadata: {annotations: {cluster.x-k8s.io/paused: ""}}`)
	s.is(status.InProgressStatus, "Paused", "annotation")
	s.forget()
	logins := s.machines(blockAt("")).Logins
	s.edit("paused: true")
	s.patch(s.object, `metadata: {annotations: null}`)
	s.delete(s.object)
	s.await(s.object, `{.status.conditions[?(@.type=="Paused")].message} {.status.observedGeneration}`,
		"spec.paused is set 4")
	s.began()
	if now := s.machines(nil).Logins; now != logins {
		t.Errorf("it logged in %d times while paused", now-logins)
	}
	s.edit("paused: false")
	s.awaitGone(s.object)
	s.began("reset h2", "reset h1")
}

func (h *clusterHub) deletion(t *testing.T) {
	s := h.declare(t, "retained", "cw", "")
	s.isReady()
	s.forget()
	s.delete(s.object)
	s.lacks(s.object)

	r := h.declare(t, "reset", "cw", "deletionPolicy: Reset")
	r.isReady()
	r.forget()
	r.machines(func(m *fakehosts.Machines) { m.Off = []string{"h2"} })
	r.delete(r.object)
	r.is(status.TerminatingStatus, "Held", `"holds":[{"host":"h2"`, "set its state to absent")
	r.edit("deletionPolicy: Retain")
	r.awaitGone(r.object)
	r.began()
	s.began()
}

// silentHost is a real login, to a port that takes connections and says nothing.
func (h *clusterHub) silentHost(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer listener.Close()
	s := simulated{member: h.admin, name: "silent", object: ourCluster("silent", fmt.Sprintf(
		"spec: {version: v1.34.3, interval: 1s, ssh: {port: %d}, hosts: [{name: a, address: 127.0.0.1, roles: "+
			"[control-plane]}]}", listener.Addr().(*net.TCPAddr).Port))}
	s.t = t
	s.create(s.object)
	defer s.delete(s.object)
	s.is(status.InProgressStatus, "WaitingForSecret", "no Secret silent-ssh")
	secret := resource("Secret", "default", "silent-ssh", "stringData: {ssh-privatekey: sesame}")
	s.create(secret)
	s.is(status.InProgressStatus, "WaitingForSecret", "lacks the key known_hosts")
	_, good, err := h.fleet.Add("default", "unused", "c")
	must(t, err)
	s.patch(secret, fmt.Sprintf("stringData: {known_hosts: '# none', ssh-privatekey: %q}", good.Data["ssh-privatekey"]))
	conn, err := listener.Accept()
	must(t, err)
	defer conn.Close()

	h.declare(t, "beside", "cw", "").isReady()
	s.has(s.object, `{.status.conditions[?(@.type=="Ready")].reason}`, "WaitingForSecret") // its reconcile still hangs
	listener.Close()
	conn.Close()
	s.is(status.FailedStatus, "Held", "unreachable", `"state":"Unreachable"`)
}

// newLeader stops the leader in the middle of one cluster's join, and after another's healing has spent its budget.
func (h *clusterHub) newLeader(t *testing.T) {
	joining := h.declare(t, "joining", "cw", "", blockAt("join-worker h2"))
	spent := h.declare(t, "spent", "cwws", "healing: {enabled: true, after: 1s, maxActions: 1}")
	spent.isReady()
	spent.forget()
	spent.machines(func(m *fakehosts.Machines) { m.NotReady, m.Blocked = []string{"h2"}, "restart h2" })
	spent.is(status.InProgressStatus, "Healing", `"currentSteps":[{"action":"restart"`)
	joining.is(status.InProgressStatus, "Applying", `"currentSteps":[{"action":"join-worker"`)
	sandboxtest.Eventually(t, "the restart to begin", func() error {
		if begun := spent.machines(nil).Begun; len(begun) == 0 {
			return fmt.Errorf("the steps are %q", begun)
		}
		return nil
	})
	joining.forget()

	h.operator.Stop(t)
	joining.machines(blockAt(""))
	spent.machines(func(m *fakehosts.Machines) { m.Blocked = "" })
	h.operator = h.replica(t).Start(t)
	joining.isReady()
	if begun := joining.forget(); begun[0] != "join-worker h2" || len(begun) != 3 {
		t.Errorf("the new leader took %q, want the join and two routes", begun)
	}
	spent.is(status.FailedStatus, "Unhealthy", "has used its 1 action")
	spent.began("restart h2", "taint h2")
}

// end takes away the CRD, and with it a Cluster that asks for a reset.
func (h *clusterHub) end(t *testing.T) {
	s := h.declare(t, "last", "c", "deletionPolicy: Reset")
	s.isReady()
	s.forget()
	s.Kubectl(t, "delete", "crd", "clusters.pando.dev", "--timeout=1m")
	s.began()
}
