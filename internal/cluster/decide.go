package cluster

// Decision is what to do next. With no steps, waits or blockers, and nothing running, the cluster is as declared.
type Decision struct {
	// Steps are safe to run together, and beside those in progress.
	Steps []Step
	// Waits should resolve by themselves.
	Waits []Problem
	// Blockers need a person. With any, there are no steps.
	Blockers []Problem
	// Warnings stop nothing.
	Warnings []Problem
}

func take(step Step) Decision          { return Decision{Steps: []Step{step}} }
func waitFor(problem Problem) Decision { return Decision{Waits: []Problem{problem}} }
func block(problem Problem) Decision   { return Decision{Blockers: []Problem{problem}} }

// blockOrWait blocks on a problem that will last, and waits for one that may resolve by itself.
func blockOrWait(lasting bool, problem Problem) Decision {
	if lasting {
		return block(problem)
	}
	return waitFor(problem)
}

func (d Decision) empty() bool { return len(d.Steps)+len(d.Waits)+len(d.Blockers) == 0 }

func (d *Decision) add(other Decision) {
	d.Steps = append(d.Steps, other.Steps...)
	d.Waits = append(d.Waits, other.Waits...)
	d.Blockers = append(d.Blockers, other.Blockers...)
}

// stage is one part of the decision.
type stage struct {
	decide func(*snapshot) Decision
	// actions keep later stages from running for as long as one of them is in progress.
	actions []Action
	// exclusive, if set, says whether the stage applies. While it does, no later stage runs.
	exclusive func(*snapshot) bool
}

// stages sets the order of all work. A stage runs only when every earlier one has nothing to do or in progress.
var stages = []stage{
	// 1. Whatever forbids the run is reported before anything changes.
	{decide: checkAll},
	// 2. A cluster that is being deleted needs no repairs, and no API.
	{decide: deleteCluster, exclusive: func(s *snapshot) bool { return s.op.Delete }},
	// 3. Later stages change only hosts that Pando manages, so all are adopted first.
	{decide: adoptHosts, exclusive: (*snapshot).adopting},
	// 4. A restore leaves no control plane for a while, which the next stage would take for a lost cluster.
	{decide: restoreBackup, exclusive: (*snapshot).restoring},
	// 5. All later stages need a cluster.
	{decide: initCluster, exclusive: func(s *snapshot) bool { return !s.initialized() || s.running(Init) }},

	// Stages 6 to 8 need no API, because each fixes a reason for it to be down.
	// 6. A kubelet with an expired certificate does not start again, so this precedes any restart.
	{decide: renewExpiredCertificates, actions: []Action{RenewKubeletCertificate, RenewCertificates}},
	// 7. Everything else on a host relies on its programs, files and services.
	{decide: repairHosts, actions: []Action{Configure}},
	// 7a. An API server does not start on an etcd that refuses writes.
	{decide: compactEtcd, actions: []Action{CompactEtcd}},
	// 8. An interrupted update of a control plane is finished or rolled back before anything else changes.
	{decide: resumeUpdates, actions: []Action{UpdateControlPlane}},
	// 8a. So is a step that may have left a host between two sets of keys.
	{decide: resumeRotation, actions: rotationActions},
	// 8b. So is the replacement of a member's service by a static pod.
	{decide: resumeEtcdConversion},
	// 9. All later stages need to see the Nodes and etcd's members.
	{decide: awaitAPI},

	// 10. A dead etcd member or a failed join would block updates and joins.
	{decide: cleanUpHosts, actions: []Action{UndoJoin, RemoveMember, ClearEtcd, Reset, DeleteNode}},
	// 10a. No host joins, leaves or is updated while there are two sets of keys. Stage 8a covers steps in progress.
	{decide: continueRotation},
	// 10b. A kubelet that restarts or joins asks for its serving certificate at once.
	{decide: syncApprovers, actions: []Action{UpdateApprover}},
	// 10c. What the cluster publishes for joins is taken from a control plane's own kubeconfig.
	{decide: moveEndpoint, actions: []Action{CertifyEndpoint, MoveEndpoint}},
	// 10d. Later stages know members only as static pods.
	{decide: convertEtcd, exclusive: (*snapshot).convertingEtcd},
	// 11. New nodes join at the declared version, so the cluster has to be there first.
	{decide: updateCluster, actions: []Action{StageArtifacts, SnapshotEtcd, UploadConfig, UpdateNode, RollOut}},
	// 12. Hosts are added before others are removed, so that capacity and quorum never dip.
	{decide: joinHosts, actions: []Action{Install, JoinControlPlane, JoinWorker, AddMember, RegisterNode}},
	// 13. Routes and proxy backends depend on which nodes exist.
	{decide: syncNodes, actions: []Action{
		UpdateProxyBackends, UpdateRoutes, UpdateLabels, ReissueAPIServerCertificate,
	}},
	// 13a. API servers restart to follow etcd's members, so every proxy must know the others.
	{decide: moveEtcd},
	// 14. A renewal restarts an API server, so every proxy must know the others. Stage 6 covers one in progress.
	{decide: renewDueCertificates},
	// 15. Addons may bring the pod network, and their pods need nodes.
	{decide: applyAddons, actions: []Action{ApplyAddon}},
	// 15a. Rules that outlive the addon that enforced NetworkPolicy would drop traffic.
	{decide: clearPolicyRules, actions: []Action{ClearPolicyRules}},
	// 16. CoreDNS needs that pod network to become ready. Stage 11 covers a rollout in progress.
	{decide: updateCoreDNS},
	// 17. Evicted pods need somewhere to go, so hosts leave only when all else is in place.
	{decide: removeHosts, actions: []Action{Drain, RemoveMember, Reset, DeleteNode}},
	// 17a. Addons and the hosts that left may have used an earlier endpoint until now.
	{decide: retireEndpoint, actions: []Action{RemoveProxy}},
	// 18. Only hosts that stay are rebooted, and a reboot that is stuck holds up nothing else.
	{decide: rebootHosts, actions: []Action{RecordReboots}},
	// 18a. A rotation holds up all else once it has begun, so it begins last.
	{decide: beginRotation},
	// 19. The run ends only when the cluster works.
	{decide: awaitHealth},
	// 19a. The network's pods need Nodes that are Ready.
	{decide: awaitNetwork},
}

// Decide returns what to do next.
func Decide(spec Spec, op Operation, state State) Decision {
	s := newSnapshot(spec, op, state)
	remaining := stages
	if s.running(Reboot) { // Other stages would take a host that is rebooting for one that has failed.
		remaining = []stage{{decide: awaitAPI}, {decide: rebootHosts}}
	}
	decision, _ := firstActiveStage(s, remaining)
	if len(decision.Blockers) > 0 {
		decision.Steps, decision.Waits = nil, nil
	}
	decision.Warnings = warnings(s)
	return decision
}

// firstActiveStage returns the decision of the first stage that has something to do or in progress, if any has.
func firstActiveStage(s *snapshot, stages []stage) (Decision, bool) {
	for _, stage := range stages {
		if stage.exclusive != nil {
			if stage.exclusive(s) {
				return stage.decide(s), true
			}
		} else if d := stage.decide(s); !d.empty() || s.running(stage.actions...) {
			return d, true
		}
	}
	return Decision{}, false
}
