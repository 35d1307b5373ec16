package ui

import (
	"fmt"
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/pando-k8s/pando/apply"
)

func wantReport(t *testing.T, report Report, id apply.ObjectID, want string, fields ...apply.FieldChange) {
	t.Helper()
	var out strings.Builder
	if err := report.Write(&out,
		&apply.Result{Changes: []apply.Change{{Object: id, Action: apply.Update, Fields: fields}}}); err != nil {
		t.Fatal(err)
	}
	_, got, _ := strings.Cut(strings.TrimSuffix(out.String(), "1 updated\n"), "\n")
	if diff := cmp.Diff(strings.TrimPrefix(want, "\n"), got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestALongLineShowsOnlyItsChangedParts(t *testing.T) {
	var panels []string
	for i := range 500 {
		panels = append(panels, fmt.Sprintf(`{"id":%d,"title":"panel-%[1]d"}`, i))
	}
	before := strings.Join(panels, ",")
	after := strings.NewReplacer("panel-100", "CPU", "panel-400", "memory").Replace(before)
	word := strings.Repeat("é", 100)
	wantReport(t, Report{Fields: true}, apply.ObjectID{Kind: "ConfigMap"}, `
    ~ data.json:
        -…panel-99"},{"id":100,"title":"panel-100"},{"id":101,"title":"panel-10…anel-399"},{"id":400,"title":"panel-400"},{"id":401,"title":"panel-40…
        +…panel-99"},{"id":100,"title":"CPU"},{"id":101,"title":"panel-10…anel-399"},{"id":400,"title":"memory"},{"id":401,"title":"panel-40…
    ~ data.lines:
        @@ -1,3 +1,3 @@
         `+word[:118]+`…
        -…ééééééééééééééé1
        +…ééééééééééééééé2
         end
`,
		apply.FieldChange{Path: "data.json", Old: before, New: after},
		apply.FieldChange{Path: "data.lines", Old: word + "\n" + word + "1\nend", New: word + "\n" + word + "2\nend"})
}

func TestRepeatedLinesBetweenTwoChangesAreUnchanged(t *testing.T) {
	wantReport(t, Report{Fields: true}, apply.ObjectID{Kind: "ConfigMap"}, `
    ~ data.k:
        @@ -1,4 +1,4 @@
        -a
        +b
         },
         },
        -c
        +d
`, apply.FieldChange{Path: "data.k", Old: "a\n},\n},\nc\n", New: "b\n},\n},\nd\n"})
}

func TestExcerptsLeaveOutOnlyWhatIsShared(t *testing.T) {
	words := rapid.SliceOfN(rapid.StringMatching(`[a-cé日]{0,9}[ ,;]?`), 0, 200)
	for seed := range 300 {
		shared, a, b := words.Example(seed), words.Example(seed+1000), words.Example(seed+2000)
		half := len(shared) / 2
		before := strings.Join(shared[:half], "") + strings.Join(a, "") + strings.Join(shared, "")
		after := strings.Join(shared[:half], "") + strings.Join(b, "") + strings.Join(shared[half:], "")
		var joined segment
		for _, s := range compareTokens(before, after) {
			joined = segment{joined.before + s.before, joined.after + s.after}
		}
		if joined != (segment{before, after}) {
			t.Fatalf("seed %d: the segments give %q, want %q and %q", seed, joined, before, after)
		}
		was, is := excerpts(before, after)
		for excerpt, whole := range map[string]string{was: before, is: after} {
			if !utf8.ValidString(excerpt) ||
				!regexp.MustCompile("^"+strings.ReplaceAll(excerpt, ellipsis, ".+")+"$").MatchString(whole) {
				t.Errorf("seed %d: %q is no excerpt of %q", seed, excerpt, whole)
			}
		}
	}
}

func TestTheSchemaOfACRDIsSummarised(t *testing.T) {
	type fields = map[string]any
	const spec = "spec.versions[name=v1].schema.openAPIV3Schema.properties.spec"
	crd := apply.ObjectID{APIVersion: "apiextensions.k8s.io/v1", Kind: "CustomResourceDefinition"}
	changes := []apply.FieldChange{
		{Path: spec + ".description", Old: "a", New: "b"},
		{Path: spec + ".properties.description", New: fields{"type": "string"}},
		{Path: spec + `.properties.ports.items.properties["a.b"]`, Old: fields{"type": "string"}},
		{Path: spec + ".properties.size.maximum", Old: 9, New: 5},
		{Path: spec + ".properties.size.minimum", New: 1},
		{Path: "spec.versions[name=v1].served", Old: true, New: false},
		{Path: "spec.versions[name=v2]", New: fields{"schema": fields{"openAPIV3Schema": fields{"properties": fields{
			"spec": fields{"items": fields{"properties": fields{"a": fields{}}}},
		}}}}},
	}
	wantReport(t, Report{Fields: true}, crd, `
    ~ spec.versions[name=v1].served: true -> false
    + spec.versions[name=v2]:
    +   schema:
    +     openAPIV3Schema: (2 fields)
    ~ spec.versions[name=v1].schema: 1 field added, 1 field removed, 1 field with a changed type, default or validation, 1 description changed
        removed: spec.ports[*].a.b
        changed: spec.size
The schemas of CRDs are summarised; --show-schema lists each change.
`, changes...)
	wantReport(t, Report{Fields: true, Schemas: true}, crd, "    ~ "+spec+".description: a -> b\n", changes[0])
}
