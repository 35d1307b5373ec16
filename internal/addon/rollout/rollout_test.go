package rollout

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/pando-k8s/pando/api/v1alpha1"
)

// parse reads clusters that are written State@revision or State@revision<lastGood, with any of !unselected, !paused,
// !secretless, !waiting, !canary and !staging. The revision to roll out is 2.
func parse(text string) (targets []Target, status v1alpha1.AddonStatus) {
	status.Revision = "2"
	for i, word := range strings.Fields(text) {
		word, flags, _ := strings.Cut(word, "!")
		word, good, _ := strings.Cut(word, "<")
		state, revision, _ := strings.Cut(word, "@")
		has := func(flag string) bool { return strings.Contains(flags, flag) }
		name := fmt.Sprint(i)
		targets = append(targets, Target{
			Name: name, Selected: !has("unselected"), Paused: has("paused"),
			Kubeconfig: map[bool]string{false: "1"}[has("secretless")],
			WaitsFor:   map[bool]string{true: "other"}[has("waiting")],
			Labels:     labels.Set{"canary": fmt.Sprint(has("canary")), "staging": fmt.Sprint(has("staging"))},
		})
		status.Clusters = append(status.Clusters, v1alpha1.AddonClusterStatus{
			Name: name, State: v1alpha1.AddonState(state), Revision: revision, LastGoodRevision: good,
		})
	}
	return targets, status
}

func format(status v1alpha1.AddonStatus) string {
	var words []string
	for _, c := range status.Clusters {
		words = append(words, strings.TrimSuffix(fmt.Sprint(c.State, "@", c.Revision, "<", c.LastGoodRevision), "<"))
	}
	if status.RolledBack != nil {
		words = append(words, "held")
	}
	return strings.Join(words, " ")
}

func specOf(wave string, maxFailures int32) v1alpha1.AddonSpec {
	return v1alpha1.AddonSpec{Rollout: v1alpha1.AddonRollout{
		WaveSize: new(intstr.Parse(wave)), MaxFailures: maxFailures,
		Stages: []metav1.LabelSelector{
			{MatchLabels: map[string]string{"canary": "true"}}, {MatchLabels: map[string]string{"staging": "true"}},
		},
	}}
}

func TestAdvance(t *testing.T) {
	for _, tt := range []struct {
		name, wave  string
		maxFailures int32
		policy      v1alpha1.AddonDeletionPolicy
		before      string
		want        string
	}{
		{"the first wave", "2", 0, "", "@ @ @", "Progressing@2 Progressing@2 Pending@"},
		{"a percentage rounds up", "34%", 0, "", "Ready@1 Ready@1 Ready@1", "Progressing@2 Progressing@2 Pending@1"},
		{"a wave ends whole", "2", 0, "", "Ready@2 Progressing@2 Pending@1", "Ready@2 Progressing@2 Pending@1"},
		{"the next wave", "2", 0, "", "Ready@2 Ready@2 Pending@1", "Ready@2 Ready@2 Progressing@2"},
		{"a failure stops it", "1", 0, "", "Failed@2 Pending@1", "Failed@2 Pending@1"},
		{"within the budget", "1", 1, "", "Failed@2 Pending@1", "Failed@2 Progressing@2"},
		{"a new revision forgives", "1", 0, "", "Failed@1 Pending@", "Progressing@2 Pending@"},
		{"blocked clusters are not in a wave", "1", 0, "", "@!paused @!secretless @!waiting @",
			"Pending@ Pending@ Pending@ Progressing@2"},
		{"pausing takes a failure out", "1", 0, "", "Failed@2!paused Ready@2!paused @",
			"Pending@2 Ready@2 Progressing@2"},
		{"objects stay by default", "1", 0, "Retain", "Ready@2!unselected", ""},
		{"or are removed", "1", 0, "Delete",
			"Ready@1!unselected Pending@!unselected Ready@2!unselected!secretless", "Removing@1"},
		{"a cluster comes back", "1", 0, "Delete", "Removing@2", "Progressing@2"},
		{"a wave has one stage", "100%", 0, "", "@ @!staging @!staging", "Pending@ Progressing@2 Progressing@2"},
		{"the first stage that matches", "2", 0, "", "@!staging @!staging!canary", "Pending@ Progressing@2"},
		{"the next stage", "2", 0, "", "@ Ready@2!canary @!staging", "Pending@ Ready@2 Progressing@2"},
		{"the others come last", "2", 0, "", "@ Ready@2!staging", "Progressing@2 Ready@2"},
		{"a blocked stage holds the next", "2", 0, "", "@ Ready@2!staging @!staging!waiting",
			"Pending@ Ready@2 Pending@"},
		{"a stage may fail in part", "2", 1, "", "@ Ready@2!staging Failed@2!staging",
			"Progressing@2 Ready@2 Failed@2"},
		{"but not in full", "2", 1, "", "@ Failed@2!staging", "Pending@ Failed@2"},
	} {
		spec := specOf(tt.wave, tt.maxFailures)
		spec.DeletionPolicy = tt.policy
		targets, before := parse(tt.before)
		if got := format(Advance(spec, targets, before)); got != tt.want {
			t.Errorf("%s: got %v, want %s", tt.name, got, tt.want)
		}
	}
}

