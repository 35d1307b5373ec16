package ansible

import (
	"encoding/json"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/pando-k8s/pando/internal/sandbox"
	"github.com/pando-k8s/pando/internal/testing/sandboxtest"
)

// run is what the playbook has returned and left through one collection.
type run struct {
	Outcomes []outcome
	Objects  object
}

func runOracle(t *testing.T, collection string) (r run) {
	server := sandboxtest.StartWith(t, func(o *sandbox.Options) { o.ControllerManager = "" })
	c := newController(t, server.Kubeconfig)
	c.env = append(c.env, "ANSIBLE_PIPELINING=true") // It saves kubernetes.core four processes in each task.
	playbook, err := os.ReadFile("testdata/oracle.yaml")
	must(t, err)
	r.Outcomes, _ = c.play(c.write("oracle.yaml", strings.ReplaceAll(string(playbook), "kubernetes.core", collection)),
		"-e", "ansible_python_interpreter="+systemPython)
	must(t, json.Unmarshal([]byte(server.Kubectl(t, "get", "-n", "shop", "-o", "json", "--show-managed-fields",
		"configmaps,secrets,serviceaccounts,services,deployments,jobs,pods,widgets")), &r.Objects))
	return r
}

func TestSameAsKubernetesCore(t *testing.T) {
	if err := exec.Command(systemPython, "-c",
		"import kubernetes, jsonpatch, ansible_collections.kubernetes.core").Run(); err != nil {
		t.Skip("it needs Debian's ansible, python3-kubernetes and python3-jsonpatch")
	}
	var theirs, ours run
	ran := t.Run("run", func(t *testing.T) {
		t.Run("kubernetes.core", func(t *testing.T) { t.Parallel(); theirs = runOracle(t, "kubernetes.core") })
		t.Run("pando.k8s", func(t *testing.T) { t.Parallel(); ours = runOracle(t, "pando.k8s") })
	})
	if !ran || len(ours.Outcomes) != len(theirs.Outcomes) {
		t.Fatalf("%d tasks have ended, and %d with kubernetes.core", len(ours.Outcomes), len(theirs.Outcomes))
	}
	compared := 0
	for i, want := range theirs.Outcomes {
		if !strings.HasPrefix(want.Action, "kubernetes.core.") {
			continue
		}
		compared++
		got := ours.Outcomes[i].Result
		allowDifferences(want.Result, got)
		if diff := cmp.Diff(stable(want.Result), stable(got)); diff != "" {
			t.Errorf("task %q (-kubernetes.core +pando.k8s):\n%s", want.Task, diff)
		}
	}
	if compared < 60 {
		t.Errorf("only %d tasks were compared", compared)
	}
	if diff := cmp.Diff(byName(theirs.Objects), byName(ours.Objects)); diff != "" {
		t.Errorf("the objects differ (-kubernetes.core +pando.k8s):\n%s", diff)
	}
}

// byName returns the objects of a list in an order that does not depend on generated names.
func byName(list object) (lines []string) {
	for _, item := range list["items"].([]any) {
		data, _ := json.MarshalIndent(stable(item), "", " ")
		lines = append(lines, string(data))
	}
	slices.Sort(lines)
	return lines
}

// allowDifferences removes from two results what docs/ansible.md lists under "Return values".
func allowDifferences(theirs, ours object) {
	delete(theirs, "invocation")
	delete(theirs, "exception")
	delete(ours, "exception") // From ansible-core 2.19 on, Ansible adds one to each failure.
	// Pando warns in more cases, and in other words.
	if theirs["warnings"] == nil || ours["warnings"] != nil {
		delete(theirs, "warnings")
		delete(ours, "warnings")
	}
	for _, key := range []string{"msg", "warning"} {
		if want, ok := theirs[key].(string); ok && ours[key] != nil && want != ours[key] {
			theirs[key], ours[key] = firstWords(want), firstWords(ours[key].(string))
		}
	}
	// Pando adds the HTTP status to each failure that has one, and a diff to each change.
	for _, key := range []string{"reason", "diff"} {
		if theirs[key] == nil {
			delete(ours, key)
		}
	}
	if kind, _, _ := unstructured.NestedString(theirs, "result", "kind"); kind == "Secret" {
		for _, result := range []object{theirs, ours} {
			for _, side := range []string{"before", "after"} {
				blank(result, "diff", side, "data")
				blank(result, "diff", side, "metadata", "annotations")
			}
		}
	}
	for _, path := range [][]string{{"error"}, {"results"}, {"result", "results"}} {
		want, got := resultsAt(theirs, path), resultsAt(ours, path)
		for i := range min(len(want), len(got)) {
			allowDifferences(want[i], got[i])
		}
	}
}

// firstWords returns the start of a message, which says what has failed.
func firstWords(message string) string {
	words := strings.Fields(message)
	if strings.HasPrefix(message, "Exception '403") { // k8s_info has no words of its own for a refusal.
		return "Failed to retrieve"
	}
	if words[0] == "current" {
		return strings.Join(words[:2], " ")
	}
	return strings.Join(words[:3], " ")
}

func resultsAt(result object, path []string) (results []object) {
	value, _, _ := unstructured.NestedFieldNoCopy(result, path...)
	list, isList := value.([]any)
	if !isList {
		list = []any{value}
	}
	for _, item := range list {
		if nested, ok := item.(object); ok {
			results = append(results, nested)
		}
	}
	return results
}

// blank empties the values of a map, and keeps its keys.
func blank(result object, path ...string) {
	for _, values := range resultsAt(result, path) {
		for key := range values {
			values[key] = ""
		}
	}
}

var volatileText = regexp.MustCompile(
	`\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ|[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}|kube-api-access-\w+`)

// stable returns value without what differs between any two runs, and with one name for both tools' field manager.
func stable(value any) any {
	switch value := value.(type) {
	case string:
		return volatileText.ReplaceAllString(strings.Replace(value, "OpenAPI-Generator", "ansible", 1), "*")
	case []any:
		items := []any{}
		for _, item := range value {
			items = append(items, stable(item))
		}
		return items
	case object:
		return stableObject(value)
	}
	return value
}

func stableObject(value object) object {
	fields := object{}
	for key, field := range value {
		switch {
		case strings.HasPrefix(key, "_ansible"):
		case key == "resourceVersion", key == "duration", key == "name" && value["generateName"] != nil:
			fields[key] = "*"
		case key == "managedFields": // The server sorts them by time and name.
			fields[key] = byName(object{"items": field})
		default:
			fields[key] = stable(field)
		}
	}
	// A diff has managedFields if a write has moved their time on to another second.
	for _, side := range []string{"before", "after"} {
		unstructured.RemoveNestedField(fields, side, "metadata", "managedFields")
		if metadata := resultsAt(fields, []string{side, "metadata"}); len(metadata) > 0 && len(metadata[0]) == 0 {
			unstructured.RemoveNestedField(fields, side, "metadata")
		}
	}
	return fields
}
