package cluster

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/pando-k8s/pando/internal/text/shorten"
)

// shownDigest matches how diff shows a secret setting.
var shownDigest = regexp.MustCompile(`\(hidden, [0-9a-f]+\)`)

// WithoutDigests returns the plan without the start of each secret setting's digest, against which a reader
// could test guesses. It is for a plan that leaves the terminal.
func (p Plan) WithoutDigests() Plan {
	p.Steps = slices.Clone(p.Steps)
	for i := range p.Steps {
		step := &p.Steps[i]
		step.Reason, step.Changes = shownDigest.ReplaceAllString(step.Reason, "(hidden)"), slices.Clone(step.Changes)
		for j, line := range step.Changes {
			step.Changes[j] = shownDigest.ReplaceAllString(line, "(hidden)")
		}
	}
	return p
}

// leftAfterKill lists the other steps that a host may need once a step on it has been interrupted.
var leftAfterKill = map[Action][]Action{
	Init:               {UndoJoin, Install, RegisterNode, UpdateLabels},
	JoinControlPlane:   {UndoJoin, RemoveMember, Install, RegisterNode, UpdateLabels},
	JoinWorker:         {UndoJoin, Install, RegisterNode, UpdateLabels},
	AddMember:          {RemoveMember, ClearEtcd},
	UpdateControlPlane: {SnapshotEtcd},
	UpdateNode:         {UpdateLabels},
	Reboot:             {UpdateLabels},
}

// Uncovered says how a step goes beyond this reviewed plan. It returns "" for a step of the plan, for a part
// of one, and for a step that destroys nothing and cleans up after an interrupted one.
func (p Plan) Uncovered(step Step) string {
	var same []Step
	cleansUp := false
	// These change the cluster itself, from any control plane that is ready. An init includes them.
	inCluster := step.Action == UploadConfig || step.Action == RollOut || step.Action == RecordReboots ||
		slices.Contains([]Action{BeginRotation, PublishCA, RewriteSecrets, AwaitClients}, step.Action)
	for _, planned := range p.Steps {
		cleansUp = cleansUp || inCluster && planned.Action == Init
		if planned.Subject() != step.Subject() && !inCluster {
			continue
		}
		if planned.Action == step.Action {
			same = append(same, planned)
		}
		cleansUp = cleansUp || slices.Contains(leftAfterKill[planned.Action], step.Action)
	}
	switch {
	case cleansUp && step.Destroys == "":
		return ""
	case len(same) == 0:
		return fmt.Sprintf("%s is not in the plan (%s)", step, step.Reason)
	case !slices.ContainsFunc(same, func(planned Step) bool { return destroysNoMore(step, planned) }):
		return fmt.Sprintf("%s would destroy %s, which is not in the plan", step, step.Destroys)
	}
	restarts := step.Restarts
	// The image of a new etcd may be known only once it has been staged. It follows from the declared version.
	changes := slices.DeleteFunc(Plan{Steps: []Step{step}}.WithoutDigests().Steps[0].Changes, func(line string) bool {
		return strings.HasPrefix(line, etcdImageChange)
	})
	for _, planned := range same {
		restarts, changes = without(restarts, planned.Restarts), without(changes, planned.Changes)
	}
	switch {
	case len(restarts) > 0:
		return fmt.Sprintf("%s would restart %s, which is not in the plan", step, shorten.List(restarts))
	case len(changes) > 0:
		return fmt.Sprintf("%s has changes that are not in the plan: %s", step, shorten.List(changes))
	}
	return ""
}

func destroysNoMore(step, planned Step) bool {
	if step.Action == ApplyAddon {
		objects := func(s Step) (n int) {
			_, _ = fmt.Sscan(s.Destroys, &n) // It starts with their number, or is empty.
			return n
		}
		return objects(step) <= objects(planned)
	}
	return step.Destroys == "" || step.Destroys == planned.Destroys
}
