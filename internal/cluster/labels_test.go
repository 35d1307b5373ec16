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