func TestRollbackOnFailure(t *testing.T) {
	for _, tt := range []struct{ name, held, before, want string }{
		{"what was ready is good", "", "Ready@1 Ready@1 Ready@1", "Progressing@2<1 Progressing@2<1 Pending@1<1"},
		{"a wave ends first", "", "Failed@2<1 Progressing@2<1", "Failed@2<1 Progressing@2<1"},
		{"a wave passes", "", "Ready@2<1 Pending@1<1", "Ready@2<2 Progressing@2<1"},
		{"the whole wave goes back, and no other", "", "Ready@2<2 Ready@2<1 Failed@2<0 Pending@1<1",
			"Ready@2<2 RollingBack@1<1 RollingBack@0<0 Pending@1<1 held"},
		{"a first install has nothing to go back to", "", "Failed@2 Pending@", "Failed@2 Pending@"},
		{"an outage is no failed wave", "", "Failed@2<2 Ready@2<1", "Failed@2<2 Ready@2<1"},
		{"it stays there", "2", "RolledBack@1<1 Pending@1<1 @", "RolledBack@1<1 Pending@1<1 Pending@ held"},
		{"until the content changes", "0", "RolledBack@1<1 RollingBack@1<1", "Progressing@2<1 Progressing@2<1"},
		{"even if it changes back", "3", "RolledBack@2<2", "Progressing@2<2"},
	} {
		spec := specOf("2", 0)
		spec.Rollout.RollbackOnFailure = true
		targets, before := parse(tt.before)
		if tt.held != "" {
			before.RolledBack = &v1alpha1.AddonRollback{Revision: tt.held}
		}
		after := Advance(spec, targets, before)
		if got, again := format(after), format(Advance(spec, targets, after)); got != tt.want || again != got {
			t.Errorf("%s: got %v and then %v, want %s", tt.name, got, again, tt.want)
		}
	}
}

func TestRunEnds(t *testing.T) {
	for _, tt := range []struct{ fails, waves, want string }{
		{"", "1@2, 0@2, 2@2", "Ready@2<2 Ready@2<2 Ready@2<2"},
		{"0@2", "1@2, 0@2, 0@1", "RolledBack@1<1 Ready@2<2 Pending@<1 held"},
		{"1@2 1@1", "1@2, 1@1", "Pending@<1 RollingBack@1<1 Pending@<1 held"},
	} {
		spec := specOf("1", 0)
		spec.Rollout.RollbackOnFailure = true
		targets, before := parse("@<1 @<1!staging @<1")
		var waves []string
		got := format(Run(spec, targets, before, func(wave []v1alpha1.AddonClusterStatus) []error {
			run := wave[0].Name + "@" + wave[0].Revision
			if waves = append(waves, run); strings.Contains(tt.fails, run) {
				return []error{errors.New("no")}
			}
			return []error{nil}
		}))
		if got != tt.want || strings.Join(waves, ", ") != tt.waves {
			t.Errorf("when %q fails, it ran %q and ended at %s", tt.fails, waves, got)
		}
	}
}

func TestARemovalGoesByTheReason(t *testing.T) {
	spec := specOf("1", 0)
	spec.DeletionPolicy = v1alpha1.AddonDelete
	paused, status := parse("Ready@1!unselected!paused")
	resumed, _ := parse("Ready@1!unselected")
	want := func(reason v1alpha1.AddonClusterReason, message string) {
		t.Helper()
		if c := status.Clusters[0]; c.State != v1alpha1.AddonRemoving || c.Reason != reason || c.Message != message {
			t.Errorf("got %+v, want the reason %q and the message %q", c, reason, message)
		}
	}
	status = Advance(spec, paused, status)
	want(v1alpha1.AddonClusterPaused, pausedMessage)
	status.Clusters[0].Message = "as another release words it"
	status = Advance(spec, resumed, status)
	want("", "")
	status.Clusters[0] = Finish(status.Clusters[0], "", errors.New(pausedMessage))
	status = Advance(spec, resumed, status)
	want(v1alpha1.AddonRunFailed, pausedMessage)
}
