package cli

import (
	"strings"
	"testing"
	"time"

	"github.com/pando-k8s/pando/internal/cluster"
)

func TestProgressNamesWhatWasRolledOut(t *testing.T) {
	var out strings.Builder
	step := cluster.Step{Action: cluster.RollOut, Host: "h1", Components: []cluster.Component{cluster.KubeProxy}}
	newClusterProgress(&out).Finished(step, 2*time.Second, nil)
	if want := "h1: roll-out done (2.0s): kube-proxy\n"; out.String() != want {
		t.Errorf("got %q, want %q", out.String(), want)
	}
}
