package rollout

import (
	"errors"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/pando-k8s/pando/api/v1alpha1"
)

// Selector returns the Addon's clusterSelector, having checked the selectors of its stages too.
func Selector(spec v1alpha1.AddonSpec) (labels.Selector, error) {
	selector, err := metav1.LabelSelectorAsSelector(&spec.ClusterSelector)
	if err != nil {
		err = fmt.Errorf("clusterSelector: %w", err)
	}
	for i, stage := range spec.Rollout.Stages {
		if _, invalid := metav1.LabelSelectorAsSelector(&stage); invalid != nil {
			err = errors.Join(err, fmt.Errorf("rollout.stages[%d]: %w", i, invalid))
		}
	}
	return selector, err
}

// Stages returns the indexes of the selected targets, stage by stage. A cluster is in the first stage that matches it,
// and those that none matches make up one more.
func Stages(selectors []metav1.LabelSelector, targets []Target) [][]int {
	parsed := make([]labels.Selector, len(selectors), len(selectors)+1)
	for i := range selectors {
		var err error
		if parsed[i], err = metav1.LabelSelectorAsSelector(&selectors[i]); err != nil {
			parsed[i] = labels.Nothing() // Selector has reported it.
		}
	}
	parsed = append(parsed, labels.Everything())
	stages := make([][]int, len(parsed))
	for i, t := range targets {
		if t.Selected {
			stage := slices.IndexFunc(parsed, func(s labels.Selector) bool { return s.Matches(t.Labels) })
			stages[stage] = append(stages[stage], i)
		}
	}
	return stages
}

// holdLaterStages returns the indexes of the clusters that may be in the next wave, and tells those of later stages
// what they wait for. A stage has passed when none of its clusters is still to finish, and at least one is ready.
func holdLaterStages(
	selectors []metav1.LabelSelector, targets []Target, clusters []v1alpha1.AddonClusterStatus,
) (next []int) {
	waitsFor := ""
	for n, stage := range Stages(selectors, targets) {
		ready, failed := 0, 0
		for _, i := range stage {
			switch state := clusters[i].State; {
			case state == v1alpha1.AddonReady:
				ready++
			case state == v1alpha1.AddonFailed:
				failed++
			case state != v1alpha1.AddonPending || targets[i].Blocker() != "":
			case waitsFor == "":
				next = append(next, i)
			default:
				clusters[i].Message = waitsFor
			}
		}
		if waitsFor == "" && (ready+failed < len(stage) || (ready == 0 && failed > 0)) {
			waitsFor = fmt.Sprintf("waiting for stage %d", n+1)
		}
	}
	return next
}
