package planfile

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"

	"github.com/pando-k8s/pando/internal/cluster"
)

func edge() (ClusterInput, cluster.State, cluster.Plan) {
	host := func(id string) cluster.HostState {
		return cluster.HostState{
			Reach: cluster.Reached, Facts: cluster.Facts{MachineID: id},
			CA: "first-ca", Record: cluster.HostRecord{Phase: cluster.Joined},
		}
	}
	in := ClusterInput{
		Name: "edge", Options: map[string]string{"--adopt": "false"},
		Parts: map[string]any{"spec.version": "v1.34.3", "spec.apiServer": "hunter2"},
	}
	state := cluster.State{Hosts: map[string]cluster.HostState{"h1": host("machine-one"), "h2": host("machine-two")}}
	return in, state, cluster.Plan{Steps: []cluster.Step{
		{Action: cluster.UpdateControlPlane, Host: "h1", Changes: []string{"token: (unset) -> (hidden, f52fbd)"}},
		{Action: cluster.Drain, Host: "h2", Reason: "<odd> \xff text", Destroys: "its pods"},
	}}
}

func savedClusterPlan(t testing.TB) []byte {
	path := filepath.Join(t.TempDir(), "plan.json")
	f, err := NewForCluster(edge())
	if err == nil {
		err = f.Write(path)
	}
	if err != nil {
		t.Fatal(err)
	}
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func TestAClusterPlanHasNothingToGuessFrom(t *testing.T) {
	data := savedClusterPlan(t)
	for _, secret := range []string{"hunter2", "f52fbd)", "machine-"} {
		if strings.Contains(string(data), secret) {
			t.Errorf("the plan contains %q:\n%s", secret, data)
		}
	}
	first, _ := parse(data, ForCluster)
	second, _ := parse(savedClusterPlan(t), ForCluster)
	if first.Cluster.Input["spec.apiServer"] == second.Cluster.Input["spec.apiServer"] {
		t.Error("two plans have the same digest of one value")
	}
}

func TestCheckCluster(t *testing.T) {
	f, err := parse(savedClusterPlan(t), ForCluster)
	if err != nil {
		t.Fatal(err)
	}
	type run struct {
		in    ClusterInput
		state cluster.State
		plan  cluster.Plan
	}
	replace := func(r *run, name, machine, ca string) {
		host := r.state.Hosts[name]
		host.Facts.MachineID, host.CA = machine, ca
		r.state.Hosts[name] = host
	}
	for _, tt := range []struct {
		edit func(*run)
		want string
	}{
		{func(*run) {}, "<nil>"},
		{func(r *run) { r.plan.Steps = r.plan.Steps[1:] }, "<nil>"},
		{func(r *run) { r.state.Hosts["h1"] = cluster.HostState{} }, "<nil>"},
		{func(r *run) { r.in.Parts["spec.apiServer"] = "hunter3" }, "the input differs in spec.apiServer"},
		{func(r *run) { r.in.Parts["the bundle"] = 1 }, "the input differs in the bundle"},
		{func(r *run) { r.in.Options["--adopt"] = "true" }, `--adopt is "true"`},
		{func(r *run) { r.in.Name = "core" }, `made for cluster "edge"`},
		{func(r *run) { r.plan.Steps[1].Host = "h1" }, "drain h1 is not in the plan"},
		{func(r *run) { replace(r, "h2", "other", "first-ca") }, "host h2 is another machine"},
		{func(r *run) { replace(r, "h1", "machine-one", "second-ca") }, "no longer have its CA"},
		{func(r *run) { replace(r, "h1", "a", ""); replace(r, "h2", "b", "") }, "made for another cluster"},
	} {
		var r run
		r.in, r.state, r.plan = edge()
		tt.edit(&r)
		if err := f.CheckCluster(r.in, r.state, r.plan); !strings.Contains(fmt.Sprint(err), tt.want) {
			t.Errorf("got %v, want %q", err, tt.want)
		}
	}
}

func TestParseRefuses(t *testing.T) {
	for text, want := range map[string]string{
		"":                                        "invalid JSON at line 1",
		"{\n\"kind\": \"ClusterPlan\",\n":         "invalid JSON at line 3",
		`{"kind": "Secret", "format": 1}`:         "not a plan",
		`[]`:                                      "not a plan",
		`{"kind":"ClusterPlan","format":2}`:       "format 2, which needs a newer Pando",
		`{"kind":"ManifestPlan","format":1}`:      "this command takes a ClusterPlan",
		`{"kind":"ClusterPlan","format":1}`:       "a part of it is missing",
		`{"kind":"ClusterPlan","format":1,"x":1}`: `unknown field "x"`,
	} {
		if _, err := parse([]byte(text), ForCluster); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}

// FuzzParse requires that a plan which is read can be checked, and passes only if it is the one that was saved.
func FuzzParse(f *testing.F) {
	seed := savedClusterPlan(f)
	f.Add(seed)
	f.Add([]byte(strings.Replace(string(seed), `"drain"`, `"reset"`, 1)))
	original, _ := parse(seed, ForCluster)
	manifests, _ := json.Marshal(File{Kind: ForManifests, Format: format, Target: original.Target, Seal: "x",
		Manifests: &manifestPlan{Changes: []change{{Fields: []field{{}}}}, Hooks: []hook{{}}}})
	f.Add(manifests)
	f.Fuzz(func(t *testing.T, data []byte) {
		if file, err := parse(data, ForManifests); err == nil {
			_ = file.IsEstimated()
			for _, a := range file.Target.Anchors {
				_ = file.checkSealAndOptions(file.Target.unlock(a, "machine-one"), nil)
			}
		}
		file, err := parse(data, ForCluster)
		if err != nil || file.CheckCluster(edge()) != nil {
			return
		}
		if got, want := fmt.Sprint(file.Reviewed()), fmt.Sprint(original.Reviewed()); got != want {
			t.Errorf("an edited plan passes: %s", got)
		}
	})
}

func TestWriteReplacesOnlyAPlan(t *testing.T) {
	f, err := NewForCluster(edge())
	if err != nil {
		t.Fatal(err)
	}
	path := filepath.Join(t.TempDir(), "plan.json")
	for text, isReplaced := range map[string]bool{
		"": true, string(savedClusterPlan(t)): true, `{"kind": "ManifestPlan", "format": 9}`: true,
		"kind: Cluster\n": false, `{"kind": "Secret"}`: false, "\x00": false,
	} {
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		err := f.Write(path)
		if after, _ := os.ReadFile(path); (err == nil) != isReplaced || (string(after) != text) != isReplaced {
			t.Errorf("over %q: got %v, and left %q", text, err, after)
		}
	}
	if err := f.Write(filepath.Dir(path)); !strings.Contains(fmt.Sprint(err), "name a file") {
		t.Errorf("over a folder: got %v", err)
	}
}

func TestAPlanOutlastsAWindowsTool(t *testing.T) {
	saved := bytes.ReplaceAll(savedClusterPlan(t), []byte("\n"), []byte("\r\n"))
	for _, form := range []encoding.Encoding{unicode.UTF8BOM, unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)} {
		data, _ := form.NewEncoder().Bytes(saved)
		f, err := parse(data, ForCluster)
		if err == nil {
			err = f.CheckCluster(edge())
		}
		if err != nil {
			t.Errorf("%v: %v", form, err)
		}
	}
}
