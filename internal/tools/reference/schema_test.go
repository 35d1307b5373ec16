package reference

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"

	"k8s.io/kube-openapi/pkg/validation/spec"
	"k8s.io/kube-openapi/pkg/validation/strfmt"
	"k8s.io/kube-openapi/pkg/validation/validate"

	"github.com/pando-k8s/pando/manifest"
)

func TestSchemasTakeTheExamplesAndRefuseTypos(t *testing.T) {
	read := func(path string) string {
		data, err := os.ReadFile("../../../" + path)
		if err != nil {
			t.Fatal(err)
		}
		return string(data)
	}
	for _, tt := range []struct{ schema, example, right, wrong, refusal string }{
		{"cluster", "cluster.yaml", "", "", ""},
		{"cluster", "cluster.yaml", "labels:", "lables:", "lables"},
		{"cluster", "cluster.yaml", "[worker]", "[node]", "roles"},
		{"cluster", "cluster.yaml", "kind: Cluster", "kind: Addon", "kind"},
		{"addon", "fleet/addons.yaml", "", "", ""},
		{"addon", "fleet/addons.yaml", "50%", "2", ""},
		{"addon", "fleet/addons.yaml", "50%", "true", "waveSize"},
	} {
		var schema spec.Schema
		if err := json.Unmarshal([]byte(read("api/schemas/"+tt.schema+".json")), &schema); err != nil {
			t.Fatal(err)
		}
		objects, err := manifest.Parse(tt.example,
			[]byte(strings.Replace(read("examples/"+tt.example), tt.right, tt.wrong, 1)))
		if err != nil {
			t.Fatal(err)
		}
		err = validate.AgainstSchema(&schema, objects[len(objects)-1].Object, strfmt.Default)
		if (err == nil) != (tt.refusal == "") || !strings.Contains(fmt.Sprint(err), tt.refusal) {
			t.Errorf("%s with %q: %v, want %q", tt.example, tt.wrong, err, tt.refusal)
		}
	}
}
