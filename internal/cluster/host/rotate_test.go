package host

import (
	"bytes"
	"fmt"
	"testing"

	"github.com/pando-k8s/pando/internal/cluster"
)

func TestRecordsOfTheFirstReleaseMigrateAtARotation(t *testing.T) {
	for i, name := range []string{"released-control-plane", "released-worker"} {
		h := recorded(t, name, i)
		stored, state := parseReport(h.output).blob("mark"), h.observe().State
		state.CA = "first"
		if again := jsonFile(hostRecordFile, state.Record).content; !bytes.Equal(stored, []byte(again)) {
			t.Errorf("the record of %s would be written as\n%s\nin place of\n%s", name, again, stored)
		}
		step := cluster.Step{Action: cluster.TrustNewKey, Record: state.Record}
		step.Record.Keys.ClusterID = state.ClusterID()
		step.Record.Rotation = cluster.Rotation{Kind: cluster.CARotation, Number: 1}
		state = h.withFile("mark", jsonFile(hostRecordFile, step.Intent(state.Record)).content).observe().State
		if r := state.Record; r.Format != 2 || state.ClusterID() != "first" || r.Rotation.Started != step.Action {
			t.Errorf("%s has %+v", name, r)
		}
		h.wantDrift("lacks [], stale [], stopped [], restarts []")
	}
}

func TestPodsWithTokens(t *testing.T) {
	r := parseReport("token 1 old.\ntoken 1 old.\ntoken 2 new.\ntoken 3 old.\npod shop_web-0_1\npod shop_web-1_2\n")
	got := r.podsWithTokens(func(header string) bool { return header == "old." })
	if fmt.Sprint(got) != "[shop/web-0 3]" {
		t.Errorf("got %q", got)
	}
}
