package cluster

import (
	"slices"
	"strings"
)

// repairHosts fixes the programs, files and services of nodes. What is broken is fixed on all hosts at once,
// since quorum may need that. Restarts of working services go in batches.
func repairHosts(s *snapshot) Decision {
	var d Decision
	restarting := len(s.names(func(h *hostView) bool { return h.Running == Configure }))
	for _, h := range s.hosts {
		step, needed := repairStep(s, h)
		if !needed {
			continue
		}
		if len(h.Restarts) > 0 && s.state.Available {
			if restarting >= s.spec.MaxUnavailable {
				continue
			}
			restarting++
		}
		d.Steps = append(d.Steps, step)
	}
	return d
}

func repairStep(s *snapshot, h *hostView) (step Step, needed bool) {
	// A member that is being removed still counts towards quorum.
	// One without its data would start an empty etcd.
	inUse := h.wanted() || h.Record.HasStaticPods() && !s.state.Available
	if !inUse || h.EtcdLost || !h.joined() || h.busy() {
		return Step{}, false
	}
	step = h.step(Configure, "")
	step.Restarts, step.Backends = h.Restarts, h.Backends
	if len(step.Backends) == 0 {
		step.Backends = s.backends
	}
	defects := h.defects()
	// On a node that works, drift is left to an update, which waits its turn and checks health.
	down := h.Record.ControlPlane && !h.APIServerReady || h.node == nil || !h.node.Ready || h.KubeletConfigLost ||
		h.member != nil && !h.member.Healthy
	if down && len(h.Update.Components) == 0 {
		for _, c := range h.Drifted {
			if c != Etcd || h.member == nil || !h.member.Healthy {
				step.Components = append(step.Components, c)
				step.Restarts = append(slices.Clip(step.Restarts), string(c))
				defects = append(defects, "drift: the configuration of "+string(c)+" is missing or edited")
			}
		}
	}
	step.Reason = strings.Join(defects, "; ")
	return step, len(defects) > 0
}
