package addons

import (
	"fmt"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/pando-k8s/pando/api/v1alpha1"
)

func TestAdvance(t *testing.T) {
	// Each cluster is written State@revision, with any of !unselected, !paused, !secretless and !waiting.
	// The revision to roll out is 2.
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
	} {
		var targets []target
		var before []v1alpha1.AddonClusterStatus
		for i, word := range strings.Fields(tt.before) {
			status, flags, _ := strings.Cut(word, "!")
			state, revision, _ := strings.Cut(status, "@")
			has := func(flag string) bool { return strings.Contains(flags, flag) }
			name := fmt.Sprint(i)
			targets = append(targets, target{
				name: name, selected: !has("unselected"), paused: has("paused"),
				kubeconfig: map[bool]string{false: "1"}[has("secretless")], waitsFor: map[bool]string{
					true: "other",
				}[has("waiting")],
			})
			if state != "" {
				before = append(before,
					v1alpha1.AddonClusterStatus{Name: name, State: v1alpha1.AddonState(state), Revision: revision})
			}
		}
		spec := v1alpha1.AddonSpec{DeletionPolicy: tt.policy,
			Rollout: v1alpha1.AddonRollout{WaveSize: new(intstr.Parse(tt.wave)), MaxFailures: tt.maxFailures}}
		var got []string
		for _, status := range advance(spec, "2", targets, before) {
			got = append(got, fmt.Sprint(status.State, "@", status.Revision))
		}
		if strings.Join(got, " ") != tt.want {
			t.Errorf("%s: got %v, want %s", tt.name, got, tt.want)
		}
	}
}

func TestAKubeconfigMustBeSelfContained(t *testing.T) {
	const config = `
current-context: c
contexts: [{name: c, context: {cluster: c, user: u}}]
clusters: [{name: c, cluster: {server: "https://127.0.0.1:1", %s}}]
users: [{name: u, user: {%s}}]`
	for text, want := range map[string]string{
		fmt.Sprintf(config, "", "token: hunter2"):                "<nil>",
		fmt.Sprintf(config, "", "exec: {command: hunter2}"):      "may not run a program",
		fmt.Sprintf(config, "", "auth-provider: {name: oidc}"):   "may not run a program",
		fmt.Sprintf(config, "", "tokenFile: token"):              "may not name a local file",
		fmt.Sprintf(config, "", "client-key: key"):               "may not name a local file",
		fmt.Sprintf(config, "", "client-certificate: cert"):      "may not name a local file",
		fmt.Sprintf(config, "certificate-authority: ca.crt", ""): "may not name a local file",
		"users: hunter2": "cannot be parsed",
		"":               "has no current context",
	} {
		if _, err := parseKubeconfig([]byte(text)); !strings.Contains(fmt.Sprint(err), want) ||
			strings.Contains(fmt.Sprint(err), "hunter2") {
			t.Errorf("got %v, want %q, for:%s", err, want, text)
		}
	}
}
