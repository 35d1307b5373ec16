package cluster

import (
	"strings"
	"testing"

	"github.com/pando-k8s/pando/api/v1alpha1"
)

func TestOnlyWhatANodeHasIsRemoved(t *testing.T) {
	implied := ManagedLabels{Labels: []string{"a"}, Taints: []string{"b:NoSchedule"}}
	recorded := implied
	recorded.Format = ManagedLabelsFormat
	labels, taints := map[string]string{"a": ""}, []v1alpha1.Taint{{Key: "b", Value: "1", Effect: "NoSchedule"}}
	const removal = "remove label a, remove taint b:NoSchedule"
	for name, test := range map[string]struct {
		node Node
		want string
	}{
		"kubeadm's":       {Node{Managed: implied, Labels: labels, Taints: taints}, removal},
		"kubeadm's, gone": {Node{Managed: implied}, ""},
		"Pando's":         {Node{Managed: recorded, Labels: labels, Taints: taints}, removal},
		"Pando's, gone":   {Node{Managed: recorded}, "stop managing label a, stop managing taint b:NoSchedule"},
	} {
		if got := strings.Join(labelChanges(&Host{}, &test.node), ", "); got != test.want {
			t.Errorf("%s: the changes are %q, want %q", name, got, test.want)
		}
	}
}

func TestOnlyWhatANodeLacksIsSet(t *testing.T) {
	host := &Host{Labels: map[string]string{"a": "1"}, Taints: []v1alpha1.Taint{{Key: "b", Effect: "NoSchedule"}}}
	for want, node := range map[string]Node{
		"set label a=1, set taint b:NoSchedule":                     {Labels: map[string]string{"a": "2"}},
		"start managing label a, start managing taint b:NoSchedule": {Labels: host.Labels, Taints: host.Taints},
		"": {Labels: host.Labels, Taints: host.Taints, Managed: host.ManagedLabels()},
	} {
		if got := strings.Join(labelChanges(host, &node), ", "); got != want {
			t.Errorf("the changes are %q, want %q", got, want)
		}
	}
}
