package cluster

import (
	"slices"
	"strings"
)

// configure mends the programs, files and services of nodes. It needs no API, since it may be what brings that back.
// What is broken is mended all at once, as quorum may take that. What has to restart goes in batches.
func (s *snapshot) configure() Decision {
	var d Decision
	restarting := len(s.names(func(m *machine) bool { return m.Running == Configure }))
	for _, m := range s.machines {
		// A control plane on its way out still counts towards quorum. One without its data would start an empty etcd.
		needed := (m.wanted() || m.Record.ControlPlane && !s.state.Available) && !m.EtcdLost
		if !needed || !m.joined() || m.busy() {
			continue
		}
		step, defects := m.step(Configure, ""), m.defects()
		step.Restarts, step.Backends = m.Restarts, m.Backends
		if len(step.Backends) == 0 {
			step.Backends = s.backends
		}
		if down := m.Record.ControlPlane && !m.APIServerReady || m.node == nil || !m.node.Ready || m.KubeletConfigLost; down && len(m.Update.Components) == 0 {
			// On a node that works, drift is left to an update, which waits its turn and checks health.
			for _, c := range m.Drifted {
				if c != Etcd || m.member == nil || !m.member.Healthy {
					step.Components = append(step.Components, c)
					step.Restarts = append(slices.Clip(step.Restarts), string(c))
					defects = append(defects, "drift: the configuration of "+string(c)+" is missing or edited")
				}
			}
		}
		if inTurn := len(m.Restarts) > 0 && s.state.Available; len(defects) > 0 && (!inTurn || restarting < s.spec.MaxUnavailable) {
			if inTurn {
				restarting++
			}
			step.Reason = strings.Join(defects, "; ")
			d.Steps = append(d.Steps, step)
		}
	}
	return d
}
