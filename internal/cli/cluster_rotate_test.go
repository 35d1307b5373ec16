package cli

import (
	"strings"
	"testing"
	"time"

	"github.com/pando-k8s/pando/internal/cluster"
)

func TestWhicheverCommandFinishesARotationSaysWhatIsLeftToDo(t *testing.T) {
	for _, flags := range []clusterFlags{{}, {reboots: true}, {rotates: cluster.EncryptionKeyRotation}} {
		for _, kind := range []cluster.RotationKind{cluster.CARotation, cluster.EncryptionKeyRotation} {
			result := clusterResult{Steps: []cluster.Step{{Action: cluster.FinishRotation, Rotates: kind}}}
			got := flags.summary(cluster.Spec{Name: "edge"}, result, time.Minute)
			if !strings.Contains(got, "Take a new backup") ||
				strings.Contains(got, "kubeconfigs no longer work") != (kind == cluster.CARotation) {
				t.Errorf("after the rotation %s: %s", kind, got)
			}
		}
	}
}
