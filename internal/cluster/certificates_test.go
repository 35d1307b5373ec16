package cluster

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"
)

const day = 24 * time.Hour

func (w *world) certificateActs(step Step) []act {
	h, kind, life := w.hosts[step.Host], ComponentCertificate, step.CertificateLife
	if step.Action == RenewKubeletCertificate {
		kind, life = KubeletCertificate, day
	}
	if first, _ := h.FirstToExpire(kind); first.Expires.After(w.now) &&
		slices.ContainsFunc(w.tasks, func(t *task) bool { return t.step.Action == RenewCertificates }) {
		w.fail("%s would stop an API server that works, beside another renewal", step)
	}
	var acts []act
	for i, c := range h.Certificates {
		if c.Kind == kind {
			acts = append(acts, inUnit(func() {
				h.Certificates = slices.Clone(h.Certificates)
				h.Certificates[i].Expires = w.now.Add(life)
			}))
		}
	}
	return acts
}

// TestCertificatesOfAnyAge gives each certificate a random age, and kills runs at random points.
func TestCertificatesOfAnyAge(t *testing.T) {
	seen := map[Action]int{}
	for seed := range uint64(200) {
		w, spec := newWorld(t, seed, 4), specOf("cccw")
		w.now, spec.CertificateLife = time.Unix(1_800_000_000, 0), 90*day
		w.converge(spec, seen)
		for _, host := range spec.Hosts {
			kinds := []CertificateKind{KubeletCertificate, ComponentCertificate, ComponentCertificate}
			for _, kind := range kinds[:1+2*btoi(host.ControlPlane)] {
				expires := w.now.Add(time.Duration(w.rand.IntN(100)-10) * day)
				w.hosts[host.Name].Certificates = append(w.hosts[host.Name].Certificates,
					Certificate{"c", kind, expires})
			}
		}
		if seed%2 == 0 {
			w.run(spec, w.disturb)
			w.reboot()
		}
		w.converge(spec, seen)
		for name, host := range w.hosts {
			for _, c := range host.Certificates {
				if left := c.Expires.Sub(w.now); left <= 0 || c.Kind == ComponentCertificate && left <= 30*day {
					w.fail("seed %d: %s is left with %+v", seed, name, c)
				}
			}
		}
	}
	if seen[RenewCertificates] == 0 || seen[RenewKubeletCertificate] == 0 {
		t.Errorf("the histories took only %v", seen)
	}
}

func TestPlanForCertificates(t *testing.T) {
	now := time.Unix(1_800_000_000, 0)
	age := func(kind CertificateKind, days int, hosts ...string) func(*fixture) {
		return func(s *fixture) {
			for _, name := range hosts {
				s.host(name, func(h *HostState) {
					h.Certificates = append(h.Certificates, Certificate{"c", kind, now.Add(time.Duration(days) * day)})
				})
			}
		}
	}
	askFor := func(s *fixture) {
		s.op.RenewCertificates = map[string]time.Time{"h1": now.Add(90 * day), "h2": now.Add(90 * day)}
	}
	notServing := func(s *fixture) { s.host("h2", func(h *HostState) { h.APIServerReady = false }) }
	for _, c := range []struct {
		name    string
		changes []func(*fixture)
		// first are the steps that start together, and says is part of any blocker, wait or warning.
		first, says string
	}{
		{name: "in the second third",
			changes: []func(*fixture){age(ComponentCertificate, 31, "h1"), age(KubeletCertificate, 1, "h3")}},
		{name: "in the last third", changes: []func(*fixture){age(ComponentCertificate, 29, "h1", "h2")},
			first: "renew-certs h1~"},
		{name: "asked for", changes: []func(*fixture){age(ComponentCertificate, 90, "h1", "h2"), askFor},
			first: "renew-certs h1~"},
		{name: "not while another API server is down", changes: []func(*fixture){age(ComponentCertificate, 29, "h1"),
			notServing}, says: "once the API server of h2"},
		{name: "expired", changes: []func(*fixture){age(ComponentCertificate, -1, "h1", "h2")},
			first: "renew-certs h1~, renew-certs h2~"},
		{name: "kubelets first",
			changes: []func(*fixture){age(ComponentCertificate, -1, "h1"), age(KubeletCertificate, -1, "h1", "h3")},
			first:   "renew-kubelet h1~, renew-kubelet h3~"},
		{name: "a CA near its end", changes: []func(*fixture){age(CACertificate, 60, "h1")},
			says: "by hand before then"},
		{name: "an expired CA", changes: []func(*fixture){age(CACertificate, -1, "h2"),
			age(ComponentCertificate, -1, "h1")}, says: "with the same key"},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := running(t, "ccw")
			s.State.Now, s.CertificateLife = now, 90*day
			for _, change := range c.changes {
				change(s)
			}
			d := Decide(s.Spec, s.op, s.State)
			if got := outline(d.Steps); got != c.first ||
				!strings.Contains(fmt.Sprint(d.Blockers, d.Waits, d.Warnings), c.says) {
				t.Errorf("got %q and %+v", got, d)
			}
			if steps := Preview(s.Spec, s.op, s.State).Steps; len(steps) > 3 {
				t.Errorf("the whole plan is %s", outline(steps))
			}
		})
	}
}
